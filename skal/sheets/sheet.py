"""Find the table in a file's rows: its header, and the rows that hold data."""

import re
import statistics
from collections import Counter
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
from skal.sheets.grid import SAMPLE, TITLE_ROWS, Grid, Reading, check_size, mentions
from skal.sheets.numbers import is_number
from skal.sheets.text import key, tidy

TOTALS = {"total", "totals", "total:", "grand total", "sum"}
_UNIT = re.compile(r"\s*(?:[$€£¥%]|°[CF]|[(\[][^\d\s]{1,6}[)\]])?\s*")  # or a blank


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
    spelt = grid.rows if grid.delimiter else [list(map(as_text, row)) for row in grid.rows]
    notes, header = list(grid.notes), grid.header
    if header is None:
        header, body = _header_and_body(spelt, reading, notes)
    else:
        require(header, "it is empty")
        body = {number: row for number, row in enumerate(spelt, 1) if row}
    require(body, "it has a header and no rows")
    if grid.delimiter == NO_DELIMITER and not reading.delimiter:
        notes.append("The file is read as a single column; --delimiter splits it.")

    cells = texts = _rectangle(body, len(header))
    if not grid.delimiter:
        cells = _rectangle({n: grid.rows[n - 1][: len(header)] for n in body}, len(header))
    used = [bool(name.strip() or "".join(texts[:, i]).strip()) for i, name in enumerate(header)]
    if not all(used) and grid.header is None:
        header, cells, texts = list(compress(header, used)), cells[:, used], texts[:, used]
    sheet = Sheet(path, header, cells, texts, np.array(list(body)), replace(grid, rows=[]), notes)
    name, count = Counter(map(key, sheet.names)).most_common(1)[0]
    require(count == 1, f"{count} columns are called {name!r}; rename all but one")
    return sheet


def _header_and_body(
    spelt: list[list[str]], reading: Reading, notes: list[str]
) -> tuple[list[str], dict[int, list[str]]]:
    """Leave out titles, blank rows, repeats of the header and totals, adding to ``notes``."""
    rows = {number: row for number, row in enumerate(spelt, 1) if any(map(str.strip, row))}
    require(rows, "it is empty")
    top = reading.header_row or _header_row(rows, reading.target)
    require(top in rows, f"row {top} is empty")
    if top != next(iter(rows)):
        notes.append(f"Row {top} is taken as the header; --header-row names another.")
    require(
        reading.header_row or not _looks_like_data(rows[top]),
        f"row {top} holds only numbers, so there seems to be no header; add one, or pass "
        f"--header-row {top}",
    )
    body = {number: row for number, row in rows.items() if number > top and row != rows[top]}
    if body and all(map(_UNIT.fullmatch, body[first := min(body)])) and len(rows[top]) > 1:
        notes.append(f"Row {first} is taken as a row of units, and left out.")
        del body[first]
    if body and key(next(filter(str.strip, body[max(body)]))) in TOTALS and _sums_up(body):
        notes.append(f"Row {body.popitem()[0]} is taken as a row of totals, and left out.")
    return rows[top], body


def _header_row(rows: dict[int, list[str]], target: str | None) -> int:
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


def _sums_up(body: dict[int, list[str]]) -> bool:
    """Tell a row of totals from a row whose first cell just happens to be that word."""
    others = list(filter(str.strip, body[max(body)]))[1:]
    return bool(others) and all(map(is_number, others))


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
