"""Which row to ask about, and how the labelling is going."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.stats import binomtest

from skal.labelling.model import Codes, TableModel
from skal.labelling.store import Answer
from skal.sheets import Classes, Sheet
from skal.sheets.classes import UNLABELLED
from skal.state.sample import Positions

WINDOW = 10  # labels over which the change in predictions is measured
WATCHED = 2000  # rows on which it is


class Session:
    """Joins the labels in a sheet to the answers given since. Call `update` when those change.

    Attributes
    ----------
    classes : Classes
    training : positions
        The rows learned from: the sheet's labelled ones, then the answers in order. No audit row is
        among them.
    """

    def __init__(self, sheet: Sheet, target: str, model: TableModel, seed: int) -> None:
        self._sheet, self._target, self._model = sheet, target, model
        self._column, self.classes = sheet.find(target), Classes()
        self._given = np.full(len(sheet.cells), UNLABELLED)
        if self._column is not None:
            self._given = self.classes.read(sheet.cells[:, self._column], target)
        self._own_names = list(self.classes.names)
        self._shuffled = np.random.default_rng(seed).permutation(len(sheet.cells))
        self._watched: dict[int, Codes] = {}  # predictions, by the number of training labels

    def update(self, answers: Sequence[Answer]) -> None:
        """Refit on all labels but the audit's. A label in the sheet overrules an answer."""
        self.classes = Classes()  # afresh, so that a mistyped class goes when it is undone
        for name in self._own_names:
            self.classes.code(name)
        self._codes = self._given.copy()
        self._audit = np.array([a.position for a in answers if a.audit and a.label], dtype=np.intp)
        answers = [answer for answer in answers if self._given[answer.position] == UNLABELLED]
        self._skipped = np.array([a.position for a in answers if a.label is None], dtype=np.intp)
        taught = []
        for answer in answers:
            if answer.label is not None:
                self._codes[answer.position] = self.classes.code(answer.label)
                taught.append(answer.position)
        order = np.r_[np.flatnonzero(self._given != UNLABELLED), taught].astype(np.intp)
        self.training = order[~np.isin(order, self._audit)]

        count = len(self.training)
        self._watched = {
            n: seen for n, seen in self._watched.items() if count - WINDOW <= n < count
        }
        if not self._watched and count > WINDOW:
            self._fit(count - WINDOW)
        self._fit(count)

    @property
    def n_audited(self) -> int:
        """The size of the audit sample so far."""
        return len(self._audit)

    def pick(self, count: int) -> Positions:
        """Return up to ``count`` rows to learn from. A copy of an audit row would leak it."""
        open_rows = self._codes == UNLABELLED
        candidates = np.flatnonzero(
            open_rows & ~self._model.copies(np.r_[self._audit, self._skipped])
        )
        count = min(count, len(candidates))
        return self._model.pick(candidates, count) if count else candidates[:0]

    def pick_audit(self) -> Positions:
        """Return a random unlabelled row, unless there is none."""
        open_rows = self._codes == UNLABELLED
        open_rows[self._skipped] = False
        return self._shuffled[open_rows[self._shuffled]][:1]

    def counts(self) -> dict[str, int]:
        """Count the training labels of each class."""
        counts = np.bincount(self._codes[self.training], minlength=len(self.classes.names))
        return dict(zip(self.classes.names, counts.tolist(), strict=True))

    def change(self) -> tuple[float, int] | None:
        """Return the share of predictions that recent labels changed, and how many labels."""
        if len(self._watched) < 2:
            return None
        first, last = min(self._watched), max(self._watched)
        return float(np.mean(self._watched[first] != self._watched[last])), last - first

    def audit(self) -> tuple[float, float, float] | None:
        """Return the accuracy on the audit sample, and the ends of its 95% Wilson interval."""
        if not (self.n_audited and self._model.can_predict):
            return None
        hits = self._model.predict(self._audit)[0] == self._codes[self._audit]
        interval = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
        return float(hits.mean()), float(interval.low), float(interval.high)

    def results(self) -> dict[str, Any]:
        """Return the label column with the answers in it, and predictions for its other rows."""
        names = np.array([*self.classes.names, None], dtype=object)  # UNLABELLED indexes the last
        labels, given = names[self._codes], self._given != UNLABELLED
        origin, predictions, confidence = np.full((3, len(labels)), None)
        origin[self._codes != UNLABELLED] = "answer"
        if self._column is not None:
            labels[given], origin[given] = self._sheet.cells[given, self._column], "file"
        origin[self._audit] = "audit"
        if self._model.can_predict:
            rest = np.flatnonzero(self._codes == UNLABELLED)
            codes, probability = self._model.predict(rest)
            predictions[rest], confidence[rest] = names[codes], probability.round(3)
        return {
            self._target: labels,
            "skal_origin": origin,
            "skal_prediction": predictions,
            "skal_confidence": confidence,
        }

    def _fit(self, count: int) -> None:
        positions = self.training[:count]
        self._model.fit(positions, self._codes[positions])
        if self._model.can_predict:
            self._watched[count] = self._model.predict(self._shuffled[:WATCHED])[0]
