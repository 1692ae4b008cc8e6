"""Open a table, and its answers, as the options say."""

from argparse import Namespace
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

from skal._checks import require
from skal.cli.terminal import note
from skal.labelling import Labeler, Store
from skal.labelling.kinds import KINDS
from skal.sheets import Reading, Sheet, Table, read_sheet, read_table
from skal.sheets.labels import UNLABELLED
from skal.sheets.own import ORIGIN
from skal.sheets.text import key


def open_sheet(path: Path, options: Namespace) -> Sheet:
    """Read a table, and tell the user what was assumed."""
    require(options.target is None or key(options.target), "--target must be a column's name")
    sheet = read_sheet(path, reading_of(options))
    note(sheet.notes)
    return sheet


def answers_path(options: Namespace) -> Path:
    """Return where the answers are, or will be."""
    return options.answers or Store.default_path(options.file)


def open_labeler(
    sheet: Sheet, answers: Path | Literal[False], options: Namespace, **more: Any
) -> Labeler:
    """Set up the labelling of a sheet whose label column may be absent."""
    names = "classes", "find", "encoder", "policy", "seed", "accept_changes", "recover"
    given = {name: getattr(options, name) for name in names if name in options}
    labeler = Labeler(sheet, answers=answers, **vars(reading_of(options)) | given | more)
    note(labeler.notes[len(sheet.notes) :])
    return labeler


def labelled_rows(path: Path, options: Namespace) -> tuple[Any, NDArray[Any], str]:
    """Return the features and labels of the rows that have a label, and the kind of those."""
    sheet, reading = open_sheet(path, options), reading_of(options)
    if options.command == "train":  # its tables need not share their columns
        reading = replace(reading, ignore=_had(sheet, reading.ignore), use=_had(sheet, reading.use))
    table = read_table(sheet, reading)
    name, book, labelled = table.target, table.codebook, table.codes != UNLABELLED
    note(table.notes)
    require(len(book.names) > 1, f"The column {name!r} of {path} needs {KINDS[book.kind].needs}")
    count = len(book.vocabulary.names or book.names)
    note([f"Labels: {name}, with {count:,} {book.kind} in {labelled.sum():,} rows."])
    if options.command == "compare":
        note(_unfair(table))
    codes = table.codes[labelled]  # for classes, since scorers such as f1 look for a class 1
    y = codes if book.kind == "classes" else book.values()[codes]
    return table.features[labelled], y, book.kind


def _unfair(table: Table) -> list[str]:
    """Say if the labelled rows are, or may be, no fair sample of the table."""
    harm = "the scores are biased, and the ranking may not hold. Use skal label --audit instead."
    if picked := (table.origins == "answer").sum():
        return [f"Warning: skal picked {picked:,} of these rows because they are hard, so {harm}"]
    if (table.codes == UNLABELLED).mean() > 0.2 and table.sheet.find(ORIGIN) is None:
        return [f"Many rows have no label. If skal query picked those that do, {harm}"]
    return []


def reading_of(options: Namespace) -> Reading:
    """Return the options that are about reading a table."""
    return Reading(
        **{
            field.name: getattr(options, field.name)
            for field in fields(Reading)
            if field.name in options
        }
    )


def _had(sheet: Sheet, names: Any) -> list[str]:
    parts = [*names, *",".join(names).split(",")]
    return [name for name in parts if sheet.find(name) is not None]
