"""Sets of tags as people type and save them."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Positions
from skal._checks import require
from skal.inputs.labels import MAX_CLASSES
from skal.sheets.cells import as_text
from skal.sheets.labels.classes import ClassCodebook
from skal.sheets.labels.codebook import Codebook
from skal.sheets.labels.columns import LabelCells
from skal.sheets.labels.tag_lists import (
    MEANS_NO_TAGS,
    NO_TAGS,
    as_list,
    at_commas,
    join_tags,
    separator_in,
    split_tags,
    tag_list,
)
from skal.sheets.lazy import objects
from skal.sheets.text import BLANKS, key

TagTuple = tuple[Any, ...]


class TagCodebook(Codebook):
    """Each distinct set of tags is a label, and so is the empty set.

    A name lists its tags in alphabetical order, and a cell holds their codes in the vocabulary.
    """

    kind, noun = "tags", "tag"

    def __init__(self, exact: bool = False, separator: str = ", ", na: str | None = None) -> None:
        super().__init__()
        self._na = na
        self._tags, self.separator = ClassCodebook(exact), separator

    @classmethod
    def read(cls, column: LabelCells) -> tuple[Self, Positions]:
        """Split each label. A blank is no label, and an empty list is a label of no tags."""
        labels, separator = _split_all(column)
        for text in _unlabelled(column, labels):
            del labels[text]
        written = {";": "; ", "|": "|"}.get(separator, ", ")
        book = cls(column.reading.exact_labels, written, column.reading.na)
        tags = {as_text(tag): tag for one in [column.columns.tags, *labels.values()] for tag in one}
        book._check_count(tags)
        codes = {text: book._tags.code(tag) for text, tag in tags.items()}
        column.notes.extend(book._tags.merged_spellings(codes, "tag"))
        if separator and (whole := [name for name in book._tags.names if "," in name]):
            column.notes.append(f"Tags are parted by {separator!r}, so {whole[0]!r} is one tag.")
        return book, column.codes({text: book.code(one) for text, one in labels.items()})

    @property
    def vocabulary(self) -> ClassCodebook:
        """The single tags."""
        return self._tags

    def parse(self, label: Any) -> TagTuple:
        """Take a list, or text with commas, semicolons or bars. A known tag is never split."""
        require(key(as_text(label)), f"A label cannot be blank; {NO_TAGS} gives a row no tags")
        is_wary = isinstance(label, str) and separator_in(label)

        def split(piece: str) -> list[str]:
            parts = self._known_runs(piece.split(","))
            return [piece] if is_wary and not all(part in self._tags for part in parts) else parts

        tags = self.words(split_tags(label, split))
        self._check_count(tags)
        return tags

    def is_blank(self, label: Any) -> bool:
        """Tell a mark for a blank from one for no tags."""
        if (text := key(as_text(label))) in MEANS_NO_TAGS or as_list(label) == []:
            return self._na == "blank" and text != NO_TAGS
        return super().is_blank(label)

    def name(self, value: TagTuple) -> str:
        """List the tags."""
        names = {self._tags.identity(tag): self._tags.name(tag) for tag in reversed(value)}
        return join_tags(sorted(names.values(), key=str.casefold))

    def value(self, name: str) -> TagTuple:
        """Split at every separator outside quotation marks."""
        return tuple(map(self._tags.value, self.words(split_tags(name, at_commas))))

    def words(self, value: TagTuple) -> tuple[str, ...]:
        """Return the tags."""
        return tuple(as_text(tag).strip() for tag in value)

    def identity(self, value: TagTuple) -> frozenset[str]:
        """Ignore the tags' order."""
        return frozenset(map(self._tags.identity, value))

    def values(self) -> NDArray[np.object_]:
        """Return frozensets of the vocabulary's `values`."""
        tags = self._tags.values().tolist()
        return objects([frozenset(tags[at] for at in one) for one in self.cells])

    def word_codes(self, code: int) -> tuple[int, ...]:
        """Return the codes of a label's tags."""
        return tuple(self.cells[code])

    def column(self, codes: Positions) -> NDArray[np.object_]:
        """Return lists, which are spelt as the table spells its own."""
        cells = [tag_list(list(tags), self.separator) for tags in self.values()]
        return objects([*cells, None])[codes]

    def copy(self) -> Self:
        """Copy the vocabulary too."""
        twin = super().copy()
        twin._tags = self._tags.copy()
        return twin

    def _cell(self, value: TagTuple) -> list[int]:
        return sorted({self._tags.code(tag) for tag in value})

    def _known_runs(self, parts: list[str]) -> list[str]:
        """Join again the neighbours that are one tag with commas in its name."""
        longest = max((name.count(",") for name in self._tags.names), default=0) + 1
        runs = []
        while parts:
            sizes = range(min(longest, len(parts)), 1, -1)
            size = next((size for size in sizes if ",".join(parts[:size]) in self._tags), 1)
            runs.append(",".join(parts[:size]))
            parts = parts[size:]
        return runs

    def _check_count(self, tags: Iterable[str]) -> None:
        new = {self._tags.identity(tag) for tag in tags if tag not in self._tags}
        count = len(self._tags.names) + len(new)
        require(count <= MAX_CLASSES, f"There are {count:,} tags, and the limit is {MAX_CLASSES:,}")


def _split_all(column: LabelCells) -> tuple[dict[str, TagTuple], str]:
    """Return the tags of each filled cell, and the column's separator if that is no comma.

    Beside another separator, a comma parts only tags that the column has elsewhere.
    """
    cells = {text: cell for text, cell in column.distinct.items() if key(text)}
    texts = [cell for cell in cells.values() if isinstance(cell, str) and as_list(cell) is None]
    separator = _usual_separator(texts)

    def split_each(split: Any) -> dict[str, TagTuple]:
        labels = {}
        for text, cell in cells.items():
            try:
                labels[text] = split_tags(cell, split)
            except ValueError as error:
                raise ValueError(f"{column.place(text)}: {error}") from None
        return labels

    if not separator:
        return split_each(at_commas), ""
    alone = {key(as_text(tag)) for one in split_each(lambda p: [p]).values() for tag in one}
    labels = split_each(lambda p: at_commas(p) if set(map(key, at_commas(p))) <= alone else [p])
    return labels, separator


def _usual_separator(texts: list[str]) -> str:
    """Return what parts the tags of distinct texts, or nothing for commas.

    A stray semicolon or line break must not turn every other row's list into one long name.
    """
    marks = Counter(filter(None, map(separator_in, texts)))
    lists = [text for text in texts if "," in text and not separator_in(text)]
    uses = Counter(part for text in lists for part in set(map(key, at_commas(text))))
    are_strays = len(lists) > marks.total() and max(uses.values()) > 1
    return marks.most_common(1)[0][0] if marks and not are_strays else ""


def _unlabelled(column: LabelCells, labels: dict[str, TagTuple]) -> list[str]:
    """Return the texts that mean "no label", such as an NA that is nowhere beside another tag."""
    na, counts = column.reading.na, column.counts
    texts = [text for text in labels if text not in column.exported and key(text) != NO_TAGS]
    uses = Counter(as_text(tag).strip() for one in labels.values() if len(one) > 1 for tag in one)
    marks = [text for text in texts if labels[text] and key(text) in BLANKS]
    empty = [text for text in texts if not labels[text]]
    if na:
        return marks + empty if na == "blank" else []
    marks = [text for text in marks if not uses[text.strip()]]
    for text in marks:
        column.notes.append(
            f"{text!r} in {counts[text]:,} rows is taken as no label; or pass --na class."
        )
    if empty:
        column.notes.append(
            f"{sum(counts[text] for text in empty):,} rows are taken to have no tags. If they have "
            "no label yet, pass --na blank."
        )
    return marks
