"""The measurements of a labelling that need its model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal.encoding.pool import FIRST_ROWS
from skal.labelling.audit import Report
from skal.labelling.labels import Labels
from skal.labelling.model import Fitted, TableModel
from skal.labelling.recall import RecallBound, recall_bound
from skal.labelling.stopping import StoppingSignal, last_check, stopping_signal
from skal.sheets.labels import UNLABELLED


@dataclass(frozen=True)
class Survey:
    """A random sample of the unlabelled rows with their outputs, and what was measured."""

    labels: Labels
    sample: Positions
    outputs: Floats
    signals: tuple[StoppingSignal, ...]  # those seen in this run, by their count of labels
    audit: Report | None
    recall: RecallBound | None
    unpredicted: list[
        str
    ]  # classes or tags that have labels, and that no row of the sample is given


class Surveyor:
    """Makes surveys, and keeps what the next one can use again."""

    def __init__(self, model: TableModel) -> None:
        self._model = model
        self._signals: dict[int, tuple[Any, StoppingSignal | None]] = {}
        self._fitted: Fitted | None = None
        self._outputs: dict[int, Floats] = {}

    def survey(self, labels: Labels, fitted: Fitted) -> Survey:
        """Measure the model of these labels."""
        model = self._model
        untrained = model.shuffled[~np.isin(model.shuffled, labels.training)]
        # The pool's first rows are encoded already. Others join only if too few of those are left.
        near = np.count_nonzero(np.isin(model.shuffled[:FIRST_ROWS], untrained[:FIRST_ROWS]))
        sample = untrained[: max(near, FIRST_ROWS // 2 + 3 * len(labels.audit))]
        sample = sample[labels.codes[sample] == UNLABELLED]
        outputs = self._outputs_of(np.r_[labels.audit, sample], fitted)
        audit, unpredicted = None, []
        if fitted.can_predict:
            audit = model.kind.audit(outputs, labels) if len(labels.audit) else None
            is_given: Any = model.kind.predicted(outputs[len(labels.audit) :]).any(axis=0)
            words = zip(labels.word_counts().items(), is_given, strict=True)
            unpredicted = [word for (word, n), given in words if n and len(sample) and not given]
        has_signal = model.kind.has_stopping_signal and not model.find
        signals = self._signals_of(labels, fitted) if has_signal else ()
        recall = self._recall(labels, model.find) if model.find else None
        return Survey(
            labels, sample, outputs[len(labels.audit) :], signals, audit, recall, unpredicted
        )

    def _outputs_of(self, rows: Positions, fitted: Fitted) -> Floats:
        if fitted is not self._fitted:
            self._fitted, self._outputs = fitted, {}
        new = np.array([row for row in rows.tolist() if row not in self._outputs], dtype=np.intp)
        self._outputs.update(zip(new.tolist(), found := fitted.outputs(new), strict=True))
        return np.array([self._outputs[row] for row in rows.tolist()]).reshape(-1, found.shape[1])

    def _signals_of(self, labels: Labels, fitted: Fitted) -> tuple[StoppingSignal, ...]:
        def key(count: int) -> bytes:
            return np.r_[labels.training[:count], labels.codes[labels.training[:count]]].tobytes()

        count = last_check(len(labels.training))
        known = {n: kept for n, kept in self._signals.items() if kept[0] == key(n)}
        if count not in known:
            known[count] = key(count), stopping_signal(fitted.learner, self._model.pool)
        self._signals = known
        return tuple(signal for n in sorted(known) if (signal := known[n][1]))

    def _recall(self, labels: Labels, sought: str) -> RecallBound:
        """Count equal rows once, since a search passes over the copies of what was read."""
        is_hit, identities = (
            labels.has(sought),
            self._model.table.identities,
        )
        hits = is_hit[labels.searched(sought)]
        unread = np.setdiff1d(identities, identities[labels.codes != UNLABELLED])
        return recall_bound(hits, len(unread), int(is_hit.sum() - hits.sum()))
