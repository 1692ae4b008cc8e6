"""Play episodes, with a progress bar and checkpoints."""

from collections.abc import Callable

import numpy as np
from tqdm.auto import tqdm

from skal.policy.layers import Weights
from skal.stream.budget import Budget
from skal.features.items import ItemKind
from skal.stream.policy import StreamPolicy
from skal.stream.reader import Reader
from skal.training.dqn import DQN
from skal.stream.training.environment import Environment, play
from skal.stream.training.settings import StreamSettings
from skal.training.checkpoint import Checkpoint

History = list[dict[str, float]]


class Trainer:
    """Trains one policy on any `Environment` of one kind of item."""

    def __init__(
        self,
        start: StreamPolicy,
        kind: ItemKind,
        settings: StreamSettings,
        rng: np.random.Generator,
    ) -> None:
        self._kind, self._settings, self._rng = kind, settings, rng
        self._dqn = DQN(Reader(start.architecture, kind), start.weights, settings, rng)
        self._from_scratch = not start.training

    def train(
        self,
        start_episode: Callable[[], Environment],
        rate: float,
        n_labels: int,
        n_episodes: int,
        checkpoint: Checkpoint | None = None,
        verbose: bool = False,
    ) -> tuple[Weights, History]:
        """Return the weights and a record of each episode."""
        history: History = []
        if checkpoint and (saved := checkpoint.load()):
            history, self._rng.bit_generator.state = saved["history"], saved["rng"]
            self._dqn.restore(saved["dqn"])
        episodes = range(len(history), n_episodes)
        for done in tqdm(episodes, "DQN", n_episodes, initial=len(history), disable=not verbose):
            history.append(self._play(start_episode(), rate, n_labels, done / n_episodes))
            if checkpoint and (checkpoint.due or done + 1 == n_episodes):
                progress = {"history": history, "rng": self._rng.bit_generator.state}
                checkpoint.save(progress | {"dqn": self._dqn.snapshot()})
        return self._dqn.weights(), history

    def _play(
        self, environment: Environment, rate: float, n_labels: int, progress: float
    ) -> dict[str, float]:
        settings, rng = self._settings, self._rng
        # Users may or may not say where the budget and the stream end.
        n_items = environment.stream.shape[0] - environment.n_earlier
        budget = Budget(rate, *(end if rng.random() < 0.5 else None for end in (n_labels, n_items)))
        exploration = max(self._from_scratch - 10 * progress, settings.exploration)
        schedule = settings.look_ahead, exploration, settings.learning_rate * (1 - progress)
        return play(environment, self._kind, budget, n_labels, self._dqn, *schedule, rng)
