"""Write a table so that its text stays text, and its other cells keep their types."""

import csv
import io
import json
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from skal._checks import require
from skal._files import check_destination
from skal.sheets.cells import TagList, as_text
from skal.sheets.own import OWN_PREFIX
from skal.sheets.records import require_parquet
from skal.sheets.sheet import Sheet
from skal.sheets.text import guarded, key
from skal.sheets.write_excel import EXCEL_CELL, EXCEL_COLUMNS, EXCEL_ROWS, TOO_LARGE, write_excel
from skal.sheets.write_parquet import Columns, Part, write_parquet

SUFFIXES = (".csv", ".tsv", ".jsonl", ".xlsx", ".parquet")


def write_csv(rows: Iterable[Iterable[str]], file: Any, delimiter: str = ",") -> None:
    """Write rows of text to a text file, with an apostrophe before any would-be formula."""
    csv.writer(file, delimiter=delimiter).writerows(map(guarded, row) for row in rows)


def check_format(path: Path) -> None:
    """Insist on a suffix whose format can be written."""
    require(path.suffix.lower() in SUFFIXES, f"{path} must end in one of {', '.join(SUFFIXES)}")
    if path.suffix.lower() == ".parquet":
        require_parquet()


def check_writable(sheet: Sheet, path: Path) -> None:
    """Fail now, before anyone works for it, if ``sheet`` cannot be written to ``path``."""
    check_format(path)
    check_destination(path, *sheet.files)
    if path.suffix.lower() == ".xlsx":
        rows, columns = sheet.cells.shape
        fits = rows < EXCEL_ROWS and columns + 4 <= EXCEL_COLUMNS
        require(fits and max(map(len, sheet.texts.ravel().tolist())) <= EXCEL_CELL, TOO_LARGE)


def write_sheet(sheet: Sheet, additions: Columns, file: BinaryIO, suffix: str) -> None:
    """Write ``sheet`` in the format of ``suffix``, with columns that replace or follow its own."""
    write_parts([(sheet, additions)], file, suffix)


def write_parts(parts: Iterable[tuple[Sheet, Columns]], file: BinaryIO, suffix: str) -> None:
    """Like `write_sheet`, for runs of a table's rows, of which few are held at a time."""
    suffix = suffix.lower()
    joined = (_joined(sheet, additions, suffix) for sheet, additions in parts)
    if suffix == ".parquet":
        write_parquet(file, joined)
        return
    sheet, columns, _ = first = next(joined)
    names, header = list(columns), [*sheet.header, *list(columns)[len(sheet.header) :]]
    rows = (
        row for _, part, _ in chain([first], joined) for row in zip(*part.values(), strict=True)
    )
    if suffix == ".xlsx":
        write_excel(file, header, rows, from_text=bool(sheet.origin.delimiter))
    elif suffix == ".jsonl":
        for row in rows:
            record = dict(zip(names, map(_json_cell, row), strict=True))
            file.write(f"{json.dumps(record, ensure_ascii=False, default=as_text)}\n".encode())
    else:
        write_delimited(file, sheet, chain([header], rows), suffix)


def _holds_lists(name: str, cells: Any) -> bool:
    return not key(name).startswith(OWN_PREFIX) and list in map(type, cells)


def _listed(cell: Any) -> list[Any]:
    return [] if cell is None else [cell]


def _json_cell(cell: Any) -> Any:
    if isinstance(cell, np.ndarray):
        return np.where(np.isnan(cell), np.array(None), cell).tolist()
    return None if cell != cell else cell


def _joined(sheet: Sheet, additions: Columns, suffix: str) -> Part:
    columns: Columns = dict(zip(sheet.names, sheet.cells.T, strict=True))
    changed = set()
    for name, cells in additions.items():
        if (position := sheet.find(name)) is not None:
            name = sheet.names[position]
            if suffix in (".jsonl", ".parquet") and _holds_lists(name, columns[name]):
                cells = cells if TagList in map(type, cells) else list(map(_listed, cells))
        columns[name] = cells
        changed.add(name)
    return sheet, columns, changed


def write_delimited(file: BinaryIO, sheet: Sheet, rows: Iterable[Any], suffix: str) -> None:
    """Follow the source's habits, so that the program which saved it opens this too."""
    semicolons = sheet.origin.delimiter == ";"
    delimiter = "\t" if suffix == ".tsv" else ";" if semicolons else ","
    decimal = sheet.origin.decimal or ("," if semicolons else ".")

    def spell(cell: Any) -> str:
        if type(cell) is str:
            return cell
        comma = decimal == "," and isinstance(cell, float)
        return as_text(cell).replace(".", ",") if comma else as_text(cell)

    text = io.TextIOWrapper(file, "utf-8-sig" if sheet.origin.needs_bom else "utf-8", newline="")
    try:
        write_csv((map(spell, row) for row in rows), text, delimiter)
    finally:
        text.detach()
