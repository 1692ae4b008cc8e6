"""Choose the reader for a file."""

import re
from dataclasses import replace
from pathlib import Path

from skal._checks import require
from skal._files import decode, read_blocks
from skal.inputs.pictures import list_pictures
from skal.sheets.delimited import check_size_quickly, read_delimited
from skal.sheets.grid import Grid, Reading
from skal.sheets.numeric import read_numeric
from skal.sheets.records import read_json, read_parquet
from skal.sheets.workbook import read_workbook

MAX_BYTES = 4_000_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON_LINES = (".jsonl", ".ndjson")
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')


def is_table(path: Path) -> bool:
    """Say whether a file's name is that of a table, and not of an editor's lock or backup."""
    readable = suffix_of(path) in (".csv", ".tsv", ".parquet", *JSON_LINES, *WORKBOOKS)
    return readable and path.is_file() and not path.name.startswith((".", "~$"))


def read_grid(path: Path, reading: Reading) -> Grid:
    """Read a file by its suffix. A folder is a table of its pictures' paths."""
    if path.is_dir():
        pictures = list_pictures(path)
        require(pictures, "it is a folder with no JPEG, PNG or WebP picture in it")
        return Grid([[picture] for picture in pictures], header=["picture"])
    with path.open("rb") as file:
        start = file.read(4)
    if suffix_of(path) == ".parquet":
        return read_parquet(path)
    if suffix_of(path) in WORKBOOKS:
        return read_workbook(path, reading)
    require(
        start not in (b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"),
        "it is not text; if it is a workbook or Parquet, end its name in .xlsx, .xls or .parquet",
    )
    usual = usual_delimiter(path)
    check_size_quickly(read_blocks(path, MAX_BYTES), usual, reading)
    text, encoding = decode(b"".join(read_blocks(path, MAX_BYTES)), reading.encoding, "--encoding")
    guessed = reading.encoding is None and encoding == "Windows-1252"
    needs_bom = encoding.lower() not in ("ascii", "utf-8") or text.startswith(
        "\ufeff"
    )  # for Excel's sake
    text = text.removeprefix("\ufeff")
    if suffix_of(path) in (".json", *JSON_LINES) or _JSON_START.match(text):
        grid = read_json(text)
    else:
        quick = read_numeric(text, reading) if usual == "," else None
        grid = quick or read_delimited(text, usual, reading)
    notes = ["The text is read as Windows-1252; --encoding names another."] * guessed
    return replace(grid, notes=notes + grid.notes, needs_bom=needs_bom)


def usual_delimiter(path: Path) -> str:
    """Return the delimiter that a file's name suggests."""
    return "\t" if suffix_of(path) in (".tsv", ".tab") else ","


def suffix_of(path: Path) -> str:
    """Return the suffix that names a file's format, whether or not it is zipped."""
    return Path(path.name.lower().removesuffix(".gz")).suffix
