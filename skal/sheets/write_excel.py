"""Write a workbook whose text is never a formula, and whose other cells keep their types."""

import io
import math
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any, BinaryIO

from skal._checks import require
from skal.sheets.cells import as_cell, as_text

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CELL = 1_048_576, 16_384, 32_767
CHOICES = "skal_classes"  # the hidden worksheet behind a drop-down
TOO_LARGE = (
    f"Excel holds {EXCEL_ROWS:,} rows, {EXCEL_COLUMNS:,} columns and {EXCEL_CELL:,} "
    "characters in a cell, and this table has more; export to CSV or Parquet"
)
_EXCEL_FORMATS = {
    datetime: "yyyy-mm-dd hh:mm:ss",
    date: "yyyy-mm-dd",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


@dataclass(frozen=True)
class Form:
    """What the first column of a worksheet asks for.

    Attributes
    ----------
    choices : list of str
        Those of a drop-down.
    advice, warning : str
        Shown in each cell, and for an entry that is no choice or no number.
    """

    choices: Sequence[str] = ()
    is_number: bool = False
    advice: str = ""
    warning: str = ""


class _AllDigits(float):
    """XlsxWriter formats a number with 16 digits, and a float needs up to 17."""

    def __format__(self, _: str) -> str:
        return as_text(float(self))


def write_excel(
    file: BinaryIO,
    header: list[str],
    rows: Iterable[Any],
    from_text: bool,
    form: Form | None = None,
) -> None:
    """Write one worksheet. In a ``form``, the first column is to be filled in."""
    with _workbook(file) as book:
        page = book.add_worksheet()
        formats = {kind: book.add_format({"num_format": f}) for kind, f in _EXCEL_FORMATS.items()}
        wrapped = None if form is None else book.add_format({"text_wrap": True, "valign": "top"})
        if form is not None:
            _lay_out_form(book, page, header, rows := list(rows), form)
        for down, row in enumerate(chain([header], rows)):
            require(down < EXCEL_ROWS, TOO_LARGE)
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
                    require(len(text) <= EXCEL_CELL, TOO_LARGE)
                    page.write_string(down, across, text, wrapped)


@contextmanager
def _workbook(file: BinaryIO) -> Iterator[Any]:
    """XlsxWriter cleans up after no failure, so it gets a buffer and a folder of its own."""
    import xlsxwriter

    with tempfile.TemporaryDirectory() as folder:
        content = io.BytesIO()
        book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": folder})
        try:
            yield book
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
        finally:
            for page in book.worksheets():
                with suppress(OSError):  # a full disk, which has been reported once
                    page.row_data_fh.close()
    file.write(content.getbuffer())


def _lay_out_form(book: Any, page: Any, header: list[str], rows: list[Any], form: Form) -> None:
    """Fit the columns to their text, and check what is typed in the first."""
    choices = form.choices
    for across, column in enumerate(zip(header, *rows, strict=True)):
        longest = max(len(as_text(cell)) for cell in chain(column, () if across else choices))
        # As text, so that Excel does not turn a label such as 1-2 into a date.
        shown = "General" if form.is_number else "@"
        style = None if across else book.add_format({"num_format": shown, "valign": "top"})
        page.set_column(across, across, min(max(longest, 10) + 3, 80), style)
    page.freeze_panes(1, 1)
    rule: dict[str, Any] = {}
    if form.is_number:
        rule = {"validate": "decimal", "criteria": "between", "minimum": -1e300, "maximum": 1e300}
    elif choices:
        listing = book.add_worksheet(CHOICES)
        listing.hide()
        for down, choice in enumerate(choices):
            listing.write_string(down, 0, choice)
        rule = {"validate": "list", "source": f"={CHOICES}!$A$1:$A${len(choices)}"}
    if rule:
        rule |= {"input_message": form.advice, "show_error": bool(form.warning)}
        rule |= {"error_type": "warning", "error_message": form.warning}
        page.data_validation(1, 0, len(rows), 0, rule)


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
