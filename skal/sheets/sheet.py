"""Find the table in a file's rows: its header, and the rows that hold data."""

import statistics
from collections import Counter
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from skal._checks import require
from skal.sheets.files import SAMPLE, TITLE_ROWS, Grid, check_size, read_grid
from skal.sheets.numbers import is_number
from skal.sheets.text import key, tidy

TOTALS = {"total", "totals", "total:", "grand total", "sum"}


@dataclass(frozen=True)
class Sheet:
    """A table whose cells are text, exactly as in its file."""

    path: Path
    header: list[str]
    cells: NDArray[np.object_]  # (rows, columns)
    row_numbers: NDArray[np.intp]  # as a spreadsheet shows them; from 1 in a Parquet file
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


def read_sheet(
    path: Path,
    target: str | None = None,
    encoding: str = "utf-8",
    worksheet: str | None = None,
    header_row: int | None = None,
) -> Sheet:
    """Read a table. ``target``, the name of a column that it may have, helps to find the header."""
    try:
        return _find_table(path, read_grid(path, encoding, worksheet, target), target, header_row)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def _find_table(path: Path, grid: Grid, target: str | None, header_row: int | None) -> Sheet:
    first = 1 if grid.stored is None else 0
    rows = {number: row for number, row in enumerate(grid.rows, first) if "".join(row).strip()}
    require(rows, "it is empty")
    top, notes = next(iter(rows)), []
    if grid.stored is None:
        require(header_row is None or header_row in rows, f"row {header_row} is empty")
        if (found := header_row or _header_row(rows, target)) != top:
            notes.append(f"Row {found} is taken as the header; --header-row names another.")
        top = found
        require(
            header_row or not _looks_like_data(rows[top]),
            f"row {top} holds only numbers, so there seems to be no header; add one, or pass "
            f"--header-row {top}",
        )
    header = rows[top]
    body = {number: row for number, row in rows.items() if number > top and row != header}
    if body and key(next(filter(str.strip, body[max(body)]))) in TOTALS and _sums_up(body):
        notes.append(f"Row {body.popitem()[0]} is taken as a row of totals, and left out.")
    require(body, "it has a header and no rows")

    cells = _rectangle(body, len(header))
    used = [bool(name.strip() or "".join(cells[:, i]).strip()) for i, name in enumerate(header)]
    if not all(used) and grid.stored is None:
        header, cells = [name for name, on in zip(header, used, strict=True) if on], cells[:, used]
    sheet = Sheet(path, header, cells, np.array(list(body)), replace(grid, rows=[]), notes)
    name, count = Counter(map(key, sheet.names)).most_common(1)[0]
    require(count == 1, f"{count} columns are called {name!r}; rename all but one")
    return sheet


def _header_row(rows: dict[int, list[str]], target: str | None) -> int:
    """Take the first row that is as full as the rows below. A title has fewer cells."""
    top = dict(islice(rows.items(), SAMPLE))
    filled = {number: sum(bool(cell.strip()) for cell in row) for number, row in top.items()}
    usual = statistics.median_high(filled.values())
    # A saved data frame's index has no name, so its header is one short.
    index = {number: int(not row[0].strip() and filled[number] > 1) for number, row in top.items()}
    full = next(number for number in top if filled[number] + index[number] >= usual)
    for number, row in islice(top.items(), TITLE_ROWS):
        names_target = target is not None and key(target) in map(key, row)
        if names_target and filled[number] > (1 if number < full else filled[full]):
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


def _rectangle(body: dict[int, list[str]], width: int) -> NDArray[np.object_]:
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
