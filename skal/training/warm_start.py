"""The look-ahead warm start: learn which row would help most, by trying many with true labels."""

from collections import deque
from typing import Any

import numpy as np
import torch

from skal.policy.networks import Inputs
from skal.training.pool_algorithm import PoolAlgorithm

MEMORY = 2000  # batches of states, about 0.7 MB each


class WarmStart(PoolAlgorithm):
    """Maximises the softmax-weighted gain of one more label, replaying recent states."""

    name = "warm start"

    def __post_init__(self) -> None:
        super().__post_init__()
        # The fields of `Inputs`, then the gains: plain tensors, which a checkpoint can hold.
        self._memory: deque[tuple[dict[str, torch.Tensor], torch.Tensor]] = deque(maxlen=MEMORY)

    def iterate(self, remaining: float) -> dict[str, Any]:
        """Play a batch of episodes, then take a step for each pick."""
        settings, rng, budget = self.settings, self.rng, self.sampler.budget
        episodes, entropies = self.start_episodes(settings.warm_tasks, 1), []
        for _ in range(budget):
            inputs, log_policy, entropy = self.observe(episodes)
            # Try promising rows more often: telling those apart is what decides a pick.
            count = min(settings.warm_candidates, episodes.available.sum(axis=1).min())
            noise = rng.gumbel(size=(2, *log_policy.shape))
            candidates = np.argsort(-(log_policy / 2 + noise[0]), axis=1)[:, :count]
            gains = episodes.look_ahead(candidates)
            gains -= gains.mean(axis=1, keepdims=True)
            gains /= gains.std() + 1e-6  # or late picks, which gain less, would have no say
            tried = self.keep_rows(inputs, candidates)
            self._memory.append((vars(tried), torch.from_numpy(gains).float()))
            entropies.append(entropy)
            episodes.step(np.argmax(3 * log_policy + noise[1], axis=1))

        for _ in range(budget):
            replayed = rng.integers(len(self._memory), size=settings.warm_replay)
            loss = torch.stack([self._loss(*self._memory[index]) for index in replayed]).mean()
            self.optimiser.descend(loss, settings.warm_learning_rate * remaining)
        return self.record(episodes, entropies)

    def _loss(self, fields: dict[str, torch.Tensor], gains: torch.Tensor) -> torch.Tensor:
        # A checkpoint brings the memory back to the processor.
        inputs = Inputs(**{name: self.tensor(values) for name, values in fields.items()})
        scores, code = self.network.forward(self.optimiser.weights, inputs)
        error = self.network.reconstruction_error(self.optimiser.weights, inputs, code)
        log_policy = self.tensor(scores).log_softmax(dim=-1)
        value = self.tensor(gains) - self.settings.warm_entropy_weight * log_policy
        gain = (log_policy.exp() * value).sum(dim=-1).mean()
        return self.settings.reconstruction_weight * error - gain

    def snapshot(self) -> dict[str, Any]:
        """Return all that `restore` needs."""
        return super().snapshot() | {"memory": list(self._memory)}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go back to a `snapshot`."""
        super().restore(snapshot)
        self._memory.extend(snapshot["memory"])
