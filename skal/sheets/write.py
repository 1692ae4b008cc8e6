"""Write a table so that its text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from skal._checks import require
from skal._files import check_destination, write_atomically
from skal.sheets.files import require_parquet
from skal.sheets.sheet import Sheet
from skal.sheets.text import guarded

SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet")
EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CELL = 1_048_576, 16_384, 32_767
# Leading or trailing zeros, or more digits than a float holds, would not survive as a number.
_SAFE_NUMBER = re.compile(r"(?=.{1,15}$)-?(?:0|[1-9][0-9]*)(?:\.[0-9]*[1-9])?")
Additions = dict[str, Sequence[Any]]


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
            fits and max(map(len, sheet.cells.ravel().tolist())) <= EXCEL_CELL,
            f"Excel holds {EXCEL_ROWS:,} rows, {EXCEL_COLUMNS:,} columns and {EXCEL_CELL:,} "
            "characters in a cell, and this table has more; export to CSV or Parquet",
        )


def write_sheet(sheet: Sheet, additions: Additions, path: Path) -> None:
    """Write ``sheet`` with columns of text, floats or `None` that replace or follow its own."""
    check_writable(sheet, path)
    columns: Additions = dict(zip(sheet.names, sheet.cells.T, strict=True))
    for name, values in additions.items():
        position = sheet.find(name)
        columns[name if position is None else sheet.names[position]] = values
    header = [*sheet.header, *list(columns)[len(sheet.header) :]]
    with write_atomically(path) as file:
        if path.suffix.lower() == ".parquet":
            _write_parquet(file, sheet, columns, {sheet.find(name) for name in additions})
        elif path.suffix.lower() == ".xlsx":
            _write_excel(file, [header, *zip(*columns.values(), strict=True)])
        else:
            _write_delimited(file, sheet, [header, *zip(*columns.values(), strict=True)], path)


def _write_delimited(file: BinaryIO, sheet: Sheet, rows: list[Any], path: Path) -> None:
    """Follow the source's habits, so that the program which saved it opens this too."""
    semicolons = sheet.origin.delimiter == ";"
    delimiter = "\t" if path.suffix.lower() == ".tsv" else ";" if semicolons else ","

    def as_text(cell: Any) -> str:
        number = isinstance(cell, float)
        return str(cell).replace(".", "," if semicolons else ".") if number else cell or ""

    text = io.TextIOWrapper(file, "utf-8-sig" if sheet.origin.has_bom else "utf-8", newline="")
    write_csv((map(as_text, row) for row in rows), text, delimiter)
    text.detach()


def _write_excel(file: BinaryIO, rows: list[Any]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        page = book.add_worksheet()
        for down, row in enumerate(rows):
            for across, cell in enumerate(row):
                if isinstance(cell, float) or (down and cell and _SAFE_NUMBER.fullmatch(cell)):
                    page.write_number(down, across, float(cell))
                elif cell:
                    page.write_string(down, across, cell)


def _write_parquet(file: BinaryIO, sheet: Sheet, columns: Additions, changed: set[Any]) -> None:
    import pyarrow
    import pyarrow.parquet

    arrays = {name: pyarrow.array(values) for name, values in columns.items()}
    if sheet.origin.stored is not None:  # its columns keep their types
        stored = sheet.origin.stored.take(sheet.row_numbers - 1).columns
        arrays |= {name: stored[i] for i, name in enumerate(sheet.names) if i not in changed}
    pyarrow.parquet.write_table(pyarrow.table(arrays), file)
