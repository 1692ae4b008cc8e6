"""The sheets that colleagues fill in."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

from skal._arrays import Positions
from skal.labelling.display import Layout
from skal.labelling.labeler import Labeler
from skal.sheets import Reading, read_sheet
from skal.sheets.text import key, tidy
from skal.sheets.write import write_delimited
from skal.sheets.write_excel import write_excel

ROW_NUMBER, ADDRESSEE, LABEL = "skal_row", "skal_for", "skal_label"
_ADDED_BY_LABEL_STUDIO = ("id", "created_at", "updated_at")  # to its CSV and JSON-MIN exports


@dataclass(frozen=True)
class Reply:
    """A row as it came back.

    Attributes
    ----------
    place : str
        Where it is in its file, for messages.
    cells : dict of str to str
        By the keys of the columns' names.
    """

    place: str
    cells: dict[str, str]
    label: str
    who: str


def write_form(labeler: Labeler, rows: Positions, who: str, file: BinaryIO, suffix: str) -> None:
    """Write rows with an empty first column for their labels, and no hint of the model's view."""
    sheet, shown = labeler.table.sheet, Layout(labeler.table).shown
    header = [labeler.table.target, *(sheet.names[index] for index in shown), ROW_NUMBER, ADDRESSEE]
    body = [["", *sheet.cells[row][shown], int(sheet.row_numbers[row]), who] for row in rows]
    if suffix == ".xlsx":
        classes = sorted(labeler.labels.classes.names, key=str.casefold)
        write_excel(file, header, body, bool(sheet.origin.delimiter), classes)
    else:  # Excel needs the mark to open UTF-8
        marked = replace(sheet, origin=replace(sheet.origin, needs_bom=True))
        write_delimited(file, marked, [header, *body], suffix)


def read_form(path: Path, target: str, encoding: str | None = None) -> list[Reply]:
    """Read any table that has the target's column."""
    sheet = read_sheet(path, Reading(target, encoding=encoding))
    column = sheet.column(target if sheet.find(LABEL) is None else LABEL)
    lacking = _ADDED_BY_LABEL_STUDIO if sheet.find("annotation_id") is not None else ()
    replies = []
    for number, texts in zip(
        sheet.row_numbers, map(sheet.texts.__getitem__, range(len(sheet.texts))), strict=True
    ):
        cells = {
            key(n): t for n, t in zip(sheet.names, texts, strict=True) if key(n) not in lacking
        }
        who = user_name(cells.get("annotator", "")) if lacking else cells.get(ADDRESSEE, "")
        replies.append(Reply(f"row {number}", cells, texts[column], tidy(who) or path.stem))
    return replies


def user_name(person: str) -> str:
    """Name one of Label Studio's users, whom its exports may only number."""
    return f"user {person}" if person.isdecimal() else person
