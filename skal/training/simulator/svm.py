"""`SVC` with a linear or RBF kernel, solved by sequential minimal optimisation in numba."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.inputs.estimators.scores import votes_from_pairs
from skal.training.simulator.base import Simulator

MAX_STEPS_PER_ROW = 200


class SVMSimulator(Simulator):
    """Solves one-versus-one SVMs on dot products or distances that are computed once."""

    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        self._pairwise = np.empty((len(X), n_trainable, len(X[0])), dtype=np.float32)
        for pairwise, rows in zip(self._pairwise, X, strict=True):
            # The intercept absorbs a shift, and centred rows lose less to rounding.
            centred = (rows - rows.mean(axis=0)).astype(np.float32)
            np.matmul(centred[:n_trainable], centred.T, out=pairwise)
            if self.estimator.kernel == "rbf":
                norms = np.einsum("ij,ij->i", centred, centred)
                pairwise[:] = (norms[:n_trainable, None] + norms - 2 * pairwise).clip(0)
                np.fill_diagonal(pairwise, 0)
        self._widths = np.array([rows.shape[1] for rows in X])
        self._means = np.array([rows[:n_trainable].mean(axis=1, dtype=float) for rows in X])
        self._variances = np.array([rows[:n_trainable].var(axis=1, dtype=float) for rows in X])

    def _solve(
        self,
        task: Positions,
        train: Positions,
        labels: Positions,
        n_classes: int,
        start: int,
        stop: int,
    ) -> Floats:
        costs, gammas = self._costs(labels, n_classes), self._gammas(task, train)
        decisions = np.empty(
            (len(task), n_classes * (n_classes - 1) // 2, stop - start), np.float32
        )
        tol = self.estimator.tol
        _decide(self._pairwise, task, train, labels, costs, gammas, tol, start, decisions)
        if n_classes == 2:
            return decisions * np.array([[0.5], [-0.5]], dtype=np.float32)
        return votes_from_pairs(decisions, n_classes)

    def _gammas(self, task: Positions, train: Positions) -> Floats:
        """Return each fit's RBF gamma, or -1 for the linear kernel."""
        gamma = self.estimator.gamma
        if self.estimator.kernel == "linear":
            return np.full(len(task), -1.0)
        if gamma == "auto":
            return 1 / self._widths[task]
        if gamma == "scale":
            rows = task[:, None], train
            variance = self._variances[rows].mean(axis=1) + self._means[rows].var(axis=1)
            return 1 / np.where(variance > 0, self._widths[task] * variance, 1.0)
        return np.full(len(task), float(gamma))


@njit(cache=True, fastmath=True)
def _decide(
    pairwise: Floats,
    task: Positions,
    train: Positions,
    labels: Positions,
    costs: Floats,
    gammas: Floats,
    tol: float,
    start: int,
    decisions: Floats,
) -> None:
    """Fill ``decisions``, ``(fits, class pairs, rows)``; positive favours a pair's first class."""
    n_train, n_rows = train.shape[1], decisions.shape[2]
    gram = np.empty((n_train, n_train), dtype=np.float32)
    to_rows = np.empty((n_train, n_rows), dtype=np.float32)
    for fit in range(len(task)):
        rows, y = train[fit], labels[fit]
        for i in range(n_train):
            source = pairwise[task[fit], rows[i]]
            for j in range(n_train):
                gram[i, j] = source[rows[j]]
            _kernel(gram[i], gammas[fit], gram[i])
            _kernel(source[start : start + n_rows], gammas[fit], to_rows[i])
        pair, n_classes = 0, y.max() + 1
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                members = np.flatnonzero((y == first) | (y == second))
                kernel = gram if n_classes == 2 else gram[members][:, members].copy()
                weights, intercept = _smo(kernel, y[members] == first, costs[fit][members], tol)
                decision = decisions[fit, pair]
                decision[:] = intercept
                for vector in np.flatnonzero(weights):
                    weight, similarity = np.float32(weights[vector]), to_rows[members[vector]]
                    for j in range(n_rows):
                        decision[j] += weight * similarity[j]
                pair += 1


@njit(cache=True, fastmath=True)
def _kernel(pairwise: Floats, gamma: float, out: Floats) -> None:
    if gamma < 0:
        for j in range(len(out)):
            out[j] = pairwise[j]
        return
    for j in range(len(out)):
        # exp(x) as exp(x / 64) ** 64: unlike a call to exp, this vectorises.
        x = max(-gamma * pairwise[j], -30.0) / 64
        power = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x / 120))))
        for _ in range(6):
            power *= power
        out[j] = power


@njit(cache=True, fastmath=True)
def _smo(kernel: Floats, positive: Floats, costs: Floats, tol: float) -> tuple[Floats, float]:
    """Return the signed dual weights and the intercept (Fan, Chen and Lin, JMLR 2005)."""
    n = len(positive)
    upper, lower = np.where(positive, costs, 0.0), np.where(positive, 0.0, -costs)
    weights, residual = np.zeros(n), np.where(positive, 1.0, -1.0)
    diagonal = np.diag(kernel).astype(np.float64)
    highest = lowest = 0.0
    for _ in range(MAX_STEPS_PER_ROW * n):
        i, highest = -1, -1e30
        for t in range(n):
            if weights[t] < upper[t] and residual[t] > highest:
                i, highest = t, residual[t]
        j, lowest, best, step = -1, 1e30, 0.0, 0.0
        for t in range(n):
            if weights[t] > lower[t]:
                lowest, gap = min(lowest, residual[t]), highest - residual[t]
                curvature = max(diagonal[i] + diagonal[t] - 2 * kernel[i, t], 1e-12)
                if gap > 0 and gap * gap > best * curvature:
                    j, best, step = t, gap * gap / curvature, gap / curvature
        if highest - lowest < tol:
            break
        room_up, room_down = upper[i] - weights[i], weights[j] - lower[j]
        step = min(step, room_up, room_down)
        # Snap to the bounds: a weight left a rounding error inside one would pin the intercept.
        weights[i] = upper[i] if room_up - step < 1e-12 else weights[i] + step
        weights[j] = lower[j] if room_down - step < 1e-12 else weights[j] - step
        for t in range(n):
            residual[t] -= step * (kernel[i, t] - kernel[j, t])
    return weights, (highest + lowest) / 2
