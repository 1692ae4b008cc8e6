"""What every file reader is told, and what it returns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from skal.sheets.text import key

MAX_CELLS = 50_000_000
TITLE_ROWS = 30  # that a header is looked for in
SAMPLE = 200  # rows that the layout is judged by
TOTALS = {"total", "totals", "total:", "grand total", "sum"}


@dataclass(frozen=True)
class Reading:
    """What the user says about a table. Each is the command's option of that name."""

    target: str | None = None
    ignore: Sequence[str] = ()
    use: Sequence[str] = ()
    sheet: str | None = None
    header_row: int | None = None
    encoding: str | None = None
    delimiter: str | None = None
    quotes: str | None = None
    decimal: str | None = None
    dates: str | None = None
    na: str | None = None
    exact_labels: bool = False
    kind: str | None = None


@dataclass(frozen=True)
class Grid:
    """A file's rows of cells, blank ones too, so that their numbers are those a user sees."""

    rows: list[list[Any]]
    notes: list[str] = field(default_factory=list)
    header: list[str] | None = None  # if the format keeps it apart from the rows
    delimiter: str | None = None  # if every cell is text
    decimal: str = ""  # the mark to write, if not the usual one for that delimiter
    needs_bom: bool = False  # for the program that saved it to open UTF-8
    has_merged_cells: bool = False
    stored: Any = None  # a Parquet file's own table
    cells: Any = None  # in place of the rows, if the reader has found the table in them
    numbers: dict[int, Any] = field(default_factory=dict)  # the columns that it read as floats
    is_file: bool = True  # and not a data frame


def check_size(cells: int) -> None:
    """Refuse a table of more than `MAX_CELLS`."""
    if cells > MAX_CELLS:
        raise ValueError(f"it has more than {MAX_CELLS:,} cells, which is the limit.")


def mentions(rows: Sequence[Sequence[Any]], target: str | None) -> bool:
    """Say whether a cell of the top rows names the target, or one of its 0/1 columns."""
    if target is None:
        return False
    names = [re.escape(key(name)) for name in [target, *target.split(",")] if key(name)]
    pattern = re.compile("|".join(names).replace(r"\*", ".+"))
    return any(pattern.fullmatch(key(str(cell))) for row in rows[:TITLE_ROWS] for cell in row)
