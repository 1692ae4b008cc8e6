"""The policy's picks for a regressor."""

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.inputs.rows import Rows, take
from skal.strategy.picker import Picker
from skal.strategy.state_builder import STAND_INS, StateBuilder


class NumberBuilder(StateBuilder):
    """Its codes are the labels, and its one logit the prediction, both over the largest label."""

    def margins(self) -> Floats:
        """Make no row a closer call than another, so that the working rows are a fair sample."""
        return np.zeros(self.request.n_pool, dtype=np.float32)

    def logits(self, rows: Rows) -> Floats:
        """Return ``(1, rows)`` predictions. Where there is none, the mean label stands in."""
        usual = self.codes.sum() / max(len(self.codes), 1)
        if not self.request.has_opinion:
            return np.full((1, rows.shape[0]), usual)
        with np.errstate(over="ignore"):
            predictions = self.request.estimator.predict(rows) / self._unit
        return np.where(np.isnan(predictions), usual, predictions.clip(-100, 100))[None]

    def _stand_ins(self) -> tuple[Rows, Floats]:
        rows = take(self.request.pool, self._rng.choice(self.request.n_pool, STAND_INS))
        return rows, np.nan_to_num(self.request.estimator.predict(rows))

    def _encode(self, labels: Floats, limit: int) -> tuple[NDArray[np.float64], Positions]:
        self._unit = np.abs(labels).max(initial=0) or 1.0
        kept = np.arange(len(labels))
        if len(kept) > limit:
            kept = np.sort(self._rng.choice(kept, limit, replace=False))
        return np.asarray(labels / self._unit, np.float64), kept


class NumberPicker(Picker):
    """Reads any regressor through its predictions alone."""

    builder, shipped, policy_target = NumberBuilder, ("regression",), "numbers"
