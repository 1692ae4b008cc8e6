"""What every simulator does, apart from the fitting itself."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.features.top_two import ABSENT
from skal.inputs.estimators.scores import SMOOTHING


class Simulator(ABC):
    """Fits ``estimator`` on many small subsets of a few tasks' rows.

    Parameters
    ----------
    estimator : classifier or regressor
    X : sequence of (rows, columns) arrays
        One for each task. Widths may differ.
    y : (tasks, rows)
        Class codes below ``n_classes``, or standardised numbers.
    n_classes : int
        0 for numbers.
    n_trainable : int
        Only rows before this one are ever trained on.
    """

    def __init__(
        self,
        estimator: Any,
        X: Sequence[NDArray[Any]],
        y: NDArray[Any],
        n_classes: int,
        n_trainable: int,
    ) -> None:
        self.estimator, self.y, self.n_classes = estimator, y, n_classes
        self._trainable = [rows[:n_trainable] for rows in X]
        self._prepare(X, n_trainable)

    def vectors(self) -> list[Floats]:
        """Return each task's trainable rows, as a query would hand them to the policy."""
        return self._trainable

    def logits(self, task: Positions, train: Positions, start: int, stop: int) -> Floats:
        """Fit once for each entry of ``task``, on the rows in that line of ``train``.

        Returns ``(fits, classes, stop - start)`` logits for the rows from ``start`` to ``stop``.
        A class with no training row gets ``ABSENT``; a lone class gets zero. A regressor has one
        output, its prediction.
        """
        labels, fits = self.y[task[:, None], train], np.arange(len(task))[:, None]
        if not self.n_classes:
            if train.shape[1] < 2:  # too few to fit, so it predicts the only label, or nothing
                return np.repeat(labels.sum(axis=1)[:, None, None], stop - start, axis=2)
            return self._solve(task, train, labels, 0, start, stop)
        present = np.zeros((len(task), self.n_classes), dtype=bool)
        present[fits, labels] = True
        if present.all():
            return self._solve(task, train, labels, self.n_classes, start, stop)

        logits = np.full((*present.shape, stop - start), ABSENT, dtype=np.float32)
        logits[present] = 0.0
        labels, counts = (present.cumsum(axis=1) - 1)[fits, labels], present.sum(axis=1)
        for count in np.unique(counts[counts > 1]):
            group = counts == count
            solved = self._solve(task[group], train[group], labels[group], int(count), start, stop)
            logits[present & group[:, None]] = solved.reshape(-1, stop - start)
        return logits

    def _costs(self, labels: Positions, n_classes: int) -> Floats:
        """Return each training row's ``C``, after any class weighting."""
        if self.estimator.class_weight is None:
            return np.full(labels.shape, cost_of(self.estimator))
        counts = (labels[..., None] == np.arange(n_classes)).sum(axis=1)
        weights = labels.shape[1] / (n_classes * np.take_along_axis(counts, labels, axis=1))
        return np.asarray(cost_of(self.estimator) * weights)

    @abstractmethod
    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        """Do the work that all fits share."""

    @abstractmethod
    def _solve(
        self,
        task: Positions,
        train: Positions,
        labels: NDArray[Any],
        n_classes: int,
        start: int,
        stop: int,
    ) -> Floats:
        """As `logits`, where every line of ``labels`` holds all of ``n_classes``."""


def logits_from_posteriors(posteriors: Floats) -> Floats:
    """Turn ``(fits, classes, rows)`` probabilities into logits, as a query does."""
    logits = np.log(posteriors + np.float32(SMOOTHING))
    return logits - logits.mean(axis=1, keepdims=True) if logits.shape[1] == 2 else logits


def pad_columns(tables: Sequence[NDArray[Any]]) -> Floats:
    """Stack tables of one length, filling the narrower ones with zeros."""
    padded = np.zeros((len(tables), len(tables[0]), max(X.shape[1] for X in tables)), np.float32)
    for target, X in zip(padded, tables, strict=True):
        target[:, : X.shape[1]] = X
    return padded


def cost_of(estimator: Any) -> float:
    """Return ``C``. From scikit-learn 1.10, logistic regression takes its inverse, ``alpha``."""
    if estimator.C != "deprecated":
        return float(estimator.C)
    return 1 / estimator.alpha if estimator.alpha else np.inf
