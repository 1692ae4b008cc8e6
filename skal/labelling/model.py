"""The default learner, addressed by the positions of a table's rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.encoding.pool import Pool
from skal.inputs.labels import turns
from skal.inputs.rows import take
from skal.labelling.labels import Labels
from skal.labelling.table_classifier import TableClassifier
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
        self.frame, self.pool, self.find = table.features, Pool(table.features), find
        self.table = table
        self._estimator = TableClassifier(table.kinds, encoder)
        self._strategy = strategy
        self._latest: Fitted | None = None
        others = np.delete(np.arange(len(self.frame)), self.pool.positions)
        self.shuffled = np.r_[self.pool.positions, np.random.default_rng(0).permutation(others)]

    def fit(self, labels: Labels) -> "Fitted":
        """Return the model of all labels but the audit's. It is kept until those change."""
        latest = self._latest
        if latest is None or latest.key != _key(labels, labels.training):
            self._latest = latest = self._fit(labels, labels.training)
        return latest

    def held_out_chances(self, labels: Labels) -> Floats:
        """Return each training row's probabilities, from a model that was not taught its label."""
        rows = labels.training
        chances = np.zeros((len(rows), max(len(labels.classes.names), 1)), np.float32)
        folds = (turns(labels.codes[rows]) + labels.codes[rows]) % FOLDS
        for fold in np.unique(folds):
            held = folds == fold
            chances[held] = self._fit(labels, rows[~held]).chances(rows[held])
        return chances

    def worth_asking(self, labels: Labels) -> NDArray[np.bool_]:
        """Mark the open rows, but for copies of those that were skipped or are with colleagues."""
        if len(passed := np.r_[labels.skipped, labels.out]) == 0:
            return labels.is_open()
        identities = self.table.identities
        return labels.is_open() & ~np.isin(identities, identities[passed])

    def _fit(self, labels: Labels, rows: Positions) -> "Fitted":
        values, strategy = labels.values(), self._strategy
        sought = None if self.find is None else values[[labels.classes.code(self.find)]].item()
        learner = ActiveLearner(
            self._estimator,
            strategy if sought is None else FindClass(sought, strategy.random_state),
        )
        learner.set_pool(self.pool).teach(take(self.frame, rows), values[labels.codes[rows]])
        return Fitted(learner, self.frame, labels, rows)


class Fitted:
    """A learner that has been taught some rows. It never changes, so threads can share it."""

    def __init__(self, learner: ActiveLearner, frame: Any, labels: Labels, rows: Positions) -> None:
        self.learner, self.names, self.key = learner, labels.classes.names, _key(labels, rows)
        self.can_predict = len(np.unique(labels.codes[rows])) > 1
        self._frame = frame
        self._codes = {value: code for code, value in enumerate(labels.values().tolist())}

    def pick(self, candidates: Positions, count: int, waiting: Sequence[int] = ()) -> Positions:
        """Return up to ``count`` candidates to label next. Those ``waiting`` are being labelled."""
        candidates = np.union1d(candidates, waiting).astype(np.intp) if waiting else candidates
        exclude = np.isin(candidates, waiting)
        if not (count := min(count, len(candidates) - int(exclude.sum()))):
            return candidates[:0]
        return candidates[self.learner.query(take(self._frame, candidates), count, exclude)[0]]

    def chances(self, positions: Positions) -> Floats:
        """Return ``(rows, classes)`` probabilities, in the order of the codes."""
        chances = np.zeros((len(positions), max(len(self.names), 1)), np.float32)
        if self.can_predict and len(positions):
            chances[:, self._columns] = self.learner.predict_proba(take(self._frame, positions))
        return chances

    def predict(self, positions: Positions) -> tuple[Positions, Floats]:
        """Return the code of each row's likeliest class, and its probability."""
        posterior = self.learner.predict_proba(take(self._frame, positions))
        return self._columns[posterior.argmax(axis=1)], posterior.max(axis=1)

    @cached_property
    def _columns(self) -> Positions:
        return np.array([self._codes[value] for value in self.learner.classes_.tolist()])


def _key(labels: Labels, rows: Positions) -> tuple[Any, ...]:
    return rows.tobytes(), labels.codes[rows].tobytes(), tuple(labels.classes.names)
