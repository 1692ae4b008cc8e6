"""The bounded memory of a stream: the latest items, and those whose labels are awaited."""

from collections.abc import Callable
from contextlib import suppress
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from skal.inputs.identity import fingerprints
from skal.inputs.rows import Rows, check_alike, convert, copy_rows, join, take

SIZE = 96
LONGEST_WAIT = 64


class Window:
    """Holds copies, so that a caller may reuse its buffers.

    Attributes
    ----------
    recent : rows or None
        Up to `SIZE` items, as of the last `settle`.
    pending : rows or None
        Items asked for and not known to be labelled, oldest first.
    """

    def __init__(self, max_pending: int) -> None:
        self.recent: Rows = None
        self.pending: Rows = None
        self._asked: Rows = None  # as many of the latest, answered or not
        self._max_pending = max_pending
        self._arrivals: list[Rows] = []
        self._n_arrivals = 0

    def admit(self, items: Rows) -> Rows:
        """Insist that items have the earlier ones' columns, and put them in their container."""
        if self.recent is None:
            return items
        check_alike(items, "the item", self.recent, "earlier items have")
        return convert(items, self.recent)

    @property
    def room(self) -> int:
        """How many more items may arrive before `recent` is out of date."""
        size = 0 if self.recent is None else self.recent.shape[0]
        return min(max(size, 1), LONGEST_WAIT) - self._n_arrivals

    def add(self, items: Rows, asked: bool) -> None:
        """Record arrivals, of which the last may have been ``asked`` for."""
        items = copy_rows(items)
        if self.recent is None:
            self.recent = self.pending = self._asked = take(items, slice(0))
        self._arrivals = [*self._arrivals, items]
        self._n_arrivals += items.shape[0]
        if asked:
            last, latest = take(items, slice(-1, None)), slice(-self._max_pending, None)
            self.pending = take(join(self.pending, last), latest)
            self._asked = take(join(self._asked, last), latest)

    def repeats(self, items: Rows, at: int) -> bool:
        """Say whether the item ``at`` a position equals one of the latest that were asked for."""
        if self.recent is None:
            return False
        return bool(is_among(take(items, slice(at, at + 1)), self._asked)[0])

    def settle(self) -> None:
        """Bring `recent` up to date."""
        if self._arrivals:
            self.recent = take(reduce(join, self._arrivals, self.recent), slice(-SIZE, None))
            self._arrivals, self._n_arrivals = [], 0

    def answer(self, labelled: Rows) -> None:
        """Stop waiting for the items that are among ``labelled``."""
        self.pending = take(self.pending, np.flatnonzero(~is_among(self.pending, labelled)))

    def drop_refused(self, check: Callable[[Rows], object]) -> bool:
        """Forget the items on which ``check`` fails, and say whether there were any."""
        before = self.recent.shape[0] + self.pending.shape[0]
        self.recent, self.pending = _accepted(self.recent, check), _accepted(self.pending, check)
        dropped = self.recent.shape[0] + self.pending.shape[0] < before
        if self.recent.shape[0] == 0:
            self.recent, self._arrivals, self._n_arrivals = None, [], 0
        return bool(dropped)


def _accepted(items: Rows, check: Callable[[Rows], object]) -> Rows:
    kept = []
    for at in range(items.shape[0]):
        with suppress(TypeError, ValueError):
            check(take(items, slice(at, at + 1)))
            kept.append(at)
    return take(items, np.array(kept, dtype=np.intp))


def is_among(items: Rows, others: Rows) -> NDArray[np.bool_]:
    """Mark the items that equal one of ``others``."""
    ours, theirs = (fingerprints(rows, np.arange(rows.shape[0])) for rows in (items, others))
    return np.asarray((ours[:, None] == theirs).any(axis=1))
