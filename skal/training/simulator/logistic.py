"""`LogisticRegression` with its L2 penalty, solved by L-BFGS in numba."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.training.simulator.base import Simulator, pad_columns

MEMORY = 6


class LogisticSimulator(Simulator):
    """Solves multinomial regressions, each from the last solution on the same task."""

    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        # Column 0 is the intercept's. Centring leaves the logits alone, and speeds the solver.
        self._X = pad_columns([np.c_[np.ones(len(rows)), rows - rows.mean(axis=0)] for rows in X])
        self._by_column = np.ascontiguousarray(self._X.mT)
        self._widths = np.array([1 + rows.shape[1] for rows in X])

    def _solve(
        self,
        task: Positions,
        train: Positions,
        labels: Positions,
        n_classes: int,
        start: int,
        stop: int,
    ) -> Floats:
        # scikit-learn fits two classes with one weight vector, which is this at half the cost C.
        costs = self._costs(labels, n_classes) / (2 if n_classes == 2 else 1)
        tol, max_iter = self.estimator.tol, self.estimator.max_iter
        weights = _fit(self._X, self._widths, task, train, labels, costs, tol, max_iter)
        logits = np.empty((len(task), n_classes, stop - start), dtype=np.float32)
        for t in np.unique(task):
            width, fits = self._widths[t], task == t
            flat = (
                weights[fits, :, :width].reshape(-1, width) @ self._by_column[t, :width, start:stop]
            )
            logits[fits] = flat.reshape(-1, n_classes, stop - start)
        return logits


@njit(cache=True, fastmath=True)
def _fit(
    X: Floats,
    widths: Positions,
    task: Positions,
    train: Positions,
    labels: Positions,
    costs: Floats,
    tol: float,
    max_iter: int,
) -> Floats:
    """Return the weights ``(fits, classes, columns)``."""
    n_classes = labels.max() + 1
    solutions = np.zeros((len(task), n_classes, X.shape[2]), dtype=np.float32)
    weights = np.zeros(0)
    for fit in range(len(task)):
        width = widths[task[fit]]
        if fit == 0 or task[fit] != task[fit - 1]:
            weights = np.zeros(n_classes * width)
        rows = np.empty((train.shape[1], width))
        for i in range(len(rows)):
            for j in range(width):
                rows[i, j] = X[task[fit], train[fit, i], j]
        weights = _minimise(
            weights, rows, labels[fit], costs[fit], tol * costs[fit].sum(), max_iter
        )
        solutions[fit, :, :width] = weights.reshape(n_classes, width)
    return solutions


@njit(cache=True, fastmath=True)
def _minimise(
    weights: Floats, X: Floats, y: Positions, costs: Floats, tol: float, max_iter: int
) -> Floats:
    """Run L-BFGS with a backtracking line search."""
    moves, changes = np.empty((MEMORY, len(weights))), np.empty((MEMORY, len(weights)))
    curvatures, shares = np.empty(MEMORY), np.empty(MEMORY)
    loss, gradient = _objective(weights, X, y, costs)
    scale = 1 / (1 + np.sqrt(_dot(gradient, gradient)))
    for done in range(max_iter):
        if np.abs(gradient).max() <= tol:
            break
        direction, oldest = -gradient, max(done - MEMORY, 0)
        for k in range(done - 1, oldest - 1, -1):
            slot = k % MEMORY
            shares[slot] = _dot(moves[slot], direction) / curvatures[slot]
            _add(direction, -shares[slot], changes[slot])
        direction *= scale
        for k in range(oldest, done):
            slot = k % MEMORY
            back = _dot(changes[slot], direction) / curvatures[slot]
            _add(direction, shares[slot] - back, moves[slot])

        for _ in range(40):
            new_weights = weights + direction
            new_loss, new_gradient = _objective(new_weights, X, y, costs)
            if new_loss <= loss + 1e-4 * _dot(gradient, direction):
                break
            direction *= 0.3
        slot = done % MEMORY
        for j in range(len(weights)):
            moves[slot, j], changes[slot, j] = direction[j], new_gradient[j] - gradient[j]
        curvatures[slot] = _dot(moves[slot], changes[slot])
        if curvatures[slot] <= 1e-20:
            break
        scale = curvatures[slot] / _dot(changes[slot], changes[slot])
        weights, loss, gradient = new_weights, new_loss, new_gradient
    return weights


@njit(cache=True, fastmath=True)
def _objective(flat: Floats, X: Floats, y: Positions, costs: Floats) -> tuple[float, Floats]:
    """Return the penalised log loss and its gradient."""
    weights = flat.reshape(-1, X.shape[1])
    errors, loss = X @ weights.T, 0.0
    for i in range(len(X)):
        best = 0
        for k in range(len(weights)):
            if errors[i, k] > errors[i, best]:
                best = k
        top, own, odds = errors[i, best], errors[i, y[i]], 0.0
        for k in range(len(weights)):
            errors[i, k] = 1.0 if k == best else np.exp(errors[i, k] - top)
            odds += errors[i, k]
        loss += costs[i] * (np.log(odds) + top - own)
        for k in range(len(weights)):
            errors[i, k] *= costs[i] / odds
        errors[i, y[i]] -= costs[i]
    gradient = errors.T @ X
    for k in range(len(weights)):
        loss += _dot(weights[k, 1:], weights[k, 1:]) / 2
        _add(gradient[k, 1:], 1.0, weights[k, 1:])
    return loss, gradient.ravel()


@njit(cache=True, fastmath=True, inline="always")
def _dot(a: Floats, b: Floats) -> float:
    product = 0.0
    for j in range(len(a)):
        product += a[j] * b[j]
    return product


@njit(cache=True, fastmath=True, inline="always")
def _add(target: Floats, factor: float, source: Floats) -> None:
    for j in range(len(target)):
        target[j] += factor * source[j]
