"""One measurement for each row."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.labelling.audit.estimates import figure
from skal.labelling.audit.numbers import COVERAGE, NumberAudit
from skal.labelling.kinds.kind import Columns, Kind
from skal.labelling.labels import Labels
from skal.labelling.progress import NumberProgress
from skal.labelling.table_models import TableRegressor
from skal.learner import ActiveLearner
from skal.sheets.labels import Codebook
from skal.sheets.own import HIGH, LOW, PREDICTION

WIDTH_DIGITS, PLAIN_DIGITS = 4, 10  # kept of an interval's width, or else of the prediction


class NumberKind(Kind):
    """Its outputs are the prediction, and the two ends of its 90% interval."""

    estimator, asks = TableRegressor, "a number"
    needs, results, progress = "two different numbers", (PREDICTION, LOW, HIGH), NumberProgress

    def outputs(self, learner: ActiveLearner, rows: Any) -> Floats:
        """Give NaN for the ends if the regressor has no intervals."""
        predicted, ends = learner.predict(rows), np.full((rows.shape[0], 2), np.nan)
        if hasattr(learner.estimator, "predict_interval"):
            ends = learner.estimator.predict_interval(rows, coverage=COVERAGE)
        return np.asarray(np.c_[predicted, ends])

    def in_order(self, outputs: Floats, learner: ActiveLearner, book: Codebook) -> Floats:
        """Keep their order."""
        return outputs

    def blank(self, count: int, book: Codebook) -> Floats:
        """Return three zeros for each row."""
        return np.zeros((count, 3))

    def columns(self, outputs: Floats, words: NDArray[Any], separator: str) -> Columns:
        """Leave out the digits that mean nothing beside the interval's width."""
        rows = map(rounded, outputs.tolist(), _decimals(outputs, WIDTH_DIGITS), strict=True)
        return dict(zip(self.results, np.array(list(rows)).T, strict=True))

    def suggestions(self, outputs: Floats, words: list[str]) -> dict[str, float]:
        """Return the prediction and its interval, rounded for reading."""
        values = rounded(outputs.tolist(), _decimals(outputs[None], 2)[0])
        return dict(zip(("prediction", "low", "high"), values, strict=True))

    def hint(self, suggestions: dict[str, float]) -> str:
        """Give the prediction and its interval."""
        value, low, high = (figure(number, 12) for number in suggestions.values())
        return f"The model expects about {value} ({COVERAGE:.0%} interval {low} to {high})."

    def certainty(self, outputs: Floats) -> Floats:
        """Return the interval's width, negated."""
        return np.asarray(outputs[:, 1] - outputs[:, 2])

    def predicted(self, outputs: Floats) -> NDArray[np.bool_]:
        """Mark none."""
        return np.zeros((len(outputs), 0), dtype=bool)

    def doubt(self, outputs: Floats, labels: Labels, rows: Positions) -> Floats:
        """Return how far a label is outside its interval, in widths of that."""
        truth, (_, low, high) = labels.codebook.values()[labels.codes[rows]], outputs.T
        return np.asarray(np.maximum(low - truth, truth - high) / np.maximum(high - low, 1e-200))

    def audit(self, outputs: Floats, labels: Labels) -> NumberAudit:
        """Measure the errors."""
        truth = labels.codebook.values()[labels.codes[labels.audit]]
        return NumberAudit.of(outputs[: len(truth)], truth, labels.weights)

    def agreement(self, ours: Positions, theirs: Positions, book: Codebook) -> float:
        """Return the mean absolute difference."""
        return float(np.abs(book.values()[ours] - book.values()[theirs]).mean())

    def spell_agreement(self, agreement: float) -> str:
        """Put the difference in words."""
        return f"they differ by {figure(agreement)} on average"


def rounded(values: list[float], decimals: int) -> list[float]:
    """Round as Python does, which leaves no stray digits, and never to -0."""
    return [round(value, decimals) + 0.0 for value in values]


def _decimals(outputs: Floats, digits: int) -> list[int]:
    width = outputs[:, 2] - outputs[:, 1]
    scale = np.where(width > 0, width / 10**digits, np.abs(outputs[:, 0]) / 10**PLAIN_DIGITS)
    return list(map(int, -np.floor(np.log10(np.nan_to_num(scale).clip(1e-300))) - 1))
