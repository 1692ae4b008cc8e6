"""Labels as people type them."""

import re
from typing import Any

from skal.inputs.labels import check_class_count
from skal.sheets.cells import as_cell, as_text
from skal.sheets.text import plain, tidy, unguarded

UNLABELLED = -1
_NEEDLESS_DECIMALS = re.compile(r"^(-?\d+)[.,]0{1,2}$")  # a column with gaps is often saved so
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
