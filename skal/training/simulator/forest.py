"""`RandomForestClassifier` with fully grown trees, in numba."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from skal._arrays import Floats, Positions
from skal.training.simulator.base import Simulator, logits_from_posteriors, pad_columns

SHELL_GAPS = (301, 132, 57, 23, 10, 4, 1)


class ForestSimulator(Simulator):
    """Grows forests by scikit-learn's rules, from random numbers of its own.

    All fits on one task share those numbers, so two fits differ by their rows and not by luck.
    """

    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        self._by_column = np.ascontiguousarray(pad_columns(X).mT)
        self._widths = np.array([rows.shape[1] for rows in X])
        self._seeds = check_random_state(self.estimator.random_state).randint(2**30, size=len(X))

    def _solve(
        self,
        task: Positions,
        train: Positions,
        labels: Positions,
        n_classes: int,
        start: int,
        stop: int,
    ) -> Floats:
        n_trees = self.estimator.n_estimators
        votes = np.zeros((len(task), n_classes, stop - start), dtype=np.float32)
        _vote(
            self._by_column, self._widths, self._seeds, task, train, labels, n_trees, start, votes
        )
        return logits_from_posteriors(votes / n_trees)


@njit(cache=True)
def _vote(
    X: Floats,
    widths: Positions,
    seeds: Positions,
    task: Positions,
    train: Positions,
    labels: Positions,
    n_trees: int,
    start: int,
    votes: Floats,
) -> None:
    """Add each tree's class shares to ``votes``, ``(fits, classes, rows)``. No tree is stored."""
    n_train, n_classes, n_rows = train.shape[1], votes.shape[1], votes.shape[2]
    # A stack of nodes: their stretch of `order`, their seed, and which rows to predict reach them.
    nodes, reach = np.empty((n_train + 1, 3), np.int64), np.empty((n_train + 1, n_rows), np.float32)
    order, copies = np.empty(n_train, np.intp), np.empty(n_train, np.float32)
    counts, left = np.empty(n_classes, np.float32), np.empty(n_classes, np.float32)
    for fit in range(len(task)):
        columns, y = X[task[fit], : widths[task[fit]]], labels[fit]
        examples = columns[:, train[fit]].copy()
        for tree in range(n_trees):
            seed, size = _scramble(seeds[task[fit]] + 7919 * tree), 0
            copies[:] = 0
            for _ in range(n_train):
                seed = _scramble(seed)
                copies[seed % n_train] += 1
            for row in range(n_train):
                order[size] = row
                size += copies[row] > 0
            nodes[0, 0], nodes[0, 1], nodes[0, 2], top = 0, size, seed, 0
            reach[0] = 1
            while top >= 0:
                low, high, seed = nodes[top, 0], nodes[top, 1], nodes[top, 2]
                rows, here = order[low:high], reach[top]
                counts[:] = 0
                for row in rows:
                    counts[y[row]] += copies[row]
                column, cut = _best_split(examples, y, copies, rows, counts, left, seed)
                if column < 0:
                    for k in range(n_classes):
                        share, tally = counts[k] / counts.sum(), votes[fit, k]
                        for j in range(n_rows if share else 0):
                            tally[j] += share * here[j]
                    top -= 1
                    continue
                values, below = examples[column], reach[top + 1]
                _sort(rows, values)
                below_cut, above_cut = values[rows[cut - 1]], values[rows[cut]]
                threshold = (below_cut + above_cut) / np.float32(2)
                threshold = threshold if threshold < above_cut else below_cut
                values = columns[column, start : start + n_rows]
                for j in range(n_rows):
                    below[j] = here[j] * np.float32(values[j] <= threshold)
                    here[j] -= below[j]
                nodes[top, 0], nodes[top, 2] = low + cut, _scramble(seed + 1)
                top += 1
                nodes[top, 0], nodes[top, 1], nodes[top, 2] = low, low + cut, _scramble(seed + 2)


@njit(cache=True, fastmath=True, inline="always")
def _best_split(
    X: Floats,
    y: Positions,
    copies: Floats,
    rows: Positions,
    counts: Floats,
    left: Floats,
    seed: int,
) -> tuple[int, int]:
    """Return the column that best lowers the Gini impurity (-1 at a leaf), and the rows below."""
    width, total = len(X), counts.sum()
    best_column, best_cut, best, column = -1, 0, 0.0, 0
    if counts.max() == total:
        return best_column, best_cut
    # A few random columns are tried, and then all the others in turn, until one of them varies.
    wanted = int(np.sqrt(width))
    for attempt in range(wanted + width):
        if attempt >= wanted and best_column >= 0:
            break
        seed = _scramble(seed)
        column = seed % width if attempt <= wanted else (column + 1) % width
        values = X[column]
        _sort(rows, values)
        left[:] = 0
        n_left, left_squares, right_squares = 0.0, 0.0, 0.0
        for count in counts:
            right_squares += count * count
        for cut in range(1, len(rows)):
            k, weight = y[rows[cut - 1]], copies[rows[cut - 1]]
            left_squares += weight * (2 * left[k] + weight)
            right_squares -= weight * (2 * (counts[k] - left[k]) - weight)
            left[k] += weight
            n_left += weight
            purity = left_squares / n_left + right_squares / (total - n_left)
            if purity > best and values[rows[cut]] > values[rows[cut - 1]]:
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
