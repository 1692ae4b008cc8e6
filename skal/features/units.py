"""Tell embeddings, whose columns share one unit, from tables, whose columns do not."""

import numpy as np

from skal._arrays import Floats
from skal.encoding.scaling import unit_columns

LEAST_WIDTH = 96


def are_embeddings(X: Floats) -> bool:
    """Say whether ``(rows, columns)`` are many measurements in one unit, and not indicators."""
    is_wide = len(X) > 1 and X.shape[1] >= LEAST_WIDTH
    return bool(is_wide and _share_a_unit(X) and np.mean(X[1:] == X[:-1]) < 0.75)


def same_unit_columns(X: Floats) -> Floats:
    """Keep the geometry of columns that share a unit, and stretch any others to [0, 1].

    Stretching an embedding's columns would turn those that barely vary into noise.
    """
    if not _share_a_unit(X):
        return unit_columns(X)
    centred = X - X[0]
    return np.asarray(centred / np.abs(centred).max(), np.float32)


def _share_a_unit(X: Floats) -> bool:
    """Say whether no column, and no row, dwarfs the usual one."""
    with np.errstate(all="ignore"):
        spans, steps = np.ptp(X, axis=0), np.abs(X - np.roll(X, 1, axis=0)).max(axis=1)
        is_even = spans.max() < 4 * np.median(spans) < np.inf
        return bool(is_even and steps.max() < 20 * np.median(steps))
