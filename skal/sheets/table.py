"""A sheet as something to learn from: its features, and the labels that it already has."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._checks import require
from skal.sheets.cells import Formula, as_text
from skal.sheets.classes import UNLABELLED, Classes
from skal.sheets.columns import read_features
from skal.sheets.grid import Reading
from skal.sheets.ids import SAVED_INDEX
from skal.sheets.numbers import is_number, read_numbers
from skal.sheets.sheet import Sheet
from skal.sheets.text import BLANKS, key, tidy

ORIGIN, WEIGHT = "skal_origin", "skal_weight"
_WRITTEN_BY_PROGRAMS = {"na", "n/a", "#n/a", "nan", "null", "<na>", "\\n"}


@dataclass(frozen=True)
class Table:
    """A sheet, understood."""

    sheet: Sheet
    target: str
    features: Any  # a pandas DataFrame
    kinds: dict[str, str]  # of its columns, as in `Features`
    ignored: set[int]  # columns that say nothing about their rows
    labels: NDArray[np.object_]  # the target's cells; `None` where there is no label
    codes: NDArray[np.intp]
    origins: NDArray[np.object_]  # of the labels: "file" or, in an export, "answer" or "audit"
    audit_weights: dict[int, float]  # of an export's audit rows, by position
    classes: Classes
    notes: list[str]

    @cached_property
    def identities(self) -> NDArray[np.uint64]:
        """A hash of all that is learned from each row."""
        from pandas.util import hash_pandas_object

        hashed = {
            name: [0 if cell is None else hash(cell.tobytes()) for cell in self.features[name]]
            for name, kind in self.kinds.items()
            if kind.startswith("vector")
        }
        return hash_pandas_object(self.features.assign(**hashed), index=False).to_numpy()


def read_table(sheet: Sheet, reading: Reading, to_label: bool = False) -> Table:
    """Read the features and labels. A table ``to_label`` need not have its target column yet."""
    target = sheet.names[-1] if reading.target is None else reading.target
    ignored, notes = _columns(sheet, reading.ignore), []
    column = sheet.find(target) if to_label else sheet.column(target)
    _refuse_formulas(sheet, ignored)
    if column is None:
        # Taking a misspelt label column for a feature would throw its labels away, and leak them.
        alike = sheet.lookalike(target)
        require(
            alike is None or sheet.find(alike) in ignored,
            f"{sheet.path} has no column {target!r}. Did you mean {alike!r}? If not, add an empty "
            f"column {target!r} to the file, or --ignore the other",
        )
        notes.append(f"{sheet.path} has no column {target!r}, so it gives no labels.")
    labels = np.full(len(sheet.cells), None) if column is None else _single(sheet, column)

    texts = list(map(as_text, labels))
    counts = Counter(texts)
    origins = _origins(sheet)
    blanks = _blanks(counts, set(compress(texts, origins)), reading.na, to_label, notes)
    given = {text: count for text, count in counts.items() if text not in blanks}
    if not reading.exact_labels:
        _refuse_measurements(given, target, notes)
    classes, cells = Classes(reading.exact_labels), dict(zip(texts, labels, strict=True))
    known = {text: classes.code(cells[text]) for text in given}
    notes += _merged_spellings(known)
    codes = np.array([known.get(text, UNLABELLED) for text in texts], dtype=np.intp)
    origins[~origins.astype(bool)] = "file"
    labels[codes == UNLABELLED] = origins[codes == UNLABELLED] = None

    left_out = ignored if column is None else ignored | {column}
    features = read_features(sheet, left_out, _columns(sheet, reading.use), reading)
    ignored |= {
        index
        for index, name in enumerate(sheet.names)
        if SAVED_INDEX.fullmatch(key(name)) and name not in features.frame
    }
    notes += features.notes
    labelled = labels, codes, origins, _audit_weights(sheet, origins), classes
    return Table(sheet, target, features.frame, features.kinds, ignored, *labelled, notes)


def _columns(sheet: Sheet, names: Sequence[str]) -> set[int]:
    """Find columns by their names, which may also be joined by commas."""
    lists = [[name] if sheet.find(name) is not None else name.split(",") for name in names]
    return {sheet.column(name) for names in lists for name in names}


def _origins(sheet: Sheet) -> NDArray[np.object_]:
    """Return where skal said each label is from, if the sheet is an export, or else `None`."""
    if (column := sheet.find(ORIGIN)) is None:
        return np.full(len(sheet.cells), None)
    texts = sheet.texts[:, column].tolist()
    known = {text: key(text) for text in set(texts) if key(text) in ("file", "answer", "audit")}
    return np.array(list(map(known.get, texts)), dtype=object)


def _audit_weights(sheet: Sheet, origins: NDArray[np.object_]) -> dict[int, float]:
    rows, column = np.flatnonzero(origins == "audit"), sheet.find(WEIGHT)
    if column is None or len(rows) == 0:
        return dict.fromkeys(rows.tolist(), 1.0)
    weights = read_numbers([text.replace(",", ".") for text in sheet.texts[rows, column]], ".")
    return dict(zip(rows.tolist(), np.where(weights > 0, weights, 1.0).tolist(), strict=True))


def _refuse_formulas(sheet: Sheet, ignored: set[int]) -> None:
    if sheet.origin.header or sheet.origin.delimiter or not sheet.files:  # not a workbook
        return
    for index in sorted(set(range(len(sheet.names))) - ignored):
        if Formula in (kinds := list(map(type, sheet.cells[:, index]))):
            raise ValueError(
                f"{sheet.path}: row {sheet.row_numbers[kinds.index(Formula)]}, column "
                f"{sheet.names[index]!r} holds a formula that was never calculated. Open the file "
                "in a spreadsheet and save it, or --ignore the column."
            )


def _single(sheet: Sheet, column: int) -> NDArray[np.object_]:
    """Return a column's cells. Labelling tools put each in a list, which may be empty."""
    labels = sheet.cells[:, column].copy()
    if sheet.origin.delimiter:
        return labels
    for position, cell in enumerate(labels):
        if isinstance(cell, list | dict | np.ndarray):
            if (
                isinstance(cell, dict)
                or len(cell) > 1
                or any(isinstance(c, list | dict) for c in cell)
            ):
                raise ValueError(
                    f"{sheet.path}: row {sheet.row_numbers[position]} has the labels {cell!r:.60}, "
                    "and skal takes one plain label for each row."
                )
            labels[position] = cell[0] if len(cell) else None
    return labels


def _blanks(
    counts: Counter[str], exported: set[str], na: str | None, to_label: bool, notes: list[str]
) -> set[str]:
    """Return the texts that mean "no label". NA is that in R's files, and a class in others."""
    empty = {text for text in counts if not key(text)}
    doubtful = [text for text in counts if key(text) and key(text) in BLANKS]
    if na:
        return empty | set(doubtful if na == "blank" else ())
    doubtful = [text for text in doubtful if text not in exported]
    missing = {text for text in doubtful if key(text) in _WRITTEN_BY_PROGRAMS}
    others = counts.keys() - missing - empty
    mostly = sum(counts[text] for text in missing) > counts.total() / 2
    among_numbers = others and all(map(is_number, others))
    if not (mostly or among_numbers or (to_label and not empty)):
        missing = set()
    for text in doubtful:
        taken, other = ("no label", "class") if text in missing else ("a class", "blank")
        notes.append(
            f"{text!r} in {counts[text]:,} rows is taken as {taken}; or pass --na {other}."
        )
    return empty | missing


def _refuse_measurements(counts: dict[str, int], name: str, notes: list[str]) -> None:
    """Codes such as 1.1 repeat, and measurements hardly do."""
    decimals = [
        n for text, n in counts.items() if is_number(text) and re.search(r"[.,]\d*[1-9]", text)
    ]
    if len(decimals) > 20:
        require(
            sum(decimals) >= 2 * len(decimals) and len(decimals) <= 200,
            f"The column {name!r} seems to hold measurements, not classes. If they are the codes "
            "of classes, pass --exact-labels",
        )
        notes.append(f"The numbers in {name!r} are taken as codes of classes, not as measurements.")


def _merged_spellings(codes: dict[str, int]) -> list[str]:
    spellings: dict[int, dict[str, None]] = {}
    for text, code in codes.items():
        spellings.setdefault(code, {})[repr(tidy(text))] = None
    merged = [" = ".join(list(group)[:3]) for group in spellings.values() if len(group) > 1]
    note = f"Taken as one class: {'; '.join(merged[:5])}. --exact-labels keeps them apart."
    return [note] if merged else []
