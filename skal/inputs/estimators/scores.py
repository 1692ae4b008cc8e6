"""Conversions between the kinds of score that classifiers give."""

import numpy as np

from skal._arrays import Floats

# Added to probabilities before the logarithm. It keeps 0 and 1 finite, and gives a forest's votes
# about the range of a regularised linear model's decision function.
SMOOTHING = 0.03


def top_gap(scores: Floats) -> Floats:
    """Subtract the second highest of each row of ``(rows, classes)`` from the highest."""
    if scores.shape[1] == 2:
        return np.abs(scores[:, 1] - scores[:, 0])
    ordered = np.sort(scores, axis=1)
    return ordered[:, -1] - ordered[:, -2]


def posteriors_from_decisions(decisions: Floats) -> Floats:
    """Give each class a share in proportion to ``1 / (1 + best decision - its own)``.

    Decision values have no fixed scale, and the softmax of large ones is 0 or 1 for most rows.
    """
    odds = 1 / (1 + decisions.max(axis=1, keepdims=True) - decisions)
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def votes_from_pairs(decisions: Floats, n_classes: int) -> Floats:
    """Turn one-versus-one decisions ``(..., pairs, rows)`` into ``(..., classes, rows)``.

    As in `SVC`, a class scores its votes, plus less than a third of a vote for its confidence.
    """
    sides = _sides(n_classes).astype(decisions.dtype)
    votes = sides @ (decisions >= 0).astype(decisions.dtype)
    votes += (sides < 0).sum(axis=1, keepdims=True)
    confidence = sides @ decisions
    return votes + confidence / (3 * (np.abs(confidence) + 1))


def closest_pairs(decisions: Floats, n_classes: int) -> Floats:
    """Turn one-versus-one decisions ``(rows, pairs)`` into each class's worst, halved.

    The gap between a row's two highest is then its decision value at the nearest boundary.
    """
    worst = [(decisions[:, side != 0] * side[side != 0]).min(axis=1) for side in _sides(n_classes)]
    return np.stack(worst, axis=1) / 2


def _sides(n_classes: int) -> Floats:
    """Return ``(classes, pairs)``: +1 for the first class of a pair, and -1 for the second."""
    first, second = np.triu_indices(n_classes, 1)
    classes = np.eye(n_classes, dtype=np.float32)
    return classes[:, first] - classes[:, second]
