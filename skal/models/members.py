"""The members of a stack, which carries a model past the labels that one blend can hold."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from skal._arrays import Floats, Positions
from skal.encoding.compaction import keep_columns
from skal.models.blend import MAX_LABELS
from skal.models.reader import Blocks
from skal.models.space import Space

OWN_LABELS = 700  # of a cell, on average; it borrows the rest from its neighbours
MAX_CELLS = 16
MAX_HELD_OUT = 2000
UNIT_WEIGHT = 4.0  # rows of unit length would be regularised much harder than standard columns


def n_held_out(n_labels: int) -> int:
    """Say how many labels are kept back to weigh the members."""
    return min(n_labels - MAX_LABELS, n_labels // 10, MAX_HELD_OUT)


class Cells[Model]:
    """Cuts the labelled rows into overlapping clusters, each with a model of its own.

    ``fit`` is given the positions of a cell's rows, and whether they are only a part of the pool.
    """

    def __init__(self, space: Space, rows: Blocks, fit: Callable[[Positions, bool], Model]) -> None:
        self._geometry = space.geometry
        count = 1 if len(rows) <= MAX_LABELS else min(-(-len(rows) // OWN_LABELS), MAX_CELLS)
        points = self._geometry.components(rows[: MAX_CELLS * MAX_LABELS])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._centres = KMeans(count, n_init=1, random_state=0).fit(points).cluster_centers_
        distances = self._distances(points)
        self._models = [
            fit(np.sort(np.argsort(outside, kind="stable")[:MAX_LABELS]), count > 1)
            for outside in (distances - distances.min(axis=1, keepdims=True)).T
        ]

    def deal(self, rows: Blocks) -> Iterator[tuple[Positions, Model]]:
        """Yield the positions of the rows in each cell, and its model."""
        nearest = self._distances(self._geometry.components(rows)).argmin(axis=1)
        for cell in np.unique(nearest):
            yield np.flatnonzero(nearest == cell), self._models[cell]

    def _distances(self, points: Floats) -> Floats:
        return np.asarray((self._centres**2).sum(axis=1) - 2 * points @ self._centres.T)


class Linear:
    """Fits a linear model to standardised numbers, embeddings and weighted words."""

    def __init__(self, model: Any, space: Space, rows: Blocks, y: Any, weights: Floats) -> None:
        self._geometry, self._words = space.geometry, np.unique(rows.words.indices)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self.model = model.fit(self.read(rows), y, weights)

    def read(self, rows: Blocks) -> Any:
        """Return the model's columns."""
        numbers = self._geometry.numbers.transform(rows.numbers)
        dense = np.hstack([numbers, UNIT_WEIGHT * self._geometry.unit_vectors(rows)], dtype=float)
        if len(self._words) == 0:
            return dense
        words = keep_columns(self._geometry.words.weigh(rows.words), self._words)
        return sparse.hstack([sparse.csr_array(dense), UNIT_WEIGHT * words], format="csr")


class Trees:
    """Fits a kind of histogram gradient boosting to the numbers as they are."""

    def __init__(self, kind: Any, rows: Blocks, y: Any, weights: Floats) -> None:
        self._filled = np.isfinite(rows.numbers).any(axis=0)
        self.model = kind(l2_regularization=1.0, early_stopping=False, random_state=0)
        self.model.fit(self.read(rows), y, None if np.ptp(weights) == 0 else weights)

    def read(self, rows: Blocks) -> Floats:
        """Return the model's columns."""
        return np.where(self._filled, rows.numbers.clip(-1e300, 1e300), 0.0)
