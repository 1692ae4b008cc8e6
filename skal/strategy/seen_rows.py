"""Which rows of the pool are still worth asking about."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from skal._arrays import Floats, Positions
from skal.inputs.identity import fingerprints
from skal.inputs.labels import turns
from skal.strategy.request import Request

# The most unanswered rows that picks keep away from. More excluded rows than this are a filter on
# the pool, and not labels on their way.
LONGEST_QUEUE = 64


class SeenRows:
    """Tracks the rows that are labelled, excluded or picked, and their copies in the pool.

    Attributes
    ----------
    pending : positions
        Rows whose labels are expected, oldest first: those picked, and a short ``excluded``.
    """

    def __init__(self, request: Request, excluded: Positions) -> None:
        self._pool = request.pool
        self._hashes = np.zeros(request.n_pool, dtype=np.uint64)
        self._hashed = np.zeros(request.n_pool, dtype=bool)
        self._taken = np.zeros(request.n_pool, dtype=bool)
        self._labelled = np.sort(fingerprints(request.labelled, np.arange(len(request.labels))))
        self._seen = self._labelled
        self.pending: Positions = np.arange(0)
        self.add(excluded)
        if len(self.pending) > LONGEST_QUEUE:
            self.pending = self.pending[:0]

    def add(self, positions: Positions) -> None:
        """Record rows as asked for."""
        if len(positions):
            hashes = self._hash(positions)
            self._taken[positions] = True
            self.pending = np.r_[self.pending, positions[_count(hashes, self._seen) == 0]]
            self._seen = np.sort(np.r_[self._seen, hashes])

    def fresh(self, positions: Positions) -> NDArray[np.bool_]:
        """Mark the rows unlike any seen so far. Of equal rows, only the earliest is marked."""
        hashes, order = self._hash(positions), np.argsort(positions)
        first = np.zeros(len(positions), dtype=bool)
        first[order[np.unique(hashes[order], return_index=True)[1]]] = True
        return first & (_count(hashes, self._seen) == 0)

    def top_up(
        self, picks: ArrayLike, scores: ArrayLike, count: int, margins: Floats
    ) -> tuple[Positions, Floats]:
        """Bring the fresh picks up to ``count`` with copies, which score below them all."""
        picks, scores = np.array(picks, dtype=np.intp), np.array(scores, dtype=float)
        if missing := count - len(picks):
            picks = np.r_[picks, self._leftovers(missing, margins)]
            scores = np.r_[scores, np.full(missing, min(scores, default=0.0) - 1)]
        return picks, scores

    def _leftovers(self, count: int, margins: Floats) -> Positions:
        """Choose among copies, once nothing fresh remains.

        Copies of unlabelled rows come first, then spare copies of labelled rows, and last the
        labelled rows themselves, taken to be the earliest copies. Distinct rows take turns.
        """
        rest = np.flatnonzero(~self._taken)
        hashes = self._hash(rest)
        turn = turns(hashes)
        labels = _count(hashes, self._labelled)
        return rest[np.lexsort((margins[rest], turn, labels > 0, turn < labels))[:count]]

    def _hash(self, positions: Positions) -> NDArray[np.uint64]:
        new = positions[~self._hashed[positions]]
        self._hashes[new], self._hashed[new] = fingerprints(self._pool, new), True
        return self._hashes[positions]


def _count(values: NDArray[np.uint64], ordered: NDArray[np.uint64]) -> Positions:
    """Say how often each value occurs in a sorted array."""
    return np.searchsorted(ordered, values, "right") - np.searchsorted(ordered, values)
