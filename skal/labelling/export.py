"""The files that a labelling ends with: the table with its results, and the model."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Positions
from skal._checks import require
from skal._files import check_destination, write_atomically
from skal._progress import ProgressBar
from skal.inputs.pictures import PictureError, open_picture
from skal.labelling.kinds.kind import Columns, Kind
from skal.labelling.labels import Labels
from skal.labelling.model import Fitted
from skal.labelling.store import Store, file_digest
from skal.learner import ActiveLearner
from skal.models.embedder import embedder_of
from skal.sheets import Sheet, Table, check_writable, write_sheet
from skal.sheets.labels import UNLABELLED
from skal.sheets.own import ORIGIN, RESULTS, WEIGHT

BATCH = 4000  # rows whose outputs a thread holds at once
THREADS = 4


def results(table: Table, labels: Labels, fitted: Fitted) -> dict[str, Any]:
    """Return the label columns with the answers in them, and predictions for the other rows."""
    origin, weights = np.full((2, len(labels.codes)), None)
    origin[labels.codes != UNLABELLED] = "answer"
    origin[labels.is_given] = table.origins[labels.is_given]
    origin[labels.audit], weights[labels.audit] = "audit", labels.weights
    predicted = blank_results(fitted.kind, table.sheet)
    if fitted.can_predict and len(rest := np.flatnonzero(labels.codes == UNLABELLED)):
        rest = rest[~is_unseen(table.features, table.kinds, rest)]
        with progress_bar(total=len(rest), unit=" rows", unit_scale=True) as bar:
            fill_in_batches(predicted, fitted.learner, fitted.predictions, rest, bar.update)
    is_weighted = (labels.weights != 1).any() or table.sheet.find(WEIGHT) is not None
    given = _tag_columns(table, labels) if table.label_columns.tags else _column(table, labels)
    return given | {ORIGIN: origin} | predicted | ({WEIGHT: weights} if is_weighted else {})


def blank_results(kind: Kind, sheet: Sheet) -> Columns:
    """Return empty columns for predictions, and for any that the sheet has from another kind."""
    names = [*kind.results, *(name for name in RESULTS if sheet.find(name) is not None)]
    return {name: np.full(len(sheet.cells), None) for name in names}


def _column(table: Table, labels: Labels) -> Columns:
    cells, is_kept = labels.codebook.column(labels.codes), labels.codebook.keeps_cells
    return {table.target: np.where(labels.is_given & is_kept, table.labels, cells)}


def _tag_columns(table: Table, labels: Labels) -> Columns:
    """Write 0 and 1, or booleans where the table has those. A new tag gets a column."""
    own, tags, sheet = table.label_columns, labels.codebook.vocabulary, table.sheet
    codes = dict(
        zip((sheet.names[at] for at in own.positions), map(tags.code, own.tags), strict=True)
    )
    new = sorted(set(range(len(tags.names))) - set(codes.values()))
    codes |= {own.name_for(tags.names[code]): code for code in new}
    rows = np.flatnonzero(labels.codes != UNLABELLED)
    is_boolean = bool in map(type, sheet.cells[:, own.positions[0]])
    marks = np.full((len(labels.codes), len(tags.names)), None)
    marks[rows] = labels.marks(rows).astype(bool if is_boolean else int)
    return {name: marks[:, code] for name, code in codes.items()}


def is_unseen(frame: Any, kinds: dict[str, str], rows: Positions) -> NDArray[np.bool_]:
    """Mark the rows that hold only pictures, none of which can be read. They get no prediction."""

    def opens(path: str) -> bool:
        with suppress(PictureError):
            return open_picture(path, 1) is not None
        return False

    if set(kinds.values()) != {"picture"}:
        return np.zeros(len(rows), dtype=bool)
    return np.array([not any(map(opens, paths)) for paths in frame.to_numpy()[rows]], dtype=bool)


def fill_in_batches(
    columns: Columns,
    learner: ActiveLearner,
    predict: Callable[[Positions], Columns],
    rows: Positions,
    report: Callable[[int], object],
) -> None:
    """Put some rows' predictions in ``columns``, using several cores."""
    from joblib import cpu_count

    batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    embedder = embedder_of(learner.estimator, None)  # which has threads of its own
    n_threads = 1 if embedder and embedder.columns else min(cpu_count(), THREADS)
    workers = ThreadPoolExecutor(n_threads)
    try:
        parts = (workers.map if n_threads > 1 else map)(predict, batches)
        for batch, part in zip(batches, parts, strict=True):
            for name, cells in part.items():
                columns[name][batch] = cells
            report(len(batch))
    finally:
        workers.shutdown(cancel_futures=True)


def progress_bar(**options: Any) -> Any:
    """Return a bar that appears on standard error once predicting has taken two seconds."""
    interval = 0.2 if sys.stderr.isatty() else 10  # a log gets a line now and then
    return ProgressBar(desc="Predicting", delay=2, leave=False, mininterval=interval, **options)


def check_export(table: Table, store: Store, path: Path, overwrite: bool) -> None:
    """Insist that a table can be written to ``path``, and that it holds nobody's work."""
    check_writable(table.sheet, path)
    check_replaceable(store, path, overwrite)


def check_replaceable(store: Store, path: Path, overwrite: bool) -> None:
    """Insist that ``path`` is free, or is as these answers' last export or model left it."""
    check_destination(path, store.path, *store.sheet.files)
    occupied = path.exists() and path.stat().st_size
    require(
        overwrite or not occupied or store.has_exported(file_digest(path)),
        f"{path} was changed since it was exported, or is not from these answers, so it is "
        "left as it is. Choose another name, or pass --overwrite",
    )


def write_table(table: Table, store: Store, columns: Columns, path: Path, overwrite: bool) -> None:
    """Write the table with more columns."""
    with _export(store, path, overwrite) as file:
        write_sheet(table.sheet.with_decimal(table.codebook.decimal), columns, file, path.suffix)


def write_model(store: Store, fitted: Fitted, path: Path, overwrite: bool) -> None:
    """Write the model as a saved learner."""
    require(
        fitted.can_predict, f"There is no model to save to {path}: that takes {fitted.kind.needs}"
    )
    with _export(store, path, overwrite) as file, TemporaryDirectory(dir=path.parent) as folder:
        fitted.learner.save(draft := Path(folder, "model"))  # only its owner can enter the folder
        file.write(draft.read_bytes())


@contextmanager
def _export(store: Store, path: Path, overwrite: bool) -> Iterator[BinaryIO]:
    with write_atomically(path, *store.sheet.files) as file:
        yield file
        file.flush()
        store.add_export(file_digest(Path(file.name)))
        check_replaceable(store, path, overwrite)  # writing takes time, in which people save
