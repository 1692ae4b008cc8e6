"""Each row's two likeliest classes. Features speak of these, so they hold for any classes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from skal._arrays import Array, as_float, is_below, namespace, normalise, positions, spread

ABSENT = -1e4
"""The logit of a class that the classifier does not know."""


@dataclass
class TopTwoClasses:
    """The likeliest and second likeliest class of each row, and how close the call is."""

    first: Array  # (episodes, classes, rows), one-hot
    second: Array
    contrast: Array  # first - second
    margin: Array  # (episodes, rows): the first's logit less the second's

    @classmethod
    def rank(cls, logits: Array, known: Array, tie_break: Array) -> Self:
        """Rank the classes for each row of ``logits``, ``(episodes, classes, rows)``.

        ``tie_break`` has the same shape. Forests tie often, and an unfitted classifier always
        does. Classes that are not ``known``, ``(episodes, classes, 1)``, come last.
        """
        scores = relative_logits(logits) + 1e-4 * tie_break
        order = scores - 100 * (1 - known)
        first = _highest(order)
        second = _highest(order - 1000 * first)
        contrast = first - second
        return cls(first, second, contrast, margin_between(scores, contrast, known))

    def of_both(self, name: str, by_class: Array) -> dict[str, Array]:
        """Look a value up for each row's first class and its second, as two named features."""
        return {
            f"first_{name}": (by_class * self.first).sum(1),
            f"second_{name}": (by_class * self.second).sum(1),
        }


@dataclass
class CloseCalls:
    """Where the decision boundary runs through a pool."""

    top: TopTwoClasses
    weights: Array  # (episodes, rows): each row's share of the unlabelled pool
    scale: Array  # (episodes, 1): the root mean square margin
    boundary: Array  # (episodes, rows): weight * exp(-2 (margin / scale)²), scaled to sum to 1

    @classmethod
    def find(cls, top: TopTwoClasses, weights: Array) -> Self:
        """Weigh each row by how close its call is."""
        scale = spread(top.margin, weights)
        closeness = namespace(weights).exp((-2 * (top.margin / scale) ** 2).clip(-20, None))
        return cls(top, weights, scale, normalise(weights * closeness))


def relative_logits(logits: Array) -> Array:
    """Subtract each row's highest logit from ``(episodes, classes, rows)``, down to -50."""
    return (logits - namespace(logits).max(logits, axis=1, keepdims=True)).clip(-50, None)


def margin_between(scores: Array, contrast: Array, known: Array) -> Array:
    """Return the first class's score less the second's, or 0 while one class at most is known."""
    return (scores * contrast).sum(1).clip(0, None) * (known.sum(1) > 1)


def known_and_posterior(logits: Array, targets: Array) -> tuple[Array, Array]:
    """Mark the classes that are labelled or that the classifier knows, ``(episodes, classes, 1)``.

    Also return the posterior over them.
    """
    xp = namespace(logits)
    taught = as_float(xp.sum(targets, axis=-1, keepdims=True) > 0)
    known = xp.maximum(taught, as_float(logits[..., :1] > ABSENT))
    # Before any fit every logit is ABSENT; classes that nobody has seen must not count.
    return known, softmax(logits - 100 * (1 - known)) * known


def softmax(logits: Array) -> Array:
    """Apply the softmax across the classes of ``(episodes, classes, rows)``."""
    xp = namespace(logits)
    odds = xp.exp((logits - xp.max(logits, axis=1, keepdims=True)).clip(-20, None))
    return odds / odds.sum(1)[:, None]


def _highest(scores: Array) -> Array:
    """Mark the first highest class."""
    n_classes = scores.shape[1]
    if isinstance(scores, np.ndarray):
        return (scores.argmax(1)[:, None] == np.arange(n_classes)[:, None]).astype(np.float32)
    # On torch, an argmax along a short axis is ten times slower than this.
    xp = namespace(scores)
    precedence = n_classes - as_float(positions(n_classes, scores))[:, None]
    tied = (1 - is_below(scores, xp.max(scores, axis=1, keepdims=True))) * precedence
    return 1 - is_below(tied, xp.max(tied, axis=1, keepdims=True))
