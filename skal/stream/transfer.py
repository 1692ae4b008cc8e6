"""Keep learning on a real stream, from a small held-out set (Fang et al.'s Algorithm 2)."""

from dataclasses import replace
from typing import Any

import numpy as np

from skal._checks import require
from skal.inputs.rows import Rows, take
from skal.stream.selector import StreamSelector, Step
from skal.features.items import ItemKind, States, join_states
from skal.stream.policy import StreamPolicy
from skal.stream.reader import Reader
from skal.training.dqn import DQN, Round
from skal.stream.training.settings import stream_settings
from skal.stream.window import is_among

LEARNING_RATE = 1e-4  # a few hundred noisy rewards should adjust a policy, not replace it


class Transfer:
    """Rewards each label, once it arrives, with the change in held-out score."""

    def __init__(
        self, start: StreamPolicy, kind: ItemKind, held_out: Any, learner: Any, seed: int
    ) -> None:
        is_pair = isinstance(held_out, tuple | list) and len(held_out) == 2
        require(is_pair, "held_out must be an (X, y) pair")
        self._held_out = kind.read(held_out[0]), held_out[1]
        require(self._held_out[0].shape[0] > 0, "held_out is empty")
        self._start, self._kind, self._seed = start, kind, seed
        self._score = kind.score(learner, *self._held_out)
        settings = replace(
            stream_settings(kind.name), memory=1000, batch_size=32, updates=1, target_rate=0.01
        )
        reader = Reader(start.architecture, kind)
        self._dqn = DQN(
            reader, start.weights, settings, np.random.default_rng(seed), keep_level=True
        )
        self._skipped: list[States] = []  # the latest, if there is one
        self._waiting: list[tuple[Rows, States]] = []
        self._rounds: list[Round] = []
        self._n_labels, self._n_rewards = -1, 0

    def advance(self, decider: StreamSelector, learner: Any, items: Rows) -> Step:
        """Do as `StreamSelector.advance` does, and learn from the labels that have arrived."""
        decider.catch_up(learner)
        if decider.n_labels != self._n_labels:
            self._reward(decider, learner)
        step = decider.advance(learner, items, self._dqn.advantage)
        if step.states is None:
            return step
        passed = join_states([*self._skipped, step.states[: step.n_passed]])
        self._skipped = [] if step.asked else [passed[-1:]]
        if step.asked:
            asked = take(decider.window.pending, slice(-1, None))
            self._waiting = [*self._waiting, (asked, passed[-2:])][-self._kind.max_pending :]
        while self._rounds:
            self._dqn.learn(self._rounds.pop(0), step.states, LEARNING_RATE)
            self._n_rewards += 1
            decider.forget_advantages()
        return step

    def policy(self) -> StreamPolicy:
        """Return the policy as it is now."""
        record = {"method": "transfer", "n_rewards": self._n_rewards, "seed": self._seed}
        training = [*self._start.training, record]
        return replace(self._start, weights=self._dqn.weights(), training=training)

    def _reward(self, decider: StreamSelector, learner: Any) -> None:
        """Share the change in score among the labels that came together."""
        score, arrived, waiting = self._kind.score(learner, *self._held_out), [], []
        for item, states in self._waiting:
            if is_among(item, decider.window.pending)[0]:
                waiting.append((item, states))
            else:
                arrived.append(states)
        for states in arrived:
            gain = (score - self._score) / len(arrived)
            self._rounds.append(Round(states, np.array([len(states) - 1]), np.array([gain])))
        self._score, self._waiting, self._n_labels = score, waiting, decider.n_labels
