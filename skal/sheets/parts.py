"""Read a table of any length in parts, so that memory does not grow with it."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from skal._checks import require
from skal._files import ENCODINGS, read_blocks
from skal.sheets.delimited import MAX_CELL_LENGTH, find_delimiter, read_delimited
from skal.sheets.files import JSON_LINES, MAX_BYTES, suffix_of, usual_delimiter
from skal.sheets.grid import Grid, Reading
from skal.sheets.records import read_json, read_parquet_parts
from skal.sheets.sheet import Sheet, body_of, filled_rows, header_row, read_sheet, sheet_from

PART = 4_000_000  # characters
Part = tuple[Sheet, float]


def read_parts(path: Path, reading: Reading) -> Iterator[Part]:
    """Yield runs of rows with one header, each with the share of the file that is then read.

    A workbook, a JSON array and a small file come whole.
    """
    suffix, is_zipped = suffix_of(path), path.suffix.lower() == ".gz"
    is_large = path.is_file() and path.stat().st_size * (20 if is_zipped else 1) > PART
    try:
        if suffix == ".parquet" and path.is_file():
            yield from _numbered(path, read_parquet_parts(path))
            return
        if is_large and suffix in JSON_LINES:
            yield from _numbered(path, _json_grids(path, reading))
            return
        if is_large and suffix in (".csv", ".tsv", ".tab", ".txt"):
            yield from _delimited_parts(path, reading)
            return
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path}: it is truncated, damaged or not gzipped ({error}).") from error
    except UnicodeError as error:
        advice = "save it as UTF-8, or name its encoding with --encoding"
        raise ValueError(f"{path}: its text cannot be decoded; {advice}.") from error
    except (ValueError, LookupError) as error:
        raise ValueError(f"{path}: {error}") from error
    yield read_sheet(path, reading), 1.0


def _numbered(path: Path, grids: Iterator[tuple[Grid, float]]) -> Iterator[Part]:
    before, has_rows = 0, False
    for grid, share in grids:
        body = {number: row for number, row in enumerate(grid.rows, before + 1) if row}
        before += len(grid.rows)
        if body:
            yield sheet_from(path, grid, grid.header or [], body, []), share
            has_rows = True
    require(has_rows, "it has no rows")


def _json_grids(path: Path, reading: Reading) -> Iterator[tuple[Grid, float]]:
    """Read twice, because a key may first appear on the last line."""

    def grids(header: list[str]) -> Iterator[tuple[Grid, float]]:
        before = 0
        for lines, share in _texts(path, _encoding(path, reading)):
            yield (
                read_json("".join(lines).removesuffix("\n").removesuffix("\r"), header, before),
                share,
            )
            before += len(lines)

    return grids(list(dict.fromkeys(name for grid, _ in grids([]) for name in grid.header or [])))


def _delimited_parts(path: Path, reading: Reading) -> Iterator[Part]:
    encoding, usual = _encoding(path, reading), usual_delimiter(path)
    before, top, header, has_rows = 0, 0, [], False
    held: list[str] = []  # the last row so far, whose quoted cell may go on in the next lines
    for (lines, share), after in pairwise(chain(_texts(path, encoding), [([], 1.0)])):
        lines = held + lines
        if not before:
            reading = replace(reading, delimiter=find_delimiter("".join(lines), usual, reading))
        cut = _last_row(lines, reading) if after[0] else len(lines)
        lines, held = lines[:cut], lines[cut:]
        try:
            grid = read_delimited("".join(lines), usual, reading)
        except ValueError as error:
            raise ValueError(f"counting from row {before + 1}, {error}") from error
        notes, rows = list(grid.notes), filled_rows(grid.rows, before)
        if not before:
            top = header_row(rows, reading, notes)
            header = rows[top]
        body = body_of(rows, top, header, notes, is_start=not before, is_end=not after[0])
        before += len(grid.rows)
        if body:
            grid = replace(grid, needs_bom=encoding.lower() not in ("ascii", "utf-8"))
            yield sheet_from(path, grid, header, body, notes), share
            has_rows = True
    require(has_rows, "it has a header and no rows")


def _last_row(lines: list[str], reading: Reading) -> int:
    """Return the line on which the last row starts."""
    if reading.quotes == "text" or not any('"' in line for line in lines):
        return len(lines)
    csv.field_size_limit(MAX_CELL_LENGTH)
    reader = csv.reader(lines, delimiter=reading.delimiter or ",")
    try:
        return [0, *(reader.line_num for _ in reader)][-2]
    except csv.Error:  # reading these lines names the cause
        return len(lines)


def _texts(path: Path, encoding: str) -> Iterator[tuple[list[str], float]]:
    with path.open("rb") as file:
        content: Any = gzip.open(file) if path.suffix.lower() == ".gz" else file  # noqa: SIM115
        text, start = io.TextIOWrapper(content, encoding, newline=""), "\ufeff"
        while lines := text.readlines(PART):
            lines[0], start = lines[0].removeprefix(start), ""
            yield lines, file.tell() / path.stat().st_size


def _encoding(path: Path, reading: Reading) -> str:
    """Go by the first block that is not plain ASCII."""
    import chardet

    telling = next((b for b in read_blocks(path, MAX_BYTES) if not b.isascii() or 0 in b), b"")
    lines = telling if 0 in telling else telling[: telling.rfind(b"\n") + 1]  # whole characters
    found = chardet.detect(lines, max_bytes=len(lines) + 1, include_encodings=ENCODINGS)
    return reading.encoding or {"ascii": "utf-8"}.get(name := found["encoding"] or "ascii", name)
