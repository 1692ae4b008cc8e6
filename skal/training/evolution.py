"""Evolution strategies (Salimans et al., 2017): each episode is played by a jittered copy.

Where one pick changes the final score very little, REINFORCE drowns in the luck of the labels. A
jitter of the weights moves all of an episode's picks the same way, and so shows through. It suits
networks with a few hundred weights at most.
"""

from typing import Any

import numpy as np

from skal._arrays import Floats
from skal.policy.layers import Weights
from skal.policy.networks import Inputs
from skal.training.pool_algorithm import PoolAlgorithm


class Evolution(PoolAlgorithm):
    """Ascends the mean test score along the learning curve, of picks made as a query makes them."""

    name = "evolution"

    def iterate(self, remaining: float) -> dict[str, Any]:
        """Play a batch of episodes, then take one step."""
        settings, weights = self.settings, self.weights()
        episodes = self.start_episodes(settings.tasks, settings.rollouts)
        jitters = {name: self._jitter(array) for name, array in weights.items()}
        copies = [
            {name: weights[name] + settings.jitter * jitters[name][episode] for name in weights}
            for episode in range(len(episodes.available))
        ]
        for _ in range(self.sampler.budget):
            inputs = self.network.read(episodes.state.observe())
            scores = [self._scores(copy, inputs, episode) for episode, copy in enumerate(copies)]
            episodes.step(np.where(episodes.available, scores, -np.inf).argmax(axis=1))

        returns = np.mean(episodes.scores[1:], axis=0).reshape(settings.tasks, settings.rollouts)
        returns -= returns.mean(axis=1, keepdims=True)
        # Points count alike, until a task is so noisy that it would drown the others.
        advantages = (returns / (returns.std(axis=1, keepdims=True) + 0.01)).ravel()
        slopes = {name: np.tensordot(advantages, jitters[name], 1) for name in weights}
        gain: Any = sum(
            (self.tensor(slopes[name]) * tensor).sum()
            for name, tensor in self.optimiser.weights.items()
        )
        self.optimiser.descend(-gain / 100, settings.learning_rate * remaining)
        return self.record(episodes, [np.zeros(1)])

    def _jitter(self, array: Floats) -> Floats:
        """Return ``(episodes, *shape)`` draws, in which neighbours are each other's opposites."""
        count = self.settings.tasks * self.settings.rollouts
        draws = self.rng.standard_normal((count // 2 + 1, *array.shape), np.float32)
        return np.stack([draws, -draws], axis=1).reshape(-1, *array.shape)[:count]

    def _scores(self, weights: Weights, inputs: Inputs, episode: int) -> Floats:
        return self.scores(weights, inputs[episode : episode + 1])[0]
