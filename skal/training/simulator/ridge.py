"""Ridge regression, linear or with an RBF kernel, in closed form."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import pairwise_kernels

from skal._arrays import Floats, Positions
from skal.training.simulator.base import Simulator, pad_columns


class RidgeSimulator(Simulator):
    """Solves `Ridge`, and `RidgeCV`, which takes the penalty of least leave-one-out error."""

    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        self._X, settings = pad_columns(X), self.estimator.get_params()
        self._penalties = np.array(settings.get("alphas", settings.get("alpha")), float, ndmin=1)

    def _solve(
        self,
        task: Positions,
        train: Positions,
        labels: NDArray[Any],
        n_classes: int,
        start: int,
        stop: int,
    ) -> Floats:
        X = self._X[task[:, None], train].astype(float)
        centre, level = X.mean(axis=1, keepdims=True), labels.mean(axis=1)[:, None, None]
        X, y = X - centre, labels[:, None] - level
        variances, axes = np.linalg.eigh(X.mT @ X)
        X = X @ axes
        inverses = 1 / (variances[:, None].clip(0) + self._penalties[:, None])
        slopes = (y @ X) * inverses  # (fits, penalties, axes)
        leverages = inverses @ (X * X).mT + 1 / train.shape[1]
        errors = (y - slopes @ X.mT) / (1 - leverages).clip(1e-12)
        slopes = (
            slopes[np.arange(len(task)), (errors**2).sum(axis=2).argmin(axis=1), None] @ axes.mT
        )
        predictions = slopes.astype(np.float32) @ self._X[task, start:stop].mT
        return np.asarray(predictions + (level - slopes @ centre.mT), np.float32)


class KernelRidgeSimulator(Simulator):
    """Solves `KernelRidge`, from each task's kernel between its trainable rows and all rows."""

    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        options = {"metric": self.estimator.kernel, "gamma": self.estimator.gamma}
        self._kernels = np.stack(
            [pairwise_kernels(one[:n_trainable], one, filter_params=True, **options) for one in X]
        )

    def _solve(
        self,
        task: Positions,
        train: Positions,
        labels: NDArray[Any],
        n_classes: int,
        start: int,
        stop: int,
    ) -> Floats:
        among = self._kernels[task[:, None, None], train[..., None], train[:, None]]
        among += self.estimator.alpha * np.eye(train.shape[1])
        duals = np.linalg.solve(among, labels[..., None]).mT
        return np.asarray(duals @ self._kernels[task[:, None], train, start:stop], np.float32)
