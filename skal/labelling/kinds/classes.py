"""One class for each row."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.labelling.audit import AuditReport, draw_audit, score_audit
from skal.labelling.kinds.kind import Columns, Kind
from skal.labelling.labels import Labels
from skal.labelling.progress import ClassProgress
from skal.learner import ActiveLearner
from skal.sheets.labels import UNLABELLED
from skal.sheets.own import CONFIDENCE, PREDICTION


class ClassKind(Kind):
    """Its audit is stratified, and it alone has a stopping signal."""

    asks = "a label"
    needs, results, progress = "labels of two classes", (PREDICTION, CONFIDENCE), ClassProgress
    has_stopping_signal, draw = True, staticmethod(draw_audit)

    def outputs(self, learner: ActiveLearner, rows: Any) -> Floats:
        """Return probabilities or, from a model that has none, 1 for the predicted class."""
        if hasattr(learner, "predict_proba"):
            return learner.predict_proba(rows)
        return np.asarray(learner.predict(rows)[:, None] == learner.classes_, dtype=float)

    def columns(self, outputs: Floats, words: NDArray[Any], separator: str) -> Columns:
        """Return the likeliest class and its probability."""
        confidence = outputs.max(axis=1).astype(float).round(3)
        return {PREDICTION: words[outputs.argmax(axis=1)], CONFIDENCE: confidence}

    def certainty(self, outputs: Floats) -> Floats:
        """Return the highest probability."""
        return np.asarray(outputs.max(axis=1))

    def predicted(self, outputs: Floats) -> NDArray[np.bool_]:
        """Mark the likeliest class."""
        return np.asarray(outputs.argmax(axis=1)[:, None] == np.arange(outputs.shape[1]))

    def doubt(self, outputs: Floats, labels: Labels, rows: Positions) -> Floats:
        """Return the likeliest class's lead over the label."""
        return np.asarray(outputs.max(axis=1) - outputs[np.arange(len(rows)), labels.codes[rows]])

    def search(self, labels: Labels, sought: str, rows: Positions) -> tuple[Any, None]:
        """Let the model of all classes search."""
        return labels.codebook.values()[[labels.codebook.code(sought)]].item(), None

    def audit(self, outputs: Floats, labels: Labels) -> AuditReport:
        """Allow for the rows that were picked after the audit was drawn.

        Picking takes hard rows from the rest, and none from the audit. So the upper end is raised
        to what the rest would score if those had been right only by chance.
        """
        names, count = np.array(labels.codebook.names, dtype=object), len(labels.audit)
        truth = names[labels.codes[labels.audit]]
        report = score_audit(outputs, names, np.arange(count), truth, labels.weights)
        picked = labels.n_picked_since_audit()
        if rest := np.count_nonzero(labels.codes == UNLABELLED):
            high = report.accuracy.high
            high = min(high + max(high - 1 / len(names), 0) * picked / rest, 1.0)
            return replace(report, accuracy=report.accuracy._replace(high=float(high)))
        return report
