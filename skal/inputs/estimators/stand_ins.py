"""Rows and labels like a user's, but plenty of them, to tell a real fault from too few labels."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skal.inputs.rows import Rows, cells, convert, take

COMFORTABLE = 100  # labels in each group
N_WORDS = 500


def stand_ins(
    X: Rows, y: NDArray[Any], groups: NDArray[Any]
) -> Iterator[tuple[Rows, NDArray[Any]]]:
    """Yield what more labels would bring: more rows, then more variety, then another class.

    Whatever makes a row unfit, such as a blank or a word among numbers, is in all of them.
    There are none if each of the rows' ``groups``, such as their classes, is large already.
    """
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    if min(map(len, members)) >= COMFORTABLE:
        return
    repeats = np.concatenate([np.resize(rows, max(len(rows), COMFORTABLE)) for rows in members])
    rows, labels = take(X, repeats), y[repeats]
    yield rows, labels
    if not sparse.issparse(X):
        yield _varied(rows), labels
    if groups is y and y.dtype != bool:
        another = f"{max(y)}+" if y.dtype.kind in "UO" else y.max() + 1
        yield rows, np.where(np.arange(len(labels)) % 3, labels, another)


def _varied(X: Rows) -> Rows:
    """Jitter numbers and add words, as repeats raise neither a rank nor a vocabulary."""
    rng = np.random.default_rng(0)

    def vary(cell: Any) -> Any:
        if isinstance(cell, str):
            return " ".join([cell, *(f"word{n}" for n in rng.integers(N_WORDS, size=10))])
        return cell + (abs(cell) + 1) * rng.random() if isinstance(cell, float) else cell

    values = cells(X)
    if values.dtype == object:
        values = np.frompyfunc(vary, 1, 1)(values)
    else:
        values = values + (np.abs(values) + 1) * rng.random(values.shape)
    return convert(values.reshape(X.shape), X)
