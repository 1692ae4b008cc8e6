"""Read a worksheet of an Excel or OpenDocument workbook."""

import html
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from skal._checks import require
from skal.sheets.cells import Formula
from skal.sheets.grid import TITLE_ROWS, Grid, Reading, check_size, mentions
from skal.sheets.text import key
from skal.sheets.write_excel import CHOICES

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_FORMULA = re.compile(
    rb'<c (?P<cell>[^>]*?\br="(?P<column>[A-Z]+)(?P<row>\d+)"[^>]*)>\s*'
    rb"<f\b[^>]*?(?:/>|>(?P<formula>[^<]*)</f>)\s*(?:<v\b[^>]*>(?P<value>[^<]*))?"
)


def read_workbook(path: Path, reading: Reading) -> Grid:
    """Of several worksheets, take the one that is named, or that mentions the target."""
    from python_calamine import CalamineError, CalamineWorkbook

    ods = path.suffix.lower() == ".ods"
    try:
        with CalamineWorkbook.from_path(path) as book:
            names = [
                n for n in book.sheet_names if key(n) == key(reading.sheet or n) and n != CHOICES
            ]
            require(names, f"it has no sheet {reading.sheet!r}, only {book.sheet_names}")
            sheets = [book.get_sheet_by_name(name, load_merged_cells=not ods) for name in names]
        if not (sheets := [sheet for sheet in sheets if sheet.height]):
            return Grid([])
        found = [
            sheet
            for sheet in sheets
            if len(sheets) == 1 or mentions(sheet.to_python(nrows=TITLE_ROWS), reading.target)
        ]
        choice = f"it has the sheets {[sheet.name for sheet in sheets]}; choose with --sheet"
        require(len(found) == 1, choice)
        sheet = found[0]
        check_size((sheet.total_height + 1) * (sheet.total_width + 1))
        rows = [list(map(_whole, row)) for row in sheet.to_python(skip_empty_area=False)]
        merges = list(_ods_merges(path, sheet.name)) if ods else sheet.merged_cell_ranges
        if not ods and zipfile.is_zipfile(path):
            _mark_formulas(rows, path, sheet.name)
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError, KeyError) as error:
        raise ValueError(
            f"it is damaged, locked by a password, or no workbook ({error})."
        ) from error
    # A cell merged downwards speaks for each of its rows. One merged across is a title.
    for (top, left), (bottom, _) in merges:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    return Grid(rows, has_merged_cells=bool(merges))


def _whole(cell: Any) -> Any:
    """Make an integer of a whole number, which a workbook holds as a float."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15 else cell


def _ods_merges(path: Path, name: str) -> Iterator[tuple[tuple[int, int], tuple[int, int]]]:
    """Yield the top and bottom of each cell merged downwards, which calamine does not for ods."""
    with zipfile.ZipFile(path) as book:
        content = book.read("content.xml")
    if not re.search(rb'number-rows-spanned="(?!1")', content):
        return
    pages = ElementTree.fromstring(content).iter(f"{_ODS}table")
    page, down = {one.get(f"{_ODS}name"): one for one in pages}[name], 0
    for row in page.iter(f"{_ODS}table-row"):
        across = 0
        for cell in row:
            if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                yield (down, across), (down + height - 1, across)
            across += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        down += int(row.get(f"{_ODS}number-rows-repeated", 1))


def _mark_formulas(rows: list[list[Any]], path: Path, name: str) -> None:
    """Put in the formulas that no spreadsheet has calculated, which calamine reads as blanks."""
    with zipfile.ZipFile(path) as book:
        settings = book.read("xl/workbook.xml")
        tabs = ElementTree.fromstring(settings).iterfind(".//{*}sheet")
        ids = {v for t in tabs if t.get("name") == name for k, v in t.items() if k.endswith("}id")}
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        part = {link.get("Id") in ids: link.attrib["Target"] for link in links}[True]
        content = book.read(part[1:] if part.startswith("/") else f"xl/{part}")
    formulas = list(_FORMULA.finditer(content)) if b"<f" in content else []
    # Some programs write 0 for every value, and ask for a calculation on opening.
    stand_ins = b"fullCalcOnLoad" in settings and all(f["value"] == b"0" for f in formulas)
    for found in formulas:
        if stand_ins or not (found["value"] or b't="str"' in found["cell"]):
            down = int(found["row"]) - 1
            across = sum((c - 64) * 26**n for n, c in enumerate(found["column"][::-1])) - 1
            check_size(down + 1)
            rows += ([] for _ in range(down + 1 - len(rows)))
            rows[down] += [""] * (across + 1 - len(rows[down]))
            rows[down][across] = Formula(f"={html.unescape((found['formula'] or b'').decode())}")
