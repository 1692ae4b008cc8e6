"""Labels as people type them."""

import re
from difflib import get_close_matches
from typing import Any

from skal.inputs.labels import check_class_count
from skal.sheets.cells import as_cell, as_text
from skal.sheets.text import key, plain, tidy, unguarded

UNLABELLED = -1
_NEEDLESS_DECIMALS = re.compile(r"^(-?\d+)[.,]0{1,2}$")  # a column with gaps is often saved so
_DIGITS = re.compile(r"\d+").findall
_SYMBOL = re.compile(r"\b[a-zμ][A-ZΩ]\w?\b")  # nobody types mW or kPa so by accident


class Classes:
    """Gives each class a code. Unless ``exact``, letter case counts only in symbols such as mW.

    Attributes
    ----------
    names : list of str
        Each class as it was first spelt.
    cells : list
        The same, with the type that it has in the table.
    """

    def __init__(self, exact: bool = False) -> None:
        self.names: list[str] = []
        self.cells: list[Any] = []
        self._exact = exact
        self._codes: dict[str, int] = {"": UNLABELLED}

    def __contains__(self, label: Any) -> bool:
        return self._identity(label) in self._codes

    def same(self, label: Any, other: Any) -> bool:
        """Say whether two labels name one class."""
        return label == other or self._identity(label) == self._identity(other)

    def lookalike(self, label: str) -> str | None:
        """Return the class that a new label may be a misspelling or the start of."""
        names, typed = {key(name): name for name in self.names}, key(label)
        if any(character.isdigit() for character in typed):  # "tier 2" is no slip for "tier 1"
            names = {k: n for k, n in names.items() if _DIGITS(k) == _DIGITS(typed)}
        begun = [name for name in names if name.startswith(typed)]
        close = begun if len(begun) == 1 else get_close_matches(typed, names, 1, 0.65)
        return names[close[0]] if close else None

    def code(self, label: Any) -> int:
        """Return the code of a cell, which may be a new class."""
        if (identity := self._identity(label)) not in self._codes:
            check_class_count(len(self.names) + 1)
            self._codes[identity] = len(self.names)
            self.names.append(tidy(unguarded(as_text(label))))
            self.cells.append(self.names[-1] if isinstance(label, str) else label)
        return self._codes[identity]

    def code_typed(self, text: str) -> int:
        """Like `code`, for what someone typed: among numbers, a new class 3 is a number too."""
        if any(isinstance(cell, str) for cell in self.cells):
            return self.code(text)
        return self.code({"True": True, "False": False}.get(text.title(), as_cell(text)))

    def _identity(self, label: Any) -> str:
        if self._exact:
            return tidy(unguarded(as_text(label)))
        text = _NEEDLESS_DECIMALS.sub(r"\1", plain(as_text(label)))
        text = text.rstrip(".") or text
        return text if _SYMBOL.search(text) else text.casefold()
