"""Open a table as the options say."""

from argparse import Namespace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._checks import require
from skal.cli.terminal import note
from skal.labelling import Session, TableModel
from skal.sheets import Classes, Sheet, read_features, read_sheet
from skal.sheets.classes import UNLABELLED
from skal.sheets.text import key


def open_sheet(path: Path, options: Namespace) -> Sheet:
    """Read a table, and tell the user what was assumed."""
    require(options.target is None or key(options.target), "--target must be a column's name")
    sheet = read_sheet(path, options.target, options.encoding, options.sheet, options.header_row)
    note(sheet.notes)
    return sheet


def open_session(sheet: Sheet, options: Namespace) -> Session:
    """Set up the labelling of a sheet whose label column may be absent."""
    target = options.target
    if sheet.find(target) is None:
        # Taking a misspelt label column for a feature would throw its labels away, and leak them.
        alike = sheet.lookalike(target)
        require(
            alike is None or sheet.find(alike) in _ignored(sheet, options),
            f"{sheet.path} has no column {target!r}. Did you mean {alike!r}? If not, add an empty "
            f"column {target!r} to the file, or --ignore the other",
        )
        note([f"{sheet.path} has no column {target!r}, so it gives no labels."])
    frame = _features(sheet, sheet.find(target), options)
    return Session(sheet, target, TableModel(frame, options.policy, options.seed), options.seed)


def labelled_rows(path: Path, options: Namespace) -> tuple[Any, NDArray[np.intp]]:
    """Return the features and class codes of the rows that have a label."""
    sheet = open_sheet(path, options)
    name = sheet.names[-1] if options.target is None else options.target
    codes = Classes().read(sheet.cells[:, sheet.column(name)], name)
    labelled = codes != UNLABELLED
    require(codes.max() > 0, f"The column {name!r} of {path} needs labels of two classes or more")
    frame = _features(sheet, sheet.column(name), options)
    note([f"Labels: {name}, with {codes.max() + 1} classes in {labelled.sum():,} rows."])
    return frame[labelled], codes[labelled]


def _features(sheet: Sheet, target: int | None, options: Namespace) -> Any:
    left_out = _ignored(sheet, options) | (set() if target is None else {target})
    features = read_features(sheet, left_out, options.decimal, options.dates)
    note(features.notes)
    return features.frame


def _ignored(sheet: Sheet, options: Namespace) -> set[int]:
    """Resolve --ignore, whose names may also be joined by commas."""
    lists = [[name] if sheet.find(name) is not None else name.split(",") for name in options.ignore]
    names = [name for names in lists for name in names]
    if options.command == "train":  # its tables need not share their columns
        names = [name for name in names if sheet.find(name) is not None]
    return {sheet.column(name) for name in names}
