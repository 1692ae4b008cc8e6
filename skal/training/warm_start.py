"""The look-ahead warm start: learn which row would help most, by trying many with true labels."""

from collections import deque

import numpy as np
import torch

from skal.policy.networks import Inputs
from skal.training.agent import Agent, entropy, keep_rows
from skal.training.episodes import Episodes
from skal.training.rewards import Reward
from skal.training.tasks import TaskSampler

MEMORY = 2000  # batches of states, about 0.7 MB each


class WarmStart:
    """Maximises the softmax-weighted gain of one more label, replaying recent states."""

    name = "warm start"

    def __init__(self, agent: Agent, sampler: TaskSampler, reward: Reward) -> None:
        self._agent, self._sampler, self._reward = agent, sampler, reward
        # The fields of `Inputs`, then the gains: plain tensors, which a checkpoint can hold.
        self.memory: deque[tuple[dict[str, torch.Tensor], torch.Tensor]] = deque(maxlen=MEMORY)

    def iterate(self, remaining: float) -> tuple[Episodes, float]:
        """Play a batch of episodes, then learn. Return them and the policy's mean entropy."""
        settings, rng, budget = self._sampler.settings, self._sampler.rng, self._sampler.budget
        tasks = self._sampler.draw(settings.warm_tasks)
        kind, device = self._agent.architecture.state, self._agent.device
        episodes = Episodes(kind, tasks, 1, budget, self._reward, device)
        states, gains, entropies = [], [], []
        for _ in range(budget):
            inputs, log_policy = self._agent.observe(episodes)
            # Try promising rows more often: telling those apart is what decides a pick.
            count = min(settings.warm_candidates, episodes.available.sum(axis=1).min())
            noise = rng.gumbel(size=(2, *log_policy.shape))
            candidates = np.argsort(-(log_policy / 2 + noise[0]), axis=1)[:, :count]
            outcomes = episodes.look_ahead(candidates)
            states.append(keep_rows(inputs, candidates))
            gains.append(outcomes - outcomes.mean(axis=1, keepdims=True))
            entropies.append(entropy(log_policy).mean())
            episodes.step(np.argmax(3 * log_policy + noise[1], axis=1))

        # A label gains less the more there are; standardising gives each stage an equal say.
        for state, gain in zip(states, gains, strict=True):
            self.memory.append((vars(state), torch.from_numpy(gain / (gain.std() + 1e-6)).float()))
        for _ in range(budget):
            replayed = rng.integers(len(self.memory), size=settings.warm_replay)
            loss = torch.stack([self._loss(*self.memory[index]) for index in replayed]).mean()
            self._agent.descend(loss, settings.warm_learning_rate * remaining)
        return episodes, float(np.mean(entropies))

    def _loss(self, inputs: dict[str, torch.Tensor], gains: torch.Tensor) -> torch.Tensor:
        tensor = self._agent.tensor  # a checkpoint brings the memory back to the processor
        state = Inputs(**{name: tensor(values) for name, values in inputs.items()})
        scores, reconstruction = self._agent.rescore(state)
        log_policy = scores.log_softmax(dim=-1)
        value = tensor(gains) - self._sampler.settings.warm_entropy_weight * log_policy
        return reconstruction - (log_policy.exp() * value).sum(dim=-1).mean()
