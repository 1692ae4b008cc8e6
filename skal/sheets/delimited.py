"""Split the text of a CSV or TSV file into cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

import numpy as np

from skal.sheets.grid import SAMPLE, Grid, Reading, check_size, mentions

MAX_CELL_LENGTH = 1_000_000
NO_DELIMITER = "\0"  # no text holds it, so each row is one cell
_DECLARED = re.compile(r'"?sep=(.)"?(?=[\r\n])')  # a first line that Excel obeys


def read_delimited(text: str, usual: str, reading: Reading) -> Grid:
    """Read with the delimiter that fits, or else the ``usual`` one for the file's suffix."""
    csv.field_size_limit(MAX_CELL_LENGTH)
    delimiter = find_delimiter(text, usual, reading)
    if declared := _DECLARED.match(text):
        text = text[declared.end() :]
    lines = list(io.StringIO(text, newline=""))
    if text.startswith("```") and lines[-1].strip() == "```":  # as copied from a chat
        lines[0] = lines[-1] = "\n"
    notes, quotes = [], reading.quotes
    # CSV has a standard for quotation marks. In a TSV or a list of lines, they are often just text.
    standard = delimiter not in ("\t", NO_DELIMITER)
    rows: list[list[str]] = []
    try:
        if quotes != "text":
            _collect(csv.reader(lines, delimiter=delimiter, strict=True), rows)
    except csv.Error as error:
        if standard or quotes or "limit" in str(error):
            raise ValueError(
                f"row {len(rows) + 1} has a stray or unclosed quotation mark, or a cell of over "
                f"{MAX_CELL_LENGTH:,} characters ({error}); --quotes text reads the marks as text."
            ) from error
        quotes = "text"
    if quotes is None and '"' in text and (row := _swallowing_row(rows, lines, delimiter)):
        if delimiter == "\t":
            quotes, reason = "text", "are taken as text; --quotes enclose joins what is between"
        else:
            reason = "make one cell of several lines; --quotes text keeps them apart"
        notes.append(f"The quotation marks of row {row} {reason}.")
    if quotes == "text":
        rows = []
        _collect((line.rstrip("\r\n").split(delimiter) for line in lines), rows)
    return Grid(rows, notes, delimiter=delimiter)


def check_size_quickly(blocks: Iterator[bytes], usual: str, reading: Reading) -> None:
    """Refuse too many cells before they are held: count the separators outside quotation marks."""
    first = next(blocks, b"")
    mark = ord(find_delimiter(first.decode("latin-1").replace("\0", ""), usual, reading))
    end = ord("\n" if b"\n" in first else "\r")
    cells, quoted = 0, False
    for block in chain([first], blocks):
        codes = np.frombuffer(block, np.uint8)
        separates = (codes == end) | (codes == (mark or end))
        # An inch mark opens no cell, and the tabs of a TSV are hardly ever enclosed.
        if mark != ord("\t") and (quoted or (separates[:-1] & (codes[1:] == ord('"'))).any()):
            inside = np.logical_xor.accumulate(codes == ord('"')) ^ quoted
            # A stray mark would hide the rest of the file, but no cell is as long as a block.
            quoted = bool(inside[-1]) and not inside[-MAX_CELL_LENGTH:].all()
            separates &= ~inside | (inside[-1] and not quoted)
        cells += int(np.count_nonzero(separates))
        check_size(cells)


def _collect(records: Iterable[list[str]], rows: list[list[str]]) -> None:
    cells = 0
    for record in records:
        cells += len(record)
        check_size(cells)
        rows.append(record)


def _swallowing_row(rows: list[list[str]], lines: list[str], delimiter: str) -> int | None:
    """Find a quotation that runs across cells, if the file is as regular with it left unjoined."""

    def shapes(widths: list[int]) -> set[int]:
        widest = max(widths, default=0)
        return set(widths[widths.index(widest) :]) if widest else set()  # titles are narrower

    joined = [len(row) for row in rows if row]
    apart = [line.count(delimiter) + 1 for line in lines if line.strip("\r\n")]
    if joined == apart or not shapes(apart) <= shapes(joined):
        return None
    spanning = re.compile(f"[\r\n{re.escape(delimiter)}]").search
    return next((n for n, row in enumerate(rows, 1) if any(map(spanning, row))), None)


def find_delimiter(text: str, usual: str, reading: Reading) -> str:
    """Return the delimiter that the user or the file names, or else the one that fits best."""
    if reading.delimiter:
        return {"tab": "\t", "none": NO_DELIMITER}.get(reading.delimiter, reading.delimiter)
    if declared := _DECLARED.match(text):
        return declared[1]
    lines = list(io.StringIO(text[:500_000], newline=""))
    # On a tie the rarer mark wins: commas also turn up in numbers and sentences.
    fitness = {mark: _fitness(lines, mark, usual, reading) for mark in "\t;|,"}
    best = max(fitness, key=fitness.__getitem__)
    return best if fitness[best] else NO_DELIMITER


def _fitness(lines: list[str], mark: str, usual: str, reading: Reading) -> tuple[Any, ...]:
    """Judge a delimiter: does it reveal the target's name, split most rows, and do so evenly.

    A mark that only occurs in the text of a single column gets an empty tuple.
    """
    top: list[list[str]] = []
    start = (reading.header_row or 1) - 1
    with suppress(csv.Error):
        top.extend(islice(csv.reader(lines, delimiter=mark), start, start + SAMPLE))
    rows = list(filter(None, top))
    if not (split := [row for row in rows if len(row) > 1]):
        return ()
    named, share = mentions(split, reading.target), len(split) / len(rows)
    width, alike = Counter(map(len, split)).most_common(1)[0]
    if len(rows[0]) > 1:
        credible = share > 0.5 or mark == usual
    else:  # the first line is a title, or else the name of the only column
        header = next(row for row in split if len(row) == width)
        prose = any(cell.startswith(" ") for cell in header[1:])
        even = mark == usual or (alike > 0.9 * len(rows[rows.index(header) :]))
        bars_at_once = mark == "|" and top[top.index(rows[0]) + 1] == header
        credible = share > 0.5 and even and not (prose or bars_at_once or reading.header_row)
    return (named, share, alike) if named or credible else ()
