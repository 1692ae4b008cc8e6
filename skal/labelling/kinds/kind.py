"""What a labelling asks of a kind of label."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.labelling.audit import Report
from skal.labelling.labels import Labels
from skal.labelling.progress import Progress
from skal.labelling.table_models import TableClassifier
from skal.learner import ActiveLearner
from skal.sheets.labels import Codebook

Columns = dict[str, NDArray[Any]]


class Kind:
    """A model's *outputs* are a ``(rows, outputs)`` array, in which zeros mean "no model yet".

    Unless a kind says otherwise, there is one for each class or tag.
    """

    estimator: ClassVar[Any] = TableClassifier
    asks: ClassVar[str]  # what a person is told to type
    needs: ClassVar[str]  # before there is a model
    results: ClassVar[tuple[str, ...]]  # the names of the `columns`
    progress: ClassVar[type[Progress]]
    has_stopping_signal: ClassVar[bool] = False
    draw: ClassVar[Any] = None  # like `draw_audit`, unless an audit is a plain random sample

    def outputs(self, learner: ActiveLearner, rows: Any) -> Floats:
        """Return a fitted learner's outputs, in its own order."""
        raise NotImplementedError

    def in_order(self, outputs: Floats, learner: ActiveLearner, book: Codebook) -> Floats:
        """Give each word of the vocabulary its column, whether or not the learner has met it."""
        codes = {word: code for code, word in enumerate(book.vocabulary.values().tolist())}
        ordered = self.blank(len(outputs), book)
        ordered[:, [codes[word] for word in learner.classes_.tolist()]] = outputs
        return ordered

    def blank(self, count: int, book: Codebook) -> Floats:
        """Return the outputs of no model."""
        return np.zeros((count, max(len(book.vocabulary.names), 1)), np.float32)

    def columns(self, outputs: Floats, words: NDArray[Any], separator: str) -> Columns:
        """Return the columns of a table of predictions. ``words`` are the outputs' cells."""
        raise NotImplementedError

    def suggestions(self, outputs: Floats, words: list[str]) -> dict[str, float]:
        """Name one row's outputs, likeliest first."""
        order = np.argsort(-outputs, kind="stable").tolist()
        return {words[code]: float(outputs[code]) for code in order}

    def hint(self, suggestions: dict[str, float]) -> str:
        """Put suggestions in words, if they are not shown beside classes or tags."""
        return ""

    def certainty(self, outputs: Floats) -> Floats:
        """Say how sure the model is of each row. Only the order counts."""
        raise NotImplementedError

    def predicted(self, outputs: Floats) -> NDArray[np.bool_]:
        """Mark the words that each row is given."""
        raise NotImplementedError

    def doubt(self, outputs: Floats, labels: Labels, rows: Positions) -> Floats:
        """Say how much the model objects to each row's label. At 0 or less, it does not."""
        raise NotImplementedError

    def search(self, labels: Labels, sought: str, rows: Positions) -> tuple[Any, Any]:
        """Return the class that a search looks for, and the labels of its own model, if any."""
        raise NotImplementedError

    def audit(self, outputs: Floats, labels: Labels) -> Report:
        """Score the audit. Its rows come first in ``outputs``, and then some with no label."""
        raise NotImplementedError

    def agreement(self, ours: Positions, theirs: Positions, book: Codebook) -> float:
        """Return Cohen's kappa of two people's codes, or NaN if both always gave one label."""
        counts = [np.bincount(codes, minlength=len(book.names)) for codes in (ours, theirs)]
        seen, chance = np.mean(ours == theirs), np.dot(*counts) / len(ours) ** 2
        return float((seen - chance) / (1 - chance)) if chance < 1 else np.nan

    def spell_agreement(self, agreement: float) -> str:
        """Put that figure in words."""
        return f"kappa {agreement:.2f}"
