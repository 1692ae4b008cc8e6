"""Classes as people type them."""

import re
from difflib import get_close_matches
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Positions
from skal._checks import require
from skal.inputs.labels import check_class_count
from skal.sheets.cells import as_cell, as_text
from skal.sheets.labels.codebook import Codebook
from skal.sheets.labels.columns import LabelCells, only
from skal.sheets.numbers import is_fraction
from skal.sheets.text import key, plain, tidy, unguarded

_SEPARATORS = re.compile(r"[;|]|,(?!\d)|(?<!\d),")  # of tags; the comma of 1,5 is none
_NEEDLESS_DECIMALS = re.compile(r"^(-?\d+)[.,]0{1,2}$")  # a column with gaps is often saved so
_DIGITS = re.compile(r"\d+").findall
_SYMBOL = re.compile(r"\b[a-zμ][A-ZΩ]\w?\b")  # nobody types mW or kPa so by accident


class ClassCodebook(Codebook):
    """Unless ``exact``, letter case counts only in symbols such as mW.

    A class keeps its first spelling, and the type that it has in the table. In a table that
    ``is_spelt``, as a CSV file is, 1 is text too.
    """

    kind, noun, keeps_cells = "classes", "class", True

    def __init__(self, exact: bool = False, is_spelt: bool = False) -> None:
        super().__init__()
        self._exact, self._is_spelt = exact, is_spelt

    @classmethod
    def read(cls, column: LabelCells) -> tuple[Self, Positions]:
        """Take each spelling for a class, and remark on those that are one."""
        column = column.single()
        book = cls(column.reading.exact_labels, bool(column.sheet.origin.delimiter))
        blanks = column.blanks()
        known = {t: book.code(cell) for t, cell in column.distinct.items() if t not in blanks}
        column.notes.extend(book.merged_spellings(known))
        return book, column.codes(known)

    @property
    def vocabulary(self) -> Self:
        """The classes themselves."""
        return self

    def __contains__(self, label: Any) -> bool:
        return self.identity(label) in self._codes

    def parse(self, label: Any) -> str:
        """Take text, a boolean or a whole number. "b, a" is the class "a, b", if there is one."""
        text = as_text(label := only(label, "A row has one class. For several, pass --kind tags"))
        require(key(text) and "\0" not in text, "A label cannot be blank")
        if text in self:
            return text
        require(
            not isinstance(label, float | np.floating) or float(label).is_integer(),
            f"{text} is no class so far. For measurements, pass --kind numbers; for a new class, "
            "give it as text",
        )
        return self._reordered(text) or text

    def name(self, value: Any) -> str:
        """Return a class's first spelling, or a new class tidied."""
        code = self._codes.get(self.identity(value))
        return tidy(unguarded(as_text(value))) if code is None else self.names[code]

    def value(self, name: str) -> Any:
        """Among numbers, a new class 3 is a number too."""
        if any(isinstance(cell, str) for cell in self.cells):
            return name
        return {"True": True, "False": False}.get(name.title(), as_cell(name))

    def words(self, value: Any) -> tuple[str, ...]:
        """Return the class alone."""
        return (as_text(value),)

    def identity(self, value: Any) -> str:
        """Ignore spacing, a full stop, needless decimals and most letter case."""
        if self._exact:
            return tidy(unguarded(as_text(value)))
        text = _NEEDLESS_DECIMALS.sub(r"\1", plain(as_text(value)))
        text = text.rstrip(".") or text
        return text if _SYMBOL.search(text) else text.casefold()

    def word_codes(self, code: int) -> tuple[int, ...]:
        """Return the class's own code."""
        return (code,)

    def is_blank(self, label: Any) -> bool:
        """Take "none" for a class."""
        return key(as_text(label)) != "none" and super().is_blank(label)

    def remark(self, value: Any) -> str:
        """Name the option for a new class that looks like a measurement, or like tags."""
        if value not in self and is_fraction(value):
            return "If the labels are measurements, start again with --kind numbers; none is lost."
        if value not in self and len(parts_of(value)) > 1:
            return "If those are several tags, start again with --kind tags; no label is lost."
        return ""

    def values(self) -> NDArray[Any]:
        """Return whole numbers or booleans if all classes are, and else text."""
        cells = [
            as_cell(name) if self._is_spelt or isinstance(cell, float) else cell
            for name, cell in zip(self.names, self.cells, strict=True)
        ]
        cells = self.cells if bool in map(type, self.cells) else cells
        is_typed = set(map(type, cells)) in ({int}, {bool}) and len(set(cells)) == len(cells)
        if is_typed and (values := np.array(cells)).dtype.kind in "bi":
            return values
        return np.array(self.names, dtype=object)

    def word_cells(self) -> NDArray[np.object_]:
        """Keep each class's type."""
        return self.column(np.arange(len(self.names)))

    def lookalike(self, label: str) -> str | None:
        """Return the class that a new label may be a misspelling or the start of."""
        if label in self:
            return None
        names, typed = {key(name): name for name in self.names}, key(label)
        if any(character.isdigit() for character in typed):  # "tier 2" is no slip for "tier 1"
            names = {k: n for k, n in names.items() if _DIGITS(k) == _DIGITS(typed)}
        begun = [name for name in names if name.startswith(typed)]
        close = begun if len(begun) == 1 else get_close_matches(typed, names, 1, 0.65)
        return self._reordered(label) or (names[close[0]] if close else None)

    def merged_spellings(self, codes: dict[str, int], noun: str = "class") -> list[str]:
        """Remark on the texts that were given one code."""
        spellings: dict[int, dict[str, None]] = {}
        for text, code in codes.items():
            spellings.setdefault(code, {})[repr(tidy(text))] = None
        merged = [" = ".join(list(group)[:3]) for group in spellings.values() if len(group) > 1]
        note = f"Taken as one {noun}: {'; '.join(merged[:5])}. --exact-labels keeps them apart."
        return [note] if merged else []

    def _reordered(self, text: str) -> str | None:
        if self._exact or len(parts := parts_of(text)) < 2:
            return None
        return next((name for name in self.names if parts_of(name) == parts), None)

    def _cell(self, value: Any) -> Any:
        check_class_count(len(self.names) + 1)
        return self.name(value) if isinstance(value, str) else value


def parts_of(text: str) -> frozenset[str]:
    """Return what a label's tags would be, if it were a list of them."""
    return frozenset(filter(None, map(key, _SEPARATORS.split(text))))
