"""Picks for tags. The policies for classes make them: each set of tags seen is a class."""

from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.features.top_two import ABSENT
from skal.inputs.labels import encode
from skal.inputs.rows import Rows, take
from skal.inputs.tags import as_marks, as_sets
from skal.inputs.targets import Tags
from skal.strategy.picker import Picker
from skal.strategy.state_builder import STAND_INS, StateBuilder

MAX_SETS = 48  # a row with a rarer set counts as having the most similar of these


class TagStateBuilder(StateBuilder):
    """A set's logit is the sum of its tags' log odds: its log probability, up to a constant."""

    def logits(self, rows: Rows) -> Floats:
        """Return ``(sets, rows)`` logits, in the order of the codes."""
        logits = np.full((self.n_classes, rows.shape[0]), ABSENT, dtype=np.float32)
        if self.request.has_opinion:
            scores = self._sets @ self.request.estimator.logits(rows).T
            logits[: len(scores)] = np.maximum(scores - scores.max(axis=0), -100)
        return logits

    def _stand_ins(self) -> tuple[Rows, NDArray[Any]]:
        model = self.request.estimator
        rows = take(self.request.pool, self._rng.choice(self.request.n_pool, STAND_INS))
        return rows, as_sets(model.marks(rows), model.names)

    def _encode(self, labels: NDArray[Any], limit: int) -> tuple[NDArray[Any], Positions]:
        request, kept = self.request, np.arange(len(labels))
        if len(labels) > limit:
            kept = np.sort(self._rng.choice(len(labels), limit, replace=False))
        target = cast(Tags, request.target)
        names = request.estimator.names if request.has_opinion else target.names(labels)
        marks = as_marks(labels[kept], names).astype(np.float32)
        _, firsts, counts = np.unique(marks, axis=0, return_index=True, return_counts=True)
        sets = marks[firsts[np.lexsort((firsts, -counts))[:MAX_SETS]]]
        codes = np.zeros(len(labels), dtype=np.intp)
        if len(labels):
            codes[kept], used = encode((sets.sum(axis=1) - 2 * marks @ sets.T).argmin(axis=1))
            sets = sets[used]
        self._sets, self.n_classes = sets, max(len(sets), 2)
        return codes, kept


class TagPicker(Picker):
    """Makes a policy's picks for tags."""

    builder = TagStateBuilder
    rows_per_class = 0  # sets are many, and share their tags' boundaries
