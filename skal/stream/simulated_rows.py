"""Streams of rows, drawn from the tasks that pool policies train on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal.learner import ActiveLearner
from skal.stream.window import SIZE
from skal.training.methods import find_method, seeded_estimators
from skal.training.rewards import Scorer
from skal.training.settings import STREAM_SITUATIONS, TrainingSettings
from skal.training.simulator import simulator_for
from skal.training.stream_settings import StreamSettings
from skal.training.tables import Datasets, read_tables
from skal.training.tasks import Tasks, TaskSampler


class RowSources:
    """Starts episodes on users' tables."""

    def __init__(
        self,
        datasets: Datasets,
        estimator: Any,
        budget: int,
        n_items: int,
        settings: StreamSettings,
        rng: np.random.Generator,
    ) -> None:
        tables = read_tables(datasets, min_rows=2 * (budget + 4))
        estimator = find_method("default").estimators if estimator is None else estimator
        self.estimators = seeded_estimators(estimator, tables[0], int(rng.integers(2**31)))
        self.names = [table.name for table in tables]
        self.contents = [array for table in tables for array in (table.X, table.y)]
        # A third of a large pool is a shortlist, which a stream has no use for.
        pool_size = 3 * (n_items + SIZE) // 2
        sizes = TrainingSettings(
            STREAM_SITUATIONS, pool_size=pool_size, test_size=settings.held_out_size
        )
        self._sampler = TaskSampler(tables, self.estimators, budget, sizes, rng)
        self._n_items = n_items

    def start(self) -> "RowEnvironment":
        """Draw a task."""
        return RowEnvironment(self._sampler.draw(1), self._n_items)


class RowEnvironment:
    """A real classifier follows the stream, and the fast simulators try the other labels."""

    def __init__(self, tasks: Tasks, n_items: int) -> None:
        X, y, n = tasks.X[0], tasks.y[0], tasks.n_labelled
        mass = tasks.mass[0, n:]
        n_sampled = int((mass == mass[0]).sum())
        # A learner with a head start has usually watched the stream for a while.
        self.n_earlier = min(8 * max(n - tasks.n_classes, 0), SIZE, n_sampled // 3)
        seen = n + min(n_sampled, self.n_earlier + n_items)
        rows = np.r_[:seen, tasks.mass.shape[1] : len(y)]
        X, y = X[rows], y[rows]

        self.stream, self._labels, self.batch_size = X[n:seen], y[n:seen], tasks.batch_size
        self.learner = ActiveLearner(tasks.estimator).teach(X[:n], y[:n])
        self._simulator = simulator_for(tasks.estimator)(
            tasks.estimator, [X], y[None], tasks.n_classes, seen
        )
        self._scorer = Scorer("blend", y[None, seen:])
        self._first, self._held_out, self._taught = n, (seen, len(y)), np.arange(n)

    def teach(self, positions: Sequence[int]) -> None:
        """Label these rows of the stream, and refit."""
        self.learner.teach(self.stream[positions], self._labels[positions])
        self._taught = np.r_[self._taught, np.add(positions, self._first)]

    def try_labels(self, choices: Positions) -> Floats:
        """Return the held-out score if each line of ``(tries, positions)`` were taught next."""
        task = np.zeros(len(choices), dtype=np.intp)
        train = np.c_[np.tile(self._taught, (len(choices), 1)), choices + self._first]
        return self._scorer(task, self._simulator.logits(task, train, *self._held_out))
