"""Read new rows as an earlier table's columns were read, for a model of that table."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats
from skal._checks import require
from skal.inputs.pictures import names_pictures
from skal.sheets.cells import as_text
from skal.sheets.columns import picture_paths, plain_texts
from skal.sheets.dates import ORDERS, read_dates
from skal.sheets.frames import sheet_of
from skal.sheets.grid import Reading
from skal.sheets.numbers import read_numbers
from skal.sheets.sheet import Sheet
from skal.sheets.text import BLANKS, unguarded
from skal.sheets.vectors import read_vectors

Spellings = Callable[[str], dict[str, str]]
_READERS: dict[str, tuple[Callable[[list[str], str], Floats], tuple[str, ...], str]] = {
    "number": (read_numbers, (".", ","), "--decimal"),
    "date": (read_dates, ORDERS, "--dates"),
}


class KnownColumns:
    """Finds columns by name and reads each by its kind, as `Features` gives those.

    The kind "raw" is text that is not tidied.

    A table may write its numbers or dates in the other way, if the first rows that are read show
    it, or if ``reading`` says so.

    Attributes
    ----------
    notes : dict of str to str
        For each column with cells that could not be read, a remark on the first.
    """

    def __init__(self, kinds: dict[str, str], reading: Reading | None = None) -> None:
        self._kinds = kinds
        self.notes: dict[str, str] = {}
        named = {"number": reading.decimal, "date": reading.dates} if reading else {}
        self._named = {
            name: way for name, kind in kinds.items() if (way := named.get(kind.split()[0]))
        }
        self._ways = dict(self._named)

    def read_frame(self, X: Any, spellings: Spellings | None = None) -> Any:
        """Read a data frame. One that is a result of this comes back as it is."""
        require(
            hasattr(X, "columns") or hasattr(X, "to_frame"),
            f"This model needs a data frame with the columns {list(self._kinds)[:20]}",
        )
        return X if self._is_read(X) else self.read(sheet_of(X), spellings)

    def read(self, sheet: Sheet, spellings: Spellings | None = None) -> Any:
        """Return the known columns as a pandas frame, in their order."""
        import pandas as pd

        if list(self._kinds.values()) == ["picture"]:
            sheet = _with_pictures_named(sheet, next(iter(self._kinds)))
        missing = [name for name in self._kinds if sheet.find(name) is None]
        require(
            not missing,
            f"{sheet.path} lacks the column{'s' * (len(missing) > 1)} "
            f"{', '.join(map(repr, missing[:10]))}, which the model learned from",
        )
        values = {name: self._column(sheet, name, spellings) for name in self._kinds}
        return pd.DataFrame({name: pd.Series(v, dtype=v.dtype) for name, v in values.items()})

    def _is_read(self, X: Any) -> bool:
        if not hasattr(X, "iloc") or X.ndim != 2 or list(X.columns) != list(self._kinds):
            return False
        for (name, kind), dtype in zip(self._kinds.items(), X.dtypes, strict=True):
            if kind.split()[0] in _READERS:
                if dtype != np.float64:
                    return False
            elif dtype != np.dtype(object) or not _is_tidy(X[name].tolist(), kind):
                return False
        return True

    def _column(self, sheet: Sheet, name: str, spellings: Spellings | None) -> NDArray[Any]:
        import pandas as pd

        index, (kind, _, way) = sheet.column(name), self._kinds[name].partition(" ")
        if kind in _READERS and index in sheet.origin.numbers:
            return np.asarray(sheet.origin.numbers[index])
        if kind == "picture":
            return np.array(picture_paths(sheet.texts[:, index], sheet.folder), dtype=object)
        if kind == "vector":
            vectors, lost = read_vectors(cells := sheet.cells[:, index], int(way))
            if lost.any():
                example = as_text(cells[lost.argmax()])
                self._remark(sheet, name, f"{way}-number vector", example, lost, len(lost))
            return vectors
        if kind == "raw":
            return np.array(list(map(unguarded, sheet.texts[:, index])), dtype=object)
        codes, distinct = pd.factorize(sheet.texts[:, index])
        texts = plain_texts(distinct.tolist())
        is_typed = np.zeros(len(texts), dtype=bool)
        if not sheet.origin.delimiter:
            is_typed[codes] = [not isinstance(cell, str) for cell in sheet.cells[:, index]]
        if kind in _READERS:
            return self._values(sheet, name, kind, way, texts, is_typed)[codes]
        if spellings and is_typed.any():
            known = spellings(name)
            texts = [
                known.get(untyped(t), t) if typed else t
                for t, typed in zip(texts, is_typed, strict=True)
            ]
        return np.array(texts, dtype=object)[codes]

    def _values(
        self, sheet: Sheet, name: str, kind: str, usual: str, texts: list[str], is_typed: Any
    ) -> Floats:
        read, ways, option = _READERS[kind]
        way = self._ways.get(name, usual)
        values, is_filled = read(texts, way), np.array([t.lower() not in BLANKS for t in texts])
        if is_typed.any():  # those are spelt as Python does, whatever the text beside them
            values[is_typed] = read(np.array(texts, dtype=object)[is_typed].tolist(), ways[0])
        lost = is_filled & np.isnan(values)
        if lost.any() and name not in self._named:
            other = next(one for one in ways if one != way)
            otherwise = np.where(is_typed, values, read(texts, other))
            if np.isnan(otherwise).sum() < np.isnan(values).sum():
                example = texts[(lost & ~np.isnan(otherwise)).argmax()]
                require(
                    name not in self._ways,
                    f"{sheet.path}: {example!r} in the column {name!r} is not written like the "
                    f"{kind}s above it; say which way holds with {option}",
                )
                way, values, lost = other, otherwise, is_filled & np.isnan(otherwise)
        self._ways[name] = way
        if lost.any():
            self._remark(sheet, name, kind, texts[lost.argmax()], lost, is_filled.sum())
        return values

    def _remark(
        self, sheet: Sheet, name: str, kind: str, example: str, lost: Any, n_filled: int
    ) -> None:
        """Let a few cells that cannot be read count as blank, and refuse many."""
        example = repr(example[:40])
        require(
            lost.sum() <= max(n_filled / 2, 5),
            f"{sheet.path}: the column {name!r} should hold {kind}s, not cells like {example}",
        )
        remark = f"Column {name!r}: {example} is no {kind}, and such cells count as blank."
        self.notes.setdefault(name, remark)


def untyped(text: str) -> str:
    """Spell a text as the value that a reader such as pandas would make of it."""
    lower = text.lower()
    if lower in BLANKS or lower in ("true", "false"):
        return "" if lower in BLANKS else lower
    try:
        return as_text(float(text))
    except ValueError:
        return text


def _with_pictures_named(sheet: Sheet, name: str) -> Sheet:
    """Let a sheet's only column of pictures, such as a folder's, go by ``name``."""
    if sheet.find(name) is not None:
        return sheet
    rows = np.arange(min(len(sheet.texts), 200))
    found = [at for at in range(len(sheet.names)) if names_pictures(sheet.texts[rows, at])]
    header = [name if [at] == found else other for at, other in enumerate(sheet.header)]
    return replace(sheet, header=header)


def _is_tidy(cells: list[Any], kind: str) -> bool:
    if kind.startswith("vector"):
        shape = (int(kind.split()[1]),)
        return all(cell is None or getattr(cell, "shape", ()) == shape for cell in cells)
    if not set(map(type, cells)) <= {str}:
        return False
    distinct = list(set(cells))
    tidy = picture_paths(distinct, Path()) if kind == "picture" else plain_texts(distinct)
    return tidy == distinct
