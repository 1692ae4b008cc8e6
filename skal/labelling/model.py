"""The default learner, addressed by the positions of a table's rows."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.encoding.pool import Pool
from skal.inputs.rows import take
from skal.learner import ActiveLearner
from skal.policy import Policy, PolicySource
from skal.strategy import MetaRLQueryStrategy

BATCH = 10_000  # rows whose probabilities are held at once


class TableModel:
    """Fits the table's encoding once, and then learns and picks quickly whatever its size."""

    def __init__(self, frame: Any, policy: PolicySource, seed: int) -> None:
        self._strategy = MetaRLQueryStrategy(Policy.resolve(policy), random_state=seed)
        self._frame, self._pool = frame, Pool(frame)
        self.fit(np.arange(0), np.arange(0))

    def fit(self, positions: Positions, codes: Positions) -> None:
        """Start again from the labels of the rows at ``positions``."""
        self._learner = ActiveLearner(query_strategy=self._strategy).set_pool(self._pool)
        self._learner.teach(take(self._frame, positions), codes)
        self.can_predict = len(np.unique(codes)) > 1

    def pick(self, candidates: Positions, count: int, waiting: Any = ()) -> Positions:
        """Return up to ``count`` candidates to label next. Those ``waiting`` are being labelled."""
        exclude = np.isin(candidates, waiting)
        if not (count := min(count, len(candidates) - int(exclude.sum()))):
            return candidates[:0]
        return candidates[self._learner.query(take(self._frame, candidates), count, exclude)[0]]

    def predict(self, positions: Positions) -> tuple[Positions, Floats]:
        """Return the likeliest class of each row, and its probability."""
        codes, confidence = np.zeros(len(positions), np.intp), np.zeros(len(positions))
        for start in range(0, len(positions), BATCH):
            part = slice(start, start + BATCH)
            posterior = self._learner.predict_proba(take(self._frame, positions[part]))
            codes[part] = self._learner.classes_[posterior.argmax(axis=1)]
            confidence[part] = posterior.max(axis=1)
        return codes, confidence

    def copies(self, positions: Positions) -> NDArray[np.bool_]:
        """Mark the rows that equal those at ``positions`` in all that is learned from."""
        if len(positions) == 0:
            return np.zeros(len(self._frame), dtype=bool)
        return np.isin(self._identities, self._identities[positions])

    @cached_property
    def _identities(self) -> NDArray[np.uint64]:
        from pandas.util import hash_pandas_object

        return hash_pandas_object(self._frame, index=False).to_numpy()
