"""A labelling job. The terminal, the page and the library all work through it."""

import os
from collections.abc import Iterable
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self
from weakref import WeakValueDictionary

import numpy as np

from skal._arrays import Floats, Positions
from skal._checks import require, require_count
from skal._files import check_destination
from skal.labelling import export
from skal.labelling.audit import draw_audit
from skal.labelling.labels import Labels
from skal.labelling.model import TableModel
from skal.labelling.planner import Planner
from skal.labelling.progress import Progress
from skal.labelling.store import Answer, Store
from skal.learner import ActiveLearner
from skal.policy import Policy, PolicySource
from skal.sheets import Reading, Table, read_sheet, read_table, sheet_of
from skal.sheets.cells import as_text
from skal.sheets.text import key
from skal.strategy import MetaRLQueryStrategy

PathLike = str | os.PathLike[str]
_open: "WeakValueDictionary[Path, Labeler]" = WeakValueDictionary()


@dataclass(frozen=True)
class Question:
    """A row to label.

    Attributes
    ----------
    position : int
        Among the table's rows, from 0.
    audit : bool
        Whether its label is to be held out.
    weight : float
        Of an audit row, as `draw_audit` gives it.
    """

    position: int
    audit: bool = False
    weight: float = 1.0


class Labeler:
    """Asks for a table's labels, saves each answer at once, and ends with a model.

    In a notebook it displays as a page to label in.

    Parameters
    ----------
    data : data frame or path
        A pandas or polars frame, a file that ``skal label`` reads, or a folder of pictures.
    target : str
        The column of labels. It may be partly filled, empty or absent.
    answers : path or False
        Where answers are saved; by default ``FILE.skal``. A frame needs one, or `False` to save
        nothing. Opening it again, as by running a cell twice, closes the earlier labeler.
    classes : list of str
        Classes to offer before any row has them. They are remembered until others are named.
    audit : int
        Rows are asked for until this many are held out to test on. It can be raised later.
    find : str, optional
        Ask for the rows likeliest to be of this class.
    encoder
        As in `FewLabelClassifier`.
    by : str
        Who is answering.
    policy, seed
        Of the picks.
    accept_changes, recover, **reading
        The command's options of those names, such as ``ignore=["notes"]``.

    Attributes
    ----------
    notes : list of str
        What was assumed in reading the table.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from skal import Labeler
    >>> iris = load_iris(as_frame=True)
    >>> with Labeler(iris.data, "species", answers=False) as labeler:
    ...     for _ in range(12):
    ...         question = labeler.next()
    ...         labeler.answer(question, iris.target_names[iris.target[question.position]])
    ...     labeler.learner.score(iris.data, iris.target_names[iris.target]) > 0.85
    True
    """

    def __init__(
        self,
        data: Any,
        target: str,
        answers: PathLike | Literal[False] | None = None,
        *,
        classes: Iterable[Any] = (),
        audit: int = 0,
        find: Any = None,
        encoder: Any = "auto",
        by: str = "",
        policy: PolicySource | None = None,
        seed: int = 0,
        accept_changes: bool = False,
        recover: bool = False,
        **reading: Any,
    ) -> None:
        require(isinstance(target, str) and key(target), "target must be a column's name")
        require(not isinstance(classes, str), "classes must be a list of names")
        require_count("audit", audit, 0)
        strategy = MetaRLQueryStrategy(policy and Policy.resolve(policy), random_state=seed)
        self.table = data if isinstance(data, Table) else _read(data, Reading(target, **reading))
        self.audit, self.by, self._seed = audit, by, seed
        self.find = None if find is None else str(find)
        self._named = list(map(as_text, classes))
        require(
            all(key(as_text(name)) for name in [*self._named, find] if name is not None),
            "A class's name cannot be blank",
        )
        self._index = data.index if hasattr(data, "iloc") else None
        self._model = TableModel(self.table, encoder, strategy, self.find)
        self._planner, self._closing = Planner(self._model), ExitStack()
        self._asked: Question | None = None
        self._undone: Question | None = None
        self._labels: Labels | None = None
        self._held_out: dict[int, tuple[list[str], Floats]] = {}  # by the latest second look
        self._widget: Any = None

        path = self._answers_path(answers)
        if path and (earlier := _open.get(path.resolve())):
            earlier.close()
        self.store = self._closing.enter_context(
            Store.open(path, self.table, accept_changes, recover)
        )
        self._closing.callback(self._planner.close)
        self._named = self.store.named_classes(self._named)
        self.notes = [*self.table.sheet.notes, *self.table.notes, *self.store.notes]
        if self.find is not None:
            self._name_sought(self.find)
        if path:
            _open[path.resolve()] = self

    @property
    def labels(self) -> Labels:
        """Each row's label, as of now."""
        self.store.check_open()
        if self._labels is None or self._labels.answers != tuple(self.store.answers):
            self._labels = Labels(self.table, self.store.answers, self._named)
        return self._labels

    @property
    def learner(self) -> ActiveLearner:
        """The model of every label but the audit's. It predicts for data frames."""
        return self._model.fit(self.labels).learner

    def next(self, patience: float | None = None) -> Question | None:
        """Return the row to label, which stays the same until it is answered, or else `None`.

        Parameters
        ----------
        patience : float, optional
            If a refit takes more seconds than this, a model that is a few answers behind picks.
        """
        labels, asked = self.labels, self._asked
        wants_audit = len(labels.audit) < self.audit
        is_due = asked and (asked is self._undone or asked.audit == wants_audit)
        if not (asked and is_due and labels.is_open()[asked.position]):
            if wants_audit:
                self._asked = self._audit_question(labels, patience)
            else:
                row = self._planner.pick(labels, patience)
                self._asked = None if row is None else Question(row)
        return self._asked

    def pick(self, count: int) -> Positions:
        """Return the positions of up to ``count`` rows to label together."""
        labels = self.labels
        rows = np.flatnonzero(self._model.worth_asking(labels))
        return self._model.fit(labels).pick(rows, count, labels.out.tolist())

    def suggestions(self, position: int) -> dict[str, float]:
        """Return the probability of each class for a row, likeliest first, if there is a model."""
        plan, labels = self._planner.plan, self.labels
        if position in self._held_out and labels.name(position):
            names, chances = self._held_out[position]
        else:
            fitted = plan.fitted if plan else self._model.fit(labels)
            planned = plan.picks.get(position) if plan else None
            names = fitted.names
            chances = fitted.chances(np.array([position]))[0] if planned is None else planned
        order = np.argsort(-chances, kind="stable").tolist() * bool(chances.any())
        return {
            names[code]: float(chances[code]) for code in order if names[code] in labels.classes
        }

    def answer(self, question: Question | int, label: Any) -> None:
        """Save a label, or `None` to skip the row. It is on disk when this returns.

        If the row has another label, that stays, and the two are in dispute until a `change`.
        """
        question = question if isinstance(question, Question) else Question(question)
        is_searched = question == self._asked and not question.audit
        self.store.add(
            self._checked(question.position),
            None if label is None else self.spelt(label),
            question.audit,
            weight=question.weight,
            who=self.by,
            sought=self.find if is_searched else None,
        )

    def change(self, position: int, label: Any) -> None:
        """Replace or confirm a row's label. The earlier one stays on record, for `undo`."""
        self.store.add(self._checked(position), self.spelt(label), kind="change", who=self.by)

    def undo(self) -> Answer:
        """Take back the latest answer or change that was given here, and return it."""
        answer = self.undoable()
        if answer is None:
            raise ValueError("There is nothing to undo.")
        require(
            self.labels.counts(answer),
            f"The label of row {self.table.sheet.row_numbers[answer.position]} is now in the "
            "table; change it there",
        )
        self.store.remove([answer])
        if self.labels.is_open()[answer.position]:
            self._asked = self._undone = Question(answer.position, answer.audit, answer.weight)
        return answer

    def undoable(self) -> Answer | None:
        """Return what `undo` would take back. Colleagues' answers are changed, and not undone."""
        own = (a for a in reversed(self.store.answers) if a.kind != "out" and not a.source)
        return next(own, None)

    def history(self) -> list[int]:
        """Return the positions of the rows that were answered or skipped, latest first."""
        answered = (a.position for a in reversed(self.store.answers) if a.kind != "out")
        return list(dict.fromkeys(answered))

    def doubts(self, count: int = 20) -> list[int]:
        """Return the positions of labelled rows that deserve a second look.

        Disputed rows come first. Then come those for which a model that was not taught their label
        most prefers another, unless they have had a `change`. Audit rows are left out: correcting
        only those that the model gets wrong would flatter it.
        """
        labels = self.labels
        chances, rows = self._model.held_out_chances(labels), labels.training.tolist()
        self._held_out = {
            row: (labels.classes.names, one) for row, one in zip(rows, chances, strict=True)
        }
        lead = chances.max(axis=1) - chances[np.arange(len(rows)), labels.codes[rows]]
        checked = {a.position for a in labels.answers if a.kind == "change"}
        doubted = [rows[at] for at in np.argsort(-lead, kind="stable") if lead[at] > 0]
        doubted = [*labels.disputed, *(row for row in doubted if row not in checked)]
        return list(dict.fromkeys(doubted))[:count]

    def progress(self, patience: float | None = None) -> Progress:
        """Count the labels and test the model. ``patience`` is as in `next`."""
        labels = self.labels
        names = labels.classes.names
        counts = np.bincount(labels.codes[labels.training], minlength=len(names)).tolist()
        counted = Progress(
            dict(zip(names, counts, strict=True)),
            n_audited=len(labels.audit),
            n_out=len(labels.out),
            n_disputed=len(labels.disputed),
            sought=self.find,
        )
        if (survey := self._planner.surveyed(labels, patience)) is None:
            return counted
        return replace(
            counted,
            signals=survey.signals,
            audit=survey.audit,
            recall=survey.recall,
            unpredicted=tuple(survey.unpredicted),
            is_current=survey.labels is labels,
        )

    def results(self) -> Any:
        """Return a pandas frame with the labels, their origins, and the other rows' predictions."""
        import pandas as pd

        return pd.DataFrame(self._results(), self._index, dtype=object)

    def export(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the table with its `results`, as CSV, TSV, JSON Lines, xlsx or Parquet."""
        export.check_export(self.table, self.store, Path(path), overwrite)
        export.write_table(self.store, self._results(), Path(path), overwrite)

    def save_model(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the `learner` for `ActiveLearner.load`. The file holds rows of the table."""
        export.check_replaceable(self.store, Path(path), overwrite)
        export.write_model(self.store, self._model.fit(self.labels), Path(path), overwrite)

    def spelt(self, label: Any) -> str:
        """Return a label as its class is spelt, or tidied if the class is new."""
        text = as_text(label)
        require(key(text) and "\0" not in text, "A label cannot be blank")
        classes = deepcopy(self.labels.classes)
        return classes.names[classes.code_typed(text)]

    def close(self) -> None:
        """Let other programs have the answers. Each was saved when it was given."""
        self._closing.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        source = self.table.sheet.path.name if self.table.sheet.files else "a data frame"
        return (
            f"<Labeler of {self.table.target!r} in {source}: {len(self.history())} rows answered>"
        )

    def _repr_mimebundle_(self, **options: Any) -> Any:
        from skal.labelling.page.widget import make_widget

        self._widget = self._widget or make_widget(self)
        return self._widget._repr_mimebundle_(**options)

    def _name_sought(self, name: str) -> None:
        """Keep a class that is searched for, even while no row has it."""
        if name not in (classes := self.labels.classes):
            meant = classes.lookalike(name)
            self.notes.append(
                f"No row is {name!r} yet." + f" Did you mean {meant!r}?" * bool(meant)
            )
        self._named, self._labels = [*self._named, name], None

    def _results(self) -> dict[str, Any]:
        return export.results(self.table, self.labels, self._model.fit(self.labels))

    def _audit_question(self, labels: Labels, patience: float | None) -> Question | None:
        """Draw by the latest model. The row's weight keeps the audit fair to any later one."""
        is_open = labels.is_open()
        if len(np.unique(labels.codes[labels.training])) > 1:
            survey = self._planner.surveyed(labels, patience) or self._planner.surveyed(
                labels, None
            )
            if survey and (left := is_open[survey.sample]).any():
                seed, n_drawn = self._seed, len(labels.audit)
                (at,), (weight,) = draw_audit(survey.chances[left], 1, seed, n_drawn)
                return Question(int(survey.sample[left][at]), True, round(float(weight), 4))
        shuffled = np.random.default_rng(self._seed).permutation(len(is_open))
        return next((Question(int(row), True) for row in shuffled[is_open[shuffled]]), None)

    def _checked(self, position: int) -> int:
        require_count("A row's position", position, 0)
        count = len(self.table.codes)
        require(position < count, f"There is no row at position {position}; the table has {count}")
        return int(position)

    def _answers_path(self, answers: PathLike | Literal[False] | None) -> Path | None:
        if answers is False:
            return None
        files = self.table.sheet.files
        require(
            answers is not None or files,
            'Say where to save the answers, as in answers="labels.skal", or pass answers=False',
        )
        path = Store.default_path(files[0]) if answers is None else Path(answers)
        check_destination(path, *files)
        return path


def _read(data: Any, reading: Reading) -> Table:
    is_path = isinstance(data, str | os.PathLike)
    return read_table(read_sheet(Path(data), reading) if is_path else sheet_of(data), reading, True)
