"""Tables as people save them: read, understood and written back, with every cell intact."""

from skal.sheets.files import is_table
from skal.sheets.frames import sheet_of
from skal.sheets.grid import Reading
from skal.sheets.parts import read_parts
from skal.sheets.sheet import Sheet, read_sheet
from skal.sheets.table import Table, read_table
from skal.sheets.write import check_writable, write_csv, write_parts, write_sheet

__all__ = [
    "Reading",
    "Sheet",
    "Table",
    "check_writable",
    "is_table",
    "read_parts",
    "read_sheet",
    "read_table",
    "sheet_of",
    "write_csv",
    "write_parts",
    "write_sheet",
]
