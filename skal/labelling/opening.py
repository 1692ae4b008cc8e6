"""Read what a labelling starts from: the table, as its saved answers say it is to be read."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from skal._checks import require
from skal._files import check_destination
from skal.labelling import database
from skal.labelling.store import Store
from skal.sheets import Reading, Sheet, Table, read_sheet, read_table, sheet_of
from skal.sheets.labels import LabelColumns
from skal.sheets.text import key

PathLike = str | os.PathLike[str]


def target_name(target: Any) -> str:
    """Check a column's name, or join those of several 0/1 columns."""
    names = [target] if isinstance(target, str) or not hasattr(target, "__iter__") else list(target)
    require(
        names and all(isinstance(name, str) and key(name) for name in names),
        "target must be a column's name, or a list of the names of 0/1 columns",
    )
    return ",".join(names)


def sheet_from(data: Any, reading: Reading) -> Sheet:
    """Read a path or a data frame."""
    if isinstance(data, str | os.PathLike):
        return read_sheet(Path(data), reading)
    return data if isinstance(data, Sheet) else sheet_of(data)


def answers_path(sheet: Sheet, answers: PathLike | Literal[False] | None) -> Path | None:
    """Return where the answers go, if anywhere."""
    if answers is False:
        return None
    require(
        answers is not None or sheet.files,
        'Say where to save the answers, as in answers="labels.skal", or pass answers=False',
    )
    path = Store.default_path(sheet.files[0]) if answers is None else Path(answers)
    check_destination(path, *sheet.files)
    return path


def table_to_label(sheet: Sheet, reading: Reading, answers: Path | None) -> Table:
    """Read a table. Unless the user names the kind of its labels, their answers remember it."""
    if reading.kind is None and answers and answers.exists():
        target = LabelColumns.of(sheet, reading.target or "").key
        reading = replace(reading, kind=database.saved_kinds(answers, *sheet.files).get(target))
    return read_table(sheet, reading, to_label=True)
