"""Add a saved learner's predictions to a table of any length."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from skal._arrays import Positions
from skal._checks import require
from skal.inputs.estimators import is_fitted
from skal.inputs.rows import column_names, take
from skal.inputs.targets import target_of
from skal.labelling.export import blank_results, fill_in_batches, is_unseen, progress_bar
from skal.labelling.kinds import KINDS
from skal.labelling.kinds.kind import Columns, Kind
from skal.labelling.table_models import TableReader
from skal.learner import ActiveLearner
from skal.sheets import Reading, Sheet, read_parts
from skal.sheets.known import KnownColumns
from skal.sheets.own import PREDICTION
from skal.sheets.vectors import vector_width


def predicted_parts(
    learner: ActiveLearner, path: Path, reading: Reading, note: Callable[[list[str]], object]
) -> Iterator[tuple[Sheet, dict[str, Any]]]:
    """Yield runs of a table's rows, each with its predictions. Remarks go to ``note``."""
    kind = KINDS[target_of(learner.estimator, learner.y_training).name]
    require(is_fitted(learner.estimator), f"The model cannot predict: it needs {kind.needs}")
    read, notes = _reader(learner, reading)
    said: set[str] = set()
    with progress_bar(total=1.0, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:
        for sheet, share in read_parts(path, reading):
            rows, positions = read(sheet), np.arange(len(sheet.cells))
            note([line for line in [*sheet.notes, *notes.values()] if line not in said])
            said.update(sheet.notes, notes.values())
            report = partial(_advance, bar, (share - bar.n) / len(positions))
            if isinstance(learner.estimator, TableReader):
                positions = positions[~is_unseen(rows, learner.estimator.columns, positions)]
            columns, predict = blank_results(kind, sheet), partial(_predict, kind, learner, rows)
            fill_in_batches(columns, learner, predict, positions, report)
            yield sheet, columns


def _predict(kind: Kind, learner: ActiveLearner, rows: Any, positions: Positions) -> Columns:
    words = getattr(learner, "classes_", np.empty(0))
    columns = kind.columns(kind.outputs(learner, take(rows, positions)), words, ", ")
    is_graded = hasattr(learner, "predict_proba") or hasattr(learner.estimator, "predict_interval")
    return columns if is_graded else {PREDICTION: columns[PREDICTION]}


def _advance(bar: Any, step: float, count: int) -> None:
    bar.update(min(count * step, 1 - bar.n))


def _reader(
    learner: ActiveLearner, reading: Reading
) -> tuple[Callable[[Sheet], Any], dict[str, str]]:
    """Return the function from a sheet to the learner's kind of rows, and where its remarks go."""
    estimator, taught = learner.estimator, learner.X_training
    if isinstance(estimator, TableReader):
        known = KnownColumns(estimator.columns, reading)
        return lambda sheet: known.read(sheet, estimator.spellings), known.notes
    notes: dict[str, str] = {}
    return lambda sheet: _rows_like(taught, sheet, reading, notes), notes


def _rows_like(taught: Any, sheet: Sheet, reading: Reading, notes: dict[str, str]) -> Any:
    """Read a sheet for a learner that was taught in Python, by the types of the rows it holds."""
    import pandas as pd

    require(
        not hasattr(taught, "tocsr"), "The model learned from a sparse matrix, which no table holds"
    )
    frame = pd.DataFrame(
        taught.to_dict(as_series=False) if hasattr(taught, "get_columns") else taught
    )
    frame = frame.infer_objects()
    if (names := column_names(taught)) is None or not all(isinstance(n, str) for n in names):
        skipped = {sheet.find(name) for name in reading.ignore}
        names = [
            n for i, n in enumerate(sheet.names) if i not in skipped and not n.startswith("skal_")
        ]
        require(
            len(names) == frame.shape[1],
            f"The model's {frame.shape[1]} columns have no names, so {sheet.path} must have just "
            f"those, in order, and it has {len(names)}. --ignore leaves columns out",
        )
    kinds = {"i": "number .", "u": "number .", "f": "number .", "M": "date day-first"}
    types = dict(zip(names, frame.dtypes, strict=True))
    columns = {name: kinds.get(dtype.kind, "raw") for name, dtype in types.items()}
    for name, (_, cells) in zip(names, frame.items(), strict=True):
        if not cells.map(type).eq(str).any() and (width := vector_width(cells[:200])):
            columns[name] = f"vector {width}"
    known = KnownColumns(columns, reading)
    rows = known.read(sheet)
    notes.update(known.notes)
    for name, dtype in types.items():
        if dtype.kind == "M":
            rows[name] = pd.to_datetime(rows[name], unit="s")
        elif dtype.kind == "b":
            rows[name] = rows[name].str.lower().isin(["true", "1"])
        elif columns[name] == "raw":
            rows[name] = (
                rows[name].mask(rows[name] == "").astype(dtype if dtype == "category" else object)
            )
    if len(taught.shape) == 1:
        return rows.iloc[:, 0].fillna("")
    return rows.set_axis(frame.columns, axis=1) if column_names(taught) else rows.to_numpy()
