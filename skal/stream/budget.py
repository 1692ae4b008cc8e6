"""When a label may be asked for, when one must be, and how choosy to be in between."""

import math
from collections.abc import Sequence
from fractions import Fraction
from numbers import Real

from skal._checks import require, require_count
from skal.inputs.rows import Rows

DEFAULT_RATE = 0.1
UNPACED_RATE = 0.25  # for a budget on a stream of unknown length, which may soon end
EARLY_PACE = 0.5  # faster leaves too little choice
RESERVE = 2.5  # labels kept in hand, so that a good item never finds none
RESERVE_GROWTH = 0.05  # for each label; a short stream must not end with a quarter unspent
MOST_SAVED = 6
PACE_FEATURES = ("budget_left", "stream_left")


class Budget:
    """Earns labels at a steady pace, and counts what is spent.

    After any number of items, the labels asked for are at most the pace times that number, and
    short of it by at most `MOST_SAVED`. By the last of ``n_items``, none is left over.

    The labels of a ``head_start`` come on top, at `EARLY_PACE`. They are borrowed from the end of
    the stream, if it has one, so the ``total`` and the share of ``n_items`` stay as they are.
    """

    def __init__(
        self, rate: float | None, total: int | None, n_items: int | None, head_start: int = 0
    ) -> None:
        require_count("head_start", head_start, 0)
        paces = []
        if rate is not None:
            check_rate(rate)
            paces.append(Fraction(float(rate)).limit_denominator(10**12))
        if n_items is not None:
            require_count("n_items", n_items, 1)
        if total is not None:
            require_count("budget", total, 0)
            paces += [Fraction(int(min(total, n_items)), int(n_items))] if n_items else []
        unset = DEFAULT_RATE if total is None else UNPACED_RATE
        # As a fraction, because 0.29 * 100 is less than 29 in floating point.
        self._earned, self._per = min(paces, default=Fraction(str(unset))).as_integer_ratio()
        self.pace = self._earned / self._per
        self._total, self._n_items = math.inf if total is None else total, n_items
        self._head_start, self.n_seen, self.n_asked = head_start, 0, 0

    @property
    def spent(self) -> int:
        """What the labels asked for cost."""
        return self.n_asked

    def allowance(self, n_seen: int) -> int:
        """Return how many labels may have been asked for after ``n_seen`` items."""
        end = math.inf if self._n_items is None else max(n_seen, self._n_items) * self._earned
        earned = min(n_seen * self._earned + self._lead(n_seen) * self._per, end)
        return int(min(earned // self._per, self._total))

    def costs(self, items: Rows) -> list[int]:
        """Return what each item's label would cost."""
        return [1] * int(items.shape[0])

    def shares(self, costs: Sequence[int]) -> list[float]:
        """Return the `share` at each of the next items, if those before it are skipped."""
        return [self.share(ahead) for ahead in range(1, len(costs) + 1)]

    def record(self, costs: Sequence[int], asked: bool) -> None:
        """Count items that have passed, of which the last may have been ``asked`` for."""
        self.n_seen += len(costs)
        self.n_asked += asked

    def share(self, ahead: int, cost: int = 1, usual_cost: float = 1) -> float:
        """Say what share of items to ask for: 0 forbids a label, and 1 demands it.

        This is at the item so many ``ahead``, counting from 1, if those before it are skipped.
        """
        n_seen = self.n_seen + ahead
        if self.allowance(n_seen) < self.n_asked + cost:
            return 0.0
        lead = self._lead(n_seen)
        saved = (n_seen * self._earned / self._per + lead - self.n_asked) / usual_cost
        if saved > MOST_SAVED:
            return 1.0
        pace = self.pace if lead == self._head_start else max(self.pace, EARLY_PACE)
        grown = min(1 + RESERVE_GROWTH * self.n_asked / usual_cost, RESERVE)
        reserve = RESERVE if self._n_items else grown
        share = pace * saved / (reserve - (reserve - 1) * pace)  # no reserve at a pace of 1
        if self._n_items is not None and n_seen <= self._n_items:
            owed, left = self.allowance(self._n_items) - self.n_asked, self._n_items - n_seen
            if owed <= 2 * RESERVE * usual_cost or owed > left:  # no reserve at the end
                share = max(share, owed / (left + cost))
        return min(share, 1.0)

    def _lead(self, n_seen: int) -> int:
        """Return how much of the head start has been granted."""
        return min(self._head_start, int(n_seen * max(EARLY_PACE - self.pace, 0)))

    def features(self) -> list[float]:
        """Return `PACE_FEATURES`. What has no known end is all still left."""
        stream_left = 1 - self.n_seen / (self._n_items or math.inf)
        return [1 - self.spent / max(self._total, 1), max(stream_left, 0.0)]


class WordBudget(Budget):
    """Its ``rate``, ``total`` and ``head_start`` count words, and ``n_items`` sentences.

    It spends as a `Budget` would on the stream of words, whose length it guesses as it goes.
    """

    def __init__(
        self, rate: float | None, total: int | None, n_items: int | None, head_start: int = 0
    ) -> None:
        super().__init__(rate, total, n_items, head_start)
        self._terms, self._words_seen, self._words_asked = (rate, total), 0, 0

    @property
    def spent(self) -> int:
        """The words asked for."""
        return self._words_asked

    def costs(self, items: Rows) -> list[int]:
        """Count each sentence's words."""
        return [len(words) for words in items]

    def shares(self, costs: Sequence[int]) -> list[float]:
        """Return the share of words to ask for, at each of the next sentences."""
        shares, passed = [], 0
        for n_seen, cost in enumerate(costs, start=self.n_seen + 1):
            passed += cost
            usual = (self._words_seen + passed) / n_seen
            length = self._n_items and round(usual * self._n_items)
            words = Budget(*self._terms, length, self._head_start)
            words.n_seen, words.n_asked = self._words_seen, self._words_asked
            shares.append(words.share(passed, cost, usual))
        return shares

    def record(self, costs: Sequence[int], asked: bool) -> None:
        """Count the sentences that have passed, and their words."""
        super().record(costs, asked)
        self._words_seen += sum(costs)
        self._words_asked += asked * costs[-1]


def budget_in(unit: str, items: str) -> type[Budget]:
    """Return the budget that counts in this ``unit``, for a kind of ``items``."""
    require(unit in ("items", "words"), f"unit must be 'items' or 'words', not {unit!r}")
    require(unit == "items" or items == "sentences", f"Only sentences have words, not {items}")
    return WordBudget if unit == "words" else Budget


def check_rate(rate: float) -> None:
    """Insist on a share of the items."""
    require(
        isinstance(rate, Real) and not isinstance(rate, bool) and 0 < rate <= 1,
        f"rate is the share of items to label, above 0 and at most 1, not {rate!r}",
    )
