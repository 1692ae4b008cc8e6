"""Draw the starts of regression episodes, from tables and from synthetic targets."""

import numpy as np

from skal._arrays import Floats, Positions
from skal.training.classifier import synthetic
from skal.training.settings import Situation
from skal.training.tables import Table, some_columns
from skal.training.tasks import ATTEMPTS, Tasks, TaskSampler

MAX_WIDTHS = (4, 8, 12, 16, 24, 32, 32, 48)
PLENTY = 1000  # rows; a table with fewer is drawn less often


class NumberSampler(TaskSampler):
    """Draws `Tasks` whose labels are numbers, in units of their standard deviation."""

    def draw(self, count: int) -> Tasks:
        """Draw ``count`` tasks in one situation, for one estimator."""
        rng, situation = self.rng, self._situation()
        spare = np.array([self._pool_rows(len(table.y)) - self.budget for table in self.tables])
        head_start = min(self._log_uniform(*situation.head_start), int(spare.max()) // 3)
        shares = np.array([min(len(t.y), PLENTY) for t in self.tables]) * (spare >= 3 * head_start)
        tables = [self.tables[at] for at in rng.choice(len(shares), count, p=shares / shares.sum())]
        n_labelled = 0 if situation.cold else head_start + 1
        X, y, mass = zip(*(self._start(one, situation, n_labelled) for one in tables), strict=True)
        estimator = self.estimators[rng.integers(len(self.estimators))]
        batch_size = min(int(rng.choice(situation.batch_sizes)), self.budget)
        return Tasks(estimator, list(X), np.stack(y), np.stack(mass), 0, n_labelled, batch_size)

    def _start(
        self, table: Table, situation: Situation, n_labelled: int
    ) -> tuple[Floats, Floats, Floats]:
        size, test_size, rng = self.settings.pool_size, self.settings.test_size, self.rng
        split = min(self._pool_rows(len(table.y)), size + 4 * n_labelled)
        for _ in range(ATTEMPTS):
            rows = rng.permutation(len(table.y))[: split + test_size]
            X, y = table.X[rows], table.y[rows]
            if self.settings.vary_tasks:
                X, y = (X, y) if situation.whole_rows else vary_numbers(X, y, rng)
            if np.ptp(y[split:]) > 0:
                break
        else:
            raise ValueError(f"Data set {table.name!r} has a target that hardly ever varies.")
        labelled = _spread_out(X[:split], n_labelled, rng)
        pool = np.delete(np.arange(split), labelled)
        mass = np.full(min(len(pool), size), max(len(pool) / size, 1))
        rows = np.r_[
            labelled, np.resize(pool, size), np.resize(np.arange(split, len(y)), test_size)
        ]
        mass = np.r_[np.ones(n_labelled), mass, np.zeros(size - len(mass))]
        y = (y[rows] - y.mean()) / y.std()
        return X[rows], y.astype(np.float32), mass.astype(np.float32)


def vary_numbers(X: Floats, y: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Make a fresh problem: predict the target, another column or a rule, or make a table up."""
    kind = rng.choice(["own", "column", "rule", "synthetic"], p=[0.5, 0.17, 0.2, 0.13])
    column, width = rng.integers(X.shape[1]), int(rng.choice(MAX_WIDTHS))
    if kind == "synthetic":
        X, y = synthetic.number_table(len(y), int(rng.integers(2, width)), rng)
    elif kind == "column" and len(np.unique(X[:, column])) > 20:
        X, y = np.c_[np.delete(X, column, axis=1), y], X[:, column]
    X = some_columns(np.nan_to_num(X), width, rng)
    X = (X - X.mean(axis=0)) / X.std(axis=0).clip(1e-12)
    return X, synthetic.measure_by_rule(X, rng) if kind == "rule" else y


def _spread_out(X: Floats, count: int, rng: np.random.Generator) -> Positions:
    """Pick rows as an earlier run might have: at random, or the furthest of a few random ones."""
    points, nearest = X / X.std(axis=0).clip(1e-12), np.full(len(X), np.inf)
    picks, choices = np.zeros(count, dtype=np.intp), rng.choice([1, 3, 6])
    for turn in range(count):
        offered = rng.choice(np.flatnonzero(nearest >= 0), choices)
        picks[turn] = pick = offered[nearest[offered].argmax()]
        nearest = np.minimum(nearest, ((points - points[pick]) ** 2).sum(axis=1))
        nearest[pick] = -1
    return picks
