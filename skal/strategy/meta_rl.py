"""The learned strategy."""

from typing import Any, NamedTuple

import numpy as np

from skal._arrays import Floats, Positions
from skal._checks import resolve_seed
from skal.features import State
from skal.features.sample import shortlist_and_sample
from skal.features.units import are_embeddings
from skal.inputs.rows import take
from skal.policy import Policy, PolicySource
from skal.strategy.base import PoolStrategy
from skal.strategy.request import Request
from skal.strategy.seen_rows import LONGEST_QUEUE, SeenRows
from skal.strategy.state_builder import StateBuilder


class _WorkingSet(NamedTuple):
    """The pool rows that a policy compares at once, and its state on them."""

    policy: Policy
    rows: Positions
    mass: Floats
    state: State


class MetaRLQueryStrategy(PoolStrategy):
    """Pick rows with a policy that was learned across many data sets.

    It needs no tuning, no download and no torch.

    Parameters
    ----------
    policy : str, path or Policy, optional
        The name of a shipped policy, a policy file, or the result of `fit_policy`. Without one,
        ``"default"`` picks among tables, and ``"embeddings"`` among embeddings.
    features : transformer or callable, optional
        Turns rows into the vectors in which the policy measures distances, such as embeddings. It
        is given a few hundred rows a query, and a thousand more if it makes embeddings. An
        unfitted transformer is fitted on those, as a clone. By default the rows' own numbers,
        categories, dates and words are used.
    random_state : int or None
        Seeds the sample that stands in for a large pool, and the draws of a large batch.
        Picks depend only on this and on the arguments of the call.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skal import MetaRLQueryStrategy
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = GaussianNB().fit(X[:25], y[:25])
    >>> MetaRLQueryStrategy().query(model, X[25:], X[:25], y[:25], n_instances=5).shape
    (5,)
    """

    def __init__(
        self, policy: PolicySource | None = None, features: Any = None, random_state: int | None = 0
    ) -> None:
        self.policy = policy
        self.features = features
        self.random_state = random_state

    def _pick(self, request: Request, count: int, excluded: Positions) -> tuple[Positions, Floats]:
        builder, rng = self._set_up(request)
        margins, seen = builder.margins(), SeenRows(request, excluded)
        n_waiting = len(seen.pending)
        picks: list[int] = []
        scores: list[float] = []
        while len(picks) < count:
            policy, rows, mass, state = self._working_set(builder, margins, seen, rng)
            fresh = seen.fresh(rows)
            wanted = min(count - len(picks), state.longest_batch, int(fresh.sum()))
            if wanted == 0:
                break
            for left in reversed(range(wanted)):
                current = policy.score(state.observe())[0, : len(rows)]
                temperature = _temperature(state, n_waiting + len(picks), len(request.labels))
                luck = temperature * (rng.gumbel(size=len(rows)) + np.log(mass))
                best = np.where(fresh, current + luck, -np.inf).argmax()
                picks.append(rows[best])
                scores.append(current[best])
                fresh[best] = False
                if left:
                    state.ask(np.array([best]))
            seen.add(np.array(picks[-wanted:]))
        return seen.top_up(picks, scores, count, margins)

    def _score(self, request: Request) -> Floats:
        builder, rng = self._set_up(request)
        scores, seen = np.empty(request.n_pool), SeenRows(request, np.arange(0))
        policy, rows, mass, state = self._working_set(builder, builder.margins(), seen, rng)
        scores[rows] = policy.score(state.observe())[0]
        # The other rows join the working rows in groups, with no mass, so that scores compare.
        others = rng.permutation(np.delete(np.arange(request.n_pool), rows))
        for start in range(0, len(others), state.working_rows):
            group = others[start : start + state.working_rows]
            described = builder.describe(take(request.pool, np.r_[rows, group]))
            beside = builder.state(type(state), *described, mass)
            scores[group] = policy.score(beside.observe())[0, len(rows) :]
        return scores

    def _set_up(self, request: Request) -> tuple[StateBuilder, np.random.Generator]:
        # Each new label brings a new sample, so no part of a large pool is left out for good.
        rng = np.random.default_rng([resolve_seed(self.random_state), len(request.labels)])
        return StateBuilder(request, self.features, rng), rng

    def _working_set(
        self, builder: StateBuilder, margins: Floats, seen: SeenRows, rng: np.random.Generator
    ) -> _WorkingSet:
        """Sample the pool. If the sample shows embeddings, take the larger one of their policy."""
        for source in ("default", "embeddings") if self.policy is None else (self.policy,):
            policy = Policy.resolve(source)
            kind = policy.architecture.state
            rows, mass = shortlist_and_sample(
                margins, kind.working_rows, rng, lambda rows: rows[seen.fresh(rows)]
            )
            pending = seen.pending[-max(LONGEST_QUEUE, kind.longest_batch) :]
            view, logits = builder.describe(take(builder.request.pool, np.r_[rows, pending]))
            if not are_embeddings(view.vectors):
                break
        state = builder.state(kind, view, logits, mass)
        for index in range(len(pending)):
            state.ask(np.array([len(rows) + index]))
        return _WorkingSet(policy, rows, mass, state)


def _temperature(state: State, n_pending: int, n_labelled: int) -> float:
    """Say how freely to sample from the policy; at zero, its favourite is picked.

    The policy's favourites are not a fair sample of the pool, and only labels can correct that. So
    a batch that outgrows the labels in hand shades into random sampling.
    """
    trusted = state.trusted_picks + n_labelled / 2
    return 4 * max(n_pending / trusted - 1, 0.0)
