"""Split labelled rows into a start, a pool and a test set."""

from numbers import Integral, Real

import numpy as np

from skal._arrays import Positions
from skal._checks import require
from skal.inputs.labels import turns


class Splitter:
    """Draws stratified splits of the distinct rows. Copies follow their ``originals``.

    The other parameters are as in `compare`.
    """

    def __init__(
        self,
        strata: Positions,
        originals: Positions,
        test_size: float,
        pool_size: int | None,
        n_initial: int | None,
    ) -> None:
        self._codes = strata
        require(isinstance(test_size, Real), f"test_size must be a number, not {test_size!r}")
        share = test_size / len(strata) if isinstance(test_size, Integral) else test_size
        require(0 < share < 1, f"test_size must leave some of the {len(strata)} rows on each side")
        self._originals, self._distinct = originals, np.unique(originals)
        # Each class keeps a row for the pool, and then gets one in the test set.
        counts = np.bincount(self._codes[self._distinct])
        self._n_test = np.minimum(np.maximum(np.round(share * counts), 1), counts - 1)
        require(
            (self._n_test > 0).sum() > 1,
            "y needs two classes, or other strata, that have two rows or more, not counting copies",
        )
        self._pool_size, self._one_of_each = pool_size, n_initial is None
        self.n_initial = int(strata.max()) + 1 if n_initial is None else n_initial

    def split(self, seed: int) -> tuple[Positions, Positions]:
        """Return a shuffled pool, whose first rows are the start, and a test set."""
        rng = np.random.default_rng(seed)
        rows = rng.permutation(len(self._codes))
        distinct = rows[self._originals[rows] == rows]
        codes = self._codes[distinct]
        tested = np.isin(self._originals[rows], distinct[turns(codes) < self._n_test[codes]])
        pool = rng.permutation(rows[~tested])
        if self._one_of_each:
            firsts = np.sort(np.unique(self._codes[pool], return_index=True)[1])
            pool = np.r_[pool[firsts], rng.permutation(np.delete(pool, firsts))]
        return pool[: self._pool_size], rows[tested]

    def smallest_pool(self, seeds: list[int]) -> int:
        """Count the rows of the smallest pool. Pools differ in size only if there are copies."""
        has_copies = len(self._distinct) < len(self._originals)
        return min(len(self.split(seed)[0]) for seed in (seeds if has_copies else seeds[:1]))
