"""Find the column of labels, or a 0/1 column for each tag, and the cells that hold none."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Positions
from skal._checks import require
from skal.sheets.cells import as_text
from skal.sheets.grid import Reading
from skal.sheets.labels.codebook import UNLABELLED
from skal.sheets.lazy import objects
from skal.sheets.numbers import is_number
from skal.sheets.own import NEW_TAG, OWN_PREFIX
from skal.sheets.sheet import Sheet
from skal.sheets.text import BLANKS, key, tidy

LISTS = (list, tuple, set, frozenset, np.ndarray)
_YES = {"1", "1.0", "1,0", "true", "yes", "y", "x", "✓", "✔"}
_NO = {"0", "0.0", "0,0", "false", "no", "n"}
_WRITTEN_BY_PROGRAMS = {"na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"}


@dataclass(frozen=True)
class LabelColumns:
    """Where a sheet has the labels of a target.

    Attributes
    ----------
    key : str
        By which the target's answers are saved.
    positions : list of int
        Empty if the sheet lacks the column.
    tags : list of str
        If the labels are 0/1 columns, the tag of each.
    pattern : str
        Then, the name of a new tag's column, with a star for the tag.
    """

    sheet: Sheet
    key: str
    positions: list[int]
    tags: list[str]
    pattern: str = NEW_TAG

    @classmethod
    def of(cls, sheet: Sheet, target: str) -> Self:
        """Find a column by its name, or several by their names joined by commas or by a star."""
        if (position := sheet.find(target)) is not None:
            return cls(sheet, key(target), [position], [])
        if starred := _starred(sheet, target):
            return cls(sheet, key(target), list(starred), list(starred.values()), tidy(target))
        if not (listed := _listed(sheet, target)):
            return cls(sheet, key(target), [], [])
        tags = {index: sheet.names[index] for index in listed}
        added = _starred(sheet, NEW_TAG)
        joined = ",".join(sorted(key(tags[index]) for index in tags.keys() - added))
        tags |= added
        return cls(sheet, joined, list(tags), list(tags.values()))

    def name_for(self, tag: str) -> str:
        """Name the column of a new tag."""
        return self.pattern.replace("*", tag, 1)

    def cells(self, notes: list[str]) -> NDArray[np.object_]:
        """Return each row's label as the sheet has it. 0/1 columns give a tuple of tags."""
        if not self.positions:
            return np.full(len(self.sheet.cells), None)
        if not self.tags:
            return self.sheet.cells[:, self.positions[0]].copy()
        marks = np.column_stack([self._marks(index) for index in self.positions])
        is_blank = np.isnan(marks)
        if count := ((marks == 0).any(axis=1) & is_blank.any(axis=1)).sum():
            notes.append(
                f"In {count:,} rows some tags are marked 0 and others blank; both mean no."
            )
        rows = objects([tuple(compress(self.tags, row)) for row in (marks == 1).tolist()])
        rows[is_blank.all(axis=1)] = None
        return rows

    def _marks(self, index: int) -> NDArray[np.float64]:
        import pandas as pd

        codes, distinct = pd.factorize(self.sheet.texts[:, index])
        meanings = dict.fromkeys(BLANKS, np.nan) | dict.fromkeys(_YES, 1) | dict.fromkeys(_NO, 0)
        marks = np.array([meanings.get(key(text), -1) for text in distinct], dtype=float)[codes]
        if (marks < 0).any():
            cell = self.sheet.describe(int((marks < 0).argmax()), index)
            raise ValueError(f"{cell} is no mark; a tag's column holds 1, 0 or a blank.")
        return marks


@dataclass(frozen=True)
class LabelCells:
    """The labels of a table, with all that helps to read them."""

    columns: LabelColumns
    cells: NDArray[np.object_]
    reading: Reading
    is_exported: NDArray[np.bool_]  # whether skal wrote a row's label
    to_label: bool  # and so some rows should have none
    decimal: str | None  # the mark of the table's other numbers, if that is clear
    notes: list[str]

    @property
    def sheet(self) -> Sheet:
        """The whole table."""
        return self.columns.sheet

    @cached_property
    def texts(self) -> list[str]:
        """The cells, spelt out."""
        return list(map(as_text, self.cells))

    @cached_property
    def counts(self) -> Counter[str]:
        """The rows that have each text."""
        return Counter(self.texts)

    @cached_property
    def distinct(self) -> dict[str, Any]:
        """A cell for each text."""
        return dict(zip(self.texts, self.cells, strict=True))

    @cached_property
    def exported(self) -> set[str]:
        """The texts that skal wrote as labels."""
        return set(compress(self.texts, self.is_exported))

    def codes(self, known: dict[str, int]) -> Positions:
        """Return each row's code, given those of the texts that are labels."""
        return np.array([known.get(text, UNLABELLED) for text in self.texts], dtype=np.intp)

    def place(self, text: str) -> str:
        """Name the first row that has a text, for a message."""
        return f"{self.sheet.path}: row {self.sheet.row_numbers[self.texts.index(text)]}"

    def single(self) -> Self:
        """Take each label out of its list, in which labelling tools put it. That may be empty."""
        listed = {t: c for t, c in self.distinct.items() if isinstance(c, (*LISTS, dict))}
        for text, cell in listed.items():
            is_nested = any(isinstance(item, (*LISTS, dict)) for item in cell)
            if isinstance(cell, dict) or len(cell) > 1 or is_nested:
                raise ValueError(
                    f"{self.place(text)} has the labels {text:.60}. A row has one plain label, "
                    "or with --kind tags a list of them."
                )
        if not listed:
            return self
        return replace(self, cells=objects([only(cell, "") for cell in self.cells]))

    def blanks(self) -> set[str]:
        """Return the texts that mean "no label". NA is that in R's files, and a class in others."""
        counts, na = self.counts, self.reading.na
        empty = {text for text in counts if not key(text)}
        doubtful = [text for text in counts if text not in empty and key(text) in BLANKS]
        if na:
            return empty | set(doubtful if na == "blank" else ())
        doubtful = [text for text in doubtful if text not in self.exported]
        missing = {text for text in doubtful if key(text) in _WRITTEN_BY_PROGRAMS}
        others = counts.keys() - missing - empty
        mostly = sum(counts[text] for text in missing) > counts.total() / 2
        among_numbers = others and all(map(is_number, others))
        if not (mostly or among_numbers or (self.to_label and not empty)):
            missing = set()
        for text in doubtful:
            taken, other = ("no label", "class") if text in missing else ("a class", "blank")
            self.notes.append(
                f"{text!r} in {counts[text]:,} rows is taken as {taken}; or pass --na {other}."
            )
        return empty | missing


def only(label: Any, otherwise: str) -> Any:
    """Take a label out of its list, if it is in one. It must be alone there."""
    require(not isinstance(label, LISTS) or len(label) <= 1, otherwise)
    return next(iter(label), None) if isinstance(label, LISTS) else label


def _starred(sheet: Sheet, pattern: str) -> dict[int, str]:
    """Return the columns that fit a pattern, each with what stands for its star."""
    start, star, end = tidy(pattern).lower().partition("*")
    found = {
        index: name[len(start) : len(name) - len(end)].strip()
        for index, name in enumerate(sheet.names)
        if star and name.lower().startswith(start) and name.lower().endswith(end)
    }
    is_own = pattern == NEW_TAG
    return {
        index: tag
        for index, tag in found.items()
        if tag and key(sheet.names[index]).startswith(OWN_PREFIX) == is_own
    }


def _listed(sheet: Sheet, names: str) -> list[int]:
    """Return the columns whose names, which may hold commas too, are joined by commas."""
    found: list[int] = []
    parts: list[str] = []
    for part in names.split(","):
        parts.append(part)
        if (position := sheet.find(",".join(parts))) is not None:
            found, parts = [*found, position], []
    if parts and (found or any(sheet.find(part) is not None for part in parts)):
        require(not key(parts[0]), f"{sheet.path} has no column {parts[0].strip()!r}")
    return list(dict.fromkeys(found))
