"""Decide what each column holds, and turn its text into values that a model can take."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats
from skal._checks import require
from skal.sheets.dates import ORDERS, read_dates
from skal.sheets.grid import Reading
from skal.sheets.ids import is_id
from skal.sheets.numbers import read_numbers
from skal.sheets.sheet import Sheet
from skal.sheets.text import BLANKS, key, plain

OWN_PREFIX = "skal_"  # of the columns that skal writes; predictions must never become features
MOSTLY = 0.8  # the share of a column's filled cells that makes it numbers, or dates
_ALREADY_PLAIN = re.compile(r"[!-&(-~]*")  # ASCII with no space or apostrophe
_PADDED_CODE = re.compile(r"0\d{2,}")  # such as a postcode


@dataclass(frozen=True)
class Features:
    """The columns to learn from: floats for numbers and dates, and tidy text for the rest."""

    frame: Any  # a pandas DataFrame
    notes: list[str]


def read_features(
    sheet: Sheet, left_out: Collection[int], kept: Collection[int | None], reading: Reading
) -> Features:
    """Read all columns but those ``left_out``, empty ones, and ids that are not ``kept``."""
    import pandas as pd

    columns = [
        _Column(name, sheet.texts[:, index], sheet.row_numbers)
        for index, name in enumerate(sheet.names)
        if index not in left_out and not key(name).startswith(OWN_PREFIX)
    ]
    unsure = (one for one in columns if sheet.find(one.name) not in kept)
    ids = [one for one in unsure if is_id(one.name, one.texts, len(one.cells))]
    columns = [one for one in columns if one not in ids and any(one.texts)]
    require(columns, f"{sheet.path} has no column to learn from, besides labels and ids")

    # Only a semicolon gives cause to doubt that "1.234" is a little over one.
    marks = _agreed([one.numbers for one in columns], reading.decimal)
    marks = {"."} if len(marks) > 1 and sheet.origin.delimiter != ";" else marks
    orders = _agreed([one.dates for one in columns if not one.numbers], reading.dates)
    values: dict[str, Any] = {}
    kinds: dict[str, list[str]] = {"Numbers": [], "Dates": [], "Text or categories": []}
    notes: list[str] = []
    for one in columns:
        if one.numbers:
            kind, read = "Numbers", one.choose(one.numbers, marks, "--decimal . or --decimal ,")
        elif one.dates:
            options = "--dates day-first or --dates month-first"
            kind, read = "Dates", one.choose(one.dates, orders, options)
        else:
            kind, read = "Text or categories", np.array(one.texts, dtype=object)
        values[one.name] = pd.Series(read[one.codes], dtype=read.dtype)
        kinds[kind].append(one.name)
        notes += one.unread(read, kind)
    kinds["Left out as ids, unless named by --use"] = [one.name for one in ids]
    summary = " ".join(f"{kind}: {_listed(names)}." for kind, names in kinds.items() if names)
    return Features(pd.DataFrame(values), [summary, *notes])


@dataclass(eq=False)
class _Column:
    """One column's distinct texts, and the ways in which most of them can be read."""

    name: str
    cells: NDArray[np.object_]
    row_numbers: NDArray[np.intp]
    texts: list[str] = field(init=False)

    def __post_init__(self) -> None:
        import pandas as pd

        self.codes, distinct = pd.factorize(self.cells)
        self.texts = distinct.tolist()
        if not _ALREADY_PLAIN.fullmatch("".join(self.texts)):
            self.texts = [plain(text) for text in self.texts]
        self._filled = np.array([text.lower() not in BLANKS for text in self.texts])
        self._counts = np.bincount(self.codes)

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

    def choose(self, readings: dict[str, Floats], likely: set[str], options: str) -> Floats:
        """Return the one likely reading. If two differ by more than their unit, ask."""
        first, *others = [readings[way] for way in readings if way in likely] or readings.values()
        for other in others:
            differs = ~np.isclose(first, other, 1e-12, 0, equal_nan=True)
            ratios = (other / np.where(first == 0, np.nan, first))[self._filled]
            if differs.any() and not np.allclose(ratios[np.isfinite(ratios)], np.nanmax(ratios)):
                raise ValueError(f"{self._cell(differs)} can be read in two ways; pass {options}")
        return first

    def unread(self, values: NDArray[Any], kind: str) -> list[str]:
        """Say which cells of a column of numbers or dates are neither those nor blank."""
        if values.dtype == object or not (lost := self._filled & np.isnan(values)).any():
            return []
        more = self._counts[lost].sum() - 1
        return [
            f"{self._cell(lost)} is unlike the column's {kind.lower()}, and counts as blank"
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
        row = marked[self.codes].argmax()
        return f"Row {self.row_numbers[row]}, column {self.name!r}: {self.cells[row][:40]!r}"


def _agreed(readings: list[dict[str, Floats]], given: str | None) -> set[str]:
    """Return the ways that the unambiguous columns are written in or, with none, all ways."""
    certain = {way for ways in readings if len(ways) == 1 for way in ways}
    return {given} if given else certain or {way for ways in readings for way in ways}


def _listed(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
