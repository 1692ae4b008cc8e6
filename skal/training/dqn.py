"""Double DQN with experience replay (van Hasselt, Guez and Silver, 2016)."""

from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from skal.policy.layers import Weights
from skal.features.items import Floats, States, join_states
from skal.policy.q_network import forward
from skal.stream.reader import Reader
from skal.stream.training.settings import StreamSettings
from skal.training.optimiser import Optimiser


@dataclass(frozen=True)
class Round:
    """Consecutive items that met one model, and what labelling some of them brought.

    A skip earns nothing and leads to the next item. A label leads to ``following``, the first state
    after the label that was really asked for, or to the end of the episode.
    """

    states: States
    tried: NDArray[np.intp]
    gains: NDArray[np.float64]  # in held-out score, for each item tried


class DQN:
    """An online network, a target network and a memory of rounds.

    With ``keep_level``, rewards change how labels rank, and not what they are worth on the whole.
    That is for learning from the policy's favourites alone: their rewards, centred among
    themselves, would teach it that its favourites are nothing special.
    """

    def __init__(
        self,
        reader: Reader,
        weights: Weights,
        settings: StreamSettings,
        rng: np.random.Generator,
        keep_level: bool = False,
    ) -> None:
        self._reader, self._settings, self._rng = reader, settings, rng
        self._keep_level = keep_level
        self._online = Optimiser(weights, settings.weight_decay)
        self._target = {name: torch.tensor(array) for name, array in weights.items()}
        self._memory: deque[tuple[States, NDArray[np.intp], Floats, bool]] = deque(
            maxlen=settings.memory
        )
        self._latest_gains: list[float] = []
        self._typical_spread = 0.0

    def advantage(self, states: States) -> Floats:
        """Say how much more each item's label is worth than a skip, by the target network."""
        weights = {name: tensor.numpy() for name, tensor in self._target.items()}
        return self._reader.advantage(weights, states)

    def weights(self) -> Weights:
        """Return a copy of the target network's weights."""
        return {name: tensor.numpy().copy() for name, tensor in self._target.items()}

    def learn(self, played: Round, following: States | None, learning_rate: float) -> float:
        """Remember a round, and take some steps on earlier ones. Return the mean loss."""
        last = played.states[:1] if following is None else following[:1]
        states = self._reader.select(join_states([played.states, last]))
        self._memory.append((states, played.tried, self._rewards(played.gains), following is None))
        return float(np.mean([self._step(learning_rate) for _ in range(self._settings.updates)]))

    def _rewards(self, gains: NDArray[np.float64]) -> Floats:
        """Charge each label what another would have gained, and even out the scales of tasks."""
        self._latest_gains = [*self._latest_gains, *gains.tolist()][-16:]
        others = gains if len(gains) > 1 else np.array(self._latest_gains)
        spread = float(others.std())
        self._typical_spread += (spread - self._typical_spread) / min(len(self._memory) + 1, 200)
        # Not all the way, or the noise of a task with nothing left to learn would count in full.
        scale = spread**0.7 * self._typical_spread**0.3 + 1e-9
        return ((gains - others.mean()) / scale).astype(np.float32)

    def _step(self, learning_rate: float) -> float:
        settings, architecture = self._settings, self._reader.architecture
        drawn = self._rng.integers(len(self._memory), size=settings.batch_size)
        parts, tried, rewards, ended = zip(*(self._memory[index] for index in drawn), strict=True)
        joined = join_states(parts)
        states = States(torch.from_numpy(joined.features), torch.from_numpy(joined.words))
        sizes, counts = np.array([len(part) for part in parts]), [len(one) for one in tried]
        lasts = sizes.cumsum() - 1
        labelled = np.concatenate(tried) + (lasts + 1 - sizes).repeat(counts)
        skipped = np.delete(np.arange(len(joined)), np.r_[lasts, lasts - 1])

        online = forward(architecture, self._online.weights, states)
        with torch.no_grad():
            target = forward(architecture, self._target, states)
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
