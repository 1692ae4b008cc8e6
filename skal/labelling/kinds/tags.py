"""Any number of tags for each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.inputs.estimators import adapt
from skal.labelling.audit import TagAudit
from skal.labelling.kinds.kind import Columns, Kind
from skal.labelling.labels import Labels
from skal.labelling.progress import TagProgress
from skal.learner import ActiveLearner
from skal.sheets.labels.tag_lists import NO_TAGS, tag_list
from skal.sheets.lazy import objects
from skal.sheets.own import CONFIDENCE, PREDICTION, TAG_CHANCES

LISTED = 0.1  # the least probability at which a tag that is not given is in the column of chances


class TagKind(Kind):
    """An output is a tag's probability, negated if the row is not given that tag.

    The probability alone does not tell, since a rare tag may be given at less than even odds.
    """

    asks = "tags with commas between them, - for none"
    needs, progress = "two rows whose tags differ", TagProgress
    results = PREDICTION, CONFIDENCE, TAG_CHANCES

    def outputs(self, learner: ActiveLearner, rows: Any) -> Floats:
        """Take the probabilities of a model that has none for 0 and 1."""
        model = adapt(learner.estimator)
        if not hasattr(learner, "predict_proba"):
            return np.asarray(model.marks(rows), dtype=float)
        chances = learner.predict_proba(rows)
        is_given = (
            chances > model.thresholds_ if hasattr(model, "thresholds_") else model.marks(rows)
        )
        return np.where(is_given, chances, -chances)

    def columns(self, outputs: Floats, words: NDArray[Any], separator: str) -> Columns:
        """Return the tags, the probability of the closest call, and that of each likely tag."""
        tags, given = words[: outputs.shape[1]].tolist(), self.predicted(outputs)
        sets, codes = np.unique(given, axis=0, return_inverse=True)
        lists = [tag_list([tags[at] for at in np.flatnonzero(one)], separator) for one in sets]
        rows, columns = np.nonzero(given | (outputs <= -LISTED))
        chances = np.abs(outputs[rows, columns])
        listed: list[list[str]] = [[] for _ in outputs]
        for at in np.argsort(-chances, kind="stable").tolist():
            listed[rows[at]].append(f"{tags[columns[at]]} {chances[at]:.0%}")
        return {
            PREDICTION: objects(lists)[codes.ravel()],
            CONFIDENCE: self.certainty(outputs).astype(float).round(3),
            TAG_CHANCES: objects([separator.join(one) or NO_TAGS for one in listed]),
        }

    def suggestions(self, outputs: Floats, words: list[str]) -> dict[str, float]:
        """Give the probabilities."""
        return super().suggestions(np.abs(outputs), words)

    def certainty(self, outputs: Floats) -> Floats:
        """Return the chance of being right about the least certain tag."""
        return np.asarray(np.where(outputs > 0, outputs, 1 + outputs).min(axis=1))

    def predicted(self, outputs: Floats) -> NDArray[np.bool_]:
        """Mark the tags that are given."""
        return outputs > 0

    def doubt(self, outputs: Floats, labels: Labels, rows: Positions) -> Floats:
        """Return how far past even odds the model is against the label, on any one tag."""
        return np.asarray(np.abs(np.abs(outputs) - labels.marks(rows)).max(axis=1, initial=0) - 0.5)

    def search(self, labels: Labels, sought: str, rows: Positions) -> tuple[Any, Any]:
        """Teach a search only which rows have its tag."""
        return True, labels.has(sought)[rows]

    def audit(self, outputs: Floats, labels: Labels) -> TagAudit:
        """Compare the tags."""
        truth, names = labels.marks(labels.audit), labels.codebook.vocabulary.names
        return TagAudit.of(self.predicted(outputs[: len(truth)]), truth, names, labels.weights)
