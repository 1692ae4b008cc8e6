"""Streams of rows, drawn from the tasks that pool policies train on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal.encoding.pool import takes_pool
from skal.features.units import are_embeddings
from skal.learner import ActiveLearner, default_estimator
from skal.stream.window import SIZE
from skal.training.methods import find_method, seeded_estimators
from skal.training.rewards import Scorer
from skal.training.settings import STREAM_SITUATIONS, TrainingSettings
from skal.training.simulator import simulator_for
from skal.training.stream_settings import StreamSettings
from skal.training.tables import Datasets, read_tables
from skal.training.tasks import Tasks, TaskSampler

EMBEDDINGS_SHARE = 0.25  # of the episodes, where there are tables too
# Stretching, dropping or bending the columns of embeddings would make tables of them.
EMBEDDING_SITUATIONS = tuple(
    replace(one, whole_rows=True, classes=(3, 24) if one.classes[1] > 2 else (2, 10))
    for one in STREAM_SITUATIONS
    if not one.tokens
)


class RowSources:
    """Starts episodes on users' tables and embeddings."""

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
        self.names = [table.name for table in tables]
        self.contents = [array for table in tables for array in (table.X, table.y)]
        self.estimators: list[Any] = []
        self._samplers: list[TaskSampler] = []
        self._n_items, self._rng = n_items, rng
        # A third of a large pool is a shortlist, which a stream has no use for.
        sized = TrainingSettings(
            pool_size=3 * (n_items + SIZE) // 2, test_size=settings.held_out_size
        )
        for method, situations in (
            ("default", STREAM_SITUATIONS),
            ("embeddings", EMBEDDING_SITUATIONS),
        ):
            suited = [one for one in tables if are_embeddings(one.X) == (method == "embeddings")]
            if suited:
                mix = [*find_method(method).estimators, default_estimator()]
                chosen = mix if estimator is None else estimator
                models = seeded_estimators(chosen, suited[0], int(rng.integers(2**31)))
                drawn = replace(sized, situations=situations)
                self._samplers.append(TaskSampler(suited, models, budget, drawn, rng))
                self.estimators += models

    def start(self) -> RowEnvironment:
        """Draw a task."""
        sampler = self._samplers[-1 if self._rng.random() < EMBEDDINGS_SHARE else 0]
        return RowEnvironment(sampler.draw(1), self._n_items)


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
        self.learner = ActiveLearner(tasks.estimator)
        if self.n_earlier:
            self.learner.set_pool(X[: n + self.n_earlier])
        self.learner.teach(X[:n], y[:n])
        self._simulator = simulator_for(tasks.estimator)(
            tasks.estimator, [X], y[None], tasks.n_classes, seen
        )
        self.try_share = 1 / 6 if takes_pool(tasks.estimator) else 1.0  # it is refitted one by one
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
