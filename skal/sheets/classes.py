"""Labels as people type them."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from skal._checks import require
from skal.inputs.labels import check_class_count
from skal.sheets.numbers import is_number
from skal.sheets.text import key, tidy, unguarded

UNLABELLED = -1
_NEEDLESS_DECIMALS = re.compile(r"^(-?\d+)[.,]0{1,2}$")  # a column with gaps is often saved so


class Classes:
    """Gives each class a code. Letter case and spacing do not count, and only a blank is no label.

    Attributes
    ----------
    names : list of str
        Each class as it was first spelt.
    """

    def __init__(self) -> None:
        self.names: list[str] = []
        self._codes: dict[str, int] = {"": UNLABELLED}

    def __contains__(self, label: str) -> bool:
        return _identity(label) in self._codes

    def code(self, label: str) -> int:
        """Return the code of ``label``, which may be a new class."""
        if label not in self:
            check_class_count(len(self.names) + 1)
            self._codes[_identity(label)] = len(self.names)
            self.names.append(tidy(unguarded(label)))
        return self._codes[_identity(label)]

    def read(self, column: Iterable[str], name: str) -> NDArray[np.intp]:
        """Return the codes of a label column."""
        distinct = dict.fromkeys(column := list(column))
        measures = [
            label for label in distinct if is_number(label) and re.search(r"[.,]\d*[1-9]", label)
        ]
        require(len(measures) <= 20, f"The column {name!r} holds measurements, not classes")
        codes = {label: self.code(label) for label in distinct}
        return np.array([codes[label] for label in column], dtype=np.intp)


def _identity(label: str) -> str:
    return _NEEDLESS_DECIMALS.sub(r"\1", key(label))
