"""Tables as people save them: read, understood and written back, with every cell's text intact."""

from skal.sheets.classes import Classes
from skal.sheets.columns import Features, read_features
from skal.sheets.files import is_table
from skal.sheets.sheet import Sheet, read_sheet
from skal.sheets.write import check_writable, write_csv, write_sheet

__all__ = [
    "Classes",
    "Features",
    "Sheet",
    "check_writable",
    "is_table",
    "read_features",
    "read_sheet",
    "write_csv",
    "write_sheet",
]
