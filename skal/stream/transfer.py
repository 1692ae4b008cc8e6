"""Keep learning on a real stream, from a small held-out set (Fang et al.'s Algorithm 2)."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.stats import spearmanr

from skal._arrays import Floats
from skal._checks import require
from skal.features.items import States, Step, join_states
from skal.inputs.rows import Rows, take
from skal.policy import StreamPolicy
from skal.stream.kinds import ItemKind
from skal.stream.selector import StreamSelector
from skal.stream.window import is_among
from skal.training.dqn import DQN, Round
from skal.training.stream_settings import stream_settings

LEARNING_RATE = 1e-4  # a few hundred noisy rewards should adjust a policy, not replace it
MIN_ARRIVALS, MAX_ARRIVALS = 16, 1000
SIGNIFICANCE = 0.002  # low, because it is tested again at every arrival


class Transfer:
    """Rewards each label, once it arrives, with the change in held-out score.

    The rewards train a candidate. It takes over only once it has foretold, better than the policy
    in use, the rewards of labels that it had not yet learned from.
    """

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
        rng = np.random.default_rng(seed)
        self._dqn = DQN(start.architecture, start.weights, settings, rng, keep_level=True)
        self._skipped: list[States] = []  # the latest, if there is one
        self._waiting: list[tuple[Rows, States]] = []
        self._rounds: list[Round] = []
        self._n_labels, self._n_rewards, self._n_accepted = -1, 0, 0
        self._in_use, self._supported = start.weights, False
        self._forecasts: list[tuple[float, float]] = []  # the candidate's correction, and the gain

    def advance(self, selector: StreamSelector, learner: Any, items: Rows) -> Step:
        """Do as `StreamSelector.advance` does, and learn from the labels that have arrived."""
        selector.catch_up(learner)
        if selector.n_labels != self._n_labels:
            self._reward(selector, learner)
        step = selector.advance(learner, items, self._advantage)
        if step.states is None:
            return step
        passed = join_states([*self._skipped, step.states[: step.n_passed]])
        self._skipped = [] if step.asked else [passed[-1:]]
        if step.asked:
            asked = take(selector.window.pending, slice(-1, None))
            self._waiting = [*self._waiting, (asked, passed[-2:])][-self._kind.max_pending :]
        while self._rounds:
            self._dqn.learn(self._rounds.pop(0), step.states, LEARNING_RATE)
            self._n_rewards += 1
        if self._supported:
            self._in_use, self._forecasts, self._supported = self._dqn.weights(), [], False
            self._n_accepted += 1
            selector.forget_advantages()
        return step

    def policy(self) -> StreamPolicy:
        """Return the policy as it is now."""
        counts = {"n_rewards": self._n_rewards, "n_accepted": self._n_accepted}
        training = [*self._start.training, {"method": "transfer", "seed": self._seed} | counts]
        return replace(self._start, weights=dict(self._in_use), training=training)

    def _advantage(self, states: States) -> Floats:
        return self._start.architecture.advantage(self._in_use, states)

    def _reward(self, selector: StreamSelector, learner: Any) -> None:
        """Share the change in score among the labels that came together."""
        score, arrived, waiting, cost = self._kind.score(learner, *self._held_out), [], [], 0
        for item, states in self._waiting:
            if is_among(item, selector.window.pending)[0]:
                waiting.append((item, states))
            else:
                arrived.append(states)
                cost += selector.costs(item)[0]
        if arrived:
            gain = (score - self._score) / cost
            self._rounds += [
                Round(one, np.array([len(one) - 1]), np.array([gain])) for one in arrived
            ]
            asked = join_states([one[-1:] for one in arrived])
            correction = np.mean(self._dqn.advantage(asked) - self._advantage(asked))
            self._forecasts = [*self._forecasts, (float(correction), gain)][-MAX_ARRIVALS:]
            self._supported = foretells(*np.transpose(self._forecasts))
        self._score, self._waiting, self._n_labels = score, waiting, selector.n_labels


def foretells(corrections: Floats, gains: Floats) -> bool:
    """Say whether gains rose and fell with the corrections. Both drift, so changes are compared."""
    pairs = len(gains) // 2 * 2  # apart, so that the changes are independent
    changes = [one[1:pairs:2] - one[:pairs:2] for one in (corrections, gains)]
    if len(gains) < MIN_ARRIVALS or not all(np.ptp(one) for one in changes):
        return False
    return bool(spearmanr(*changes, alternative="greater").pvalue < SIGNIFICANCE)
