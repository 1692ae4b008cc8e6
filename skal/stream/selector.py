"""The loop that users' streams and training's simulated ones both go through."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal.inputs.estimators import read_learner
from skal.inputs.rows import Rows, take
from skal.stream.budget import PACE_FEATURES, Budget
from skal.features.items import Floats, ItemKind, States
from skal.stream.window import Window

LATEST_LABELS = 64  # searched for awaited items, besides the new ones

Advantage = Callable[[States], Floats]
"""Says of each state how much more a label is worth than a skip."""


@dataclass(frozen=True)
class Step:
    """The outcome of `StreamSelector.advance`."""

    n_passed: int  # items dealt with
    asked: bool  # for the last of them
    states: States | None  # of all the items offered; None if no choice arose


def feature_names(kind: Any) -> tuple[str, ...]:
    """Name the columns of the states that a `StreamSelector` gives for this kind of item."""
    relative = tuple(f"{name}_in_window" for name in kind.measures)
    return (*kind.measures, *relative, *kind.context, "window", "pending", *PACE_FEATURES)


class StreamSelector:
    """Asks for the items whose advantage ranks high enough, among recent ones, for the budget.

    Advantages from one data set are not on the scale of another, but their ranks carry over.
    """

    def __init__(self, kind: ItemKind, budget: Budget) -> None:
        self.kind, self.budget, self.window = kind, budget, Window(kind.max_pending)
        self.n_labels, self._just_asked = 0, False
        self._pace = budget.features()
        self._signature: list[Any] = []
        self._outlook: _Outlook | None = None

    def __getstate__(self) -> dict[str, Any]:
        # These follow from the rest and from the learner, so decisions resume exactly.
        return vars(self) | {"_outlook": None, "_signature": []}

    def snapshot(self) -> "StreamSelector":
        """Return a copy to go back to."""
        saved = copy.copy(self)
        saved.budget, saved.window = copy.copy(self.budget), copy.copy(self.window)
        return saved

    def advance(self, learner: Any, items: Rows, advantage: Advantage) -> Step:
        """Pass over the first items, up to one that is asked for or that dates the outlook.

        An error leaves them undecided, and the budget as it was.
        """
        self.catch_up(learner)
        budget, count = self.budget, min(items.shape[0], self.window.room)
        states, ranks = None, np.zeros(count)
        if budget.share(count) > 0 and self.window.recent is not None:
            self._outlook = self._outlook or self._survey(learner, items, advantage)
        if budget.share(count) > 0 and self._outlook:
            states, ranks = self._outlook.judge(items, advantage)
        else:
            self.kind.check(learner, items)
        wanted = (at for at in range(count) if ranks[at] < budget.share(at + 1))
        pick = next(wanted, None)
        n_passed, asked = (count, False) if pick is None else (pick + 1, True)
        self.window.add(take(items, slice(n_passed)), asked)
        budget.n_seen += n_passed
        budget.n_asked += asked
        self._just_asked = asked
        return Step(n_passed, asked, states)

    def catch_up(self, learner: Any) -> None:
        """Move the window on when labels are asked for or arrive, and now and then besides."""
        n_labels, signature = _inspect(learner)
        moved_on = n_labels != self.n_labels or self._just_asked or self.window.room <= 0
        if not moved_on and list(map(id, signature)) == list(map(id, self._signature)):
            return
        if n_labels and self.window.pending is not None and self.window.pending.shape[0]:
            reach = max(n_labels - self.n_labels, 0) + LATEST_LABELS
            self.window.answer(take(self.kind.labelled(learner), slice(-reach, None)))
        if moved_on:
            self.window.settle()
            self.n_labels, self._just_asked, self._pace = n_labels, False, self.budget.features()
        self._signature, self._outlook = signature, None

    def forget_advantages(self) -> None:
        """Rank the recent items again, because the policy has changed."""
        self._outlook = None

    def _survey(self, learner: Any, items: Rows, advantage: Advantage) -> "_Outlook | None":
        try:
            return _Outlook(self.kind, learner, self.window, self._pace, advantage)
        except (TypeError, ValueError):
            self.kind.check(learner, items)
            # An unfitted pipeline lets any row in. One that it now refuses must not end the stream.
            if not self.window.drop_refused(partial(self.kind.check, learner)):
                raise
        return None if self.window.recent is None else self._survey(learner, items, advantage)


class _Outlook:
    """A survey of one learner, and the recent items' advantages under it."""

    def __init__(
        self, kind: ItemKind, learner: Any, window: Window, pace: list[float], advantage: Advantage
    ) -> None:
        self._survey = kind.survey(learner, window.recent, window.pending)
        recent = self._survey.window
        self._mean = recent.features.mean(axis=0)
        self._spread = recent.features.std(axis=0) + np.float32(0.02)
        sizes = [np.log(len(recent) / 32), np.log1p(min(window.pending.shape[0], 16)) / 2]
        self._context = np.concatenate([self._survey.context, sizes, pace], dtype=np.float32)
        self._rivals = np.sort(-advantage(self._states(recent)))

    def judge(self, items: Rows, advantage: Advantage) -> tuple[States, NDArray[np.float64]]:
        """Return the items' states, and the share of recent items that are at least as good."""
        states = self._states(self._survey.measure(items))
        beaten_by = self._rivals.searchsorted(-advantage(states), side="right")
        # The best item in the window is worth a label at any rate, however low.
        return states, (beaten_by + 0.5) * (beaten_by > 0) / (len(self._rivals) + 1)

    def _states(self, measured: States) -> States:
        count, width = measured.features.shape
        features = np.empty((count, 2 * width + len(self._context)), dtype=np.float32)
        features[:, :width] = measured.features
        features[:, width : 2 * width] = (measured.features - self._mean) / self._spread
        features[:, 2 * width :] = self._context
        return States(features.clip(-6, 6, out=features), measured.words)


def _inspect(learner: Any) -> tuple[int, list[Any]]:
    """Count a learner's labels, and collect objects of which a refit replaces at least one."""
    n_labels, parts = 0, []
    for one in getattr(learner, "learner_list", (learner,)):
        estimator, _, labels = read_learner(one)
        n_labels += 0 if labels is None else len(labels)
        parts += [estimator, labels, getattr(estimator, "classes_", None)]
    return n_labels, parts
