"""Measurements as people type and save them."""

from collections.abc import Iterable
from decimal import Decimal
from typing import Any, Self

import numpy as np

from skal._arrays import Floats, Positions
from skal._checks import require
from skal.sheets.cells import as_text
from skal.sheets.labels.classes import ClassCodebook
from skal.sheets.labels.codebook import Codebook
from skal.sheets.labels.columns import LabelCells, only
from skal.sheets.numbers import read_number
from skal.sheets.text import BLANKS, key, tidy, unguarded

LARGEST = 1e100  # a model squares its errors
FAR = 3  # times the range of the labels so far
_INFINITE = {"inf", "-inf"}


class NumberCodebook(Codebook):
    """Numbers that agree in 15 digits, which is all that a spreadsheet keeps, are one label."""

    kind, noun = "numbers", "number"

    def __init__(self, stated: str | None = None, usual: str | None = ".") -> None:
        super().__init__()
        self._stated, self._usual = stated, usual  # the decimal mark: for certain, and probably
        self.decimal = stated or usual or ","
        self._is_percent: bool | None = None  # whether the table's labels are, if they agree
        self._largest = 0.0  # of the table's labels

    @classmethod
    def read(cls, column: LabelCells) -> tuple[Self, Positions]:
        """Read every label as a number. Marks such as NA and ? are blanks."""
        column = column.single()
        blanks = {text for text in column.counts if key(text) in BLANKS - _INFINITE}
        cells = {text: cell for text, cell in column.distinct.items() if text not in blanks}
        stated, shown = column.reading.decimal, _marks_shown(cells.values())
        usual = None if len(shown) > 1 else next(iter(shown), column.decimal)
        book, known = cls(stated, usual), {}
        for text, cell in cells.items():
            try:
                known[text] = book.code(_read(cell, stated or usual))
            except ValueError as error:
                raise ValueError(f"{column.place(text)}: {error}") from None
        if len(styles := {text.rstrip().endswith("%") for text in cells}) == 1:
            book._is_percent, book._largest = styles.pop(), np.abs(book.values()).max()
        for text in filter(key, blanks):
            column.notes.append(f"{text!r} in {column.counts[text]:,} rows is taken as no label.")
        return book, column.codes(known)

    @property
    def vocabulary(self) -> ClassCodebook:
        """An empty one."""
        return ClassCodebook()

    def parse(self, label: Any) -> float:
        """Take a finite number. 1,234 is one only where the comma's meaning is known."""
        text = as_text(label := only(label, "A row has one number"))
        value = _read(label, self._stated or (self._usual if (self._usual or "") in text else None))
        if text.rstrip().endswith("%"):
            require(
                self._is_percent is not False or self._largest <= 1,
                f"{text!r} could be {value * 100:g} or {value:g}; write it as the table does",
            )
        elif self._is_percent:
            require(
                abs(value) < 1 or abs(value) <= self._largest,
                f"The table's labels are percentages; write {value:g}% or {value * 100:g}%",
            )
        return value

    def name(self, value: float) -> str:
        """Spell a number as Python does, and a whole one with no point."""
        return as_text(value)

    def value(self, name: str) -> float:
        """Read a name, or a class that was typed before the labels were said to be numbers."""
        return _read(name, ".")

    def words(self, value: float) -> tuple[str, ...]:
        """Return none."""
        return ()

    def identity(self, value: float) -> str:
        """Round to 15 digits."""
        return f"{value:.15g}"

    def is_blank(self, label: Any) -> bool:
        """Take infinity for a mistake, and not for a blank."""
        return key(as_text(label)) not in _INFINITE and super().is_blank(label)

    def remark(self, value: float) -> str:
        """Point out a number that is far from all others, as one in the wrong unit is."""
        if len(self.cells) < 5:
            return ""
        low, high = min(self.cells), max(self.cells)
        is_near = low - FAR * (high - low) <= value <= high + FAR * (high - low)
        return "" if is_near else f"{value:g} is far from the other labels, {low:g} to {high:g}."

    def values(self) -> Floats:
        """Return floats."""
        return np.array(self.cells, dtype=float)

    def for_sheet(self, labels: Iterable[Any], delimiter: str | None) -> Self:
        """Go by the decimal mark that the labels show. Semicolons cast doubt on a point."""
        twin, shown = self.copy(), _marks_shown(labels)
        if len(shown) == 1:
            twin._stated = shown.pop()
        elif shown or (delimiter == ";" and self._usual == "."):
            twin._usual = None
        return twin

    def _cell(self, value: float) -> float:
        return int(value) if value.is_integer() and abs(value) < 1e15 else value


def _read(cell: Any, mark: str | None) -> float:
    """Return a cell's number. ``mark`` decides only where both marks give one."""
    text = tidy(unguarded(as_text(cell)))
    if isinstance(cell, int | float | Decimal | np.number) and not isinstance(cell, bool):
        text, mark = str(cell), "."
    require(text, "A label cannot be blank")
    readings = _readings(text)
    require(readings, f"{text[:40]!r} is not a finite number")
    if len(set(readings.values())) > 1:
        whole, fraction = max(readings.values(), key=abs), min(readings.values(), key=abs)
        require(
            mark,
            f"{text!r} could be {as_text(whole)} or {as_text(fraction)}. Write {as_text(whole)} "
            f"or {fraction:.4f}, or name the decimal mark with --decimal",
        )
    value = readings.get(mark or "", next(iter(readings.values())))
    require(abs(value) <= LARGEST, f"{text[:40]!r} is past the limit of {LARGEST:g}")
    return float(f"{value:.15g}" if text.endswith("%") else value) + 0.0  # and never -0


def _readings(text: str) -> dict[str, float]:
    """Return the finite number that each decimal mark makes of a text, where it makes one."""
    values = {mark: read_number(text, mark) for mark in ".,"}
    return {mark: value for mark, value in values.items() if abs(value) < np.inf}


def _marks_shown(cells: Iterable[Any]) -> set[str]:
    """Return the decimal marks of the texts that can be read in only one way."""
    texts = (tidy(unguarded(c)) for c in cells if isinstance(c, str) and ("." in c or "," in c))
    return {mark for ways in map(_readings, texts) if len(ways) == 1 for mark in ways}
