"""Draw the starts of regression episodes, from tables and from synthetic targets."""

import numpy as np
from sklearn.preprocessing import scale

from skal._arrays import Floats, Positions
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
        rows = np.r_[labelled, np.resize(pool, size), np.resize(np.arange(split, len(y)), test_size)]
        mass = np.r_[np.ones(n_labelled), mass, np.zeros(size - len(mass))]
        return X[rows], scale(y)[rows].astype(np.float32), mass.astype(np.float32)


def vary_numbers(X: Floats, y: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Make a fresh problem: predict the target, another column, or a synthetic function."""
    kind = rng.choice(["own", "column", "synthetic", "all synthetic"], p=[0.5, 0.15, 0.25, 0.1])
    if kind == "all synthetic":
        X = _synthetic_rows(len(y), rng)
    column = rng.integers(X.shape[1])
    if kind == "column" and len(np.unique(X[:, column])) > 20:
        X, y = np.c_[np.delete(X, column, axis=1), y], X[:, column]
    X = some_columns(X, int(rng.choice(MAX_WIDTHS)), rng)
    X = (X - X.mean(axis=0)) / X.std(axis=0).clip(1e-12)
    return X, _synthetic_target(X, rng) if "synthetic" in kind else y


def _synthetic_rows(n_rows: int, rng: np.random.Generator) -> Floats:
    """Draw correlated columns, some of them skewed and some of them indicators."""
    width, rank = rng.integers(3, 25), rng.integers(1, 8)
    shared = rng.normal(size=(n_rows, rank)) @ rng.normal(size=(rank, width)) / np.sqrt(rank)
    X = shared + rng.normal(size=shared.shape) * rng.uniform(0.2, 1.5, width)
    kinds = rng.choice(3, width, p=[0.6, 0.2, 0.2])
    return np.choose(kinds, [X, np.exp(X / 2), X > rng.uniform(0, 2, width)])


def _synthetic_target(X: Floats, rng: np.random.Generator) -> Floats:
    """Add up lines, bends, steps and products of a few columns, with uneven noise and skew."""
    X, y = X.clip(-4, 4), np.zeros(len(X))
    used = rng.choice(X.shape[1], rng.integers(2, 9))
    for _ in range(rng.integers(2, 10)):
        a, b = X[:, rng.choice(used, 2)].T - rng.normal(0, 0.6, (2, 1))
        terms = a, a, a + b, a.clip(0), np.tanh(2 * a), a > 0, a * b, np.sin(2 * a), a * (b > 0)
        term = terms[rng.integers(len(terms))]
        y += rng.normal() * term / (term.std() + 0.1)
    unevenness = np.exp(rng.uniform(0, 0.5) * rng.random() * X[:, rng.choice(used)])
    noise = rng.standard_t(rng.choice([4, 30, 30]), len(y)) * unevenness
    y = y / (y.std() + 1e-9) + np.exp(rng.uniform(-2.5, 0)) * noise
    return np.exp(rng.uniform(0.2, 0.7) * (y / y.std()).clip(-4, 4)) if rng.random() < 0.3 else y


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
