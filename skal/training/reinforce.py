"""Multi-task REINFORCE (Williams, 1992): a pick answers for all its later effects."""

from typing import Any

import numpy as np
import torch

from skal._arrays import Floats, Positions
from skal.policy.networks import Inputs
from skal.training.pool_algorithm import PoolAlgorithm

DRAWS = 12
DECODER_STEP = 17  # a decoder that is trained alone learns from one state in so many


class Reinforce(PoolAlgorithm):
    """Ascends the standardised return plus entropy, less the reconstruction error.

    The gradient of a pick's log-probability is that of its score, less the policy's mean of the
    same. `DRAWS` further draws from the policy estimate that mean without bias, so the backward
    pass covers a dozen rows of each state and not the pool.
    """

    name = "REINFORCE"

    def iterate(self, remaining: float) -> dict[str, Any]:
        """Play a batch of episodes, then take one step."""
        settings, network, budget = self.settings, self.network, self.sampler.budget

        # Play. Of each state, keep the pick, the further draws, and some rows to reconstruct.
        episodes = self.start_episodes(settings.tasks, settings.rollouts)
        states, entropies, entropy_slopes = [], [], []
        for _ in range(budget):
            inputs, log_policy, entropy = self.observe(episodes)
            drawn = draw_rows(log_policy, 1 + DRAWS, self.rng)
            uniform = np.where(episodes.available, 0.0, -np.inf)
            rebuilt = draw_rows(uniform, settings.reconstruction_rows, self.rng)
            states.append(self.keep_rows(inputs, np.c_[drawn, rebuilt]))
            entropies.append(entropy)
            # The entropy's gradient is the policy's mean of (-log p - entropy) * that of the score.
            entropy_slopes.append(-np.take_along_axis(log_policy, drawn, 1) - entropy[:, None])
            episodes.step(drawn[:, 0].copy())

        # Turn the test scores into an advantage for each pick.
        levels = np.reshape(episodes.scores, (-1, settings.tasks, settings.rollouts))
        if settings.gradient_smoothing:
            by_round = smoothed_returns(levels, self.discount, settings.gradient_smoothing)
        else:
            by_round = standardised_returns(levels, self.discount)
        advantages = self.tensor(by_round.repeat(episodes.batch_size, axis=0)[:budget]).flatten()

        # Score the kept rows again, now with a gradient, and step.
        inputs, weights = Inputs.join(states), self.optimiser.weights
        scores, code = network.forward(weights, inputs)
        scores = scores[:, : 1 + DRAWS]
        gain = (advantages.float() * (scores[:, 0] - scores[:, 1:].mean(1))).mean()
        variety = (self.tensor(np.concatenate(entropy_slopes)) * scores).mean()
        if settings.decoder_alone:
            inputs, code = inputs[::DECODER_STEP], self.tensor(code)[::DECODER_STEP].detach()
        rows = slice(1 + DRAWS if settings.reconstruction_rows else 0, None)
        error = network.reconstruction_error(weights, inputs, code, rows)
        loss = settings.reconstruction_weight * error - gain - settings.entropy_weight * variety
        self.optimiser.descend(loss, settings.learning_rate * remaining)
        return self.record(episodes, entropies)


def draw_rows(log_policy: Floats, count: int, rng: np.random.Generator) -> Positions:
    """Draw ``(episodes, count)`` rows independently from each episode's policy."""
    cumulative = torch.from_numpy(log_policy).double().exp().cumsum(dim=1)
    points = torch.from_numpy(1 - rng.random((len(cumulative), count))) * cumulative[:, -1:]
    return torch.searchsorted(cumulative, points).numpy()


def standardised_returns(levels: Floats, discount: float) -> Floats:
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


def smoothed_returns(levels: Floats, discount: float, smoothing: float) -> Floats:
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
