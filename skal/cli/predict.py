"""``skal predict``: a saved learner's predictions for a table."""

import sys
from argparse import Namespace
from dataclasses import replace
from typing import Any

import numpy as np

from skal._checks import require
from skal._files import check_destination, write_atomically
from skal.cli.tables import reading_of
from skal.cli.terminal import note, printable, say
from skal.labelling.predict import predicted_parts
from skal.learner import ActiveLearner
from skal.sheets import Sheet, write_parts
from skal.sheets.cells import as_text
from skal.sheets.write import check_format


def run(options: Namespace) -> None:
    """Write the table with its predictions, a part at a time."""
    path = options.export
    options.file.stat()
    if path:
        check_format(path)
        check_destination(path, options.file, options.model)
        require(
            options.overwrite or not path.exists() or not path.stat().st_size,
            f"{path} exists, so it is left as it is. Choose another name, or pass --overwrite",
        )
    with options.model.open("rb") as file:
        require(
            file.read(2) == b"PK",
            f"{options.model} is no model; skal label --save-model writes one",
        )
    parts = predicted_parts(
        ActiveLearner.load(options.model), options.file, reading_of(options), note
    )
    if path is None:
        write_parts(
            map(_harmless, parts) if sys.stdout.isatty() else parts, sys.stdout.buffer, ".csv"
        )
        return
    with write_atomically(path, options.file) as file:
        write_parts(parts, file, path.suffix)
    say(f"The table, with predictions, is in {path}.")


def _harmless(part: tuple[Sheet, dict[str, Any]]) -> tuple[Sheet, dict[str, Any]]:
    """Spell out what would steer a terminal."""
    (sheet, additions), spell = part, np.frompyfunc(lambda cell: printable(as_text(cell)), 1, 1)
    header, cells = list(map(printable, sheet.header)), spell(sheet.texts[:, :])
    additions = {name: spell(np.array(column, dtype=object)) for name, column in additions.items()}
    return replace(sheet, header=header, cells=cells), additions
