"""Take in colleagues' answers. Nothing that is there already is replaced unasked."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from skal._checks import require
from skal.labelling.colleagues.forms import ROW_NUMBER, Reply, read_form
from skal.labelling.colleagues.label_studio import read_annotations
from skal.labelling.database import Record
from skal.labelling.kinds import KINDS
from skal.labelling.labeler import Labeler
from skal.labelling.matching import locate
from skal.labelling.opening import PathLike
from skal.labelling.store import Answer
from skal.sheets.labels import Codebook
from skal.sheets.text import key

ALIKE = 0.9  # the share of an edited cell's text that must be as it was handed out


@dataclass
class Collected:
    """What became of some sheets.

    Attributes
    ----------
    added : Counter
        The new answers, by who gave them.
    n_known, n_blank : int
        Answers that were in already, and rows with no label.
    conflicts : list of str
        The new answers that differ from a row's label.
    refused : list of str
        Each answer that was not taken in, and why.
    notes : list of str
    """

    added: Counter[str] = field(default_factory=Counter)
    n_known: int = 0
    n_blank: int = 0
    conflicts: list[str] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def collect(
    labeler: Labeler,
    files: Sequence[PathLike],
    by: str | None = None,
    overwrite: bool = False,
    classes: Iterable[str] = (),
) -> Collected:
    """Save the labels in filled-in sheets or Label Studio exports. Doing it again adds nothing.

    Parameters
    ----------
    labeler : Labeler
    files : list of paths
    by : str, optional
        Who answered. By default, whoever a sheet was dealt to, or else the file's name.
    overwrite : bool
        Replace labels that differ. Otherwise the earlier one stays, and the row is in dispute.
    classes : list of str
        New classes or tags to accept, although they look like slips or like marks for a blank.
    """
    known = labeler.labels.codebook.copy()
    for name in classes:
        known.vocabulary.named(name)
    result = Collected()
    placed = [one for path in map(Path, files) for one in _placed(labeler, known, path, result)]
    spelt = _spellings(known, [value for *_, value in placed], result)

    labels, answers = labeler.labels, []
    same, numbers = labels.codebook.same, labeler.table.sheet.row_numbers
    said = defaultdict(list)
    current: dict[int, str] = {}
    for one in labels.answers:
        said[one.position, key(one.who)].append(one.label)
    for path, person, position, value in placed:
        if (label := spelt.get(value)) is None:
            continue
        who, earlier = by or person, current.get(position) or labels.name(position)
        differs = earlier is not None and not same(earlier, label)
        # A copy of the table brings back the table's own labels, which are nobody's answers.
        is_echo = labels.is_given[position] and not differs and not said[position, key(who)]
        is_known = any(same(label, other) for other in said[position, key(who)])
        if is_echo or (is_known and not (overwrite and differs)):
            result.n_known += 1
            continue
        kind = "change" if differs and overwrite else "answer"
        answers.append(Answer(position, label, kind=kind, who=who, source=path.name))
        said[position, key(who)].append(label)
        result.added[who] += 1
        current[position] = label if overwrite else earlier or label
        if differs:
            outcome = "replaces" if overwrite else "differs from"
            result.conflicts.append(
                f"Row {numbers[position]}: {who}'s {label} {outcome} {earlier}."
            )
    if answers:
        labeler.store.add_all(answers)
    return result


def agreement(labeler: Labeler) -> dict[tuple[str, str], tuple[int, int, float]]:
    """For each two people, return the rows they agree on, those they both answered, and a figure.

    For classes and whole sets of tags that is Cohen's kappa, or NaN if both gave all of those rows
    one label. For numbers it is the mean absolute difference.
    """
    book = labeler.labels.codebook.copy()
    views: dict[str, dict[int, int]] = defaultdict(dict)
    for one in labeler.labels.answers:
        if one.label is not None and (one.kind == "answer" or one.source):
            views[one.who or "you"][one.position] = book.named(one.label)
    pairs = {}
    for first, second in combinations(sorted(views), 2):
        if shared := views[first].keys() & views[second].keys():
            ours, theirs = (
                np.array([views[who][row] for row in shared]) for who in (first, second)
            )
            figure = KINDS[labeler.kind].agreement(ours, theirs, book)
            pairs[first, second] = int(np.sum(ours == theirs)), len(shared), figure
    return pairs


def _placed(
    labeler: Labeler, book: Codebook, path: Path, result: Collected
) -> Iterator[tuple[Path, str, int, Any]]:
    """Yield the file, the person, the row and the value of each label that can be taken in."""
    target, is_json = labeler.table.target, path.suffix.lower() == ".json"
    annotations = read_annotations(path, target) if is_json else None
    replies, delimiter = read_form(path, target) if annotations is None else (annotations, None)
    labelled = [one for one in replies if not book.is_blank(one.label)]
    result.n_blank += len(replies) - len(labelled)
    book, said = book.for_sheet([one.label for one in labelled], delimiter), {""}
    for reply, position in zip(labelled, _positions(labeler, labelled, path, result), strict=True):
        try:
            require(position is not None, "no row of the table is like it. Restore its cells")
            value = book.parse(reply.label)
        except ValueError as error:
            result.refused.append(f"{path}, {reply.place}: {error}")
            continue
        if (remark := book.remark(value)) not in said:
            said.add(remark)
            result.notes.append(f"{path}, {reply.place}: {remark}")
        yield path, reply.who, position or 0, value


def _spellings(book: Codebook, values: list[Any], result: Collected) -> dict[Any, str]:
    """Name each value. One with a new class or tag that looks like a slip is left out."""
    slips, known = set(), book.vocabulary
    for word, count in Counter(word for one in values for word in book.words(one)).most_common():
        if meant := known.lookalike(word):
            slips.add(word)
            result.refused.append(
                f"{word.strip()!r}, in {count} rows, is no {book.noun}. Did you mean {meant!r}? "
                "Correct it, or name it with --classes, and import again."
            )
        elif word not in known:
            result.notes.append(f"New {book.noun}: {word.strip()}")
            known.named(word)
    sound = [value for value in dict.fromkeys(values) if slips.isdisjoint(book.words(value))]
    return {value: book.name(value) for value in sound}


def _positions(
    labeler: Labeler, replies: list[Reply], path: Path, result: Collected
) -> list[int | None]:
    """Find each reply's row by its cells. Its number only chooses among rows that fit."""
    store, sheet = labeler.store, labeler.table.sheet
    numbered = {str(number): position for position, number in enumerate(sheet.row_numbers.tolist())}
    dealt = [one for one in store.answers if one.kind == "out"]
    numbered |= {str(one.row): one.position for one in dealt}  # the table may be sorted anew
    theirs = {(str(one.row), one.who): one.position for one in dealt}
    places = {reply.place: reply for reply in replies}  # a task may have several annotations
    records, hints = [], []
    for turn, reply in enumerate(places.values()):
        cells = {name: text for name, text in reply.cells.items() if name in store.columns}
        require(cells, f"{path} has none of the columns of {sheet.path}")
        number = reply.cells.get(ROW_NUMBER, "").strip().removesuffix(".0")
        hints.append(hint := theirs.get((number, reply.who), numbered.get(number)))
        records.append(
            Record(turn, "", 0, cells, None, False, position=turn if hint is None else hint)
        )
    found = locate(records, sheet, store.columns, store.ignored)
    for turn, (place, record, hint) in enumerate(zip(places, records, hints, strict=True)):
        position = found[turn]
        if position is not None and (
            position == hint or _is_certain(labeler, record.cells, position)
        ):
            continue
        found[turn] = hint if hint is not None and _is_edit(labeler, record.cells, hint) else None
        if found[turn] is not None:
            result.notes.append(f"{path}, {place}: its cells were edited. Only its label is taken.")
    by_place = dict(zip(places, found, strict=True))
    return [by_place[reply.place] for reply in replies]


def _is_certain(labeler: Labeler, names: Iterable[str], position: int) -> bool:
    """Say whether a row's cells in some of the columns fit no different row."""
    store, texts = labeler.store, labeler.table.sheet.texts
    if set(map(key, labeler.table.kinds)) <= set(names):
        return True
    rows, own = np.arange(len(texts)), texts[position]
    for index in map(store.columns.__getitem__, names):
        rows = rows[texts[rows, index] == own[index]]
    return len(set(labeler.table.identities[rows])) == 1


def _is_edit(labeler: Labeler, cells: dict[str, str], position: int) -> bool:
    """Say whether cells are a row's but for one, which was corrected or which Excel mangled."""
    texts, columns = labeler.table.sheet.texts, labeler.store.columns
    own = {name: texts[position, columns[name]] for name in cells}
    changed = [name for name in cells if key(own[name]) != key(cells[name])]
    if len(changed) != 1:
        return not changed
    before, after = own[name := changed[0]], cells[name]
    if after.strip() and after in set(texts[:, columns[name]]):
        return False  # one column may have been sorted alone, and the label may be about it
    if SequenceMatcher(None, before[:5000], after[:5000], autojunk=False).ratio() >= ALIKE:
        return True
    return len(cells) > 2 and _is_certain(labeler, cells.keys() - {name}, position)
