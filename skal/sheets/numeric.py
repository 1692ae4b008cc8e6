"""A short cut for a large, clean CSV file of numbers: pandas parses them, and no cell is spelt."""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from skal._arrays import Floats
from skal.sheets.grid import SAMPLE, TOTALS, Grid, Reading
from skal.sheets.ids import is_named_like_id
from skal.sheets.lazy import LazyCells, objects
from skal.sheets.text import key

MIN_CHARACTERS = 1_000_000
MAX_OTHER_COLUMNS = 8  # each takes a pass over the lines
_PLAIN = re.compile(r"-?\d+(?:\.\d+)?(?:[eE][+-]?\d+)?|NA|")
_PADDED = re.compile(r",0\d\d"), re.compile(r"\n0\d\d")


def read_numeric(text: str, reading: Reading) -> Grid | None:
    """Return what the general reader would find, or `None` if the file needs that reader."""
    options = reading.header_row, reading.delimiter, reading.quotes, reading.decimal
    first, _, body = text.replace("\r\n", "\n").partition("\n")
    if len(body) < MIN_CHARACTERS or any(options) or any(mark in body for mark in '"\r\t;|'):
        return None
    header, lines = next(csv.reader([first])), objects(body.removesuffix("\n").split("\n"))
    sample = [line.split(",") for line in lines[:SAMPLE]]
    is_named = all(name[:1].isalpha() for name in header[1:]) and first.count('"') % 2 == 0
    if not is_named or {line.count(",") for line in lines} != {len(header) - 1}:
        return None
    numeric = [
        index
        for index, name in enumerate(header)
        if all(_PLAIN.fullmatch(row[index]) for row in sample)
        and any(row[index][-1:].isdigit() for row in sample)
        and not is_named_like_id(name or "column 1")
    ]
    if not numeric or len(header) - len(numeric) > MAX_OTHER_COLUMNS:
        return None
    if TOTALS & set(map(key, lines[-1].split(","))) or any(p.search(text) for p in _PADDED):
        return None
    middle = body.find("\n", len(body) // 2) + 1
    halves = [half for half in (body[:middle], body[middle:]) if half]
    try:
        with ThreadPoolExecutor(2) as workers:  # pandas lets other threads run while it parses
            values = np.vstack(list(workers.map(partial(_parse, columns=numeric), halves)))
    except ValueError:
        return None
    if np.isinf(values).any() or np.isnan(values).all(axis=1).any():  # an empty row, perhaps
        return None
    cells = LazyCells(
        (len(lines), len(header)),
        lambda position: lines[position].split(","),
        lambda rows, index: [_cell(line, index, len(header)) for line in lines[rows]],
    )
    numbers = dict(zip(numeric, values.T, strict=True))
    return Grid([], header=header, delimiter=",", cells=cells, numbers=numbers)


def _parse(text: str, columns: list[int]) -> Floats:
    import pandas as pd

    blanks = {"keep_default_na": False, "na_values": ["", "NA"], "skip_blank_lines": False}
    content = io.BytesIO(text.encode())
    return pd.read_csv(content, header=None, usecols=columns, dtype=float, **blanks).to_numpy()


def _cell(line: str, index: int, width: int) -> str:
    """Split no more of a line than it takes."""
    is_early = 2 * index < width
    return line.split(",", index + 1)[index] if is_early else line.rsplit(",", width - index)[1]
