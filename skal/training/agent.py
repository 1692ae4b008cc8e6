"""A policy under training: its weights as tensors, and their optimiser."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from skal.policy import Architecture, network
from skal.policy.layers import Weights
from skal.policy.network import Inputs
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
        seen = network.observe(self.architecture, self.weights, episodes.state)
        inputs = network.read(self.architecture, seen)
        scores = network.forward(self.architecture, self.weights, inputs)[0]
        scores = scores.masked_fill(self.tensor(~episodes.available), -torch.inf)
        return inputs, scores.log_softmax(dim=-1).cpu().numpy()

    def rescore(
        self, states: list[Inputs], first_rebuilt: int = 0
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the scores with their gradient, and the weighted reconstruction loss.

        The batches may differ in their numbers of columns, so each is encoded by itself.
        """
        architecture, weights = self.architecture, self.weights
        codes, described = zip(
            *(network.encode(architecture, weights, one) for one in states), strict=True
        )
        encoded = torch.cat(codes), torch.cat(described)
        scores = network.score(architecture, weights, *_features(states), *encoded)
        if not architecture.meta_hidden:
            return scores, scores.new_zeros(())
        # The decoder is a regulariser, for which one batch a step is enough.
        rebuilt = slice(first_rebuilt, None)
        error = network.reconstruction_error(weights, states[0], codes[0], rebuilt)
        return scores, self._reconstruction_weight * error

    def forecast_error(self, states: list[Inputs], outcomes: torch.Tensor) -> torch.Tensor:
        """Return the forecaster's log loss on the rows' true ``outcomes``."""
        architecture = self.architecture
        names = architecture.row_features, architecture.pool_features
        clues = (
            values.index_select(-1, self.tensor([*map(all_names.index, read)]).long())
            for values, all_names, read in zip(
                _features(states), names, architecture.clues, strict=True
            )
        )
        logits = network.forecast(architecture, self.weights, *clues)
        return torch.nn.functional.cross_entropy(logits, outcomes)


def _features(states: list[Inputs]) -> tuple[torch.Tensor, torch.Tensor]:
    return torch.cat([one.rows for one in states]), torch.cat([one.pool for one in states])


def keep_rows(inputs: Inputs, rows: NDArray[np.intp]) -> Inputs:
    """Keep only ``rows``, ``(episodes, count)``, of each episode."""
    index = torch.as_tensor(rows, device=inputs.rows.device)
    features = inputs.rows.mT.gather(2, index[:, None].expand(-1, inputs.rows.shape[2], -1)).mT
    columns = inputs.columns.gather(2, index[:, None].expand(-1, inputs.columns.shape[1], -1))
    return replace(inputs, rows=features.contiguous(), columns=columns)


def join(states: list[Inputs]) -> Inputs:
    """Make one batch of several that have the same shape."""
    return Inputs(
        *(torch.cat([getattr(s, field.name) for s in states]) for field in fields(Inputs))
    )


def entropy(log_policy: NDArray[np.float32]) -> NDArray[np.float32]:
    """Return the entropy of each episode's policy."""
    return np.asarray(-(np.exp(log_policy) * log_policy.clip(-50)).sum(axis=-1))
