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
from tqdm import tqdm

from skal._arrays import Floats, Positions
from skal._checks import require
from skal._files import check_destination, write_atomically
from skal.inputs.pictures import PictureError, open_picture
from skal.labelling.labels import Labels
from skal.labelling.model import Fitted
from skal.labelling.store import Store, file_digest
from skal.learner import ActiveLearner
from skal.models.embedder import embedder_of
from skal.sheets import Table, check_writable, write_sheet
from skal.sheets.classes import UNLABELLED
from skal.sheets.table import ORIGIN, WEIGHT

PREDICTION, CONFIDENCE = "skal_prediction", "skal_confidence"
BATCH = 4000  # rows whose probabilities a thread holds at once
THREADS = 4


def results(table: Table, labels: Labels, fitted: Fitted) -> dict[str, Any]:
    """Return the label column with the answers in it, and predictions for its other rows."""
    cells = np.array([*labels.classes.cells, None], dtype=object)  # UNLABELLED indexes the last
    origin, predictions, confidence, weights = np.full((4, len(labels.codes)), None)
    origin[labels.codes != UNLABELLED] = "answer"
    origin[labels.is_given] = table.origins[labels.is_given]
    origin[labels.audit], weights[labels.audit] = "audit", labels.weights
    if fitted.can_predict and len(rest := np.flatnonzero(labels.codes == UNLABELLED)):
        with progress_bar(total=len(rest), unit=" rows", unit_scale=True) as bar:
            codes, confidence[rest] = predict_in_batches(
                fitted.learner, fitted.predict, rest, bar.update
            )
        predictions[rest] = cells[codes]
        unseen = rest[is_unseen(table.features, table.kinds, rest)]
        predictions[unseen] = confidence[unseen] = None
    is_weighted = (labels.weights != 1).any() or table.sheet.find(WEIGHT) is not None
    return {
        table.target: np.where(labels.is_given, table.labels, cells[labels.codes]),
        ORIGIN: origin,
        PREDICTION: predictions,
        CONFIDENCE: confidence,
    } | ({WEIGHT: weights} if is_weighted else {})


def is_unseen(frame: Any, kinds: dict[str, str], rows: Positions) -> NDArray[np.bool_]:
    """Mark the rows that hold only pictures, none of which can be read. They get no prediction."""

    def opens(path: str) -> bool:
        with suppress(PictureError):
            return open_picture(path, 1) is not None
        return False

    if set(kinds.values()) != {"picture"}:
        return np.zeros(len(rows), dtype=bool)
    return np.array([not any(map(opens, paths)) for paths in frame.to_numpy()[rows]], dtype=bool)


def predict_in_batches(
    learner: ActiveLearner,
    predict: Callable[[Positions], tuple[Any, Floats]],
    rows: Positions,
    report: Callable[[int], object],
) -> tuple[Any, Floats]:
    """Return the rows' classes and their probabilities, to three decimals, using several cores."""
    from joblib import cpu_count

    batches = [rows[start : start + BATCH] for start in range(0, len(rows), BATCH)]
    embedder = embedder_of(learner.estimator, None)  # which has threads of its own
    n_threads = 1 if embedder and embedder.columns else min(cpu_count(), THREADS)
    parts, workers = [], ThreadPoolExecutor(n_threads)
    try:
        for part in (workers.map if n_threads > 1 else map)(predict, batches):
            parts.append(part)
            report(len(part[0]))
    finally:
        workers.shutdown(cancel_futures=True)
    classes, confidence = map(np.concatenate, zip(*parts, strict=True))
    return classes, confidence.astype(float).round(3)


def progress_bar(**options: Any) -> Any:
    """Return a bar that appears on standard error once predicting has taken two seconds."""
    interval = 0.2 if sys.stderr.isatty() else 10  # a log gets a line now and then
    return tqdm(desc="Predicting", delay=2, leave=False, mininterval=interval, **options)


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


def write_table(store: Store, columns: dict[str, Any], path: Path, overwrite: bool) -> None:
    """Write the table with more columns."""
    with _export(store, path, overwrite) as file:
        write_sheet(store.sheet, columns, file, path.suffix)


def write_model(store: Store, fitted: Fitted, path: Path, overwrite: bool) -> None:
    """Write the model as a saved learner."""
    require(
        fitted.can_predict, f"There is no model to save to {path}: that takes labels of two classes"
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
