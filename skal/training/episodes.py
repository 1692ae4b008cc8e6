"""The environment: a batch of labelling runs that advance together."""

from typing import Any

import numpy as np
import torch

from skal._arrays import Floats, Positions
from skal.features import PoolState
from skal.training.rewards import Reward, Scorer
from skal.training.simulator import simulator_for
from skal.training.simulator.base import pad_columns
from skal.training.tasks import Tasks


class Episodes:
    """Plays each of ``tasks`` ``rollouts`` times, for ``budget`` picks.

    It holds all the labels, and hands `state` only those that were asked for.

    Attributes
    ----------
    state : PoolState
        Of the ``kind`` given, on ``device``. The simulator stays on the processor.
    available : (episodes, pool rows)
        Which rows can still be picked.
    scores : list of (episodes,)
        The test score at the start, and after each refit.
    """

    def __init__(
        self,
        kind: type[PoolState],
        tasks: Tasks,
        rollouts: int,
        budget: int,
        reward: Reward,
        device: str = "cpu",
    ) -> None:
        self._tasks, self._left, self.batch_size = tasks, budget, tasks.batch_size
        self._device = device
        self._test = tasks.mass.shape[1], tasks.y.shape[1]
        n, seen = tasks.n_labelled, tasks.mass.shape[1]
        self._simulator = simulator_for(tasks.estimator)(
            tasks.estimator, tasks.X, tasks.y, tasks.n_classes, seen
        )
        self._scorer = Scorer(reward, tasks.y[:, seen:])

        starts = np.arange(len(tasks.X))
        logits = self._simulator.logits(
            starts, np.tile(np.arange(n), (len(starts), 1)), 0, self._test[1]
        )
        scaled = pad_columns([kind.scale_columns(X) for X in self._simulator.vectors()])
        arrays = scaled, tasks.mass, tasks.y[:, :n], logits[..., :seen]
        columns, mass, labels, first_logits = map(self._tensor, arrays)
        self._task = starts.repeat(rollouts)
        self._train = np.tile(np.arange(n), (len(self._task), 1))
        self._n_fitted = n
        self.state = kind(columns, mass, labels, first_logits, rollouts)
        self.available = tasks.mass[self._task, n:] > 0
        self.scores = [self._scorer(starts, logits[..., seen:])[self._task]]

    def step(self, picks: Positions) -> None:
        """Ask for one pool row in each episode. A full batch is labelled, and brings a refit."""
        self.available[np.arange(len(picks)), picks] = False
        self._train = np.c_[self._train, picks + self._tasks.n_labelled]
        self._left -= 1
        asked = self._train[:, self._n_fitted :]
        if self._left:
            self.state.ask(self._tensor(picks))
            if asked.shape[1] < self.batch_size:
                return
        seen, stop = self._test
        logits = self._simulator.logits(self._task, self._train, 0, stop)
        self.scores.append(self._scorer(self._task, logits[..., seen:]))
        self._n_fitted = self._train.shape[1]
        if self._left:
            labels = self._tasks.y[self._task[:, None], asked]
            self.state.reveal(self._tensor(labels), self._tensor(logits[..., :seen].copy()))

    def look_ahead(self, candidates: Positions) -> Floats:
        """Return the test score if each of ``(episodes, candidates)`` were the next label."""
        count = candidates.shape[1]
        task = self._task.repeat(count)
        train = np.c_[
            self._train.repeat(count, axis=0), candidates.ravel() + self._tasks.n_labelled
        ]
        logits = self._simulator.logits(task, train, *self._test)
        return self._scorer(task, logits).reshape(candidates.shape)

    def _tensor(self, array: Any) -> Any:
        return array if self._device == "cpu" else torch.as_tensor(array, device=self._device)
