"""Reduce wide, mostly empty rows to a few dense columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from skal._arrays import Floats, Positions

Placer = Callable[[Any], Floats]
"""Gives later rows the columns that the fitted rows got."""

WIDE = 128
COMPONENTS = 24


def compact(X: Any, max_width: int = WIDE) -> tuple[Floats, Placer]:
    """Return dense columns: those in use or, if they are many and mostly zero, their components."""
    if not sparse.issparse(X) and (X.shape[1] <= max_width or np.count_nonzero(X) > X.size / 10):
        return X, lambda new: new.toarray() if sparse.issparse(new) else new
    X = sparse.coo_array(X, dtype=float)
    X.eliminate_zeros()
    used, counts = np.unique(X.col, return_counts=True)
    table = keep_columns(X, used)
    if len(used) <= max_width or X.nnz > table.shape[0] * table.shape[1] / 10:
        return table.toarray(), lambda new: keep_columns(new, used).toarray()
    if (full := counts >= 0.9 * X.shape[0]).any():  # measurements beside the words stay as they are
        words, place = compact(keep_columns(X, used[~full]), COMPONENTS)
        return (
            np.c_[keep_columns(X, used[full]).toarray(), words],
            lambda new: np.c_[
                keep_columns(new, used[full]).toarray(), place(keep_columns(new, used[~full]))
            ],
        )
    components, place = _components(table, counts)
    return components, lambda new: place(keep_columns(new, used))


def keep_columns(X: Any, columns: NDArray[np.integer]) -> Any:
    """Select sorted columns, at a cost that does not grow with the width."""
    X = sparse.coo_array(X, dtype=float)
    slots = np.searchsorted(columns, X.col)
    kept = np.append(columns, -1)[slots] == X.col
    shape = X.shape[0], max(len(columns), 1)
    return sparse.coo_array((X.data[kept], (X.row[kept], slots[kept])), shape=shape)


def _components(table: Any, counts: Positions) -> tuple[Floats, Placer]:
    """Bags of words are nearly all the same distance apart. Their leading components are not."""
    largest = np.full(len(counts), np.finfo(float).tiny)
    np.maximum.at(largest, table.col, np.abs(_finite(table.data)))
    weights = (1 + np.log(table.shape[0] / counts)) * (counts > 1)

    def weigh(X: Any) -> Any:
        bound = largest[X.col]
        values = _finite(X.data).clip(-bound, bound) / bound * weights[X.col]
        return normalize(sparse.csr_array((values, (X.row, X.col)), shape=X.shape))

    words = weigh(table)
    # Working from the rows' similarities makes the order of the columns irrelevant.
    similarity = (words @ words.T).toarray()
    directions, variances, _ = randomized_svd(similarity, COMPONENTS, n_iter=2, random_state=0)
    projection = words.T @ (directions / np.sqrt(variances + 1e-6))
    return (
        _unit_length(directions * np.sqrt(variances)),
        lambda new: _unit_length(weigh(new) @ projection),
    )


def _finite(values: Floats) -> Floats:
    return np.nan_to_num(values, posinf=0.0, neginf=0.0)


def _unit_length(components: Floats) -> Floats:
    return components / (np.linalg.norm(components, axis=1, keepdims=True) + 0.01)
