"""One query of a policy: the loop that every kind of target shares."""

from typing import Any, ClassVar, NamedTuple

import numpy as np

from skal._arrays import Floats, Positions
from skal._checks import require
from skal.features import PoolState
from skal.features.sample import shortlist_and_sample
from skal.features.units import are_embeddings
from skal.inputs.rows import take
from skal.policy import Policy, PolicySource
from skal.strategy.request import Request
from skal.strategy.seen_rows import LONGEST_QUEUE, SeenRows
from skal.strategy.state_builder import StateBuilder

MOST_GROWN = 512  # working rows, however many classes there are


class _WorkingSet(NamedTuple):
    """The pool rows that a policy compares at once, and its state on them."""

    policy: Policy
    rows: Positions
    mass: Floats
    state: PoolState


class Picker:
    """Makes a policy's picks for classes. Another kind of target brings its own ``builder``."""

    builder: ClassVar[type[StateBuilder]] = StateBuilder
    shipped: ClassVar[tuple[str, ...]] = ("default", "embeddings")  # the second, for embeddings
    policy_target: ClassVar[str] = "classes"  # what the policies that it takes were trained for
    rows_per_class: ClassVar[int] = 64  # a smaller sample misses some of the classes' boundaries

    def __init__(
        self, request: Request, policy: PolicySource | None, features: Any, rng: np.random.Generator
    ) -> None:
        self._request, self._rng = request, rng
        self._sources: tuple[PolicySource, ...] = self.shipped if policy is None else (policy,)
        self._builder = self.builder(request, features, rng)

    def pick(self, count: int, excluded: Positions) -> tuple[Positions, Floats]:
        """Return ``count`` distinct positions that are not ``excluded``, and their scores."""
        margins, seen = self._builder.margins(), SeenRows(self._request, excluded)
        n_waiting, n_labelled = len(seen.pending), len(self._request.labels)
        picks: list[int] = []
        scores: list[float] = []
        while len(picks) < count:
            policy, rows, mass, state = self._working_set(margins, seen)
            fresh = seen.fresh(rows)
            wanted = min(count - len(picks), state.longest_batch, int(fresh.sum()))
            if wanted == 0:
                break
            for left in reversed(range(wanted)):
                current = self._scores(policy, state)[: len(rows)]
                temperature = _temperature(state, n_waiting + len(picks), n_labelled)
                luck = temperature * (self._rng.gumbel(size=len(rows)) + np.log(mass))
                best = int(np.where(fresh, current + luck, -np.inf).argmax())
                picks.append(rows[best])
                scores.append(current[best])
                fresh[best] = False
                if left:
                    self._ask(state, best)
            seen.add(np.array(picks[-wanted:]))
        return seen.top_up(picks, scores, count, margins)

    def score(self) -> Floats:
        """Return a score for each row of the pool."""
        request, builder = self._request, self._builder
        scores, seen = np.empty(request.n_pool), SeenRows(request, np.arange(0))
        policy, rows, mass, state = self._working_set(builder.margins(), seen)
        scores[rows] = self._scores(policy, state)
        # The other rows join the working rows in groups, with no mass, so that scores compare.
        others = self._rng.permutation(np.delete(np.arange(request.n_pool), rows))
        for start in range(0, len(others), state.working_rows):
            group = others[start : start + state.working_rows]
            described = builder.describe(take(request.pool, np.r_[rows, group]))
            beside = builder.state(type(state), *described, mass)
            scores[group] = self._scores(policy, beside)[len(rows) :]
        return scores

    def _scores(self, policy: Policy, state: PoolState) -> Floats:
        """Score the state's pool rows."""
        return policy.score(state.observe())[0]

    def _ask(self, state: PoolState, row: int) -> None:
        """Mark one of the state's pool rows as asked for."""
        state.ask(np.array([row]))

    def _working_set(self, margins: Floats, seen: SeenRows) -> _WorkingSet:
        """Sample the pool. If the sample shows embeddings, take the larger one of their policy."""
        grown = min(self.rows_per_class * self._builder.n_classes, MOST_GROWN)
        for source in self._sources:
            policy = Policy.resolve(source)
            kind = policy.architecture.state
            require(
                kind.target == self.policy_target,
                f"This policy was trained for {kind.target}, and the labels are "
                f"{self._request.target.name}. Leave out `policy` to get the right one",
            )
            size = max(kind.working_rows, grown)
            rows, mass = shortlist_and_sample(
                margins, size, self._rng, lambda rows: rows[seen.fresh(rows)]
            )
            pending = seen.pending[-max(LONGEST_QUEUE, kind.longest_batch) :]
            view, outputs = self._builder.describe(take(self._request.pool, np.r_[rows, pending]))
            if source is self._sources[-1] or not are_embeddings(view.vectors):
                break
        self._sources = self._sources[self._sources.index(source) :]
        state = self._builder.state(kind, view, outputs, mass)
        for index in range(len(pending)):
            self._ask(state, len(rows) + index)
        return _WorkingSet(policy, rows, mass, state)


def _temperature(state: PoolState, n_pending: int, n_labelled: int) -> float:
    """Say how freely to sample from the policy; at zero, its favourite is picked.

    The policy's favourites are not a fair sample of the pool, and only labels can correct that. So
    a batch that outgrows the labels in hand shades into random sampling.
    """
    trusted = state.trusted_picks + n_labelled / 2
    return 4 * max(n_pending / trusted - 1, 0.0)
