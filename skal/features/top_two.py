"""The classifier's opinion of each row, in terms that hold for any classes under any names."""

from dataclasses import dataclass

from skal._arrays import Array, as_float, is_below, namespace, normalise, positions, spread

ABSENT = -1e4
"""The logit of a class that the classifier does not know."""


@dataclass
class Verdict:
    """Each pool row's two likeliest classes, and how close the call is."""

    first: Array  # (episodes, classes, rows), one-hot
    second: Array
    rivals: Array  # marks the second class and every other known one but the first
    margin: Array  # (episodes, rows), in logits
    scale: Array  # (episodes, 1), the typical margin
    boundary: Array  # (episodes, rows), weights that sum to one, largest on close calls
    weights: Array  # (episodes, rows), each row's share of the unlabelled pool

    @property
    def contrast(self) -> Array:
        """+1 for the first class and -1 for the second, ``(episodes, classes, rows)``."""
        return self.first - self.second


def judge(logits: Array, known: Array, hint: Array, weights: Array) -> Verdict:
    """Rank the classes for each row of ``logits``, ``(episodes, classes, rows)``.

    ``hint`` has the same shape and breaks ties. Forests tie often, and an unfitted or constant
    classifier always does. Classes that are not ``known``, ``(episodes, classes, 1)``, come last.
    """
    xp = namespace(logits)
    best = xp.max(logits, axis=1, keepdims=True)
    scores = (logits - best).clip(-50, None) + 1e-4 * hint
    order = scores - 100 * (1 - known)
    first = _leader(order)
    second = _leader(order - 1000 * first)
    margin = xp.sum(scores * (first - second), axis=1).clip(0, None)
    margin = margin * as_float(xp.sum(known, axis=1) > 1)
    scale = spread(margin, weights)
    boundary = normalise(weights * xp.exp((-2 * (margin / scale) ** 2).clip(-20, None)))
    return Verdict(
        first, second, xp.maximum(known - first, second), margin, scale, boundary, weights
    )


def beliefs(logits: Array, targets: Array) -> tuple[Array, Array]:
    """Return the known classes ``(episodes, classes, 1)``, and the posterior over them."""
    xp = namespace(logits)
    taught = as_float(xp.sum(targets, axis=-1, keepdims=True) > 0)
    known = xp.maximum(taught, as_float(logits[..., :1] > ABSENT))
    # Before any fit every logit is ABSENT; classes that nobody has seen must not count.
    return known, posteriors(logits - 100 * (1 - known)) * known


def posteriors(logits: Array) -> Array:
    """Apply the softmax across the classes of ``(episodes, classes, rows)``."""
    xp = namespace(logits)
    odds = xp.exp((logits - xp.max(logits, axis=1, keepdims=True)).clip(-20, None))
    return odds / xp.sum(odds, axis=1, keepdims=True)


def _leader(scores: Array) -> Array:
    """Mark the first highest class. On torch, an argmax along a short axis is ten times slower."""
    xp = namespace(scores)
    precedence = scores.shape[1] - as_float(positions(scores.shape[1], scores))[:, None]
    tied = (1 - is_below(scores, xp.max(scores, axis=1, keepdims=True))) * precedence
    return 1 - is_below(tied, xp.max(tied, axis=1, keepdims=True))
