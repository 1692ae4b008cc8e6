"""Double DQN with experience replay (van Hasselt, Guez and Silver, 2016), on streams.

`DQN` learns from rounds. `DeepQLearning` plays the episodes that give them, as in Algorithm 1 of
Fang, Li and Cohn (2017).
"""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import torch

from skal._arrays import Floats, Positions
from skal.features.items import States, Step, join_states
from skal.inputs.rows import Rows, take
from skal.policy import QArchitecture
from skal.policy.layers import Weights
from skal.training.optimiser import Optimiser
from skal.training.stream_settings import StreamSettings


@dataclass(frozen=True)
class Round:
    """Consecutive items that met one model, and what labelling some of them brought.

    A skip earns nothing and leads to the next item. A label leads to ``following``, the first state
    after the label that was really asked for, or to the end of the episode.
    """

    states: States
    tried: Positions
    gains: Floats  # in held-out score for each unit of cost, for each item tried


class DQN:
    """An online network, a target network and a memory of rounds.

    With ``keep_level``, rewards change how labels rank, and not what they are worth on the whole.
    That is for learning from the policy's favourites alone: their rewards, centred among
    themselves, would teach it that its favourites are nothing special.
    """

    def __init__(
        self,
        network: QArchitecture,
        weights: Weights,
        settings: StreamSettings,
        rng: np.random.Generator,
        keep_level: bool = False,
    ) -> None:
        self._network, self._settings, self._rng = network, settings, rng
        self._keep_level = keep_level
        self._online = Optimiser(weights, settings.weight_decay)
        self._target: dict[str, Any] = {
            name: torch.tensor(array) for name, array in weights.items()
        }
        self._memory: deque[tuple[States, Positions, Floats, bool]] = deque(maxlen=settings.memory)
        self._latest_gains: list[float] = []
        self._typical_spread = 0.0

    def advantage(self, states: States) -> Floats:
        """Say how much more each item's label is worth than a skip, by the target network."""
        weights = {name: tensor.numpy() for name, tensor in self._target.items()}
        return self._network.advantage(weights, states)

    def weights(self) -> Weights:
        """Return a copy of the target network's weights."""
        return {name: tensor.numpy().copy() for name, tensor in self._target.items()}

    def learn(self, played: Round, following: States | None, learning_rate: float) -> float:
        """Remember a round, and take some steps on earlier ones. Return the mean loss."""
        last = played.states[:1] if following is None else following[:1]
        states = join_states([played.states, last])
        self._memory.append((states, played.tried, self._rewards(played.gains), following is None))
        return float(np.mean([self._step(learning_rate) for _ in range(self._settings.updates)]))

    def _rewards(self, gains: Floats) -> Floats:
        """Charge each label what another would have gained, and even out the scales of tasks."""
        self._latest_gains = [*self._latest_gains, *gains.tolist()][-16:]
        others = gains if len(gains) > 1 else np.array(self._latest_gains)
        spread = float(others.std())
        self._typical_spread += (spread - self._typical_spread) / min(len(self._memory) + 1, 200)
        # Not all the way, or the noise of a task with nothing left to learn would count in full.
        scale = spread**0.7 * self._typical_spread**0.3 + 1e-9
        return ((gains - others.mean()) / scale).astype(np.float32)

    def _step(self, learning_rate: float) -> float:
        settings = self._settings
        drawn = self._rng.integers(len(self._memory), size=settings.batch_size)
        parts, tried, rewards, ended = zip(*(self._memory[index] for index in drawn), strict=True)
        joined = join_states(parts)
        tensors: Any = map(torch.from_numpy, (joined.features, joined.words))
        states = States(*tensors)
        sizes, counts = np.array([len(part) for part in parts]), [len(one) for one in tried]
        lasts = sizes.cumsum() - 1
        labelled = np.concatenate(tried) + (lasts + 1 - sizes).repeat(counts)
        skipped = np.delete(np.arange(len(joined)), np.r_[lasts, lasts - 1])

        online: Any = self._network.forward(self._online.weights, states)
        with torch.no_grad():
            target: Any = self._network.forward(self._target, states)
            # The online network chooses the next action, and the target network values it.
            future = settings.discount * (target[:, 0] + target[:, 1] * (online[:, 1] > 0)).numpy()
        after_label = (future[lasts] * ~np.array(ended)).repeat(counts)
        wanted = np.r_[np.concatenate(rewards) + after_label, future[skipped + 1]]
        values = torch.cat([online.sum(dim=1)[labelled], online[skipped, 0]])
        if self._keep_level:
            labels = slice(len(labelled))
            wanted[labels] += values[labels].mean().item() - wanted[labels].mean()
        loss = torch.nn.functional.huber_loss(values, torch.from_numpy(wanted), delta=3.0)
        self._online.descend(loss, learning_rate)
        with torch.no_grad():
            for name, tensor in self._target.items():
                tensor.lerp_(self._online.weights[name], settings.target_rate)
        return loss.item()

    def snapshot(self) -> dict[str, Any]:
        """Return all that `restore` needs, as the plain tensors that a checkpoint can hold."""
        memory = [
            (*map(torch.from_numpy, (states.features, states.words, tried, rewards)), ended)
            for states, tried, rewards, ended in self._memory
        ]
        scales = self._latest_gains, self._typical_spread
        networks = {"online": self._online.snapshot(), "target": self._target}
        return networks | {"memory": memory, "scales": scales}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go back to a `snapshot`."""
        self._online.restore(snapshot["online"])
        self._target = snapshot["target"]
        self._latest_gains, self._typical_spread = snapshot["scales"]
        self._memory.clear()
        for features, words, tried, rewards, ended in snapshot["memory"]:
            states = States(features.numpy(), words.numpy())
            self._memory.append((states, tried.numpy(), rewards.numpy(), ended))


class Environment(Protocol):
    """A fresh learner, a shuffled stream and a held-out set. Only it knows the labels.

    Attributes
    ----------
    learner
    stream : rows
    n_earlier : int
        Items at the start that pass before any label may be asked for.
    batch_size : int
        Labels asked for between refits.
    try_share : float
        The share of the settings' ``look_ahead`` that it can afford.
    """

    learner: Any
    stream: Rows
    n_earlier: int
    batch_size: int
    try_share: float

    def teach(self, positions: Sequence[int]) -> None:
        """Label these items of the stream, and refit."""

    def try_labels(self, choices: Positions) -> Floats:
        """Return the held-out score if each line of ``(tries, positions)`` were taught next."""


class Selector(Protocol):
    """Passes over items, and asks for one when its advantage ranks high enough for the budget."""

    def advance(self, learner: Any, items: Rows, advantage: Callable[[States], Floats]) -> Step:
        """Deal with the first items, up to one that is asked for."""

    def costs(self, items: Rows) -> list[int]:
        """Return what each item's label would cost."""


class DeepQLearning(DQN):
    """Plays episodes of up to ``n_labels`` labels, and learns as it goes."""

    name = "DQN"

    def __init__(
        self,
        network: QArchitecture,
        settings: StreamSettings,
        rng: np.random.Generator,
        start_episode: Callable[[], tuple[Environment, Selector]],
        n_labels: int,
        from_scratch: bool,
        weights: Weights,
    ) -> None:
        super().__init__(network, weights, settings, rng)
        self._start_episode, self._n_labels = start_episode, n_labels
        self._from_scratch = from_scratch

    def iterate(self, remaining: float) -> dict[str, Any]:
        """Play one episode."""
        settings, rng, (environment, selector) = self._settings, self._rng, self._start_episode()
        learning_rate = settings.learning_rate * remaining
        exploration = max(self._from_scratch - 10 * (1 - remaining), settings.exploration)

        def explore(states: States) -> Floats:
            advantages = self.advantage(states)
            at_random = rng.random(len(states)) < exploration
            return np.where(at_random, rng.permutation(advantages), advantages)

        stream, at, n_asked = environment.stream, environment.n_earlier, 0
        n_tries = 1 + math.ceil(settings.look_ahead * environment.try_share)
        pending: list[int] = []
        played, losses, slot = None, [], rng.integers(environment.batch_size)
        while at < stream.shape[0] and n_asked < self._n_labels:
            offered = take(stream, slice(at, at + settings.look_ahead + 24))
            step = selector.advance(environment.learner, offered, explore)
            if played is not None and step.states is not None:
                losses.append(self.learn(played, step.states, learning_rate))
                played = None
            # Refits are dear, so of a batch's labels only one is weighed against others.
            if step.asked and step.states is not None and len(pending) == slot:
                tried = self._rank_tries(step.states, step.n_passed - 1)[:n_tries]
                earlier = np.tile(np.array(pending, dtype=np.intp), (len(tried), 1))
                gains = environment.try_labels(np.c_[earlier, at + tried])
                costs = np.array(selector.costs(offered))[tried]
                if len(tried) == 1 or costs.max() > 1:  # or the score before cancels out
                    gains = gains - environment.try_labels(earlier[:1])
                played = Round(step.states, tried, gains / costs)
            at, n_asked = at + step.n_passed, n_asked + step.asked
            pending += [at - 1] * step.asked
            if len(pending) == environment.batch_size:
                environment.teach(pending)
                pending, slot = [], rng.integers(environment.batch_size)
        if played is not None:
            losses.append(self.learn(played, None, learning_rate))
        score = environment.try_labels(np.array([pending], dtype=np.intp))[0]
        return {"score": round(float(score), 4), "loss": round(float(np.mean(losses or 0)), 4)}

    def _rank_tries(self, states: States, asked: int) -> Positions:
        """Put the item asked for first, then the others with a lean towards the promising."""
        advantages = self.advantage(states)
        keys = advantages / (advantages.std() + 1e-6) + self._rng.gumbel(size=len(advantages))
        keys[asked] = np.inf
        return np.argsort(-keys)
