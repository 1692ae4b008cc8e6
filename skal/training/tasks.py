"""Draw the starts of episodes: labelled rows, a pool and a test set."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.features.sample import shortlist_and_sample
from skal.inputs.estimators.scores import top_gap
from skal.training.settings import Situation, TrainingSettings
from skal.training.simulator import simulator_for
from skal.training.tables import Table, vary, vary_classes

LARGEST_POOL = 3000
ATTEMPTS = 200
MAX_WIDTHS = (2, 4, 8, 12, 16, 24, 24, 32, 32, 48, 64)


@dataclass(frozen=True)
class Tasks:
    """Starts that share one shape, so that their episodes run as a batch.

    Each task's rows are its labelled ones, then its pool, then its test set. Short pools and test
    sets are padded with repeats; in the pool these have no mass, and cannot be picked.
    """

    estimator: Any
    X: list[Floats]
    y: NDArray[Any]  # (tasks, rows)
    mass: Floats  # (tasks, labelled and pool rows)
    n_classes: int
    n_labelled: int
    batch_size: int


@dataclass(frozen=True)
class _Plan:
    """What the tasks of one batch have in common."""

    situation: Situation
    estimator: Any
    tables: list[Table]
    n_classes: int
    n_labelled: int
    max_width: int


@dataclass
class TaskSampler:
    """Draws random `Tasks` from the training tables."""

    tables: list[Table]
    estimators: list[Any]
    budget: int
    settings: TrainingSettings
    rng: np.random.Generator

    def draw(self, count: int) -> Tasks:
        """Draw ``count`` tasks in one situation, for one estimator."""
        plan = self._plan()
        X, y, mass = zip(*(self._task(plan) for _ in range(count)), strict=True)
        batch_size = min(int(self.rng.choice(plan.situation.batch_sizes)), self.budget)
        shape = plan.n_classes, plan.n_labelled, batch_size
        return Tasks(plan.estimator, list(X), np.stack(y), np.stack(mass), *shape)

    def _situation(self) -> Situation:
        shares = np.array([situation.share for situation in self.settings.situations])
        return self.settings.situations[self.rng.choice(len(shares), p=shares / shares.sum())]

    def _plan(self) -> _Plan:
        rng, settings, situation = self.rng, self.settings, self._situation()
        fewest, most = situation.classes
        suited = [table for table in self.tables if table.n_classes >= fewest] or self.tables
        anchor = suited[rng.integers(len(suited))]
        n_classes = min(anchor.n_classes, most) if settings.vary_tasks else anchor.n_classes
        tables = [
            table
            for table in self.tables
            if table.n_classes == n_classes or (table.n_classes > n_classes and settings.vary_tasks)
        ]
        # A head start takes at most half of the pool that a table can spare.
        spare = [self._pool_rows(len(table.y)) - self.budget - n_classes for table in tables]
        head_start = min(self._log_uniform(*situation.head_start), max(spare) // 2)
        return _Plan(
            situation,
            self.estimators[rng.integers(len(self.estimators))],
            [table for table, rows in zip(tables, spare, strict=True) if rows >= 2 * head_start],
            n_classes,
            n_labelled=0 if situation.cold else n_classes + head_start,
            max_width=64 if situation.tokens else int(rng.choice(MAX_WIDTHS)),
        )

    def _task(self, plan: _Plan) -> tuple[Floats, Positions, Floats]:
        size, test_size = self.settings.pool_size, self.settings.test_size
        # Late in a run, and with a rare class, it matters that the pool is larger than its sample.
        large = plan.situation.rare or plan.n_labelled > plan.n_classes
        n_pool = self._log_uniform(size, max(size, LARGEST_POOL)) if large else size
        X, y, split = self._usable_problem(plan, plan.n_labelled + n_pool)
        labelled = np.sort(np.unique(y[:split], return_index=True)[1])[: plan.n_labelled]
        pool = np.delete(np.arange(split), labelled)
        margins: Floats = np.zeros(len(pool))
        if large and plan.n_labelled:
            labelled, pool, margins = self._head_start(plan, X, y, labelled, pool)
        chosen, mass = shortlist_and_sample(margins, size, self.rng)
        test = np.arange(split, len(y))[:test_size]
        rows = np.r_[labelled, np.resize(pool[chosen], size), np.resize(test, test_size)]
        mass = np.r_[np.ones(plan.n_labelled), mass, np.zeros(size - len(mass))]
        return X[rows], y[rows], mass.astype(np.float32)

    def _usable_problem(self, plan: _Plan, n_pool: int) -> tuple[Floats, Positions, int]:
        """Return shuffled rows, and where their pool ends and their test set begins."""
        for attempt in range(ATTEMPTS):
            table = plan.tables[self.rng.integers(len(plan.tables))]
            rare = plan.situation.rare and attempt < ATTEMPTS // 2  # small tables cannot be thinned
            X, y = self._problem(table, plan, rare, n_pool + self.settings.test_size)
            split = min(self._pool_rows(len(y)), n_pool)
            enough = split >= plan.n_labelled + self.budget
            # Of a hundred classes a pool may lack a few, if no labels are needed at the start.
            may_lack = plan.situation.cold and plan.n_classes // 25
            has_classes = len(np.unique(y[:split])) >= plan.n_classes - may_lack
            if enough and has_classes and np.ptp(y[split:]) > 0:
                return X, y, split
        raise ValueError(
            f"Data set {table.name!r} is too small, or its classes too rare, to give a test set "
            f"and a pool of {plan.n_labelled + self.budget} rows with {plan.n_classes} classes."
        )

    def _problem(
        self, table: Table, plan: _Plan, rare: bool, n_rows: int
    ) -> tuple[Floats, Positions]:
        rng = self.rng
        wanted = n_rows * (1 + rare + (table.n_classes > plan.n_classes))  # both drop rows
        rows = rng.choice(len(table.y), min(wanted, len(table.y)), replace=False)
        X, y = table.X[rows], table.y[rows]
        if self.settings.vary_tasks and plan.situation.whole_rows:
            y = vary_classes(y, plan.n_classes, rng)
        elif self.settings.vary_tasks:
            X, y = vary(X, y, plan.n_classes, plan.max_width, plan.situation.tokens, rng)
        keep = y >= 0
        if rare:
            counts = np.bincount(y[keep], minlength=plan.n_classes).clip(1)
            survival = rng.uniform(0.01, 0.08) * (counts.sum() - counts.min()) / counts.min()
            keep &= (y != counts.argmin()) | (rng.random(len(y)) < survival)
        return X[keep], y[keep]

    def _head_start(
        self, plan: _Plan, X: Floats, y: Positions, labelled: Positions, pool: Positions
    ) -> tuple[Positions, Positions, Floats]:
        """Grow the labelled rows as an earlier run would have: partly by margin, partly at random.

        Returns them with the rest of the pool, and the margins that its shortlist is drawn by.
        """
        rng, greed = self.rng, self.rng.uniform(0.2, 0.95)
        margins: Floats = np.zeros(len(pool))
        sizes = np.geomspace(plan.n_classes, plan.n_labelled, 6).round().astype(int)
        for size in np.unique(sizes[2:]):
            count = size - len(labelled)
            closest = np.argsort(margins, kind="stable")[: 3 * count]
            picks = rng.permutation(closest)[: rng.binomial(count, greed)]
            others = np.setdiff1d(rng.permutation(len(pool)), picks, assume_unique=True)
            picks = np.r_[picks, others][:count]
            labelled, pool = np.r_[labelled, pool[picks]], np.delete(pool, picks)
            rows = np.r_[labelled, pool]
            simulator = simulator_for(plan.estimator)(
                plan.estimator, [X[rows]], y[rows][None], plan.n_classes, size
            )
            logits = simulator.logits(np.zeros(1, int), np.arange(size)[None], size, len(rows))
            margins = top_gap(logits[0].T)
        return labelled, pool, margins

    def _pool_rows(self, n_rows: int) -> int:
        return n_rows - min(self.settings.test_size, n_rows // 2)

    def _log_uniform(self, low: int, high: int) -> int:
        return int(round(np.exp(self.rng.uniform(np.log(low + 1), np.log(high + 1)))) - 1)
