"""Write a table so that its text stays text, and its other cells keep their types."""

import csv
import io
import json
import math
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from skal._checks import require
from skal._files import check_destination
from skal.sheets.cells import as_cell, as_text
from skal.sheets.records import require_parquet
from skal.sheets.sheet import Sheet
from skal.sheets.text import guarded

SUFFIXES = (".csv", ".tsv", ".jsonl", ".xlsx", ".parquet")
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CELL = 1_048_576, 16_384, 32_767
_EXCEL_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
Columns = dict[str, Any]


def write_csv(rows: Iterable[Iterable[str]], file: Any, delimiter: str = ",") -> None:
    """Write rows of text to a text file, with an apostrophe before any would-be formula."""
    csv.writer(file, delimiter=delimiter).writerows(map(guarded, row) for row in rows)


def check_writable(sheet: Sheet, path: Path) -> None:
    """Fail now, before anyone works for it, if ``sheet`` cannot be written to ``path``."""
    suffix = path.suffix.lower()
    require(suffix in SUFFIXES, f"{path} must end in one of {', '.join(SUFFIXES)}")
    check_destination(path, sheet.path)
    if suffix == ".parquet":
        require_parquet()
    if suffix == ".xlsx":
        rows, columns = sheet.cells.shape
        fits = rows < EXCEL_ROWS and columns + 4 <= EXCEL_COLUMNS
        require(
            fits and max(map(len, sheet.texts.ravel().tolist())) <= EXCEL_CELL,
            f"Excel holds {EXCEL_ROWS:,} rows, {EXCEL_COLUMNS:,} columns and {EXCEL_CELL:,} "
            "characters in a cell, and this table has more; export to CSV or Parquet",
        )


def write_sheet(sheet: Sheet, additions: Columns, file: BinaryIO, suffix: str) -> None:
    """Write ``sheet`` in the format of ``suffix``, with columns that replace or follow its own."""
    suffix = suffix.lower()
    columns: Columns = dict(zip(sheet.names, sheet.cells.T, strict=True))
    changed = set()
    for name, cells in additions.items():
        if (position := sheet.find(name)) is not None:
            name = sheet.names[position]
            if suffix in (".jsonl", ".parquet") and list in map(type, columns[name]):
                cells = [[] if cell is None else [cell] for cell in cells]
        columns[name] = cells
        changed.add(name)
    header = [*sheet.header, *list(columns)[len(sheet.header) :]]
    rows = zip(*columns.values(), strict=True)
    if suffix == ".parquet":
        _write_parquet(file, sheet, columns, changed)
    elif suffix == ".xlsx":
        _write_excel(file, header, rows, from_text=bool(sheet.origin.delimiter))
    elif suffix == ".jsonl":
        for row in rows:
            record = dict(zip(columns, (None if c != c else c for c in row), strict=True))
            file.write(f"{json.dumps(record, ensure_ascii=False, default=as_text)}\n".encode())
    else:
        _write_delimited(file, sheet, chain([header], rows), suffix)


def _write_delimited(file: BinaryIO, sheet: Sheet, rows: Iterable[Any], suffix: str) -> None:
    """Follow the source's habits, so that the program which saved it opens this too."""
    semicolons = sheet.origin.delimiter == ";"
    delimiter = "\t" if suffix == ".tsv" else ";" if semicolons else ","

    def spell(cell: Any) -> str:
        comma = semicolons and isinstance(cell, float)
        return as_text(cell).replace(".", ",") if comma else as_text(cell)

    text = io.TextIOWrapper(file, "utf-8-sig" if sheet.origin.needs_bom else "utf-8", newline="")
    write_csv((map(spell, row) for row in rows), text, delimiter)
    text.detach()


class _AllDigits(float):
    """XlsxWriter formats a number with 16 digits, and a float needs up to 17."""

    def __format__(self, _: str) -> str:
        return as_text(float(self))


def _write_excel(file: BinaryIO, header: list[str], rows: Iterable[Any], from_text: bool) -> None:
    import xlsxwriter

    # XlsxWriter cleans up after no failure, so it gets a buffer and a folder of its own.
    with tempfile.TemporaryDirectory() as folder:
        content = io.BytesIO()
        book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": folder})
        page = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": f}) for kind, f in _EXCEL_FORMATS.items()}
        for down, row in enumerate(chain([header], rows)):
            for across, cell in enumerate(row):
                if from_text and down and isinstance(cell, str):
                    cell = as_cell(cell)
                if isinstance(cell, bool):
                    page.write_boolean(down, across, cell)
                elif _is_excel_number(cell):
                    page.write_number(down, across, _AllDigits(cell))
                elif _is_excel_time(cell):
                    kind = next(kind for kind in formats if isinstance(cell, kind))
                    page.write_datetime(down, across, cell, formats[kind])
                    page.set_column(across, across, 19)  # or Excel shows ########
                elif text := as_text(cell):
                    page.write_string(down, across, text)
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    file.write(content.getbuffer())


def _is_excel_number(cell: Any) -> bool:
    if isinstance(cell, int | Decimal):  # Excel would round a long id
        return len(Decimal(cell).as_tuple().digits) <= 15
    return isinstance(cell, float) and math.isfinite(cell)


def _is_excel_time(cell: Any) -> bool:
    """Excel has no time zones or microseconds, and its calendar is right from March 1900."""
    if not isinstance(cell, date | time | timedelta) or getattr(cell, "tzinfo", None):
        return False
    early = isinstance(cell, date) and (cell.year, cell.month) < (1900, 3)
    return not (early or getattr(cell, "microsecond", 0) % 1000)


def _write_parquet(file: BinaryIO, sheet: Sheet, columns: Columns, changed: set[str]) -> None:
    import pyarrow
    import pyarrow.parquet

    stored, from_text = sheet.origin.stored, bool(sheet.origin.delimiter)
    if stored is None:
        table = pyarrow.table({name: _array(cells, from_text) for name, cells in columns.items()})
    else:
        table = stored
        for index, name in enumerate(columns):
            if index >= stored.num_columns:
                table = table.append_column(name, _array(columns[name]))
            elif name in changed:
                array = _array(columns[name])
                with suppress(pyarrow.ArrowException):
                    as_before = array.cast(stored.field(index).type)
                    array = as_before if as_before.to_pylist() == array.to_pylist() else array
                table = table.set_column(index, stored.field(index).name, array)
        if described := stored.schema.pandas_metadata:  # it holds the index, and pandas' dtypes
            retyped = {old.name for old in stored.schema if old.type != table.field(old.name).type}
            described["columns"] = [c for c in described["columns"] if c["name"] not in retyped]
            metadata = stored.schema.metadata | {b"pandas": json.dumps(described)}
            table = table.replace_schema_metadata(metadata)
    pyarrow.parquet.write_table(table, file)


def _array(cells: Sequence[Any], from_text: bool = False) -> Any:
    """Give a column the type that its cells share. If they share none, it is text."""
    import pyarrow

    typed = [as_cell(cell) if from_text and isinstance(cell, str) else cell for cell in cells]
    typed = [None if cell == "" else cell for cell in typed]
    kinds = set(map(type, typed)) - {type(None)}
    if kinds == {date, datetime}:
        typed = [datetime.combine(c, time()) if type(c) is date else c for c in typed]
    if kinds and (len(kinds) == 1 or kinds in ({int, float}, {date, datetime})):
        with suppress(pyarrow.ArrowException, OverflowError):
            array = pyarrow.array(typed)
            if "struct<>" not in str(array.type):  # Parquet has no place for {}
                return array
    return pyarrow.array([as_text(cell) or None for cell in cells], pyarrow.string())
