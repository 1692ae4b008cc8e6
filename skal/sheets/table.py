"""A sheet as something to learn from: its features, and the labels that it already has."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._checks import require
from skal.sheets.cells import Formula
from skal.sheets.columns import read_features
from skal.sheets.grid import Reading
from skal.sheets.ids import SAVED_INDEX
from skal.sheets.labels import UNLABELLED, Codebook, LabelColumns
from skal.sheets.labels.choice import codebook_for
from skal.sheets.labels.columns import LabelCells
from skal.sheets.numbers import read_numbers
from skal.sheets.own import ORIGIN, WEIGHT
from skal.sheets.sheet import Sheet
from skal.sheets.text import key


@dataclass(frozen=True)
class Table:
    """A sheet, understood."""

    sheet: Sheet
    target: str
    features: Any  # a pandas DataFrame
    kinds: dict[str, str]  # of its columns, as in `Features`
    ignored: set[int]  # columns that say nothing about their rows
    label_columns: LabelColumns
    codebook: Codebook
    labels: NDArray[np.object_]  # their cells, for an export; `None` where there is no label
    codes: NDArray[np.intp]
    origins: NDArray[np.object_]  # of the labels: "file" or, in an export, "answer" or "audit"
    audit_weights: dict[int, float]  # of an export's audit rows, by position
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
    label_columns = LabelColumns.of(sheet, target)
    _refuse_formulas(sheet, ignored)
    if not label_columns.positions:
        require(to_label, f"{sheet.path} has no column {target!r}; it has {sheet.names[:30]}")
        # Taking a misspelt label column for a feature would throw its labels away, and leak them.
        alike = sheet.lookalike(target)
        require(
            alike is None or sheet.find(alike) in ignored,
            f"{sheet.path} has no column {target!r}. Did you mean {alike!r}? If not, add an empty "
            f"column {target!r} to the file, or --ignore the other",
        )
        notes.append(f"{sheet.path} has no column {target!r}, so it gives no labels.")
    left_out = ignored | set(label_columns.positions)
    features = read_features(sheet, left_out, _columns(sheet, reading.use), reading)

    cells, origins = label_columns.cells(notes), _origins(sheet)
    is_exported = origins.astype(bool)
    labels = LabelCells(
        label_columns, cells, reading, is_exported, to_label, features.decimal, notes
    )
    codebook, codes = codebook_for(labels).read(labels)
    cells = labels.single().cells if codebook.keeps_cells else codebook.column(codes)
    origins[~is_exported] = "file"
    cells[codes == UNLABELLED] = origins[codes == UNLABELLED] = None

    ignored |= {
        index
        for index, name in enumerate(sheet.names)
        if SAVED_INDEX.fullmatch(key(name)) and name not in features.frame
    }
    notes += features.notes
    labelled = label_columns, codebook, cells, codes, origins, _audit_weights(sheet, origins)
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
