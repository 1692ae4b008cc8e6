"""Open a table, and its answers, as the options say."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from skal._arrays import Positions
from skal._checks import require
from skal.cli.terminal import note
from skal.labelling import Labeler, Store
from skal.policy import Policy
from skal.sheets import Reading, Sheet, read_sheet, read_table
from skal.sheets.classes import UNLABELLED
from skal.sheets.text import key


def open_sheet(path: Path, options: Namespace) -> Sheet:
    """Read a table, and tell the user what was assumed."""
    require(options.target is None or key(options.target), "--target must be a column's name")
    sheet = read_sheet(path, _reading(options))
    note(sheet.notes)
    return sheet


@contextmanager
def open_labeler(
    sheet: Sheet, answers: Path | None, options: Namespace, audit: int = 0
) -> Iterator[Labeler]:
    """Set up the labelling of a sheet whose label column may be absent."""
    policy = Policy.resolve(options.policy)
    table = read_table(sheet, _reading(options), to_label=True)
    note(table.notes)
    with Store.open(answers, table, options.accept_changes, options.recover) as store:
        note(store.notes)
        with closing(Labeler(table, store, audit, policy, options.seed)) as labeler:
            yield labeler


def labelled_rows(path: Path, options: Namespace) -> tuple[Any, Positions]:
    """Return the features and class codes of the rows that have a label."""
    sheet, reading = open_sheet(path, options), _reading(options)
    if options.command == "train":  # its tables need not share their columns
        reading = replace(reading, ignore=_had(sheet, reading.ignore), use=_had(sheet, reading.use))
    table = read_table(sheet, reading)
    name, codes, labelled = table.target, table.codes, table.codes != UNLABELLED
    note(table.notes)
    require(codes.max() > 0, f"The column {name!r} of {path} needs labels of two classes or more")
    note([f"Labels: {name}, with {codes.max() + 1} classes in {labelled.sum():,} rows."])
    return table.features[labelled], codes[labelled]


def _reading(options: Namespace) -> Reading:
    return Reading(**{field.name: getattr(options, field.name) for field in fields(Reading)})


def _had(sheet: Sheet, names: Any) -> list[str]:
    parts = [*names, *",".join(names).split(",")]
    return [name for name in parts if sheet.find(name) is not None]
