"""Many labels: local blends, logistic regression and boosted trees, weighed on held-out labels."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.cluster import KMeans
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from skal._arrays import Floats, Positions
from skal.encoding.compaction import keep_columns
from skal.inputs.labels import turns
from skal.models.blend import MAX_LABELS, Blend
from skal.models.reader import Blocks
from skal.models.space import Space
from skal.models.weights import ClassifierWeights

OWN_LABELS = 700  # of a cell, on average; it borrows the rest from its neighbours
MAX_CELLS = 16
MAX_HELD_OUT = 2000
MAX_TREE_CLASSES = 32
UNIT_WEIGHT = 4.0  # rows of unit length would be regularised much harder than standard columns
FLOOR = 1e-4


class Stack:
    """Its logits are a weighted sum of its members' log probabilities. Rows must be shuffled."""

    def __init__(
        self,
        trained: ClassifierWeights,
        space: Space,
        rows: Blocks,
        codes: Positions,
        weights: Floats,
    ) -> None:
        spare = np.flatnonzero(turns(codes) > 1)  # every class keeps two labels to learn from
        held = spare[: min(len(codes) - MAX_LABELS, len(codes) // 10, MAX_HELD_OUT)]
        kept = np.delete(np.arange(len(codes)), held)
        data = space, rows[kept], codes[kept], weights[kept] / weights.mean()
        self._members: list[Any] = [_Cells(trained, *data), _Linear(*data)]
        if rows.numbers.shape[1] and codes.max() < MAX_TREE_CLASSES:
            self._members.append(_Trees(*data))
        self._trust = np.array([0.6, 0.2, 0.2] if len(self._members) == 3 else [0.7, 0.3])
        if len(held):
            self._trust = _weigh(self._opinions(rows[held]), codes[held], self._trust)

    def logits(self, rows: Blocks) -> Floats:
        """Return ``(rows, classes)``."""
        return self._opinions(rows) @ self._trust

    def _opinions(self, rows: Blocks) -> Floats:
        chances = np.stack([member.chances(rows) for member in self._members], axis=-1)
        return np.log(chances + FLOOR / chances.shape[1])


class _Cells:
    """Cuts the labelled rows into overlapping clusters, each with a blend of its own."""

    def __init__(
        self,
        trained: ClassifierWeights,
        space: Space,
        rows: Blocks,
        codes: Positions,
        weights: Floats,
    ) -> None:
        self._geometry, self._n_classes = space.geometry, codes.max() + 1
        count = 1 if len(codes) <= MAX_LABELS else min(-(-len(codes) // OWN_LABELS), MAX_CELLS)
        points = self._geometry.components(rows[: MAX_CELLS * MAX_LABELS])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._centres = KMeans(count, n_init=1, random_state=0).fit(points).cluster_centers_
        distances = self._distances(points)
        self._cells: list[tuple[Positions, Blend]] = []
        for outside in (distances - distances.min(axis=1, keepdims=True)).T:
            near = np.sort(np.argsort(outside, kind="stable")[:MAX_LABELS])
            classes, local = np.unique(codes[near], return_inverse=True)
            blend = Blend(trained, space, rows[near], local, weights[near], is_local=count > 1)
            self._cells.append((classes, blend))

    def chances(self, rows: Blocks) -> Floats:
        chances = np.zeros((len(rows), self._n_classes))
        nearest = self._distances(self._geometry.components(rows)).argmin(axis=1)
        for cell in np.unique(nearest):
            inside, (classes, blend) = np.flatnonzero(nearest == cell), self._cells[cell]
            chances[inside[:, None], classes] = softmax(blend.logits(rows[inside]), axis=1)
        return chances

    def _distances(self, points: Floats) -> Floats:
        return np.asarray((self._centres**2).sum(axis=1) - 2 * points @ self._centres.T)


class _Linear:
    def __init__(self, space: Space, rows: Blocks, codes: Positions, weights: Floats) -> None:
        self._geometry, self._words = space.geometry, np.unique(rows.words.indices)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._model = LogisticRegression(max_iter=200).fit(self._read(rows), codes, weights)

    def chances(self, rows: Blocks) -> Floats:
        return np.asarray(self._model.predict_proba(self._read(rows)))

    def _read(self, rows: Blocks) -> Any:
        numbers = self._geometry.numbers.transform(rows.numbers)
        dense = np.hstack([numbers, UNIT_WEIGHT * self._geometry.unit_vectors(rows)], dtype=float)
        if len(self._words) == 0:
            return dense
        words = keep_columns(self._geometry.words.weigh(rows.words), self._words)
        return sparse.hstack([sparse.csr_array(dense), UNIT_WEIGHT * words], format="csr")


class _Trees:
    def __init__(self, space: Space, rows: Blocks, codes: Positions, weights: Floats) -> None:
        self._model = HistGradientBoostingClassifier(
            l2_regularization=1.0, early_stopping=False, random_state=0
        )
        numbers = np.where(np.isfinite(rows.numbers), rows.numbers, np.nan)
        self._filled = ~np.isnan(numbers).all(axis=0)
        self._model.fit(self._read(rows), codes, None if np.ptp(weights) == 0 else weights)

    def chances(self, rows: Blocks) -> Floats:
        return np.asarray(self._model.predict_proba(self._read(rows)))

    def _read(self, rows: Blocks) -> Floats:
        return np.where(self._filled, rows.numbers.clip(-1e300, 1e300), 0.0)


def _weigh(opinions: Floats, codes: Positions, usual: Floats) -> Floats:
    """Minimise the cross-entropy of ``(rows, classes, members)`` @ w, plus 5 |w - usual|^2."""
    rows = np.arange(len(codes))

    def loss(trust: Floats) -> tuple[float, Floats]:
        log_chances, change = log_softmax(opinions @ trust, axis=1), trust - usual
        slope = np.tensordot(np.exp(log_chances), opinions) - opinions[rows, codes].sum(axis=0)
        return 5 * change @ change - log_chances[rows, codes].sum(), slope + 10 * change

    return np.asarray(minimize(loss, usual, jac=True, bounds=[(0, None)] * len(usual)).x)
