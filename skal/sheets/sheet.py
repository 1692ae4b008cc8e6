"""Find the table in a file's rows: its header, and the rows that hold data."""

import re
import statistics
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import compress, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._checks import require
from skal.sheets.cells import as_text
from skal.sheets.delimited import NO_DELIMITER
from skal.sheets.files import read_grid
from skal.sheets.grid import SAMPLE, TITLE_ROWS, TOTALS, Grid, Reading, check_size, mentions
from skal.sheets.lazy import LazyCells
from skal.sheets.numbers import is_number
from skal.sheets.text import key, tidy

_UNIT = re.compile(r"\s*(?:[-$€£¥%]|°[CF]|[(\[][^\d\s]{1,6}[)\]])?\s*")  # or a blank


@dataclass(frozen=True)
class Sheet:
    """A table's cells, with the types that they have in its file."""

    path: Path
    header: list[str]
    cells: NDArray[np.object_]  # (rows, columns)
    texts: NDArray[np.object_]  # the same, spelt out
    row_numbers: NDArray[np.intp]  # as a spreadsheet shows them; from 1 in Parquet and JSON
    origin: Grid  # without its rows
    notes: list[str]  # what was decided about the layout, for the user to check

    @property
    def files(self) -> list[Path]:
        """The file, if there is one. What is made from it must be as private as it is."""
        return [self.path] if self.origin.is_file else []

    @property
    def folder(self) -> Path:
        """Where the relative paths of pictures start."""
        return self.path if self.origin.is_file and self.path.is_dir() else self.path.parent

    @cached_property
    def names(self) -> list[str]:
        """The header tidied, with a name for each column that has none."""
        return [tidy(name) or f"column {index + 1}" for index, name in enumerate(self.header)]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {key(name): index for index, name in enumerate(self.names)}

    def find(self, name: str) -> int | None:
        """Return a column's position, whatever the letter case and spacing."""
        return self._positions.get(key(name))

    def column(self, name: str) -> int:
        """Like `find`, but a missing column is an error."""
        if (position := self.find(name)) is None:
            raise ValueError(f"{self.path} has no column {name!r}; it has {self.names[:30]}.")
        return position

    def with_decimal(self, mark: str) -> Sheet:
        """Return a sheet whose numbers are written to CSV with ``mark``, unless that is empty."""
        return replace(self, origin=replace(self.origin, decimal=mark))

    def describe(self, position: int, column: int) -> str:
        """Name a cell and quote it, for a message."""
        text = self.texts[position, column][:40]
        return f"Row {self.row_numbers[position]}, column {self.names[column]!r}: {text!r}"

    def lookalike(self, name: str) -> str | None:
        """Return a column that ``name`` may be a misspelling of."""
        close = get_close_matches(key(name), self._positions, 1, 0.75)
        return self.names[self._positions[close[0]]] if close else None


def read_sheet(path: Path, reading: Reading | None = None) -> Sheet:
    """Read a table's cells. The target's name, if it has that column, helps to find the header."""
    reading = reading or Reading()
    try:
        return _find_table(path, read_grid(path, reading), reading)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _find_table(path: Path, grid: Grid, reading: Reading) -> Sheet:
    notes, header = list(grid.notes), grid.header
    if header and grid.cells is not None:
        numbers = np.arange(len(grid.cells)) + 2
        return checked(Sheet(path, header, grid.cells, grid.cells, numbers, grid, notes))
    if header is None:
        rows = filled_rows(grid.rows if grid.delimiter else map(_spelt, grid.rows))
        top = header_row(rows, reading, notes)
        header, body = rows[top], body_of(rows, top, rows[top], notes)
        body = {number: grid.rows[number - 1] for number in body}
    else:
        require(header, "it is empty")
        body = {number: row for number, row in enumerate(grid.rows, 1) if row}
    require(body, "it has a header and no rows")
    if grid.delimiter == NO_DELIMITER and not reading.delimiter:
        notes.append("The file is read as a single column; --delimiter splits it.")

    sheet = sheet_from(path, grid, header, body, notes)
    cells, texts = sheet.cells, sheet.texts
    used = [bool(name.strip() or "".join(texts[:, i]).strip()) for i, name in enumerate(header)]
    if all(used) or grid.header is not None:
        return sheet
    header = list(compress(header, used))
    return replace(sheet, header=header, cells=cells[:, used], texts=texts[:, used])


def sheet_from(
    path: Path, grid: Grid, header: list[str], body: dict[int, list[Any]], notes: list[str]
) -> Sheet:
    """Make a sheet of some of a grid's rows, which ``body`` has by their numbers."""
    if grid.delimiter:
        cells = texts = _rectangle(body, len(header))
    elif grid.header is not None:  # records, which may hold embeddings that are slow to spell
        cells = _rectangle(body, len(header))
        texts = _lazily_spelt(cells)
    else:
        texts = _rectangle({number: _spelt(row) for number, row in body.items()}, len(header))
        cells = _rectangle({n: row[: len(header)] for n, row in body.items()}, len(header))
    origin = replace(grid, rows=[])
    return checked(Sheet(path, header, cells, texts, np.array(list(body)), origin, notes))


def checked(sheet: Sheet) -> Sheet:
    """Insist that no two columns have one name."""
    name, count = Counter(map(key, sheet.names)).most_common(1)[0]
    require(count == 1, f"{count} columns are called {name!r}; rename all but one")
    return sheet


def filled_rows(rows: Iterable[list[str]], before: int = 0) -> dict[int, list[str]]:
    """Return the rows that are not blank, by their numbers."""
    return {n: row for n, row in enumerate(rows, before + 1) if any(map(str.strip, row))}


def header_row(rows: dict[int, list[str]], reading: Reading, notes: list[str]) -> int:
    """Return the number of the header's row. If titles are passed over, add to ``notes``."""
    require(rows, "it is empty")
    top = reading.header_row or _likely_header(rows, reading.target)
    require(top in rows, f"row {top} is empty")
    if top != next(iter(rows)):
        notes.append(f"Row {top} is taken as the header; --header-row names another.")
    require(
        reading.header_row or not _looks_like_data(rows[top]),
        f"row {top} holds only numbers, so there seems to be no header; add one, or pass "
        f"--header-row {top}",
    )
    return top


def body_of(
    rows: dict[int, list[str]],
    top: int,
    header: list[str],
    notes: list[str],
    is_start: bool = True,
    is_end: bool = True,
) -> dict[int, list[str]]:
    """Leave out titles, repeats of the header, units and totals, adding to ``notes``."""
    body = {number: row for number, row in rows.items() if number > top and row != header}
    may_have_units = body and is_start and len(header) > 1
    if may_have_units and all(map(_UNIT.fullmatch, body[first := min(body)])):
        notes.append(f"Row {first} is taken as a row of units, and left out.")
        del body[first]
    if body and is_end and _sums_up(body[max(body)]):
        notes.append(f"Row {body.popitem()[0]} is taken as a row of totals, and left out.")
    return body


def _spelt(row: Iterable[Any]) -> list[str]:
    return list(map(as_text, row))


def _lazily_spelt(cells: NDArray[np.object_]) -> Any:
    return LazyCells(
        (len(cells), cells.shape[1]),
        lambda position: _spelt(cells[position]),
        lambda rows, index: _spelt(cells[rows, index]),
    )


def _likely_header(rows: dict[int, list[str]], target: str | None) -> int:
    """Take the first row that is as full as the rows below. A title has fewer cells."""
    top = dict(islice(rows.items(), SAMPLE))
    # A saved data frame's index has no name, so its header is one short.
    filled = {n: sum(bool(cell.strip()) for cell in row) for n, row in top.items()}
    index = {
        n: int(not row[0].strip() and (filled[n] > 1 or len(row) == 2)) for n, row in top.items()
    }
    usual = statistics.median_high(filled.values())
    full = next(number for number in top if filled[number] + index[number] >= usual)
    for number, row in islice(top.items(), TITLE_ROWS):
        if mentions([row], target):
            if number <= full and (number == full or filled[number] > 1 or not row[0].strip()):
                return number
            # Further down, the name is a label, unless all that is above looks like a title.
            if number > full and filled[number] > max(
                filled[n] + index[n] for n in top if n < number
            ):
                return number
    return full


def _looks_like_data(header: list[str]) -> bool:
    names = [name.strip() for name in header if name.strip()]
    counting = names == [str(number) for number in range(len(names))]  # pandas' default names
    return not counting and all(map(is_number, names))


def _sums_up(row: list[str]) -> bool:
    """Tell a row of totals from a row whose first cell just happens to be that word."""
    first, *others = filter(str.strip, row)
    return key(first) in TOTALS and bool(others) and all(map(is_number, others))


def _rectangle(body: dict[int, list[Any]], width: int) -> NDArray[np.object_]:
    check_size(len(body) * width)
    cells = np.full((len(body), width), "", dtype=object)
    for index, (number, row) in enumerate(body.items()):
        if len(row) > width and "".join(row[width:]).strip():
            raise ValueError(
                f"row {number} has {len(row)} cells, and the header has {width}; "
                "a cell that holds the separator needs quotation marks."
            )
        cells[index, : len(row)] = row[:width]
    return cells
