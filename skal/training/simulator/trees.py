"""Random forests with fully grown trees, and gradient boosting, in numba.

One tree serves both kinds of target. A row adds an amount to one of the outputs: 1 to its class's,
or its number to the only one. The best split has the greatest sum of squared totals over rows,
which is the least Gini impurity for classes, and the least squared error for numbers.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from skal._arrays import Floats, Positions
from skal.training.simulator.base import Simulator, logits_from_posteriors, pad_columns

SHELL_GAPS = (301, 132, 57, 23, 10, 4, 1)


class _Rules(NamedTuple):
    n_trees: int
    max_depth: int
    learning_rate: float  # 0 for a forest, whose trees each fit a resample and not the residuals


class TreeSimulator(Simulator):
    """Grows trees by scikit-learn's rules, from random numbers of its own.

    All fits on one task share those numbers, so two fits differ by their rows and not by luck.
    """

    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        model = self.estimator
        self._by_column = np.ascontiguousarray(pad_columns(X).mT)
        self._widths = np.array([rows.shape[1] for rows in X])
        self._tries = np.sqrt(self._widths).astype(int) if self.n_classes else self._widths
        self._seeds = check_random_state(model.random_state).randint(2**30, size=len(X))
        rate = float(getattr(model, "learning_rate", 0))
        self._rules = _Rules(int(model.n_estimators), int(model.max_depth or n_trainable), rate)

    def _solve(
        self,
        task: Positions,
        train: Positions,
        labels: NDArray[Any],
        n_classes: int,
        start: int,
        stop: int,
    ) -> Floats:
        votes = np.zeros((len(task), max(n_classes, 1), stop - start), dtype=np.float32)
        level: Any = 0 if n_classes else labels.mean(axis=1, keepdims=True, dtype=np.float32)
        slots = labels if n_classes else np.zeros_like(train)
        amounts = (np.ones(train.shape) if n_classes else labels - level).astype(np.float32)
        for fit, t in enumerate(task):
            columns = self._by_column[t, : self._widths[t]]
            examples = columns.take(train[fit], axis=1), slots[fit], amounts[fit]
            _vote(
                *examples, self._rules, self._tries[t], self._seeds[t], columns, start, votes[fit]
            )
        votes *= self._rules.learning_rate or 1 / self._rules.n_trees
        return logits_from_posteriors(votes) if n_classes else votes + level[:, None]


@njit(cache=True)
def _vote(
    X: Floats,
    slots: Positions,
    amounts: Floats,
    rules: _Rules,
    tries: int,
    first_seed: int,
    columns: Floats,
    start: int,
    votes: Floats,
) -> None:
    """Add each tree's leaf means to ``votes``, ``(outputs, rows)``. No tree is stored.

    ``X`` is the training rows and ``columns`` all the rows, both as ``(columns, rows)``.
    """
    n_train, (n_outputs, n_rows) = len(slots), votes.shape
    # A stack of nodes: their stretch of `order`, seed and depth, and the rows that reach them.
    nodes, reach = np.empty((n_train + 1, 4), np.int64), np.empty((n_train + 1, n_rows), np.float32)
    order, copies = np.empty(n_train, np.intp), np.ones(n_train, np.float32)
    totals, left = np.empty(n_outputs, np.float32), np.empty(n_outputs, np.float32)
    for tree in range(rules.n_trees):
        seed, size = _scramble(first_seed + 7919 * tree), 0
        if not rules.learning_rate:
            copies[:] = 0
            for _ in range(n_train):
                seed = _scramble(seed)
                copies[seed % n_train] += 1
        for row in range(n_train):
            order[size] = row
            size += copies[row] > 0
        nodes[0, 0], nodes[0, 1], nodes[0, 2], nodes[0, 3], top = 0, size, seed, 0, 0
        reach[0] = 1
        while top >= 0:
            low, high, seed, depth = nodes[top, 0], nodes[top, 1], nodes[top, 2], nodes[top, 3]
            rows, here, count, is_mixed = order[low:high], reach[top], np.float32(0), False
            totals[:] = 0
            for row in rows:
                totals[slots[row]] += copies[row] * amounts[row]
                count += copies[row]
                is_mixed |= slots[row] != slots[rows[0]] or amounts[row] != amounts[rows[0]]
            column, cut = -1, 0
            if is_mixed and depth < rules.max_depth:
                column, cut = _best_split(
                    X, slots, amounts, copies, rows, totals, count, left, tries, seed
                )
            if column < 0:
                for k in range(n_outputs):
                    mean, tally = totals[k] / count, votes[k]
                    for j in range(n_rows if mean else 0):
                        tally[j] += mean * here[j]
                for row in rows:
                    amounts[row] -= rules.learning_rate * totals[0] / count
                top -= 1
                continue
            values, below = X[column], reach[top + 1]
            _sort(rows, values)
            below_cut, above_cut = values[rows[cut - 1]], values[rows[cut]]
            threshold = (below_cut + above_cut) / np.float32(2)
            threshold = threshold if threshold < above_cut else below_cut
            values = columns[column, start : start + n_rows]
            for j in range(n_rows):
                below[j] = here[j] * np.float32(values[j] <= threshold)
                here[j] -= below[j]
            nodes[top, 0], nodes[top, 2], nodes[top, 3] = low + cut, _scramble(seed + 1), depth + 1
            top += 1
            nodes[top, 0], nodes[top, 1] = low, low + cut
            nodes[top, 2], nodes[top, 3] = _scramble(seed + 2), depth + 1


@njit(cache=True, fastmath=True, inline="always")
def _best_split(
    X: Floats,
    slots: Positions,
    amounts: Floats,
    copies: Floats,
    rows: Positions,
    totals: Floats,
    count: float,
    left: Floats,
    tries: int,
    seed: int,
) -> tuple[int, int]:
    """Return the column that splits the rows best (-1 if none varies), and the rows below."""
    width, best_column, best_cut, best, column = len(X), -1, 0, -1.0, 0
    # A few random columns are tried, and then all the others in turn, until one of them varies.
    for attempt in range(tries + width):
        if attempt >= tries and best_column >= 0:
            break
        seed = _scramble(seed)
        is_drawn = attempt <= (tries if tries < width else 0)
        column = seed % width if is_drawn else (column + 1) % width
        values = X[column]
        _sort(rows, values)
        left[:] = 0
        n_left, left_squares, right_squares = 0.0, 0.0, 0.0
        for total in totals:
            right_squares += total * total
        for cut in range(1, len(rows)):
            row = rows[cut - 1]
            k, amount = slots[row], copies[row] * amounts[row]
            left_squares += amount * (2 * left[k] + amount)
            right_squares -= amount * (2 * (totals[k] - left[k]) - amount)
            left[k] += amount
            n_left += copies[row]
            purity = left_squares / n_left + right_squares / (count - n_left)
            if purity > best and values[rows[cut]] > values[row]:
                best_column, best_cut, best = column, cut, purity
    return best_column, best_cut


@njit(cache=True, inline="always")
def _sort(rows: Positions, values: Floats) -> None:
    """Order ``rows`` by their values. On a handful of rows, a library sort is all overhead."""
    for gap in SHELL_GAPS:
        for i in range(gap, len(rows)):
            row, j = rows[i], i
            while j >= gap and values[rows[j - gap]] > values[row]:
                rows[j] = rows[j - gap]
                j -= gap
            rows[j] = row


@njit(cache=True, inline="always")
def _scramble(seed: int) -> int:
    """Return the next of a sequence of pseudo-random numbers below 2 ** 31."""
    seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF
    return ((seed ^ (seed >> 15)) * 739982445) & 0x7FFFFFFF ^ (seed >> 16)
