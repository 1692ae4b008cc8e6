"""What classes, numbers and sets of tags share: each distinct label gets a code."""

from __future__ import annotations

import copy
from collections.abc import Hashable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Positions
from skal.sheets.cells import as_text
from skal.sheets.text import BLANKS, key

if TYPE_CHECKING:
    from skal.sheets.labels.classes import ClassCodebook
    from skal.sheets.labels.columns import LabelCells

UNLABELLED = -1


class Codebook:
    """Reads one kind of label, and numbers the distinct ones.

    A label has three forms. What a person gives is parsed to a *value*: a class's text, a float
    or a tuple of tags. A value's *name* is the text that is shown and saved.

    Attributes
    ----------
    names : list of str
        By code.
    cells : list
        The same, as an export writes them.
    decimal, separator : str
        The decimal mark that an export must use, if any, and what it puts between tags.
    """

    kind: ClassVar[str]
    noun: ClassVar[str]  # for one of them
    keeps_cells: ClassVar[bool] = False  # whether an export leaves the table's labels as they are
    decimal, separator = "", ", "

    def __init__(self) -> None:
        self.names: list[str] = []
        self.cells: list[Any] = []
        self._codes: dict[Hashable, int] = {}

    @classmethod
    def read(cls, column: LabelCells) -> tuple[Self, Positions]:
        """Return the codebook of a table's labels, and each row's code."""
        raise NotImplementedError

    @property
    def vocabulary(self) -> ClassCodebook:
        """The classes or tags that labels are made of. Numbers have none."""
        raise NotImplementedError

    def parse(self, label: Any) -> Any:
        """Return the value of what someone gave. If it has none, a `ValueError` says why."""
        raise NotImplementedError

    def name(self, value: Any) -> str:
        """Spell a value, as the labels so far do."""
        raise NotImplementedError

    def value(self, name: str) -> Any:
        """Undo `name`."""
        raise NotImplementedError

    def words(self, value: Any) -> tuple[str, ...]:
        """Return the classes or tags in a value."""
        raise NotImplementedError

    def identity(self, value: Any) -> Hashable:
        """Return what is equal for all spellings of one label."""
        raise NotImplementedError

    def word_codes(self, code: int) -> tuple[int, ...]:
        """Return the codes, in the vocabulary, of a label's `words`."""
        return ()

    def is_blank(self, label: Any) -> bool:
        """Say whether a cell of a colleague's sheet is empty, or has a mark such as ? for that."""
        text = "" if isinstance(label, list | tuple) and not label else as_text(label)
        return key(text) in BLANKS and text not in self.vocabulary

    def remark(self, value: Any) -> str:
        """Say why a value may be a mistake, if it may."""
        return ""

    def values(self) -> NDArray[Any]:
        """Return the labels as a learner is taught them, by code."""
        raise NotImplementedError

    def word_cells(self) -> NDArray[Any]:
        """Return the vocabulary as an export writes it."""
        return self.vocabulary.values()

    def column(self, codes: Positions) -> NDArray[np.object_]:
        """Return the cells of some codes, with `None` for `UNLABELLED`."""
        return np.fromiter([*self.cells, None], dtype=object)[codes]

    def for_sheet(self, labels: Iterable[Any], delimiter: str | None) -> Self:
        """Return a codebook that parses labels as a colleague's sheet with these writes them."""
        return self

    def code(self, value: Any) -> int:
        """Return the code of a value, which may be new."""
        if (identity := self.identity(value)) not in self._codes:
            cell = self._cell(value)
            self.names.append(self.name(value))
            self.cells.append(cell)
            self._codes[identity] = len(self.names) - 1
        return self._codes[identity]

    def named(self, name: str) -> int:
        """Return the code of a label that was saved."""
        return self.code(self.value(name))

    def same(self, name: str | None, other: str | None) -> bool:
        """Say whether two names are of one label. `None` is no label."""
        if name is None or other is None or name == other:
            return name == other
        return self.identity(self.value(name)) == self.identity(self.value(other))

    def copy(self) -> Self:
        """Return a codebook that can gain labels without this one doing so."""
        twin = copy.copy(self)
        twin.names, twin.cells, twin._codes = [*self.names], [*self.cells], dict(self._codes)
        return twin

    def _cell(self, value: Any) -> Any:
        raise NotImplementedError
