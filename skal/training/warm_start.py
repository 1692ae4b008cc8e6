"""The look-ahead warm start: learn which row would help most, by trying many with true labels."""

from collections import deque
from dataclasses import fields

import numpy as np
import torch
from numpy.typing import NDArray

from skal.policy.network import Inputs
from skal.state import ForecastState
from skal.training.agent import Agent, entropy, keep_rows
from skal.training.episodes import Episodes
from skal.training.rewards import Reward
from skal.training.tasks import TaskSampler

MEMORY = 3000  # batches of states, in half precision: about 0.3 MB for each 24
MINIBATCH = 8  # batches in a step; each has one situation and estimator, so a step needs several
Lesson = dict[str, torch.Tensor]


class WarmStart:
    """Maximises the softmax-weighted gain of one more label, replaying recent states.

    It also teaches the forecaster, from the classes of the rows that it tried.
    """

    name = "warm start"

    def __init__(self, agent: Agent, sampler: TaskSampler, reward: Reward) -> None:
        self._agent, self._sampler, self._reward = agent, sampler, reward
        self.memory: deque[Lesson] = deque(maxlen=MEMORY)  # plain tensors, for checkpoints

    def iterate(self, remaining: float) -> tuple[Episodes, float]:
        """Play a batch of episodes, then learn. Return them and the policy's mean entropy."""
        settings, rng, budget = self._sampler.settings, self._sampler.rng, self._sampler.budget
        tasks = self._sampler.draw(settings.warm_tasks)
        kind, device = self._agent.architecture.state, self._agent.device
        episodes = Episodes(kind, tasks, 1, budget, self._reward, device)
        entropies = []
        for _ in range(budget):
            inputs, log_policy = self._agent.observe(episodes)
            self.memory.append(self._look_ahead(episodes, inputs, log_policy))
            entropies.append(entropy(log_policy).mean())
            episodes.step(np.argmax(3 * log_policy + rng.gumbel(size=log_policy.shape), axis=1))

        for _ in range(-(-budget * settings.warm_replay // MINIBATCH)):
            replayed = [self.memory[at] for at in rng.integers(len(self.memory), size=MINIBATCH)]
            self._agent.descend(self._loss(replayed), settings.warm_learning_rate * remaining)
        return episodes, float(np.mean(entropies))

    def _look_ahead(
        self, episodes: Episodes, inputs: Inputs, log_policy: NDArray[np.float32]
    ) -> Lesson:
        # Try promising rows more often: telling those apart is what decides a pick.
        luck = self._sampler.rng.gumbel(size=log_policy.shape)
        order = np.argsort(-(log_policy.clip(-8, None) / 2 + luck - 1e3 * ~episodes.available))
        # Where a small table runs short of rows, some are tried twice.
        tries = np.arange(self._sampler.settings.warm_candidates)
        candidates = np.take_along_axis(order, tries % episodes.available.sum(1, keepdims=True), 1)
        gains = episodes.look_ahead(candidates)
        gains -= gains.mean(axis=1, keepdims=True)
        # A label gains less the more there are; standardising gives each stage an equal say.
        lesson = vars(keep_rows(inputs, candidates)) | {"gains": gains / (gains.std() + 1e-6)}
        if isinstance(episodes.state, ForecastState):
            outcomes = episodes.state.outcomes(episodes.pool_labels())
            lesson["outcomes"] = outcomes.gather(1, self._agent.tensor(candidates))
        return {name: self._agent.tensor(values).half() for name, values in lesson.items()}

    def _loss(self, lessons: list[Lesson]) -> torch.Tensor:
        agent, temperature = self._agent, self._sampler.settings.warm_entropy_weight

        def recall(lesson: Lesson, name: str) -> torch.Tensor:
            return agent.tensor(lesson[name]).float()  # a checkpoint loads onto the processor

        names = [field.name for field in fields(Inputs)]
        states = [Inputs(*(recall(lesson, name) for name in names)) for lesson in lessons]
        gains = torch.cat([recall(lesson, "gains") for lesson in lessons])
        scores, loss = agent.rescore(states)
        log_policy = scores.log_softmax(dim=-1)
        loss = loss - (log_policy.exp() * (gains - temperature * log_policy)).sum(dim=-1).mean()
        # Regression has the same optimum, and goes on teaching about rows that the policy shuns.
        centred = scores - scores.mean(dim=-1, keepdim=True)
        loss = loss + (centred * (temperature * centred / 2 - gains)).mean() / 2
        if "outcomes" in lessons[0]:
            outcomes = torch.cat([recall(lesson, "outcomes") for lesson in lessons])
            loss = loss + agent.forecast_error(states, outcomes.long())
        return loss
