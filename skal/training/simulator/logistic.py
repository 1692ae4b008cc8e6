"""`LogisticRegression` with its L2 penalty, solved by L-BFGS in numba."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from skal._arrays import Floats, Positions, invert_lower
from skal.training.simulator.base import Simulator

MEMORY = 6
WIDE = 64  # columns


class LogisticSimulator(Simulator):
    """Solves multinomial regressions, each from the last solution on the same task."""

    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        # Column 0 is the intercept's. Centring leaves the logits alone, and speeds the solver.
        self._X = [np.c_[np.ones(len(one)), one - one.mean(axis=0)].astype(np.float32) for one in X]
        self._products: dict[int, Floats] = {}
        self._limits = self.estimator.tol, self.estimator.max_iter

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
        logits = np.empty((len(task), n_classes, stop - start), dtype=np.float32)
        for t in np.unique(task):
            fits, width = task == t, self._X[t].shape[1]
            solve = self._solve_dual if width > max(WIDE, train.shape[1]) else self._solve_primal
            logits[fits] = solve(t, train[fits], labels[fits], costs[fits], slice(start, stop))
        return logits

    def _solve_primal(
        self, task: int, train: Positions, labels: Positions, costs: Floats, rows: slice
    ) -> Floats:
        X = self._X[task]
        weights = _fit(X, train, labels, costs, np.ones(len(train), bool), *self._limits)
        flat = weights.reshape(-1, X.shape[1]) @ X[rows].T
        return flat.reshape(*weights.shape[:2], -1)

    def _solve_dual(
        self, task: int, train: Positions, labels: Positions, costs: Floats, rows: slice
    ) -> Floats:
        """Solve in the span of the training rows, where the solution lies."""
        if task not in self._products:
            X = self._X[task][:, 1:]
            self._products[task] = X[: len(self._trainable[task])] @ X.T
        products, (n_fits, n) = self._products[task], train.shape
        among = products[train[..., None], train[:, None]].astype(float)
        roots = np.linalg.cholesky(among + (1e-5 * among.max() + 1e-12) * np.eye(n))
        X = np.c_[np.ones(n_fits * n), roots.reshape(-1, n)].astype(np.float32)
        shares_axes = np.r_[False, (train[1:, :-1] == train[:-1, :-1]).all(axis=1)]
        own_rows = np.arange(len(X)).reshape(train.shape)
        weights = _fit(X, own_rows, labels, costs, shares_axes, *self._limits)
        duals = (weights[..., 1:] @ invert_lower(roots)).astype(np.float32)
        return np.asarray(duals @ products[:, rows][train] + weights[..., :1])


@njit(cache=True, fastmath=True)
def _fit(
    X: Floats,
    train: Positions,
    labels: Positions,
    costs: Floats,
    continues: NDArray[np.bool_],
    tol: float,
    max_iter: int,
) -> Floats:
    """Return the weights ``(fits, classes, columns)``. A fit that ``continues`` starts warm."""
    n_classes, width = labels.max() + 1, X.shape[1]
    solutions = np.zeros((len(train), n_classes, width), dtype=np.float32)
    weights, rows = np.zeros(n_classes * width), np.empty((train.shape[1], width))
    for fit in range(len(train)):
        if not continues[fit]:
            weights[:] = 0
        for i in range(len(rows)):
            for j in range(width):
                rows[i, j] = X[train[fit, i], j]
        weights = _minimise(
            weights, rows, labels[fit], costs[fit], tol * costs[fit].sum(), max_iter
        )
        solutions[fit] = weights.reshape(n_classes, width)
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
