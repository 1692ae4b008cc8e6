"""The loop that users' streams and training's simulated ones both go through."""

import copy
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from skal._arrays import Floats
from skal._checks import require
from skal.features.items import States, Step
from skal.inputs.learners import count_labels, read_learner
from skal.inputs.rows import Rows, as_rows, take
from skal.policy import QArchitecture
from skal.stream.budget import PACE_FEATURES, Budget
from skal.stream.kinds import ItemKind
from skal.stream.window import Window

LATEST_LABELS = 64  # searched for awaited items, besides the new ones

Advantage = Callable[[States], Floats]
"""Says of each state how much more a label is worth than a skip."""


def feature_names(kind: ItemKind) -> tuple[str, ...]:
    """Name the features on offer. Each measure also comes standardised over the recent items."""
    relative = tuple(f"{name}_in_window" for name in kind.measures)
    return (*kind.measures, *relative, *kind.context, "window", "pending", *PACE_FEATURES)


class StreamSelector:
    """Asks for the items whose advantage ranks high enough, among recent ones, for the budget.

    Advantages from one data set are not on the scale of another, but their ranks carry over. The
    states that it gives hold the features that ``network`` names.
    """

    def __init__(self, kind: ItemKind, budget: Budget, network: QArchitecture) -> None:
        require(
            network.items == kind.name,
            f"The policy decides on {network.items}, and was given {kind.name}",
        )
        require(
            network.word_size in (0, kind.word_size),
            f"The policy reads {network.word_size} numbers for each word, and was given "
            f"{kind.word_size}. Pass as features the word vectors that it was trained with: see "
            "its training record",
        )
        offered = feature_names(kind)
        unknown = sorted(set(network.features) - set(offered))
        require(not unknown, f"The policy reads features that this skal lacks: {unknown}")
        self.kind, self.budget, self.window = kind, budget, Window(kind.max_pending)
        self.columns = np.array([offered.index(name) for name in network.features])
        self.n_labels, self._just_asked, self.pace = 0, False, budget.features()
        self._version: object = None
        self._ranking: _Ranking | None = None

    def __getstate__(self) -> dict[str, Any]:
        # These follow from the rest and from the learner, so decisions resume exactly.
        return vars(self) | {"_ranking": None, "_version": None}

    def snapshot(self) -> StreamSelector:
        """Return a copy to go back to."""
        saved = copy.copy(self)
        saved.budget, saved.window = copy.copy(self.budget), copy.copy(self.window)
        return saved

    def advance(self, learner: Any, items: Rows, advantage: Advantage) -> Step:
        """Pass over the first items, up to one that is asked for or that fills the window.

        An error leaves them undecided, and the budget as it was.
        """
        self.catch_up(learner)
        count = min(items.shape[0], self.window.room)
        costs = self.costs(items)[:count]
        shares, states = self.budget.shares(costs), None
        ranks: Floats = np.zeros(count)
        if any(shares) and self.window.recent is not None:
            self._ranking = self._ranking or self._rank_recent(learner, items, advantage)
        if any(shares) and self._ranking:
            states, ranks = self._ranking.place(items, advantage)
        else:
            self.kind.opinion(learner, items)  # for its checks
        wanted = (at for at in range(count) if ranks[at] < shares[at])
        # A copy would buy the same label twice, so only a budget that must be spent takes one.
        worthy = (at for at in wanted if shares[at] >= 1 or not self.window.repeats(items, at))
        pick = next(worthy, None)
        n_passed, asked = (count, False) if pick is None else (pick + 1, True)
        self.window.add(take(items, slice(n_passed)), asked)
        self.budget.record(costs[:n_passed], asked)
        self._just_asked = asked
        return Step(n_passed, asked, states)

    def catch_up(self, learner: Any) -> None:
        """Move the window on when labels are asked for or arrive, and now and then besides."""
        n_labels, window = count_labels(learner), self.window
        moved_on = n_labels != self.n_labels or self._just_asked or window.room <= 0
        if not moved_on and self._version_of(learner) == self._version:
            return
        if n_labels and window.pending is not None and window.pending.shape[0]:
            reach = max(n_labels - self.n_labels, 0) + LATEST_LABELS
            labelled = as_rows(read_learner(learner).rows, "X_training")
            window.answer(take(labelled, slice(-reach, None)))
        if moved_on:
            window.settle()
            self.n_labels, self._just_asked, self.pace = n_labels, False, self.budget.features()
        self._version, self._ranking = self._version_of(learner), None

    def costs(self, items: Rows) -> list[int]:
        """Return what each item's label would cost."""
        return self.budget.costs(items)

    def forget_advantages(self) -> None:
        """Rank the recent items again, because the policy has changed."""
        self._ranking = None

    def _version_of(self, learner: Any) -> object:
        """Return something that changes with a refit: skal's learners count theirs.

        Other models are refitted in place, which shows in their opinion of a recent item.
        """
        if hasattr(learner, "_revision") or self.window.recent is None:
            return getattr(learner, "_revision", 0)
        with suppress(TypeError, ValueError):  # `_rank_recent` deals with those
            return np.asarray(
                self.kind.opinion(learner, take(self.window.recent, slice(1)))
            ).tolist()
        return object()

    def _rank_recent(self, learner: Any, items: Rows, advantage: Advantage) -> _Ranking | None:
        try:
            return _Ranking(self, learner, advantage)
        except TypeError, ValueError:
            self.kind.opinion(learner, items)
            # An unfitted pipeline lets any row in. One that it now refuses must not end the stream.
            if not self.window.drop_refused(partial(self.kind.opinion, learner)):
                raise
        return None if self.window.recent is None else self._rank_recent(learner, items, advantage)


class _Ranking:
    """The recent items' advantages under one learner, among which new items are placed."""

    def __init__(self, selector: StreamSelector, learner: Any, advantage: Advantage) -> None:
        window, self._columns = selector.window, selector.columns
        recent, context, self._measure = selector.kind.measure_window(
            learner, window.recent, window.pending
        )
        self._mean = recent.features.mean(axis=0)
        self._spread = recent.features.std(axis=0) + np.float32(0.02)
        sizes = [np.log(len(recent) / 32), np.log1p(min(window.pending.shape[0], 16)) / 2]
        self._context = np.concatenate([context, sizes, selector.pace], dtype=np.float32)
        rivals = -advantage(self._states(recent))
        order, costs = rivals.argsort(), np.array(selector.costs(window.recent))
        self._rivals = rivals[order]
        self._spent_on = np.concatenate([[0], costs[order].cumsum() / costs.mean()])

    def place(self, items: Rows, advantage: Advantage) -> tuple[States, Floats]:
        """Return the items' states, and the share of recent costs on items at least as good."""
        states = self._states(self._measure(items))
        beaten_by = self._spent_on[self._rivals.searchsorted(-advantage(states), side="right")]
        # The best item in the window is worth a label at any rate, however low.
        return states, (beaten_by + 0.5) * (beaten_by > 0) / (len(self._rivals) + 1)

    def _states(self, measured: States) -> States:
        count, width = measured.features.shape
        features = np.empty((count, 2 * width + len(self._context)), dtype=np.float32)
        features[:, :width] = measured.features
        features[:, width : 2 * width] = (measured.features - self._mean) / self._spread
        features[:, 2 * width :] = self._context
        return States(features.take(self._columns, axis=1).clip(-6, 6), measured.words)
