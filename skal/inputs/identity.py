"""Recognise equal rows, so that a label is never paid for twice."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skal._arrays import Positions
from skal.inputs.labels import is_missing
from skal.inputs.pictures import is_pixels
from skal.inputs.rows import NUMBER, Rows, cells, chunks, take


def fingerprints(X: Rows, positions: Positions) -> NDArray[np.uint64]:
    """Hash the rows at ``positions``. Equal rows hash alike whatever their container or dtype.

    Hashes of text differ between processes: compare them, but never store or order by them.
    """
    hashes = np.empty(len(positions), dtype=np.uint64)
    for part in chunks(X, len(positions)):
        hashes[part] = _hash_rows(take(X, positions[part]))
    return hashes


def _hash_rows(X: Any) -> NDArray[np.uint64]:
    if sparse.issparse(X):
        X.sum_duplicates()
        terms = _hash_cells(_bits(X.data), X.indices)
        sums = np.concatenate([np.zeros(1, np.uint64), terms.cumsum()])
        return np.asarray(np.diff(sums[X.indptr]))
    values = cells(X)
    bits = _object_bits(values) if values.dtype == object else _bits(values)
    return np.asarray(_hash_cells(bits, np.arange(values.shape[1])).sum(axis=1))


def _bits(numbers: NDArray[np.number]) -> NDArray[np.uint64]:
    floats = numbers.astype(float) + 0.0  # makes -0.0 into 0.0
    floats[np.isnan(floats)] = np.nan  # NaN has many bit patterns
    return floats.view(np.uint64)


def _object_bits(values: NDArray[np.object_]) -> NDArray[np.uint64]:
    flat = np.where(is_missing(values.ravel()), np.nan, values.ravel())
    numbers = [x if isinstance(x, NUMBER) else float(hash(_spelt(x)) >> 11) for x in flat]
    return _bits(np.array(numbers, dtype=float)).reshape(values.shape)


def _spelt(cell: Any) -> object:
    if is_pixels(cell):
        return np.shape(cell), cell.tobytes()
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)  # NumPy would abridge it


def find_copies(X: Rows) -> Positions:
    """Return, for each row, the position of the first that equals it."""
    hashes = fingerprints(X, np.arange(X.shape[0]))
    _, firsts, kinds = np.unique(hashes, return_index=True, return_inverse=True)
    return firsts[kinds]


def _hash_cells(bits: NDArray[np.uint64], columns: NDArray[np.integer]) -> NDArray[np.uint64]:
    """Mix each value with its column. Zero stays zero, so sparse and dense rows agree."""
    mixed = (bits ^ (bits >> 32)) * ((2 * columns.astype(np.uint64) + 1) * np.uint64(_ODD))
    mixed ^= mixed >> 29
    mixed *= np.uint64(_ODD)
    return np.asarray(mixed ^ (mixed >> 32))


_ODD = 0x9E3779B97F4A7C15
