"""Turn a CSV, TSV, Parquet or Excel file into rows of text."""

import csv
import gzip
import io
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

from skal._checks import require, require_extra
from skal.sheets.text import key

MAX_CELLS = 50_000_000
MAX_CELL_LENGTH = 1_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
TITLE_ROWS = 30  # that a header is looked for in
SAMPLE = 200  # rows that the layout is judged by


@dataclass(frozen=True)
class Grid:
    """A file's rows, blank ones too, so that their numbers are those a spreadsheet shows."""

    rows: list[list[str]]
    delimiter: str | None = None
    has_bom: bool = False
    stored: Any = None  # a Parquet file's own table, whose first row is its header


def is_table(path: Path) -> bool:
    """Say whether a file's name is that of a table, and not of an editor's lock or backup."""
    readable = _suffix(path) in (".csv", ".tsv", ".parquet", *WORKBOOKS)
    return readable and path.is_file() and not path.name.startswith((".", "~$"))


def read_grid(path: Path, encoding: str, worksheet: str | None, target: str | None) -> Grid:
    """Read a file by its suffix. Of several worksheets, take the one that mentions ``target``."""
    with path.open("rb") as file:
        start = file.read(4)
    if _suffix(path) == ".parquet":
        return _read_parquet(path)
    if _suffix(path) in WORKBOOKS:
        return _read_workbook(path, worksheet, target)
    require(
        start not in (b"PK\x03\x04", b"PAR1"),
        "it is not text; if it is a workbook or Parquet, end its name in .xlsx or .parquet",
    )
    return _read_delimited(path, encoding, target)


def require_parquet() -> None:
    """Name the extra that Parquet needs, if it is missing."""
    require_extra("Parquet", "parquet", "pyarrow")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def _read_delimited(path: Path, encoding: str, target: str | None) -> Grid:
    opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
    advice = "save it as CSV UTF-8, or name its encoding, as in --encoding cp1252 or utf-16"
    try:
        with opener(path, "rt", encoding=encoding, newline="") as file:
            text = file.read()
    except UnicodeError as error:
        raise ValueError(f"it is not {encoding} text; {advice}.") from error
    except (EOFError, LookupError, gzip.BadGzipFile) as error:
        raise ValueError(str(error)) from error
    require("\0" not in text, f"it holds NUL characters, so it is not {encoding} text; {advice}")
    has_bom, text = text.startswith("\ufeff"), text.removeprefix("\ufeff")

    csv.field_size_limit(MAX_CELL_LENGTH)
    usual = "\t" if _suffix(path) == ".tsv" else ","
    # On a tie the rarer mark wins: commas also turn up in numbers and sentences.
    fitness = {mark: _fitness(text, mark, target) for mark in "\t;|,"}
    delimiter = max(fitness, key=fitness.__getitem__)
    delimiter = delimiter if fitness[delimiter] > (False, 0.5) else usual
    rows: list[list[str]] = []
    try:
        _collect(_records(text, delimiter, strict=True), rows)
    except csv.Error as error:
        if delimiter != "\t" or "limit" in str(error):
            raise ValueError(
                f"row {len(rows) + 1} has a stray or unclosed quotation mark, or a cell of over "
                f"{MAX_CELL_LENGTH:,} characters ({error})."
            ) from error
        rows = _collect(_records(text, delimiter, quoting=csv.QUOTE_NONE), [])  # as many TSVs are
    return Grid(rows, delimiter, has_bom)


def _records(text: str, delimiter: str, **dialect: Any) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, **dialect)


def _fitness(text: str, delimiter: str, target: str | None) -> tuple[bool, float, int]:
    """Judge a delimiter: does it reveal the target's name, split most rows, and do so evenly."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        rows.extend(filter(None, islice(_records(text[:500_000], delimiter), SAMPLE)))
    split = [row for row in rows if len(row) > 1]
    named = _mentions(split, target)
    alike = max(Counter(map(len, split)).values(), default=0)
    return named, len(split) / max(len(rows), 1), alike


def _collect(records: Iterable[list[str]], rows: list[list[str]]) -> list[list[str]]:
    cells = 0
    for record in records:
        cells += len(record)
        if cells > MAX_CELLS:
            check_size(cells)
        rows.append(record)
    return rows


def check_size(cells: int) -> None:
    """Refuse a table of more than `MAX_CELLS`."""
    require(cells <= MAX_CELLS, f"it has more than {MAX_CELLS:,} cells, which is the limit")


def _read_workbook(path: Path, worksheet: str | None, target: str | None) -> Grid:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [n for n in book.sheet_names if worksheet is None or key(n) == key(worksheet)]
            require(names, f"it has no sheet {worksheet!r}, only {book.sheet_names}")
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in names]
    except CalamineError as error:
        raise ValueError(
            f"it is damaged, locked by a password, or no workbook ({error})."
        ) from error
    if not (sheets := [sheet for sheet in sheets if sheet.height]):
        return Grid([])
    tops = [sheet.to_python(nrows=TITLE_ROWS) for sheet in sheets]
    found = [
        s for s, top in zip(sheets, tops, strict=True) if len(tops) == 1 or _mentions(top, target)
    ]
    require(len(found) == 1, f"it has the sheets {[s.name for s in sheets]}; choose with --sheet")
    check_size((found[0].total_height + 1) * (found[0].total_width + 1))
    return Grid([list(map(_as_text, row)) for row in found[0].to_python(skip_empty_area=False)])


def _mentions(rows: list[list[Any]], target: str | None) -> bool:
    cells = (key(str(cell)) for row in rows[:TITLE_ROWS] for cell in row)
    return target is not None and key(target) in cells


def _read_parquet(path: Path) -> Grid:
    require_parquet()
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            check_size(file.metadata.num_rows * file.metadata.num_columns)
            table = file.read()
    except (OSError, pyarrow.ArrowException) as error:
        raise ValueError(f"it is damaged, or is not Parquet ({error}).") from error
    columns = [
        map(_as_text, column.to_pylist())
        if column.type != pyarrow.float32()
        else (_as_text(text and float(text)) for text in column.cast("string").to_pylist())
        for column in table.columns
    ]
    return Grid([table.column_names, *map(list, zip(*columns, strict=True))], stored=table)


def _as_text(value: Any) -> str:
    """Write a typed cell as a clean CSV file would hold it."""
    if isinstance(value, float):
        return "" if value != value else repr(value).removesuffix(".0")
    if isinstance(value, datetime) and value.time() == time() and value.tzinfo is None:
        return str(value.date())
    return "" if value is None else str(value)
