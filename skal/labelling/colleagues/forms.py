"""The sheets that colleagues fill in."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO

from skal._arrays import Positions
from skal._checks import require
from skal.labelling.display import Layout
from skal.labelling.labeler import Labeler
from skal.sheets import Reading, read_sheet
from skal.sheets.cells import as_text
from skal.sheets.labels import LabelColumns
from skal.sheets.labels.tag_lists import NO_TAGS, as_list, join_tags
from skal.sheets.text import key, tidy
from skal.sheets.write import write_delimited
from skal.sheets.write_excel import Form, write_excel

ROW_NUMBER, ADDRESSEE, LABEL = "skal_row", "skal_for", "skal_label"
_ADDED_BY_LABEL_STUDIO = ("id", "created_at", "updated_at")  # to its CSV and JSON-MIN exports
_FORMS: dict[str, Callable[[list[str]], Form]] = {
    "classes": lambda classes: Form(
        classes, warning="That is none of the classes so far. Keep it as a new one?"
    ),
    "numbers": lambda _: Form(is_number=True, warning="That is not a number."),
    "tags": lambda tags: Form(
        [*(join_tags([tag]) for tag in tags), NO_TAGS],
        advice=f"Type several tags with commas between them, or {NO_TAGS}. A blank is no answer.",
    ),
}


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
    label: Any
    who: str


def write_form(labeler: Labeler, rows: Positions, who: str, file: BinaryIO, suffix: str) -> None:
    """Write rows with an empty first column for their labels, and no hint of the model's view."""
    table, shown = labeler.table, Layout(labeler.table).shown
    sheet, first = table.sheet, LABEL if table.label_columns.tags else table.target
    header = [first, *(sheet.names[index] for index in shown), ROW_NUMBER, ADDRESSEE]
    body = [["", *sheet.cells[row][shown], int(sheet.row_numbers[row]), who] for row in rows]
    if suffix == ".xlsx":
        words = sorted(labeler.labels.codebook.vocabulary.names, key=str.casefold)
        write_excel(file, header, body, bool(sheet.origin.delimiter), _FORMS[labeler.kind](words))
    else:  # Excel needs the mark to open UTF-8
        marked = replace(sheet, origin=replace(sheet.origin, needs_bom=True))
        write_delimited(file, marked, [header, *body], suffix)


def read_form(path: Path, target: str) -> tuple[list[Reply], str | None]:
    """Read any table that has the target's labels. Also return its delimiter, if it has one."""
    sheet = read_sheet(path, Reading(target))
    columns = LabelColumns.of(sheet, target if sheet.find(LABEL) is None else LABEL)
    require(columns.positions, f"{path} has no column {target!r}; it has {sheet.names[:30]}")
    lacking = _ADDED_BY_LABEL_STUDIO if sheet.find("annotation_id") is not None else ()
    replies = []
    for position, label in enumerate(columns.cells([])):
        named = zip(sheet.names, sheet.texts[position], strict=True)
        cells = {key(name): text for name, text in named if key(name) not in lacking}
        who = user_name(cells.get("annotator", "")) if lacking else cells.get(ADDRESSEE, "")
        label = _annotated(label) if cells.get("annotation_id") else label
        place = f"row {sheet.row_numbers[position]}"
        replies.append(Reply(place, cells, label, tidy(who) or path.stem))
    return replies, sheet.origin.delimiter


def _annotated(label: Any) -> Any:
    """Unpack what Label Studio's flat exports hold. A blank there is a choice of nothing."""
    text = as_text(label)
    items = as_list(label) if text.startswith(("[{", "{")) else None
    if items is None:
        return label if text else []
    return [one.get("number", one.get("rating")) if isinstance(one, dict) else one for one in items]


def user_name(person: str) -> str:
    """Name one of Label Studio's users, whom its exports may only number."""
    return f"user {person}" if person.isdecimal() else person
