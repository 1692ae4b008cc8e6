"""The measurements of a labelling that need its model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal.encoding.pool import FIRST_ROWS
from skal.labelling.audit import AuditReport, score_audit
from skal.labelling.labels import Labels
from skal.labelling.model import Fitted, TableModel
from skal.labelling.recall import RecallBound, recall_bound
from skal.labelling.stopping import StoppingSignal, last_check, stopping_signal
from skal.sheets.classes import UNLABELLED


@dataclass(frozen=True)
class Survey:
    """A random sample of the unlabelled rows with their probabilities, and what was measured."""

    labels: Labels
    sample: Positions
    chances: Floats
    signals: tuple[StoppingSignal, ...]  # those seen in this run, by their count of labels
    audit: AuditReport | None
    recall: RecallBound | None
    unpredicted: list[str]  # classes that have labels, and that no row of the sample is given


class Surveyor:
    """Makes surveys, and keeps what the next one can use again."""

    def __init__(self, model: TableModel) -> None:
        self._model = model
        self._signals: dict[int, tuple[Any, StoppingSignal | None]] = {}
        self._fitted: Fitted | None = None
        self._chances: dict[int, Floats] = {}

    def survey(self, labels: Labels, fitted: Fitted) -> Survey:
        """Measure the model of these labels."""
        model = self._model
        untrained = model.shuffled[~np.isin(model.shuffled, labels.training)]
        # The pool's first rows are encoded already. Others join only if too few of those are left.
        near = np.count_nonzero(np.isin(model.shuffled[:FIRST_ROWS], untrained[:FIRST_ROWS]))
        sample = untrained[: max(near, FIRST_ROWS // 2 + 3 * len(labels.audit))]
        sample = sample[labels.codes[sample] == UNLABELLED]
        chances = self._chances_of(np.r_[labels.audit, sample], fitted)
        audit, unpredicted = None, []
        if fitted.can_predict:
            audit = self._audit(labels, chances) if len(labels.audit) else None
            predicted = chances[len(labels.audit) :].argmax(axis=1)
            absent = np.setdiff1d(labels.codes[labels.training], predicted)
            unpredicted = [labels.classes.names[code] for code in absent if len(sample)]
        signals = () if model.find else self._signals_of(labels, fitted)
        recall = self._recall(labels, model.find) if model.find else None
        return Survey(
            labels, sample, chances[len(labels.audit) :], signals, audit, recall, unpredicted
        )

    def _chances_of(self, rows: Positions, fitted: Fitted) -> Floats:
        if fitted is not self._fitted:
            self._fitted, self._chances = fitted, {}
        new = np.array([row for row in rows.tolist() if row not in self._chances], dtype=np.intp)
        self._chances.update(zip(new.tolist(), found := fitted.chances(new), strict=True))
        return np.array([self._chances[row] for row in rows.tolist()]).reshape(-1, found.shape[1])

    def _audit(self, labels: Labels, chances: Floats) -> AuditReport:
        """Score the audit, and allow for the rows that were picked after it was drawn.

        Picking takes hard rows from the rest, and none from the audit. So the upper end is raised
        to what the rest would score if those had been right only by chance.
        """
        names, count = np.array(labels.classes.names, dtype=object), len(labels.audit)
        truth = names[labels.codes[labels.audit]]
        report = score_audit(chances, names, np.arange(count), truth, labels.weights)
        picked = labels.n_picked_since_audit()
        if rest := np.count_nonzero(labels.codes == UNLABELLED):
            high = report.accuracy.high
            high = min(high + max(high - 1 / len(names), 0) * picked / rest, 1.0)
            return replace(report, accuracy=report.accuracy._replace(high=float(high)))
        return report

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
            labels.codes == labels.classes.code(sought),
            self._model.table.identities,
        )
        hits = is_hit[labels.searched(sought)]
        unread = np.setdiff1d(identities, identities[labels.codes != UNLABELLED])
        return recall_bound(hits, len(unread), int(is_hit.sum() - hits.sum()))
