"""Decide which row a person is asked about: a pick, a row of the audit, or one that was undone."""

from dataclasses import dataclass

import numpy as np

from skal.labelling.labels import Labels
from skal.labelling.planner import Planner
from skal.labelling.store import Answer


@dataclass(frozen=True)
class Question:
    """A row to label.

    Attributes
    ----------
    position : int
        Among the table's rows, from 0.
    audit : bool
        Whether its label is to be held out.
    weight : float
        Of an audit row, as `draw_audit` gives it.
    """

    position: int
    audit: bool = False
    weight: float = 1.0


class Asker:
    """Keeps a question until it is answered.

    Attributes
    ----------
    asked : Question or None
    """

    def __init__(self, planner: Planner, seed: int) -> None:
        self._planner, self._seed = planner, seed
        self.asked: Question | None = None
        self._undone: Question | None = None

    def next(self, labels: Labels, wants_audit: bool, patience: float | None) -> Question | None:
        """Return the question that is due, if any row is left."""
        asked = self.asked
        is_due = asked and (asked is self._undone or asked.audit == wants_audit)
        if not (asked and is_due and labels.is_open()[asked.position]):
            if wants_audit:
                self.asked = self._drawn(labels, patience) or self._random(labels)
            else:
                row = self._planner.pick(labels, patience)
                self.asked = None if row is None else Question(row)
        return self.asked

    def ask_again(self, answer: Answer) -> None:
        """Put the question of an answer that was taken back first."""
        self.asked = self._undone = Question(answer.position, answer.audit, answer.weight)

    def _drawn(self, labels: Labels, patience: float | None) -> Question | None:
        """Draw an audit row by the latest model, for the kinds that do so."""
        planner, draw = self._planner, self._planner.model.kind.draw
        if draw is None or len(np.unique(labels.codes[labels.training])) < 2:
            return None
        survey = planner.surveyed(labels, patience) or planner.surveyed(labels, None)
        if not (survey and (left := labels.is_open()[survey.sample]).any()):
            return None
        (at,), (weight,) = draw(survey.outputs[left], 1, self._seed, len(labels.audit))
        return Question(int(survey.sample[left][at]), True, round(float(weight), 4))

    def _random(self, labels: Labels) -> Question | None:
        is_open = labels.is_open()
        shuffled = np.random.default_rng(self._seed).permutation(len(is_open))
        return next((Question(int(row), True) for row in shuffled[is_open[shuffled]]), None)
