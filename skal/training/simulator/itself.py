"""Any scikit-learn estimator, run as itself."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.parallel import Parallel

from skal._arrays import Floats, Positions
from skal._jobs import job
from skal.inputs.estimators import TooFewLabelsError, adapt, fit_clone
from skal.training.simulator.base import Simulator

FITS_PER_JOB = 8


class ItselfSimulator(Simulator):
    """Refits real clones, in parallel inside ``joblib.parallel_config``."""

    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        self._X = X

    def _solve(
        self,
        task: Positions,
        train: Positions,
        labels: Positions,
        n_classes: int,
        start: int,
        stop: int,
    ) -> Floats:
        tasks_begin = np.flatnonzero(np.diff(task)) + 1
        cuts = np.union1d(tasks_begin, np.arange(FITS_PER_JOB, len(task), FITS_PER_JOB))
        jobs = []
        for fits in np.split(np.arange(len(task)), cuts):
            X = self._X[task[fits[0]]]
            examples = X[train[fits]], labels[fits]
            jobs.append(job(_refit_each, self.estimator, *examples, X[start:stop], n_classes))
        return np.concatenate(Parallel()(jobs))


def _refit_each(
    estimator: Any, X: NDArray[Any], y: Positions, rows: NDArray[Any], n_classes: int
) -> Floats:
    return np.stack([_refit(estimator, *one, rows, n_classes) for one in zip(X, y, strict=True)])


def _refit(
    estimator: Any, X: NDArray[Any], y: Positions, rows: NDArray[Any], n_classes: int
) -> Floats:
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", ConvergenceWarning)
        try:
            model = fit_clone(estimator, X, y)
        except TooFewLabelsError:
            return np.full((n_classes or 1, len(rows)), 0 if n_classes else y.mean(), np.float32)
        if not n_classes:
            return np.asarray(model.predict(rows), np.float32).reshape(1, -1)
        return adapt(model).logits(rows)[:, :n_classes].T.clip(-1000, 1000).astype(np.float32)
