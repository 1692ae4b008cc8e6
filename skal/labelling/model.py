"""The default learner, addressed by the positions of a table's rows."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.encoding.pool import Pool
from skal.inputs.labels import turns
from skal.inputs.rows import take
from skal.labelling.kinds import KINDS
from skal.labelling.kinds.kind import Columns
from skal.labelling.labels import Labels
from skal.learner import ActiveLearner
from skal.sheets import Table
from skal.strategy import MetaRLQueryStrategy
from skal.strategy.find import FindClass

FOLDS = 5


class TableModel:
    """Fits the table's encoding once, and then learns quickly whatever the table's size.

    Attributes
    ----------
    shuffled : positions
        All rows in random order. The first are the pool's, whose encoding costs nothing more.
    """

    def __init__(
        self, table: Table, encoder: Any, strategy: MetaRLQueryStrategy, find: str | None
    ) -> None:
        self.table, self.kind, self.find = table, KINDS[table.codebook.kind], find
        self.frame, self.pool = table.features, Pool(table.features)
        self._estimator = self.kind.estimator(table.kinds, encoder)
        self._strategy = strategy
        self._latest: Fitted | None = None
        others = np.delete(np.arange(len(self.frame)), self.pool.positions)
        self.shuffled = np.r_[self.pool.positions, np.random.default_rng(0).permutation(others)]

    def fit(self, labels: Labels) -> Fitted:
        """Return the model of all labels but the audit's. It is kept until those change."""
        latest = self._latest
        if latest is None or latest.key != _key(labels, labels.training):
            self._latest = latest = self._fit(labels, labels.training)
        return latest

    def held_out(self, labels: Labels) -> Floats:
        """Return each training row's outputs, from a model that was not taught its label."""
        rows = labels.training
        outputs = self.kind.blank(len(rows), labels.codebook)
        folds = (turns(labels.codes[rows]) + labels.codes[rows]) % FOLDS
        for fold in np.unique(folds):
            held = folds == fold
            outputs[held] = self._fit(labels, rows[~held]).outputs(rows[held])
        return outputs

    def worth_asking(self, labels: Labels) -> NDArray[np.bool_]:
        """Mark the open rows, but for copies of those that were skipped or are with colleagues."""
        if len(passed := np.r_[labels.skipped, labels.out]) == 0:
            return labels.is_open()
        identities = self.table.identities
        return labels.is_open() & ~np.isin(identities, identities[passed])

    def _fit(self, labels: Labels, rows: Positions) -> Fitted:
        taught, y = partial(self._taught, rows), labels.codebook.values()[labels.codes[rows]]
        if self.find is None:
            return Fitted(self, taught(y, self._strategy), labels, rows)
        sought, own = self.kind.search(labels, self.find, rows)
        search = FindClass(sought, self._strategy.random_state)
        if own is None:
            return Fitted(self, taught(y, search), labels, rows)
        return Fitted(self, taught(y, self._strategy), labels, rows, partial(taught, own, search))

    def _taught(self, rows: Positions, y: Any, strategy: Any) -> ActiveLearner:
        learner = ActiveLearner(self._estimator, strategy).set_pool(self.pool)
        return learner.teach(take(self.frame, rows), y)


class Fitted:
    """A learner that has been taught some rows. It never changes, so threads can share it.

    ``picker`` makes another learner to pick with, when that is first needed.
    """

    def __init__(
        self,
        model: TableModel,
        learner: ActiveLearner,
        labels: Labels,
        rows: Positions,
        picker: Callable[[], ActiveLearner] | None = None,
    ) -> None:
        self.kind, self.learner, self.codebook = model.kind, learner, labels.codebook
        self.key, self.can_predict = _key(labels, rows), len(np.unique(labels.codes[rows])) > 1
        self._frame, self._make_picker = model.frame, picker

    def pick(self, candidates: Positions, count: int, waiting: Sequence[int] = ()) -> Positions:
        """Return up to ``count`` candidates to label next. Those ``waiting`` are being labelled."""
        candidates = np.union1d(candidates, waiting).astype(np.intp) if waiting else candidates
        exclude = np.isin(candidates, waiting)
        if not (count := min(count, len(candidates) - int(exclude.sum()))):
            return candidates[:0]
        return candidates[self._picker.query(take(self._frame, candidates), count, exclude)[0]]

    def outputs(self, positions: Positions) -> Floats:
        """Return the rows' outputs, as the `Kind` defines them."""
        if not (self.can_predict and len(positions)):
            return self.kind.blank(len(positions), self.codebook)
        outputs = self.kind.outputs(self.learner, take(self._frame, positions))
        return self.kind.in_order(outputs, self.learner, self.codebook)

    def predictions(self, positions: Positions) -> Columns:
        """Return the columns that an export has for some rows, if the learner can predict."""
        book = self.codebook
        return self.kind.columns(self.outputs(positions), book.word_cells(), book.separator)

    @cached_property
    def _picker(self) -> ActiveLearner:
        return self._make_picker() if self._make_picker else self.learner


def _key(labels: Labels, rows: Positions) -> tuple[Any, ...]:
    book = labels.codebook
    return rows.tobytes(), labels.codes[rows].tobytes(), book.names, book.vocabulary.names
