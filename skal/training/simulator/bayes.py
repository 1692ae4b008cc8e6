"""`GaussianNB`, in closed form."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.training.simulator.base import Simulator, from_posteriors


class BayesSimulator(Simulator):
    """Scores all of a task's fits with one matrix product."""

    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        self._X = [rows - rows.mean(axis=0, dtype=float) for rows in X]
        self._powers = [np.vstack([np.ones(len(rows)), rows.T, rows.T**2]) for rows in self._X]

    def _solve(
        self,
        task: Positions,
        train: Positions,
        labels: Positions,
        n_classes: int,
        start: int,
        stop: int,
    ) -> Floats:
        members = (labels[:, None] == np.arange(n_classes)[:, None]).astype(float)
        counts = members.sum(axis=2, keepdims=True)
        logits = np.empty((len(task), n_classes, stop - start), dtype=np.float32)
        for t in np.unique(task):
            fits = task == t
            rows, shares = self._X[t][train[fits]], members[fits] / counts[fits]
            means = shares @ rows
            widest = rows.var(axis=1).max(axis=1)[:, None, None]
            floor = self.estimator.var_smoothing * np.where(widest > 1e-20, widest, 1.0)
            precisions = 1 / ((shares @ rows**2 - means**2).clip(0) + floor)
            offsets = (np.log(precisions) - precisions * means**2).sum(axis=2, keepdims=True) / 2
            terms = offsets + np.log(counts[fits]), precisions * means, -precisions / 2
            joint = np.concatenate(terms, axis=2) @ self._powers[t][:, start:stop]
            logits[fits] = (joint - joint.max(axis=1, keepdims=True)).clip(-30)
        odds = np.exp(logits)
        return from_posteriors(odds / odds.sum(axis=1, keepdims=True))
