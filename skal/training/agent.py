"""A policy under training: its weights as tensors, and their optimiser."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from skal.policy.layers import Weights
from skal.policy.network import Architecture, Inputs, forward, read, reconstruction_error
from skal.training.episodes import Episodes
from skal.training.settings import TrainingSettings


class Agent:
    """Scores states without a gradient, and learns afterwards from a few rows of each."""

    def __init__(
        self, architecture: Architecture, weights: Weights, settings: TrainingSettings
    ) -> None:
        self.architecture = architecture
        self._reconstruction_weight = settings.reconstruction_weight
        self._weights = {
            name: torch.tensor(array, requires_grad=True) for name, array in weights.items()
        }
        self._optimiser = torch.optim.AdamW(
            self._weights.values(), weight_decay=settings.weight_decay, fused=True
        )

    def weights(self) -> Weights:
        """Return a copy of the weights as NumPy arrays."""
        return {name: tensor.detach().numpy().copy() for name, tensor in self._weights.items()}

    def snapshot(self) -> dict[str, Any]:
        """Return all that `restore` needs."""
        return {"weights": self._weights, "optimiser": self._optimiser.state_dict()}

    @torch.no_grad()
    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go back to a `snapshot`."""
        for name, tensor in self._weights.items():
            tensor.copy_(snapshot["weights"][name])
        self._optimiser.load_state_dict(snapshot["optimiser"])

    @torch.no_grad()
    def observe(self, episodes: Episodes) -> tuple[Inputs, NDArray[np.float32]]:
        """Return the network's inputs and each row's log-probability of being picked."""
        inputs = read(self.architecture, episodes.state.observe())
        scores = forward(self.architecture, self._weights, inputs)[0]
        scores = scores.masked_fill(torch.from_numpy(~episodes.available), -torch.inf)
        return inputs, scores.log_softmax(dim=-1).numpy()

    def rescore(self, inputs: Inputs, first_rebuilt: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the scores with their gradient, and the weighted reconstruction loss."""
        scores, code = forward(self.architecture, self._weights, inputs)
        if not self.architecture.meta_hidden:
            return scores, scores.new_zeros(())
        error = reconstruction_error(self._weights, inputs, code, slice(first_rebuilt, None))
        return scores, self._reconstruction_weight * error

    def descend(self, loss: torch.Tensor, learning_rate: float) -> None:
        """Take one step of Adam."""
        self._optimiser.zero_grad()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(self._weights.values(), 1.0, error_if_nonfinite=True)
        self._optimiser.param_groups[0]["lr"] = learning_rate
        self._optimiser.step()


def keep_rows(inputs: Inputs, rows: NDArray[np.intp]) -> Inputs:
    """Keep only ``rows``, ``(episodes, count)``, of each episode."""
    index = torch.from_numpy(rows)[:, None]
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
