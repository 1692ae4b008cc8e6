"""What the two algorithms for pool policies share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from skal._arrays import Floats, Positions
from skal.policy import Architecture
from skal.policy.layers import Weights
from skal.policy.networks import Inputs
from skal.training.episodes import Episodes
from skal.training.optimiser import Optimiser
from skal.training.rewards import Reward
from skal.training.tasks import TaskSampler


@dataclass
class PoolAlgorithm:
    """A network under training, and the tasks that it plays."""

    name = ""

    network: Architecture
    sampler: TaskSampler
    reward: Reward
    discount: float
    device: str
    first_weights: Weights

    def __post_init__(self) -> None:
        self.settings, self.rng = self.sampler.settings, self.sampler.rng
        self.optimiser = Optimiser(self.first_weights, self.settings.weight_decay, self.device)

    def weights(self) -> Weights:
        """Return a copy of the weights so far."""
        return self.optimiser.arrays()

    def snapshot(self) -> dict[str, Any]:
        """Return all that `restore` needs."""
        return self.optimiser.snapshot()

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go back to a `snapshot`."""
        self.optimiser.restore(snapshot)

    def start_episodes(self, n_tasks: int, rollouts: int) -> Episodes:
        """Draw tasks, and start ``rollouts`` episodes from each."""
        tasks, budget = self.sampler.draw(n_tasks), self.sampler.budget
        return Episodes(self.network.state, tasks, rollouts, budget, self.reward, self.device)

    @torch.no_grad()
    def observe(self, episodes: Episodes) -> tuple[Inputs, Floats, Floats]:
        """Return the network's inputs, each row's log-probability, and the entropy."""
        inputs = self.network.read(episodes.state.observe())
        scores = np.where(episodes.available, self.scores(self.optimiser.weights, inputs), -np.inf)
        log_policy = torch.from_numpy(scores).log_softmax(dim=-1).numpy()
        return inputs, log_policy, -(np.exp(log_policy) * log_policy.clip(-50)).sum(axis=-1)

    def scores(self, weights: dict[str, Any], inputs: Inputs) -> Floats:
        """Score ``(episodes, rows)`` without a gradient, wherever the states are computed."""
        if isinstance(inputs.rows, np.ndarray):
            arrays = {name: _as_array(one) for name, one in weights.items()}
            return self.network.forward(arrays, inputs)[0]
        tensors = {name: self.tensor(one) for name, one in weights.items()}
        return _as_array(self.network.forward(tensors, inputs)[0])

    def keep_rows(self, inputs: Inputs, rows: Positions) -> Inputs:
        """Keep ``(episodes, count)`` rows of a state, as tensors to learn from."""
        tensors = Inputs(**{name: self.tensor(values) for name, values in vars(inputs).items()})
        return self.network.keep_rows(tensors, self.tensor(rows))

    def tensor(self, values: Any) -> Any:
        """Put an array or a tensor where the weights are."""
        return torch.as_tensor(values, device=self.device)

    def record(self, episodes: Episodes, entropies: list[Floats]) -> dict[str, Any]:
        """Sum an iteration up for the history."""
        score, entropy = float(np.mean(episodes.scores[1:])), float(np.mean(entropies))
        return {"stage": self.name, "score": round(score, 4), "entropy": round(entropy, 3)}


def _as_array(values: Any) -> Floats:
    return values if isinstance(values, np.ndarray) else values.detach().cpu().numpy()
