"""Find the rows that saved answers belong to, in a table that may have been re-saved or edited."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats
from skal.labelling.database import Record
from skal.sheets import Sheet
from skal.sheets.dates import ORDERS, read_dates
from skal.sheets.numbers import read_numbers
from skal.sheets.text import BLANKS, plain

Texts = NDArray[np.object_]
TOLERANCE = 2e-14  # a spreadsheet keeps 15 digits
_LONG_CODE = re.compile(r"-?\d{14,}")


def locate(
    records: Sequence[Record], sheet: Sheet, columns: dict[str, int], ignored: Collection[str]
) -> list[int | None]:
    """Return each record's position in the sheet, or `None`. No two get the same.

    A row must equal the record in every column that counts. Ignored columns, and then the row's
    position, only choose between such rows.
    """
    at = {number: position for position, number in enumerate(sheet.row_numbers.tolist())}
    # An export has no titles or blank rows, so a row keeps its position and not its number.
    former = {
        one.id: at.get(one.row) if one.position is None else min(one.position, len(at) - 1)
        for one in records
    }
    found: dict[int, int] = {}  # the record's id, by position
    layouts = defaultdict(list)
    for record in records:
        position = former[record.id]
        if (
            position is not None
            and position not in found
            and _same(record, position, sheet, columns)
        ):
            found[position] = record.id
        loose = tuple(name for name in record.cells if name in ignored or name in record.ignored)
        layouts[tuple(name for name in record.cells if name not in loose), loose].append(record)

    for (counted, loose), group in layouts.items():
        placed = set(found.values())
        if all(record.id in placed for record in group) or not set(counted) <= set(columns):
            continue
        cells = {name: sheet.texts[:, columns[name]] for name in counted}
        alike = _equal_rows(group, cells, np.arange(len(at)))
        hints = {name: sheet.texts[:, columns[name]] for name in loose if name in columns}
        _choose(group, alike, hints, [former[record.id] for record in group], found)
    positions = {number: position for position, number in found.items()}
    return [positions.get(record.id) for record in records]


def _same(record: Record, position: int, sheet: Sheet, columns: dict[str, int]) -> bool:
    """Say whether a row is spelt as it was. Without details, a merged cell was saved as blank."""
    merged = sheet.origin.has_merged_cells and record.position is None
    row = sheet.texts[position]
    above = sheet.texts[position - 1] if merged else row
    return all(
        (index := columns.get(name)) is not None
        and (row[index] == text or (merged and not text and row[index] == above[index]))
        for name, text in record.cells.items()
    )


def _choose(
    records: list[Record],
    alike: list[set[int]],
    hints: dict[str, Texts],
    former: list[int | None],
    found: dict[int, int],
) -> None:
    """Give each record one of the rows ``alike``, by the strongest evidence first."""
    rows = np.array(sorted(set().union(*{id(rows): rows for rows in alike}.values())), np.intp)
    keys = {name: cells for name, cells in hints.items() if len(set(cells)) == len(cells)}
    by_key = [_equal_rows(records, {name: cells}, rows) for name, cells in keys.items()]
    by_all = _equal_rows(records, hints, rows)
    stayed = [{position} - {None} for position in former]
    # If a row's copies have become fewer, the one that was answered may be the one that is gone.
    intact = [len(rows) >= one.copies for one, rows in zip(records, alike, strict=True)]
    unmoved = all(position in rows for position, rows in zip(former, alike, strict=True))
    tests: list[tuple[list[Any], bool]] = [([by_all, stayed], True), *(([k], True) for k in by_key)]
    tests += [([stayed], False)] * unmoved + [([by_all], True), ([stayed], False), ([], False)]
    placed = set(found.values())
    for evidence, conclusive in tests:
        for turn, record in enumerate(records):
            if record.id not in placed and (conclusive or intact[turn]):
                fitting = alike[turn].intersection(*(each[turn] for each in evidence))
                if free := fitting - found.keys():
                    found[min(free)] = record.id
                    placed.add(record.id)


def _equal_rows(
    records: list[Record], columns: dict[str, Texts], rows: NDArray[np.intp]
) -> list[set[int]]:
    """Return, for each record, those of ``rows`` that have its values in all ``columns``."""
    saved = {
        name: _values(
            np.array([record.cells[name] for record in records], dtype=object), slice(None)
        )
        for name in columns
    }
    for name, cells in columns.items():  # first drop the rows that are like no record at all
        rows = rows[(_codes(_values(cells, rows), saved[name]) >= 0).any(axis=0)]
    groups = np.zeros(len(records) + len(rows), np.intp)
    for name, cells in columns.items():
        then, now = (_codes(v, saved[name]) for v in (saved[name], _values(cells, rows)))
        # One way of writing holds for a whole column: take the two under which most records match.
        pairs = (groups * (then.size + 1) + np.r_[one, other] for one, other in product(then, now))
        best = max(
            pairs, key=lambda both: np.isin(both[: len(records)], both[len(records) :]).sum()
        )
        groups = np.unique(best, return_inverse=True)[1]
    members = defaultdict(set)
    for group, position in zip(groups[len(records) :].tolist(), rows.tolist(), strict=True):
        members[group].add(position)
    return [members[group] for group in groups[: len(records)].tolist()]


def _values(column: Texts, rows: Any) -> Floats:
    """Return some cells as numbers, (2, rows): with 1.5 and 31/01, and with 1,5 and 01/31.

    A date is its seconds, and any other text its hash. If only one way fits, both are that.
    """
    import pandas as pd

    sample = column[:: len(column) // 100 + 1]  # to see which way the column is written
    codes, distinct = pd.factorize(np.r_[sample, column[rows]])
    texts = np.array([plain(text) for text in distinct], dtype=object)
    values = np.array([read_numbers(texts.tolist(), mark) for mark in ".,"])
    values[:, np.array([bool(_LONG_CODE.fullmatch(text)) for text in texts], bool)] = np.nan
    values[np.isinf(values)] = np.nan
    rest = np.isnan(values).all(axis=0)
    values[:, rest] = [read_dates(texts[rest].tolist(), order) for order in ORDERS]
    unread = np.isnan(values)
    if np.count_nonzero(alone := (unread[::-1] & ~unread).any(axis=1)) == 1:
        values[:] = values[alone]
    values = np.where(np.isnan(values), values[::-1], values)
    rest = np.isnan(values[0])
    values[:, rest] = [hash(_word(text)) for text in texts[rest]]
    return values[:, codes[len(sample) :]]


def _word(text: str) -> tuple[str]:
    """Undo what re-saving does to booleans, missing values, quotation marks and times of day."""
    lower = text.lower()
    if lower in BLANKS - {"inf", "-inf"}:
        return ("",)
    if re.fullmatch(r"\d\d?:\d\d(:\d\d)?", text):
        return (f"{text}:00".zfill(8 if text.count(":") == 1 else 11)[:8],)
    return (lower if lower in ("true", "false") else text.replace('"', ""),)


def _codes(values: Floats, known: Floats) -> NDArray[np.intp]:
    """Return the rank among ``known`` of each value, or -1 if it is none of them."""
    ranked, slack = np.unique(known), TOLERANCE * np.abs(values)
    codes = np.searchsorted(ranked, values - slack).clip(max=len(ranked) - 1)
    return np.where(np.abs(ranked[codes] - values) <= slack, codes, -1)
