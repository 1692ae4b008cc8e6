"""Multi-task REINFORCE: learn from whole episodes, so that a pick answers for its later effects."""

import numpy as np
import torch
from numpy.typing import NDArray

from skal.training.agent import Agent, entropy, join, keep_rows
from skal.training.episodes import Episodes
from skal.training.rewards import Reward
from skal.training.tasks import TaskSampler

DRAWS = 12


class Reinforce:
    """Ascends the standardised return plus entropy, less the reconstruction error.

    The gradient of a pick's log-probability is that of its score, less the policy's mean of the
    same. `DRAWS` further draws from the policy estimate that mean without bias, so the backward
    pass covers a dozen rows of each state and not the pool.
    """

    name = "REINFORCE"

    def __init__(self, agent: Agent, sampler: TaskSampler, reward: Reward, discount: float) -> None:
        self._agent, self._sampler, self._reward, self._discount = agent, sampler, reward, discount
        self.memory: list[None] = []  # it learns only from the policy as it is now

    def iterate(self, remaining: float) -> tuple[Episodes, float]:
        """Play a batch of episodes, then learn. Return them and the policy's mean entropy."""
        settings, rng, budget = self._sampler.settings, self._sampler.rng, self._sampler.budget
        kind, tasks = self._agent.architecture.state, self._sampler.draw(settings.tasks)
        episodes = Episodes(
            kind, tasks, settings.rollouts, budget, self._reward, self._agent.device
        )
        states, surprises, entropies = [], [], []
        for _ in range(budget):
            inputs, log_policy = self._agent.observe(episodes)
            drawn = draw_rows(log_policy, 1 + DRAWS, rng)
            uniform = np.where(episodes.available, 0.0, -np.inf)
            rebuilt = draw_rows(uniform, settings.reconstruction_rows, rng)
            states.append(keep_rows(inputs, np.c_[drawn, rebuilt]))
            entropies.append(entropy(log_policy))
            surprises.append(-np.take_along_axis(log_policy, drawn, 1) - entropies[-1][:, None])
            episodes.step(drawn[:, 0].copy())

        levels = np.reshape(episodes.scores, (-1, settings.tasks, settings.rollouts))
        if settings.gradient_smoothing:
            advantages = smoothed_returns(levels, self._discount, settings.gradient_smoothing)
        else:
            advantages = standardised_returns(levels, self._discount)
        advantage = self._agent.tensor(
            advantages.repeat(tasks.batch_size, axis=0)[:budget]
        ).flatten()
        scores, reconstruction = self._agent.rescore(
            join(states), first_rebuilt=1 + DRAWS if settings.reconstruction_rows else 0
        )
        scores = scores[:, : 1 + DRAWS]
        gain = (advantage.float() * (scores[:, 0] - scores[:, 1:].mean(dim=1))).mean()
        variety = (self._agent.tensor(np.concatenate(surprises)) * scores).mean()
        loss = reconstruction - gain - settings.entropy_weight * variety
        self._agent.descend(loss, settings.learning_rate * remaining)
        return episodes, float(np.mean(entropies))


def draw_rows(
    log_policy: NDArray[np.floating], count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Draw ``(episodes, count)`` rows independently from each episode's policy."""
    cumulative = torch.from_numpy(log_policy).double().exp().cumsum(dim=1)
    points = torch.from_numpy(1 - rng.random((len(cumulative), count))) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, points).numpy()


def standardised_returns(levels: NDArray[np.float64], discount: float) -> NDArray[np.float64]:
    """Turn test scores ``(1 + rounds, tasks, rollouts)`` into each round's advantage.

    A round's return is the discounted mean of the scores from then on. Its baseline is the mean of
    the task's rollouts, corrected for how far ahead of them this one already was.
    """
    levels = levels - levels.mean(axis=2, keepdims=True)
    before, after = levels[:-1], levels[1:]
    delay = np.arange(len(after)) - np.arange(len(after))[:, None]
    weights = np.triu(discount ** delay.clip(0))
    returns = np.tensordot(weights / weights.sum(axis=1, keepdims=True), after, axes=1)
    returns -= before * (returns * before).sum() / ((before * before).sum() + 1e-12)
    # Halfway between a scale for each task and one for all, so easy tasks' noise is not blown up.
    scale = np.sqrt(((returns**2).mean(axis=(0, 2), keepdims=True) + (returns**2).mean()) / 2)
    return np.asarray(returns / (scale + 1e-9))


def smoothed_returns(
    levels: NDArray[np.float64], discount: float, smoothing: float
) -> NDArray[np.float64]:
    """Weigh each round as Pang et al. do. The shapes are as in `standardised_returns`.

    An episode has one return, its discounted gains, standardised among the task's rollouts. It
    multiplies every round's running mean of the gradients, ``G = (1 - smoothing) G + smoothing g``,
    so an early pick counts for more. The rounds are summed, where the regularisers are averaged.
    """
    rounds = len(levels) - 1
    returns = np.tensordot(discount ** np.arange(rounds), np.diff(levels, axis=0), axes=1)
    returns -= returns.mean(axis=1, keepdims=True)
    returns /= returns.std(axis=1, keepdims=True) + 1e-9
    emphasis = 1 - (1 - smoothing) ** np.arange(rounds, 0, -1)
    return np.asarray(rounds * emphasis[:, None, None] * returns)
