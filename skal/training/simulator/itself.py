"""Any scikit-learn classifier, run as itself."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.parallel import Parallel, delayed

from skal.inputs.estimator import TooFewLabelsError, fit_clone
from skal.inputs.logits import class_logits
from skal.training.simulator.base import Indices, Logits, Simulator


class ItselfSimulator(Simulator):
    """Refits real clones, in parallel inside ``joblib.parallel_config``."""

    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        self._X = X

    def _solve(
        self, task: Indices, train: Indices, labels: Indices, n_classes: int, start: int, stop: int
    ) -> Logits:
        fits = (
            delayed(_refit)(self.estimator, self._X[t][rows], y, self._X[t][start:stop], n_classes)
            for t, rows, y in zip(task, train, labels, strict=True)
        )
        return np.stack(Parallel()(fits))


def _refit(
    estimator: Any, X: NDArray[Any], y: Indices, rows: NDArray[Any], n_classes: int
) -> Logits:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            model = fit_clone(estimator, X, y)
        except TooFewLabelsError:
            return np.zeros((n_classes, len(rows)), dtype=np.float32)
        return class_logits(model, rows).T.clip(-1000, 1000).astype(np.float32)
