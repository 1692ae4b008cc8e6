"""A labelling job. The terminal, the page and the library all work through it."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self
from weakref import WeakValueDictionary

import numpy as np

from skal._arrays import Positions
from skal._checks import require, require_count
from skal.labelling import export, opening
from skal.labelling.labels import Labels
from skal.labelling.model import TableModel
from skal.labelling.opening import PathLike
from skal.labelling.opinions import Opinions
from skal.labelling.planner import Planner
from skal.labelling.progress import Progress
from skal.labelling.questions import Asker, Question
from skal.labelling.store import Answer, Store
from skal.learner import ActiveLearner
from skal.policy import Policy, PolicySource
from skal.sheets import Reading
from skal.sheets.cells import as_text
from skal.sheets.text import key
from skal.strategy import MetaRLQueryStrategy

_open: WeakValueDictionary[Path, Labeler] = WeakValueDictionary()


class Labeler:
    """Asks for a table's labels, saves each answer at once, and ends with a model.

    In a notebook it displays as a page to label in.

    Parameters
    ----------
    data : data frame or path
        A pandas or polars frame, a file that ``skal label`` reads, or a folder of pictures.
    target : str or list of str
        The column of labels. It may be partly filled, empty or absent. Tags may also be 0/1
        columns, given as a list or as a pattern such as ``"topic_*"``.
    answers : path or False
        Where answers are saved; by default ``FILE.skal``. A frame needs one, or `False` to save
        nothing. Opening it again, as by running a cell twice, closes the earlier labeler.
    kind : "classes", "numbers" or "tags", optional
        What a label is. By default the saved answers or the table's labels tell, or else it is
        a class. The attribute of that name has the outcome.
    classes : list of str
        Classes or tags to offer before any row has them. They are kept until others are named.
    audit : int
        Rows are asked for until this many are held out to test on. It can be raised later.
    find : str, optional
        Ask for the rows likeliest to have this class or tag.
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
        target: str | Sequence[str],
        answers: PathLike | Literal[False] | None = None,
        *,
        kind: Literal["classes", "numbers", "tags"] | None = None,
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
        require(not isinstance(classes, str), "classes must be a list of names")
        require_count("audit", audit, 0)
        strategy = MetaRLQueryStrategy(policy and Policy.resolve(policy), random_state=seed)
        self.audit, self.by, self.find = audit, by, None if find is None else str(find)
        named, sought = list(map(as_text, classes)), [] if self.find is None else [self.find]
        require(all(map(key, named + sought)), "A class's name cannot be blank")
        how = Reading(opening.target_name(target), kind=kind, **reading)
        sheet = opening.sheet_from(data, how)
        path = opening.answers_path(sheet, answers)
        if path and (earlier := _open.get(path.resolve())):
            earlier.close()
        self.table = table = opening.table_to_label(sheet, how, path)
        self.kind = table.codebook.kind
        require(
            self.kind != "numbers" or not named + sought,
            "The labels are numbers, and --find and --classes are for classes or tags",
        )
        self._index = data.index if hasattr(data, "iloc") else None
        self._model = TableModel(table, encoder, strategy, self.find)
        self._planner, self._closing = Planner(self._model), ExitStack()
        self._asker, self._opinions = Asker(self._planner, seed), Opinions(self._planner)
        self._labels: Labels | None = None
        self._widget: Any = None

        self.store = self._closing.enter_context(Store.open(path, table, accept_changes, recover))
        self._closing.callback(self._planner.close)
        if kind is not None:
            self.store.remember_kind()
        self._named = self.store.named_classes(named) if self.kind != "numbers" else []
        self.notes = [*sheet.notes, *table.notes, *self.store.notes]
        if self.find is not None:
            self._name_sought(self.find)
        if path:
            _open[path.resolve()] = self

    @property
    def labels(self) -> Labels:
        """Each row's label, as of now."""
        self.store.check_open()
        if self._labels is None or self._labels.answers != tuple(self.store.answers):
            self._labels = Labels(self.table, self.store.answers, self._named, self._labels)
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
        labels = self.labels
        return self._asker.next(labels, len(labels.audit) < self.audit, patience)

    def pick(self, count: int) -> Positions:
        """Return the positions of up to ``count`` rows to label together."""
        labels = self.labels
        rows = np.flatnonzero(self._model.worth_asking(labels))
        return self._model.fit(labels).pick(rows, count, labels.out.tolist())

    def suggestions(self, position: int) -> dict[str, float]:
        """Return the model's view of a row, if there is a model.

        That is the probability of each class or tag, likeliest first. For a number it is the
        ``prediction``, and the ``low`` and ``high`` ends of its 90% interval.
        """
        return self._opinions.suggestions(self.labels, position)

    def answer(self, question: Question | int, label: Any) -> None:
        """Save a label, or `None` to skip the row. It is on disk when this returns.

        Tags are a list, a set or text; ``[]`` says that the row has none.
        If the row has another label, that stays, and the two are in dispute until a `change`.
        """
        question = question if isinstance(question, Question) else Question(question)
        is_searched = question == self._asker.asked and not question.audit
        self.store.add(
            self._checked(question.position),
            None if label is None else self.spelt(label),
            question.audit,
            weight=question.weight,
            who=self.by,
            sought=self.find if is_searched else None,
        )

    def change(self, position: int, label: Any) -> None:
        """Replace a row's label. The earlier one stays on record, for `undo`."""
        self.store.add(self._checked(position), self.spelt(label), kind="change", who=self.by)

    def confirm(self, position: int) -> None:
        """Record that a row's label is right, which settles any dispute."""
        label = self.labels.name(self._checked(position))
        require(label, "That row has no label")
        self.store.add(position, label, kind="change", who=self.by)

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
            self._asker.ask_again(answer)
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

        Disputed rows come first. Then come those whose label a model that was not taught it most
        objects to, unless they have had a `change`. Audit rows are left out: correcting
        only those that the model gets wrong would flatter it.
        """
        return self._opinions.doubts(self.labels)[:count]

    def progress(self, patience: float | None = None) -> Progress:
        """Count the labels and test the model. ``patience`` is as in `next`."""
        labels = self.labels
        counted = replace(self._model.kind.progress.of(labels), sought=self.find)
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

    def predictions(self, positions: Positions) -> dict[str, Any]:
        """Return some rows' columns of predictions, as in `results`, or none without a model."""
        fitted = self._model.fit(self.labels)
        return fitted.predictions(np.asarray(positions)) if fitted.can_predict else {}

    def results(self) -> Any:
        """Return a pandas frame with the labels, their origins, and the other rows' predictions."""
        import pandas as pd

        return pd.DataFrame(self._results(), self._index, dtype=object)

    def export(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the table with its `results`, as CSV, TSV, JSON Lines, xlsx or Parquet."""
        export.check_export(self.table, self.store, Path(path), overwrite)
        export.write_table(self.table, self.store, self._results(), Path(path), overwrite)

    def save_model(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the `learner` for `ActiveLearner.load`. The file holds rows of the table."""
        export.check_replaceable(self.store, Path(path), overwrite)
        export.write_model(self.store, self._model.fit(self.labels), Path(path), overwrite)

    def spelt(self, label: Any) -> str:
        """Return a label as it would be saved. If it is none, a `ValueError` says why."""
        book = self.labels.codebook.copy()
        return book.names[book.code(book.parse(label))]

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
        """Keep a class or tag that is searched for, even while no row has it."""
        if name not in (classes := self.labels.codebook.vocabulary):
            meant = classes.lookalike(name)
            self.notes.append(
                f"No row is {name!r} yet." + f" Did you mean {meant!r}?" * bool(meant)
            )
        self._named, self._labels = [*self._named, name], None

    def _results(self) -> dict[str, Any]:
        return export.results(self.table, self.labels, self._model.fit(self.labels))

    def _checked(self, position: int) -> int:
        require_count("A row's position", position, 0)
        count = len(self.table.codes)
        require(position < count, f"There is no row at position {position}; the table has {count}")
        return int(position)
