"""Labelled rows in a form that does not depend on their order, or on how repeats were given."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skal._arrays import Floats
from skal._checks import require
from skal.inputs.identity import fingerprints
from skal.inputs.rows import Rows, aligned, cells, take

MAX_REPEATS = 100


@dataclass(frozen=True)
class Labelled:
    """Shuffled rows, with a label and a positive weight for each."""

    X: Rows
    y: NDArray[Any]
    weights: Floats

    @classmethod
    def of(cls, X: Rows, y: NDArray[Any], sample_weight: Any) -> Self:
        """Merge the copies of a row into its weight, unless their labels disagree.

        Copies that agree would flatter an expert's leave-one-out error, as each predicts the
        others. Copies that disagree show how noisy labels are, and stay.
        """
        weights = _checked_weights(sample_weight, X)
        kept = np.flatnonzero(weights)
        hashes, codes = fingerprints(X, kept), np.unique(y[kept], return_inverse=True)[1]
        _, first_copy, row = np.unique(hashes, return_index=True, return_inverse=True)
        if not sparse.issparse(X) and cells(take(X, slice(1))).dtype == object:
            # Hashes of text differ between processes, so they cannot set the order.
            row = np.random.default_rng(0).permutation(len(kept))[first_copy][row]
        pairs = row * (codes.max() + 1) + codes
        _, first, pair = np.unique(pairs, return_index=True, return_inverse=True)
        totals = np.bincount(pair, weights[kept])
        is_disputed = np.bincount(row[first])[row[first]] > 1
        is_count = is_disputed & (totals == totals.round())
        repeats = np.where(is_count, totals.clip(1, MAX_REPEATS), 1).astype(np.intp)
        order = np.repeat(np.arange(len(first)), repeats)
        order = np.random.default_rng(0).permutation(order)
        return cls(take(X, kept[first][order]), y[kept[first][order]], (totals / repeats)[order])


def _checked_weights(sample_weight: Any, X: Rows) -> Floats:
    if sample_weight is None:
        return np.ones(X.shape[0])
    weights = np.asarray(aligned(sample_weight, X, "weights"), dtype=float)
    weights = np.full(X.shape[0], weights) if weights.ndim == 0 else weights
    require(
        weights.shape == (X.shape[0],),
        f"sample_weight has shape {weights.shape}, and there are {X.shape[0]} rows",
    )
    require(
        np.isfinite(weights).all() and (weights >= 0).all(),
        "sample_weight must be finite, and not negative",
    )
    require(weights.any(), "sample_weight is all zero; at least one weight must be above zero")
    return weights
