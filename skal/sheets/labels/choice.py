"""Tell classes, numbers and tags apart, where the user has not said which the labels are."""

import re
from collections import Counter

import numpy as np

from skal._checks import require
from skal.inputs.labels import MAX_CLASSES
from skal.sheets.labels.classes import ClassCodebook, parts_of
from skal.sheets.labels.codebook import Codebook
from skal.sheets.labels.columns import LISTS, LabelCells
from skal.sheets.labels.numbers import NumberCodebook
from skal.sheets.labels.tag_lists import as_list
from skal.sheets.labels.tags import TagCodebook
from skal.sheets.numbers import is_fraction, is_number, read_number
from skal.sheets.own import LOW, PREDICTION, TAG_CHANCES
from skal.sheets.text import BLANKS, key, tidy

CODEBOOKS: dict[str, type[Codebook]] = {
    one.kind: one for one in (ClassCodebook, NumberCodebook, TagCodebook)
}
FEW, MANY, MOST_CODES = 8, 20, 200  # distinct numbers
_PADDED_CODE = re.compile(r"0\d+")


def codebook_for(column: LabelCells) -> type[Codebook]:
    """Return the kind of a table's labels. Where that is in doubt, say how to choose."""
    kind = column.reading.kind
    require(kind in (None, *CODEBOOKS), f"kind must be one of {list(CODEBOOKS)}, not {kind!r}")
    if column.columns.tags:
        require(kind in (None, "tags"), f"Several columns of labels are tags, and not {kind}")
        return TagCodebook
    if kind is None and not column.reading.exact_labels:
        counts = {text: n for text, n in column.counts.items() if key(text) not in BLANKS}
        kind = _exported_as(column) or _if_tags(column, counts) or _if_numbers(column, counts)
    return CODEBOOKS[kind or "classes"]


def _exported_as(column: LabelCells) -> str | None:
    """Know an export of these labels by the columns that go with its predictions."""
    sheet = column.sheet

    def filled(name: str) -> list[bool] | None:
        index = sheet.find(name)
        return None if index is None else [bool(key(text)) for text in sheet.texts[:, index]]

    if not column.exported or not all(map(key, column.exported)):
        return None
    predicted = filled(PREDICTION)
    marks = {"numbers": LOW, "tags": TAG_CHANCES}
    return next((kind for kind in marks if predicted and filled(marks[kind]) == predicted), None)


def _if_tags(column: LabelCells, counts: dict[str, int]) -> str | None:
    """Take lists for tags, and text whose parts recur, alone or in another order."""
    lists = [as_list(column.distinct[text]) for text in counts]
    is_typed = any(isinstance(column.distinct[text], LISTS) for text in counts)
    if any(len(one or ()) > 1 for one in lists) and (is_typed or _are_quoted(counts)):
        return _taken(column, "tags", "classes")
    if is_typed:
        return _taken(column, "classes", "tags")
    texts = {key(text).replace(" ", ""): text for text in counts if not is_number(text)}
    sets = Counter(map(parts_of, texts.values()))
    uses = Counter(part for parts in sets for part in parts)
    several = [parts for parts in sets if len(parts) > 1]
    shared = [parts for parts in several if sets[parts] > 1 or all(uses[p] > 1 for p in parts)]
    is_clear = any(
        sets[parts] > 1 or all(frozenset([part]) in sets for part in parts) for parts in several
    )
    if is_clear and 2 * len(shared) >= len(several):
        return _taken(column, "tags", "classes")
    if any(uses[part] > 1 for parts in several for part in parts):
        return _taken(column, "classes", "tags")
    return None


def _if_numbers(column: LabelCells, counts: dict[str, int]) -> str | None:
    """Codes repeat, or count up from one to the next. Measurements hardly do."""
    numbers = {tidy(text): count for text, count in counts.items() if is_number(text)}
    if len(numbers) < max(0.8 * len(counts), 2) or any(map(_PADDED_CODE.fullmatch, numbers)):
        return None
    fractions = [count for text, count in numbers.items() if is_fraction(text)]
    is_varied = sum(fractions) < 2 * len(fractions) or len(fractions) > MOST_CODES
    if len(numbers) > MAX_CLASSES or (len(fractions) > MANY and is_varied):
        return _taken(column, "numbers", "classes")
    span = np.ptp([read_number(text, ".") for text in numbers])
    counts_up = not fractions and span < 2 * len(numbers)
    hardly_repeat = 2 * list(numbers.values()).count(1) > len(numbers)
    require(
        len(fractions) <= MANY and (counts_up or len(numbers) < FEW or not hardly_repeat),
        f"{column.sheet.path}: the labels, such as {', '.join(list(numbers)[:3])}, could be "
        "measurements or the codes of classes. Pass --kind numbers or --kind classes",
    )
    is_plain = counts_up and len(numbers) <= 2
    return None if is_plain else _taken(column, "classes", "numbers")


def _are_quoted(texts: dict[str, int]) -> bool:
    """Tell lists that a program spelt out from classes such as the range [1, 5]."""
    return any(re.match(r"""\s*[\[({]\s*['"]""", text) for text in texts)


def _taken(column: LabelCells, kind: str, other: str) -> str:
    column.notes.append(
        f"The labels are taken as {kind}. If they are {other}, pass --kind {other}."
    )
    return kind
