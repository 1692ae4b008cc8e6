"""Which row to ask about, and how the labelling is going. There is no user interface here."""

from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy, deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest

from skal._arrays import Positions
from skal._checks import require
from skal._files import check_destination, write_atomically
from skal.labelling.model import TableModel
from skal.labelling.store import Answer, Store, file_digest
from skal.policy import PolicySource
from skal.sheets import Table, check_writable, write_sheet
from skal.sheets.classes import UNLABELLED
from skal.sheets.table import ORIGIN
from skal.sheets.text import key

WINDOW = 10  # labels over which the change in predictions is measured
WATCHED = 1000  # rows on which it is
QUICK_ROWS, QUICK_LABELS = 2000, 100  # past either, a refit and a pick are a noticeable wait
LABELS_FOR_A_PICK = 50  # so many labels let one more pick be made with no refit


@dataclass(frozen=True)
class Question:
    """A row to label, by its position in the sheet."""

    position: int
    audit: bool


@dataclass(frozen=True)
class Progress:
    """How the labelling is going."""

    counts: dict[str, int]  # of each class's training labels
    change: tuple[float, int] | None  # the share of predictions that so many labels changed
    n_audited: int
    accuracy: tuple[float, float, float] | None  # on the audit, and its 95% interval


class Labeler:
    """Joins the labels in a table to the answers in a store, and asks for more.

    Parameters
    ----------
    table : Table
    store : Store
    audit : int
        Random rows are asked for until this many are held out. Those are never trained on.
    policy : Policy, path or name
    seed : int

    Attributes
    ----------
    classes : Classes
    """

    def __init__(
        self,
        table: Table,
        store: Store,
        audit: int = 0,
        policy: PolicySource = "default",
        seed: int = 0,
    ) -> None:
        self.table, self.store, self._audit_size = table, store, audit
        self._model = TableModel(table.features, policy, seed)
        self._given = table.codes != UNLABELLED
        self._shuffled = np.random.default_rng(seed).permutation(len(self._given))
        self._watched: dict[int, Positions] = {}  # predictions, by the number of training labels
        self._undone: Question | None = None
        self._read: list[Answer] | None = None  # the answers as they were last read
        self._taught = self._fitted = b"?"  # name the training labels, and those of the model
        self._queue: list[int] = []
        self._coming: Future[tuple[TableModel, dict[int, Positions], Positions]] | None = None
        self._worker = ThreadPoolExecutor(1)
        self._catch_up(refit=False)

    def next(self) -> Question | None:
        """Return what to ask, or `None` if no row is left."""
        self._catch_up(refit=False)
        if self._undone:
            return self._undone
        if audit := len(self._audit) < self._audit_size:
            open_rows = self._codes == UNLABELLED
            open_rows[self._skipped] = False
            picks = self._shuffled[open_rows[self._shuffled]]
        else:
            picks = self._pick_ahead() if self._is_slow() else self.pick(1)
        return Question(int(picks[0]), audit) if len(picks) else None

    def pick(self, count: int) -> Positions:
        """Return up to ``count`` rows to learn from.

        An audit row's copies are among them. Rows that get predictions have their copies learned
        from, so the audit is only like them if its rows do too.
        """
        self._catch_up()
        return self._model.pick(np.flatnonzero(self._open_rows()), count)

    def answer(self, question: Question, label: str | None) -> None:
        """Save a label, or `None` to skip the row. It is on disk when this returns."""
        if label is not None:
            require(key(label), "A label cannot be blank")
            label = self.classes.names[self.classes.code_typed(label)]
        self.store.add(question.position, label, question.audit)
        self._undone = None

    def undo(self) -> Answer:
        """Take back the latest answer, and return it. Its row is the next question."""
        require(self.store.answers, "There is nothing to undo")
        position = self.store.answers[-1].position
        require(
            not self._given[position],
            f"The label of row {self.table.sheet.row_numbers[position]} is now in the table; "
            "change it there",
        )
        answer = self.store.undo()
        self._undone, self._coming = Question(position, answer.audit), None
        return answer

    def progress(self, wait: bool = True) -> Progress:
        """Count the labels, and test the model. Without ``wait``, it may be a few labels behind."""
        self._catch_up(refit=wait or not self._is_slow())
        counts = np.bincount(self._codes[self._training], minlength=len(self.classes.names))
        change = accuracy = None
        if len(self._watched) > 1:
            first, last = min(self._watched), max(self._watched)
            change = float(np.mean(self._watched[first] != self._watched[last])), last - first
        if len(self._audit) and self._model.can_predict:
            accuracy = self._accuracy()
        by_name = dict(zip(self.classes.names, counts.tolist(), strict=True))
        return Progress(by_name, change, len(self._audit), accuracy)

    def results(self) -> dict[str, Any]:
        """Return the label column with the answers in it, and predictions for its other rows."""
        self._catch_up()
        cells = np.array([*self.classes.cells, None], dtype=object)  # UNLABELLED indexes the last
        origin, predictions, confidence = np.full((3, len(self._codes)), None)
        origin[self._codes != UNLABELLED] = "answer"
        origin[self._given] = self.table.origins[self._given]
        origin[self._audit] = "audit"
        if self._model.can_predict:
            rest = np.flatnonzero(self._codes == UNLABELLED)
            codes, probability = self._model.predict(rest)
            predictions[rest], confidence[rest] = cells[codes], probability.round(3)
        return {
            self.table.target: np.where(self._given, self.table.labels, cells[self._codes]),
            ORIGIN: origin,
            "skal_prediction": predictions,
            "skal_confidence": confidence,
        }

    def check_export(self, path: Path, overwrite: bool = False) -> None:
        """Insist that ``path`` can be written, and holds nobody's work."""
        check_writable(self.table.sheet, path)
        check_destination(path, self.store.path)
        occupied = path.exists() and path.stat().st_size
        require(
            overwrite or not occupied or self.store.has_exported(file_digest(path)),
            f"{path} was changed since it was exported, or is not from these answers, so it is "
            "left as it is. Export to another name, or pass --overwrite",
        )

    def export(self, path: Path, overwrite: bool = False) -> None:
        """Write the table with its `results`."""
        self.check_export(path, overwrite)
        with write_atomically(path, self.table.sheet.path) as file:
            write_sheet(self.table.sheet, self.results(), file, path.suffix)
            file.flush()
            self.store.add_export(file_digest(Path(file.name)))
            self.check_export(path, overwrite)  # writing takes time, in which people save

    def close(self) -> None:
        """Wait for any work that was started ahead."""
        self._worker.shutdown(cancel_futures=True)

    def _is_slow(self) -> bool:
        return len(self._codes) > QUICK_ROWS or len(self._training) > QUICK_LABELS

    def _open_rows(self) -> NDArray[np.bool_]:
        return (self._codes == UNLABELLED) & ~self._model.copies(self._skipped)

    def _pick_ahead(self) -> Positions:
        """Serve picks from a queue. The next ones are worked out while a person reads these."""
        open_rows = self._open_rows()
        self._queue = [row for row in self._queue if open_rows[row]]
        while not self._queue and open_rows.any():
            model, watched, picks = (self._coming or self._plan(open_rows)).result()
            self._queue, self._coming = [row for row in picks if open_rows[row]], None
            if self._fitted != self._taught:
                self._model, self._watched, self._fitted = model, watched, b"?"
        self._coming = self._coming or self._plan(open_rows)
        return np.array(self._queue[:1], dtype=np.intp)

    def _plan(self, open_rows: NDArray[np.bool_]) -> "Future[Any]":
        model, watched, training = copy(self._model), self._watched, self._training
        codes, candidates = self._codes[training], np.flatnonzero(open_rows)
        count, waiting = min(1 + len(training) // LABELS_FOR_A_PICK, 20), np.array(self._queue)

        def plan() -> Any:
            seen = self._fit(model, training, codes, watched)
            return model, seen, model.pick(candidates, count, waiting)

        return self._worker.submit(plan)

    def _accuracy(self) -> tuple[float, float, float]:
        """Return the accuracy on the audit, and an interval for that on the unlabelled rows.

        Picking takes hard rows from those, and none from the audit. So Wilson's upper end is raised
        to what the rest would score if the picked rows had been right only by chance.
        """
        hits = self._model.predict(self._audit)[0] == self._codes[self._audit]
        low, high = binomtest(int(hits.sum()), len(hits)).proportion_ci(method="wilson")
        picked = np.count_nonzero(self.table.origins[self._training] != "file")
        if rest := np.count_nonzero(self._codes == UNLABELLED):
            high += max(high - 1 / len(self.classes.names), 0) * picked / rest
        return float(hits.mean()), float(low), min(float(high), 1.0)

    def _catch_up(self, refit: bool = True) -> None:
        """Read the answers if they have changed, and refit on all labels but the audit's."""
        if self._read != self.store.answers:
            self._read = None  # in case of Ctrl-C
            self._read_answers()
            self._read = list(self.store.answers)
        if refit and self._fitted != self._taught:
            self._fitted, codes = b"?", self._codes[self._training]
            self._watched = self._fit(self._model, self._training, codes, self._watched)
            self._fitted = self._taught

    def _read_answers(self) -> None:
        """Work out each row's label. One in the table overrules an answer."""
        self.classes = deepcopy(self.table.classes)  # so that a mistyped class goes when undone
        self._codes, audited = self.table.codes.copy(), self.table.origins == "audit"
        taught, skipped, codes = [], [], {}
        for answer in self.store.answers:
            audited[answer.position] |= answer.audit and answer.label is not None
            if answer.label is None:
                skipped += [answer.position] * (not self._given[answer.position])
            elif not self._given[answer.position]:
                if answer.label not in codes:
                    codes[answer.label] = self.classes.code_typed(answer.label)
                self._codes[answer.position] = codes[answer.label]
                taught.append(answer.position)
        order = np.r_[np.flatnonzero(self._given), taught].astype(np.intp)
        self._training, self._audit = order[~audited[order]], np.flatnonzero(audited)
        self._skipped = np.array(skipped, dtype=np.intp)
        self._taught = np.r_[self._training, self._codes[self._training]].tobytes()

    def _fit(
        self, model: TableModel, rows: Positions, codes: Positions, watched: dict[int, Positions]
    ) -> dict[int, Positions]:
        """Fit ``model``. Return the watched rows' predictions since about `WINDOW` labels ago."""
        count = len(rows)
        oldest = max((n for n in watched if n <= count - WINDOW), default=0)
        watched = {n: seen for n, seen in watched.items() if oldest <= n < count}
        for n in [count - WINDOW] * (not watched and count > WINDOW) + [count]:
            model.fit(rows[:n], codes[:n])
            if model.can_predict:
                watched[n] = model.predict(self._shuffled[:WATCHED])[0]
        return watched
