"""What the model thinks of single rows: its suggestions, and the labels that it doubts."""

import numpy as np

from skal._arrays import Floats
from skal.labelling.labels import Labels
from skal.labelling.planner import Planner
from skal.sheets.labels import Codebook


class Opinions:
    """For a labelled row, the opinion is that of the latest second look, which never learned it."""

    def __init__(self, planner: Planner) -> None:
        self._planner, self._model = planner, planner.model
        self._held_out: dict[int, tuple[Codebook, Floats]] = {}

    def suggestions(self, labels: Labels, position: int) -> dict[str, float]:
        """Return a row's outputs by name, or nothing if there is no model."""
        plan = self._planner.plan
        if position in self._held_out and labels.name(position):
            book, outputs = self._held_out[position]
        else:
            fitted = plan.fitted if plan else self._model.fit(labels)
            planned = plan.picks.get(position) if plan else None
            book = fitted.codebook
            outputs = fitted.outputs(np.array([position]))[0] if planned is None else planned
        words = book.vocabulary.names
        found = self._model.kind.suggestions(outputs, words) if outputs.any() else {}
        undone = {word for word in words if word not in labels.codebook.vocabulary}
        return {name: value for name, value in found.items() if name not in undone}

    def doubts(self, labels: Labels) -> list[int]:
        """Return the disputed rows, and then those whose labels the model objects to most."""
        outputs, rows = self._model.held_out(labels), labels.training.tolist()
        self._held_out = {row: (labels.codebook, outputs[at]) for at, row in enumerate(rows)}
        doubt = self._model.kind.doubt(outputs, labels, labels.training) * outputs.any(axis=1)
        checked = {answer.position for answer in labels.answers if answer.kind == "change"}
        doubted = [rows[at] for at in np.argsort(-doubt, kind="stable") if doubt[at] > 0]
        return list(dict.fromkeys([*labels.disputed, *(r for r in doubted if r not in checked)]))
