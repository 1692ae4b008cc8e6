"""A policy under training: its weights as tensors, and their optimiser."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from skal.policy.layers import Weights
from skal.policy.networks import Architecture, Inputs, forward, read, reconstruction_error
from skal.training.episodes import Episodes
from skal.training.optimiser import Optimiser
from skal.training.settings import TrainingSettings


class Agent(Optimiser):
    """Scores states without a gradient, and learns afterwards from a few rows of each."""

    def __init__(
        self, architecture: Architecture, weights: Weights, settings: TrainingSettings, device: str
    ) -> None:
        self.architecture, self.device = architecture, device
        self._reconstruction_weight = settings.reconstruction_weight
        super().__init__(weights, settings.weight_decay, device)

    def tensor(self, values: Any) -> torch.Tensor:
        """Put an array or a tensor where the weights are."""
        return torch.as_tensor(values, device=self.device)

    def arrays(self) -> Weights:
        """Return a copy of the weights as NumPy arrays."""
        return {name: tensor.detach().cpu().numpy().copy() for name, tensor in self.weights.items()}

    @torch.no_grad()
    def observe(self, episodes: Episodes) -> tuple[Inputs, NDArray[np.float32]]:
        """Return the network's inputs and each row's log-probability of being picked."""
        inputs = read(self.architecture, episodes.state.observe())
        scores = forward(self.architecture, self.weights, inputs)[0]
        scores = scores.masked_fill(self.tensor(~episodes.available), -torch.inf)
        return inputs, scores.log_softmax(dim=-1).cpu().numpy()

    def rescore(self, inputs: Inputs, first_rebuilt: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the scores with their gradient, and the weighted reconstruction loss."""
        scores, code = forward(self.architecture, self.weights, inputs)
        if not self.architecture.meta_hidden:
            return scores, scores.new_zeros(())
        error = reconstruction_error(self.weights, inputs, code, slice(first_rebuilt, None))
        return scores, self._reconstruction_weight * error


def keep_rows(inputs: Inputs, rows: NDArray[np.intp]) -> Inputs:
    """Keep only ``rows``, ``(episodes, count)``, of each episode."""
    index = torch.as_tensor(rows, device=inputs.rows.device)[:, None]
    kept = {
        name: (values := getattr(inputs, name)).gather(2, index.expand(-1, values.shape[1], -1))
        for name in ("rows", "columns")
    }
    return replace(inputs, **kept)


def join(states: list[Inputs]) -> Inputs:
    """Make one batch of several that have the same shape."""
    return Inputs(
        *(torch.cat([getattr(s, field.name) for s in states]) for field in fields(Inputs))
    )


def entropy(log_policy: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the entropy of each episode's policy."""
    return np.asarray(-(np.exp(log_policy) * log_policy.clip(-50)).sum(axis=-1))
