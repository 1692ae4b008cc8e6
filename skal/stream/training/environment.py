"""One episode of learning from a stream whose labels are known (Fang et al.'s Algorithm 1)."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from skal.inputs.rows import Rows, take
from skal.stream.budget import Budget
from skal.stream.selector import StreamSelector, Step
from skal.features.items import Floats, ItemKind, States
from skal.training.dqn import DQN, Round

Scores = NDArray[np.float64]


class Environment(Protocol):
    """A fresh learner, a shuffled stream and a held-out set. Only it knows the labels.

    Attributes
    ----------
    learner
    stream : rows
    n_earlier : int
        Items at the start that pass before any label may be asked for.
    batch_size : int
        Labels asked for between refits.
    """

    learner: Any
    stream: Rows
    n_earlier: int
    batch_size: int

    def teach(self, positions: Sequence[int]) -> None:
        """Label these items of the stream, and refit."""

    def try_labels(self, choices: NDArray[np.intp]) -> Scores:
        """Return the held-out score if each line of ``(tries, positions)`` were taught next."""


def play(
    environment: Environment,
    kind: ItemKind,
    budget: Budget,
    n_labels: int,
    dqn: DQN,
    look_ahead: int,
    exploration: float,
    learning_rate: float,
    rng: np.random.Generator,
) -> dict[str, float]:
    """Ask for up to ``n_labels``, learning as it goes. Return a record for the history."""

    def explore(states: States) -> Floats:
        advantages = dqn.advantage(states)
        return np.where(
            rng.random(len(states)) < exploration, rng.permutation(advantages), advantages
        )

    stream, at, decider = environment.stream, environment.n_earlier, StreamSelector(kind, budget)
    if at:
        decider.window.add(take(stream, slice(at)), asked=False)
    pending: list[int] = []
    played, losses, slot = None, [], rng.integers(environment.batch_size)
    while at < stream.shape[0] and budget.n_asked < n_labels:
        offered = take(stream, slice(at, at + look_ahead + 24))
        step = decider.advance(environment.learner, offered, explore)
        if played is not None and step.states is not None:
            losses.append(dqn.learn(played, step.states, learning_rate))
            played = None
        # Refits are dear, so of a batch's labels only one is weighed against others.
        if step.asked and step.states is not None and len(pending) == slot:
            tried = _choose(step, dqn.advantage(step.states), look_ahead, rng)
            earlier = np.tile(np.array(pending, dtype=np.intp), (len(tried), 1))
            gains = environment.try_labels(np.c_[earlier, at + tried])
            if len(tried) == 1:  # among several, the score before cancels out
                gains -= environment.try_labels(earlier)
            played = Round(step.states, tried, gains)
        at += step.n_passed
        if step.asked:
            pending.append(at - 1)
        if len(pending) == environment.batch_size:
            environment.teach(pending)
            pending, slot = [], rng.integers(environment.batch_size)
    if played is not None:
        losses.append(dqn.learn(played, None, learning_rate))
    score = environment.try_labels(np.array([pending], dtype=np.intp))[0]
    loss = np.mean(losses) if losses else 0.0
    return {"score": round(float(score), 4), "loss": round(float(loss), 4)}


def _choose(
    step: Step, advantages: Floats, count: int, rng: np.random.Generator
) -> NDArray[np.intp]:
    """Return the item asked for, and ``count`` others with a lean towards the promising."""
    keys = advantages / (advantages.std() + 1e-6) + rng.gumbel(size=len(advantages))
    keys[step.n_passed - 1] = np.inf
    return np.argsort(-keys)[: count + 1]
