"""Training data sets, and the many problems that each one can give."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_array

from skal._arrays import Floats, Positions
from skal._checks import require
from skal.inputs.labels import encode
from skal.inputs.rows import aligned
from skal.inputs.targets import Classes, Numbers

Datasets = Iterable[tuple[Any, Any]] | Mapping[str, tuple[Any, Any]]
MAX_CELLS = 200_000_000


@dataclass(frozen=True)
class Table:
    """A labelled data set."""

    name: str
    X: Floats
    y: NDArray[Any]  # class codes, or numbers from -1 to 1
    n_classes: int  # 0 for numbers


def read_tables(datasets: Datasets, min_rows: int, target: str = "classes") -> list[Table]:
    """Check users' tables, whose ``target`` is "classes" or "numbers"."""
    return read_each(datasets, lambda name, X, y: _read_table(name, X, y, min_rows, target))


def read_each[Read](datasets: Datasets, read: Callable[[str, Any, Any], Read]) -> list[Read]:
    """Call ``read`` on each data set's name, X and y. An error names the one at fault."""
    named = datasets.items() if isinstance(datasets, Mapping) else enumerate(datasets)
    results = []
    for name, pair in named:
        try:
            require(isinstance(pair, tuple | list) and len(pair) == 2, "it must be an (X, y) pair")
            results.append(read(str(name), *pair))
        except (TypeError, ValueError) as error:
            raise ValueError(f"Data set {name!r}: {error}") from error
    require(results, "datasets is empty; pass a list of (X, y) pairs")
    return results


def _read_table(name: str, X: Any, y: Any, min_rows: int, target: str) -> Table:
    y = aligned(y, X, "labels")
    X = check_array(X, accept_sparse=True, dtype=np.float64, input_name="X")
    require(X.shape[0] * X.shape[1] <= MAX_CELLS, f"it has more than {MAX_CELLS:,} cells")
    X = X.toarray() if sparse.issparse(X) else X
    y = (Numbers() if target == "numbers" else Classes()).read(y, X)
    require(len(y) >= min_rows, f"it has {len(y)} rows, and this budget needs {min_rows}")
    if target == "numbers":
        require(y.min() < y.max(), "its target never varies")
        return Table(name, X, y / np.abs(y).max(), 0)
    y, classes = encode(y)
    require(len(classes) > 1, "it has only one class")
    require(2 * len(classes) <= len(y) - min_rows + 4, "it has too many classes for its rows")
    return Table(name, X, y, len(classes))


def vary(
    X: Floats, y: Positions, n_classes: int, max_width: int, tokens: bool, rng: np.random.Generator
) -> tuple[Floats, Positions]:
    """Make a fresh problem with ``n_classes`` classes from rows that hold at least as many."""
    boundary = rng.choice(
        ["own", "regions", "shells"], p=[1, 0, 0] if tokens else [0.84, 0.11, 0.05]
    )
    X = some_columns(X, int(rng.integers(2, 5)) if boundary == "regions" else max_width, rng)
    standard = (X - X.mean(axis=0)) / X.std(axis=0).clip(1e-12)
    if boundary != "own":
        curved = (_regions if boundary == "regions" else _shells)(standard, n_classes, rng)
        y = curved if len(np.unique(curved)) >= n_classes else y
    y = vary_classes(y, n_classes, rng)
    if tokens:
        return _tokens(standard, rng), y
    if rng.random() < 0.5:
        return standard, y
    return (X - X.min(axis=0)) / np.ptp(X, axis=0).clip(1e-12), y


def vary_classes(y: Positions, n_classes: int, rng: np.random.Generator) -> Positions:
    """Regroup the classes, and now and then add label noise. Rows to leave out get -1."""
    y = _regroup(y, n_classes, rng)
    if rng.random() < 0.1:
        y = np.where(rng.random(len(y)) < rng.uniform(0.02, 0.2), rng.permutation(y), y)
    return y


def some_columns(X: Floats, width: int, rng: np.random.Generator) -> Floats:
    """Keep up to ``width`` of the columns that vary, in random order."""
    varying = np.flatnonzero((X[:200] != X[0]).any(axis=0))
    return X[:, rng.permutation(varying)[:width]] if len(varying) else X


def _regions(X: Floats, n_classes: int, rng: np.random.Generator) -> Positions:
    """Label rows by their nearest of a few random rows, with blurred borders."""
    centres = X[rng.choice(len(X), n_classes + rng.integers(1, 12))]
    blurred = X + rng.normal(0, rng.uniform(0, 0.3), X.shape)
    return np.asarray(np.argmax(blurred @ centres.T - (centres**2).sum(axis=1) / 2, axis=1))


def _shells(X: Floats, n_classes: int, rng: np.random.Generator) -> Positions:
    """Label rows by their distance from a point, so that classes differ in spread."""
    centre = rng.normal(0, rng.uniform(0, 0.7), X.shape[1])
    distance = np.linalg.norm(X + rng.normal(0, 0.15, X.shape) - centre, axis=1)
    shares = rng.dirichlet(np.full(n_classes, 6.0)).cumsum()[:-1]
    return np.searchsorted(np.quantile(distance, shares), distance)


def _regroup(y: Positions, n_classes: int, rng: np.random.Generator) -> Positions:
    """Merge the classes into ``n_classes``, or keep just that many; other rows get -1."""
    counts = np.bincount(y)
    present = np.flatnonzero(counts)
    order = present[np.argsort(-np.log(counts[present]) - rng.gumbel(size=len(present)))]
    groups = np.full(len(counts), -1)
    if rng.random() < 0.65:
        groups[order] = rng.integers(n_classes, size=len(order))
    groups[order[:n_classes]] = np.arange(n_classes)[: len(order)]
    return groups[y]


def _tokens(X: Floats, rng: np.random.Generator) -> Floats:
    """Treat each range of each column as a word, and let a row use about ten of its words."""
    n_ranges = int(np.clip(192 // X.shape[1], 3, 24))
    ranges = ((X + 2) * n_ranges / 4).clip(0, n_ranges - 1).astype(int)
    used = rng.random(X.shape) < min(0.9, rng.uniform(6, 16) / X.shape[1])
    words = ((ranges[..., None] == np.arange(n_ranges)) & used[..., None]).reshape(len(X), -1)
    words = words * (1 + np.log((1 + len(X)) / (1 + words.sum(axis=0))))
    return np.asarray(words / np.linalg.norm(words, axis=1, keepdims=True).clip(1e-12))
