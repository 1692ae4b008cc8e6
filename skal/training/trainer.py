"""Run the stages of training in order, with a progress bar and checkpoints."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from tqdm.auto import tqdm

from skal.policy import Policy
from skal.policy.layers import Weights
from skal.training.agent import Agent
from skal.training.checkpoint import Checkpoint
from skal.training.episodes import Episodes
from skal.training.tasks import TaskSampler

History = list[dict[str, Any]]


class Stage(Protocol):
    """A way of learning from episodes."""

    name: str
    memory: Any  # a list or deque: what it carries between iterations, besides the agent

    def iterate(self, remaining: float) -> tuple[Episodes, float]:
        """Play a batch of episodes, then learn. Return them and the policy's mean entropy."""


def train(
    start: Policy,
    sampler: TaskSampler,
    stages: Sequence[tuple[Callable[[Agent, TaskSampler], Stage], int]],
    checkpoint: Checkpoint | None,
    verbose: bool,
    device: str,
) -> tuple[Weights, History]:
    """Run each stage for its number of iterations. Return the weights and the new history."""
    saved = checkpoint.load() if checkpoint else None
    history: History = saved["history"] if saved else []
    weights, before = start.weights, 0
    for make_stage, n_iter in stages:
        agent = Agent(start.architecture, weights, sampler.settings, device)
        stage = make_stage(agent, sampler)
        if saved and saved["stage"] == stage.name:
            agent.restore(saved["agent"])
            stage.memory.extend(saved["memory"])
            sampler.rng.bit_generator.state = saved["rng"]
        first = min(len(history) - before, n_iter)
        hidden = not verbose or first == n_iter
        bar = tqdm(range(first, n_iter), stage.name, n_iter, initial=first, disable=hidden)
        for done in bar:
            episodes, entropy = stage.iterate(remaining=1 - done / n_iter)
            score = round(float(np.mean(episodes.scores[1:])), 4)
            history.append({"stage": stage.name, "score": score, "entropy": round(entropy, 3)})
            recent = np.mean([record["score"] for record in history[-100:]])
            bar.set_postfix_str(f"score {recent:.3f}", refresh=False)
            if checkpoint and (checkpoint.due or done + 1 == n_iter):
                progress = {"stage": stage.name, "history": history, "agent": agent.snapshot()}
                chance = {"memory": list(stage.memory), "rng": sampler.rng.bit_generator.state}
                checkpoint.save(progress | chance)
        weights, before = agent.arrays(), before + n_iter
    return weights, history
