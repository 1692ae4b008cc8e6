"""Decide what each column holds, and turn its text into values that a model can take."""

import os
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats
from skal._checks import require
from skal.inputs.pictures import names_pictures, resolve_paths
from skal.sheets.dates import ORDERS, read_dates
from skal.sheets.grid import Reading
from skal.sheets.ids import is_id, is_named_like_id
from skal.sheets.numbers import read_numbers
from skal.sheets.own import OWN_PREFIX
from skal.sheets.sheet import Sheet
from skal.sheets.text import BLANKS, key, plain, unguarded
from skal.sheets.vectors import MOSTLY, read_vectors, vector_width

_TITLES = {
    "number": "Numbers",
    "date": "Dates",
    "text": "Text or categories",
    "picture": "Pictures",
    "vector": "Vectors",
}
_ALREADY_PLAIN = re.compile(r"[!-&(-~]*")  # ASCII with no space or apostrophe
_PADDED_CODE = re.compile(r"0\d{2,}")  # such as a postcode


@dataclass(frozen=True)
class Features:
    """The columns to learn from: floats for numbers and dates, arrays, and tidy text."""

    frame: Any  # a pandas DataFrame
    kinds: dict[str, str]  # such as "text", "picture", "number .", "date day-first" or "vector 384"
    decimal: str | None  # the numbers' mark, unless it is in doubt
    notes: list[str]


def read_features(
    sheet: Sheet, left_out: Collection[int], kept: Collection[int | None], reading: Reading
) -> Features:
    """Read all columns but those ``left_out``, empty ones, and ids that are not ``kept``."""
    import pandas as pd

    columns = [
        _Column(sheet, index)
        for index, name in enumerate(sheet.names)
        if index not in left_out and not key(name).startswith(OWN_PREFIX)
    ]
    ids = [one for one in columns if sheet.find(one.name) not in kept and one.is_id]
    columns = [one for one in columns if one not in ids and (one.is_parsed or any(one.texts))]
    require(columns, f"{sheet.path} has no column to learn from, besides labels and ids")

    # Only a semicolon gives cause to doubt that "1.234" is a little over one.
    marks = _agreed([one.numbers for one in columns if not one.is_parsed], reading.decimal)
    marks = {"."} if len(marks) != 1 and sheet.origin.delimiter != ";" else marks
    others = [one for one in columns if not (one.is_parsed or one.numbers)]
    orders = _agreed([one.dates for one in others], reading.dates)
    values: dict[str, Any] = {}
    kinds: dict[str, str] = {}
    notes: list[str] = []
    for one in columns:
        kinds[one.name], read = one.read(marks, orders, notes)
        values[one.name] = pd.Series(read, dtype=read.dtype)
    groups = {
        title: [name for name, kind in kinds.items() if kind.split()[0] == word]
        for word, title in _TITLES.items()
    } | {"Left out as ids, unless named by --use": [one.name for one in ids]}
    summary = " ".join(f"{title}: {_listed(names)}." for title, names in groups.items() if names)
    decimal = min(marks) if len(marks) == 1 else None
    return Features(pd.DataFrame(values), kinds, decimal, [summary, *notes])


class _Column:
    """One column's distinct texts, and the ways in which most of them can be read."""

    def __init__(self, sheet: Sheet, index: int) -> None:
        import pandas as pd

        self.name, self._sheet, self._index = sheet.names[index], sheet, index
        self._parsed = None if is_named_like_id(self.name) else sheet.origin.numbers.get(index)
        self._width = vector_width(_sample(sheet, index)) if self._parsed is None else 0
        self.is_parsed = self._parsed is not None or self._width > 0
        self.is_id = self._is_pictures = False
        if self.is_parsed:
            return
        self.cells = sheet.texts[:, index]
        self.codes, distinct = pd.factorize(self.cells)
        self.texts = plain_texts(distinct.tolist())
        self._filled = np.array([text.lower() not in BLANKS for text in self.texts])
        self._counts = np.bincount(self.codes)
        sample = distinct[:: len(distinct) // 200 + 1].tolist()
        self._is_pictures = names_pictures(sample) and any(
            map(os.path.isfile, picture_paths(sample, sheet.folder))
        )
        self.is_id = not self._is_pictures and is_id(self.name, self.texts, len(self.cells))

    def read(self, marks: set[str], orders: set[str], notes: list[str]) -> tuple[str, NDArray[Any]]:
        """Return the column's kind and its values. Cells that are unlike the rest get a note."""
        if self._parsed is not None:
            return "number .", self._parsed
        if self._width:
            vectors, lost = read_vectors(self._sheet.cells[:, self._index], self._width)
            notes += self._unread(lost, "vector")
            return f"vector {self._width}", vectors
        if self._is_pictures:
            return "picture", np.array(picture_paths(self.cells, self._sheet.folder), dtype=object)
        if self.numbers:
            kind, readings = "number", self.numbers
            way = self._choose(readings, marks, "--decimal . or --decimal ,")
        elif self.dates:
            kind, readings = "date", self.dates
            way = self._choose(readings, orders, "--dates day-first or --dates month-first")
        else:
            return "text", np.array(self.texts, dtype=object)[self.codes]
        notes += self._unread((self._filled & np.isnan(readings[way]))[self.codes], kind)
        return f"{kind} {way}", readings[way][self.codes]

    @cached_property
    def numbers(self) -> dict[str, Floats]:
        """The values under each decimal mark that reads the column best."""
        if any(map(_PADDED_CODE.fullmatch, self.texts)):
            return {}
        return self._best_readings(read_numbers, ".,")

    @cached_property
    def dates(self) -> dict[str, Floats]:
        """The values under each order of day and month that reads the column best."""
        return self._best_readings(read_dates, ORDERS)

    def _choose(self, readings: dict[str, Floats], likely: set[str], options: str) -> str:
        """Return the one likely way. If two differ by more than their unit, ask."""
        ways = [way for way in readings if way in likely] or list(readings)
        first, *others = map(readings.__getitem__, ways)
        for other in others:
            differs = ~np.isclose(first, other, 1e-12, 0, equal_nan=True)
            ratios = (other / np.where(first == 0, np.nan, first))[self._filled]
            if differs.any() and not np.allclose(ratios[np.isfinite(ratios)], np.nanmax(ratios)):
                cell = self._cell(differs[self.codes])
                raise ValueError(f"{cell} can be read in two ways; pass {options}")
        return ways[0]

    def _unread(self, lost: NDArray[np.bool_], kind: str) -> list[str]:
        """Remark on the rows whose cells are neither of the column's kind nor blank."""
        if not lost.any():
            return []
        more = lost.sum() - 1
        return [
            f"{self._cell(lost)} is unlike the column's {kind}s, and counts as blank"
            + (f", as do {more} more." if more else ".")
        ]

    def _best_readings(self, read: Any, ways: Any) -> dict[str, Floats]:
        texts = [text for text, filled in zip(self.texts, self._filled, strict=True) if filled]
        counts, readings = self._counts[self._filled], {}
        for way in ways:
            # Most columns fail most ways, and a sample shows it.
            if len(texts) < 500 or np.isfinite(read(texts[:: len(texts) // 100], way)).mean() > 0.3:
                readings[way] = np.full(len(self.texts), np.nan)
                readings[way][self._filled] = read(texts, way)
        hits = {way: self._counts[np.isfinite(values)].sum() for way, values in readings.items()}
        enough = max(*hits.values(), MOSTLY * counts.sum(), 1)
        return {way: values for way, values in readings.items() if hits[way] >= enough}

    def _cell(self, marked: NDArray[np.bool_]) -> str:
        return self._sheet.describe(int(marked.argmax()), self._index)


def _sample(sheet: Sheet, index: int) -> Any:
    return sheet.cells[:: len(sheet.cells) // 200 + 1, index]


def plain_texts(texts: list[str]) -> list[str]:
    """Return cells as a model should read them."""
    return texts if _ALREADY_PLAIN.fullmatch("".join(texts)) else list(map(plain, texts))


def picture_paths(cells: Iterable[str], folder: Path) -> list[str]:
    """Return the absolute paths that cells name."""
    return resolve_paths(map(unguarded, cells), folder)


def _agreed(readings: list[dict[str, Floats]], given: str | None) -> set[str]:
    """Return the ways that the unambiguous columns are written in or, with none, all ways."""
    certain = {way for ways in readings if len(ways) == 1 for way in ways}
    return {given} if given else certain or {way for ways in readings for way in ways}


def _listed(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
