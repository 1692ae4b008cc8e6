"""What a table's own labels and the saved answers add up to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import deepcopy
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.labelling.store import Answer
from skal.sheets import Table
from skal.sheets.cells import as_cell
from skal.sheets.classes import UNLABELLED


class Labels:
    """Each row's label at one moment. It never changes, so another thread can read it.

    A label in the table comes first, and then the earliest answer. A later answer that differs
    makes a dispute, and only a deliberate change replaces a label.

    Attributes
    ----------
    classes : Classes
    codes : (rows,)
    training, audit, skipped, out : positions
        The first is in the order of labelling. The last are with colleagues, and have no label yet.
    weights : (audit,)
    opinions : dict of position to list of Answer
        The labels that people gave, since the latest change.
    disputed : list of positions
    is_given : (rows,)
        Whether the label is the table's.
    """

    def __init__(self, table: Table, answers: Sequence[Answer], named: Iterable[str] = ()) -> None:
        self._table, self.answers = table, tuple(answers)
        self.classes = deepcopy(table.classes)  # so that a mistyped class goes when it is undone
        self.codes, self.is_given = table.codes.copy(), table.codes != UNLABELLED
        self.opinions: dict[int, list[Answer]] = defaultdict(list)
        for name in named:
            self.classes.code_typed(name)
        for answer in self.answers:
            if answer.label is not None and self.counts(answer):
                if answer.kind == "change":
                    self.opinions[answer.position].clear()
                    confirms = self.classes.same(answer.label, answer.given or "")
                    self.is_given[answer.position] = confirms and table.codes[answer.position] >= 0
                self.opinions[answer.position].append(answer)
        self.opinions = dict(self.opinions)
        taught = [row for row in self.opinions if not self.is_given[row]]
        texts = [self.opinions[row][0].label or "" for row in taught]
        codes = {text: self.classes.code_typed(text) for text in dict.fromkeys(texts)}
        self.codes[taught] = [codes[text] for text in texts]

        audited = table.audit_weights | {
            one.position: one.weight for one in self.answers if one.audit and one.label is not None
        }
        self.audit: Positions = np.array(sorted(audited), dtype=np.intp)
        self.weights: Floats = np.array([audited[row] for row in sorted(audited)])
        order = np.r_[np.flatnonzero(self.is_given), taught].astype(np.intp)
        self.training: Positions = order[~np.isin(order, self.audit)]
        self.skipped = self._unlabelled(a.position for a in self.answers if a.kind == "answer")
        self.out = self._unlabelled(a.position for a in self.answers if a.kind == "out")
        self.disputed = [row for row in self.opinions if self._is_disputed(row)]

    @property
    def n_labelled(self) -> int:
        """The count of rows with a label."""
        return len(self.training) + len(self.audit)

    def name(self, position: int) -> str | None:
        """Return a row's label."""
        return None if (code := self.codes[position]) == UNLABELLED else self.classes.names[code]

    def counts(self, answer: Answer) -> bool:
        """Say whether an answer counts. A label put in the table since then overrules it."""
        if (code := self._table.codes[answer.position]) == UNLABELLED:
            return True
        return self.classes.same(answer.given or "", self.classes.names[code])

    def views(self, position: int) -> list[tuple[str, str]]:
        """Return who gave a row which label."""
        given = [("the table", self.name(position) or "")] * bool(self.is_given[position])
        answers = self.opinions.get(position, [])
        return given + [(one.who or "you", one.label or "") for one in answers]

    def is_open(self) -> NDArray[np.bool_]:
        """Mark the rows that may be asked about."""
        is_open = self.codes == UNLABELLED
        is_open[self.skipped] = is_open[self.out] = False
        return is_open

    def searched(self, sought: str) -> Positions:
        """Return the labelled rows that a search for a class asked about, in its order."""
        asked = (a.position for a in self.answers if self.classes.same(a.sought or "", sought))
        rows = np.array(list(dict.fromkeys(asked)), dtype=np.intp)
        return rows[self.codes[rows] != UNLABELLED]

    def n_picked_since_audit(self) -> int:
        """Count the training rows that were picked after the audit began, or that may have been."""
        if self._table.audit_weights:  # an export does not say when
            return int(np.count_nonzero(self._table.origins[self.training] != "file"))
        start = next((one.id for one in self.answers if one.audit), np.inf)
        return sum(
            self.opinions[row][0].id > start for row in self.training[~self.is_given[self.training]]
        )

    def values(self) -> NDArray[Any]:
        """Return the classes as a model names them: whole numbers or booleans, or else text."""
        is_spelt = self._table.sheet.origin.delimiter  # in a CSV file, 1 is text too
        cells = [
            as_cell(name) if is_spelt or isinstance(cell, float) else cell
            for name, cell in zip(self.classes.names, self.classes.cells, strict=True)
        ]
        cells = self.classes.cells if bool in map(type, self.classes.cells) else cells
        is_typed = set(map(type, cells)) in ({int}, {bool}) and len(set(cells)) == len(cells)
        if is_typed and (values := np.array(cells)).dtype.kind in "bi":
            return values
        return np.array(self.classes.names, dtype=object)

    def _unlabelled(self, positions: Iterable[int]) -> Positions:
        rows = np.array(list(dict.fromkeys(positions)), dtype=np.intp)
        return rows[self.codes[rows] == UNLABELLED]

    def _is_disputed(self, position: int) -> bool:
        if len(self.opinions[position]) + self.is_given[position] < 2:
            return False
        (_, first), *others = self.views(position)
        return not all(self.classes.same(first, label) for _, label in others)
