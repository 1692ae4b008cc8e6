"""Many labels: local blends, logistic regression and boosted trees, weighed on held-out labels."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from skal._arrays import Floats, Positions
from skal.inputs.labels import turns
from skal.models.blend import Blend
from skal.models.members import Cells, Linear, Trees, n_held_out
from skal.models.reader import Blocks
from skal.models.space import Space
from skal.models.weights import ClassifierWeights

MAX_TREE_CLASSES = 32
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
        held = spare[: n_held_out(len(codes))]
        kept = np.delete(np.arange(len(codes)), held)
        self._fit(trained, space, rows[kept], codes[kept], weights[kept] / weights.mean())
        self._trust = np.array([0.6, 0.2, 0.2] if len(self._others) == 2 else [0.7, 0.3])
        if len(held):
            self._trust = _weigh(self._opinions(rows[held]), codes[held], self._trust)

    def logits(self, rows: Blocks) -> Floats:
        """Return ``(rows, classes)``."""
        return self._opinions(rows) @ self._trust

    def _fit(
        self,
        trained: ClassifierWeights,
        space: Space,
        rows: Blocks,
        codes: Positions,
        weights: Floats,
    ) -> None:
        def fit_cell(near: Positions, is_local: bool) -> tuple[Positions, Blend]:
            classes, local = np.unique(codes[near], return_inverse=True)
            return classes, Blend(trained, space, rows[near], local, weights[near], is_local)

        self._cells, self._n_classes = Cells(space, rows, fit_cell), codes.max() + 1
        linear = Linear(LogisticRegression(max_iter=200), space, rows, codes, weights)
        self._others: list[Linear | Trees] = [linear]
        if rows.numbers.shape[1] and codes.max() < MAX_TREE_CLASSES:
            self._others.append(Trees(HistGradientBoostingClassifier, rows, codes, weights))

    def _opinions(self, rows: Blocks) -> Floats:
        local = np.zeros((len(rows), self._n_classes))
        for inside, (classes, blend) in self._cells.deal(rows):
            local[inside[:, None], classes] = softmax(blend.logits(rows[inside]), axis=1)
        others = [one.model.predict_proba(one.read(rows)) for one in self._others]
        return np.asarray(np.log(np.stack([local, *others], axis=-1) + FLOOR / self._n_classes))


def _weigh(opinions: Floats, codes: Positions, usual: Floats) -> Floats:
    """Minimise the cross-entropy of ``(rows, classes, members)`` @ w, plus 5 |w - usual|^2."""
    rows = np.arange(len(codes))

    def loss(trust: Floats) -> tuple[float, Floats]:
        log_chances, change = log_softmax(opinions @ trust, axis=1), trust - usual
        slope = np.tensordot(np.exp(log_chances), opinions) - opinions[rows, codes].sum(axis=0)
        return 5 * change @ change - log_chances[rows, codes].sum(), slope + 10 * change

    return np.asarray(minimize(loss, usual, jac=True, bounds=[(0, None)] * len(usual)).x)
