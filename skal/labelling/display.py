"""What a person is shown of a row, in any front end."""

import base64
import io
import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from PIL import Image

from skal.inputs.pictures import PictureError, open_picture
from skal.labelling.kinds import KINDS
from skal.labelling.labeler import Labeler
from skal.labelling.questions import Question
from skal.sheets import Table
from skal.sheets.numbers import is_number
from skal.sheets.own import OWN_PREFIX
from skal.sheets.text import key

PATIENCE = 0.1  # seconds for which a person may wait on a refit
KEYS = "123456789"
MIN_FOLDED = (
    16  # numbers in a list, or in columns such as e0, e1, ..., that are taken for an embedding
)


@dataclass(frozen=True)
class Choice:
    """A class or tag on offer. ``key`` picks it, unless that is empty."""

    key: str
    name: str
    chance: float | None


class Layout:
    """Sorts a table's columns into those worth reading, and long runs of numbers beside them.

    Attributes
    ----------
    shown, folded : list of int
    pictures : list of str
    """

    def __init__(self, table: Table) -> None:
        self._table, names = table, table.sheet.names
        own = [i for i, n in enumerate(names) if key(n).startswith(OWN_PREFIX)]
        columns = [i for i in range(len(names)) if i not in (*own, *table.label_columns.positions)]
        families: dict[str, list[int]] = defaultdict(list)
        for index in columns:
            kind, _, width = table.kinds.get(names[index], "").partition(" ")
            if kind in ("number", "vector"):
                count = int(width) if kind == "vector" else 1
                families[re.sub(r"\d+", "#", names[index])] += [index] * count
        folded = {i for family in families.values() if len(family) >= MIN_FOLDED for i in family}
        has_more = len(folded) < len(table.kinds)
        self.folded = sorted(folded) if has_more else []
        self.shown = [index for index in columns if not (has_more and index in folded)]
        self.pictures = [name for name, kind in table.kinds.items() if kind == "picture"]

    def fields(self, position: int, columns: list[int]) -> list[tuple[str, str]]:
        """Return the names and texts of some of a row's cells."""
        sheet = self._table.sheet
        texts = sheet.texts[position]
        return [(sheet.names[index], texts[index].replace("\r\n", "\n")) for index in columns]

    def open_pictures(self, position: int, side: int) -> list[Image.Image | str]:
        """Return a row's pictures, at most ``side`` pixels each way, or why one cannot be shown."""
        pictures: list[Image.Image | str] = []
        for path in filter(
            None, (self._table.features[name].iat[position] for name in self.pictures)
        ):
            try:
                picture = open_picture(path, side)
                picture.thumbnail((side, side))
                pictures.append(picture)
            except PictureError as error:
                pictures.append(str(error))
        return pictures

    def summary(self, position: int, length: int = 100) -> str:
        """Return a line by which to know a row: its longest text, or else its first cells."""
        texts = [" ".join(text.split()) for _, text in self.fields(position, self.shown)]
        longest = max(texts, key=len, default="")
        line = longest if " " in longest else ", ".join(filter(None, texts))
        return line if len(line) <= length else f"{line[: length - 1]}…"


def choices(labeler: Labeler, question: Question) -> list[Choice]:
    """Return the classes or tags to offer.

    A few keep their keys from row to row, since keys that swap cause slips. Of many, the likeliest
    come first. An audit row gets no hint of the model's view, which would sway the test.
    """
    names, is_blind = labeler.labels.codebook.vocabulary.names, _is_blind(labeler, question)
    chances = {} if is_blind else labeler.suggestions(question.position)
    if len(names) <= 10 and all(len(name) == 1 and name in "0123456789" for name in names):
        return [Choice(name, name, chances.get(name)) for name in sorted(names)]
    keys = [""] * len(KEYS) if has_numbers(names) else KEYS
    if len(names) > len(KEYS):
        names = [] if is_blind else list(dict.fromkeys([*chances, *reversed(names)]))
    return [Choice(k, name, chances.get(name)) for k, name in zip(keys, names, strict=False)]


def hint(labeler: Labeler, question: Question) -> str:
    """Return the model's view of a row, where that is not among the `choices`."""
    suggested = {} if _is_blind(labeler, question) else labeler.suggestions(question.position)
    return KINDS[labeler.kind].hint(suggested) if suggested else ""


def remarks(labeler: Labeler, label: Any, is_checked: bool = True) -> list[str]:
    """Name the new classes or tags in a label that is not saved yet, and any cause for doubt.

    Near misses are named too, unless the label ``is_checked`` for those already.
    """
    book = labeler.labels.codebook
    value, lines = book.parse(label), []
    for word in (word for word in book.words(value) if word not in book.vocabulary):
        meant = None if is_checked else book.vocabulary.lookalike(word)
        slip = f" Did you mean {meant}? /undo takes it back." if meant else ""
        lines.append(f"New {book.noun}: {word}.{slip}")
    return list(filter(None, [*lines, book.remark(value)]))


def _is_blind(labeler: Labeler, question: Question) -> bool:
    return question.audit or question.position in labeler.labels.audit


def has_numbers(names: list[str]) -> bool:
    """Say whether a typed number could be a class, and so cannot stand for a key."""
    return any(map(is_number, names))


def data_url(picture: Image.Image) -> str:
    """Return a picture as an address that holds it. Only its pixels are passed on."""
    kind, content = "png" if max(picture.size) <= 256 else "jpeg", io.BytesIO()
    picture.save(content, kind, quality=90)
    return f"data:image/{kind};base64,{base64.b64encode(content.getvalue()).decode()}"
