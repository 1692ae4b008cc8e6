"""Batches of training tasks, each placed in its own pool's space. Needs no torch."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from skal._arrays import Floats
from skal._checks import require
from skal._threads import one_blas_thread
from skal.inputs.rows import Rows, as_rows
from skal.models.reader import Blocks, Reader
from skal.models.space import Space, WordKernel

N_TEST = 128
MOST_CANDIDATES = 768
MIN_ROWS = 100
MAX_ROWS = 4000  # that are kept of a data set
Labelled = tuple[Blocks, NDArray[Any]]


@dataclass(frozen=True)
class Source:
    """A labelled data set, already read into blocks."""

    name: str
    rows: Blocks
    y: NDArray[Any]

    @property
    def kind(self) -> str:
        """Whether its rows are a "table", "vectors" or "prose", or "both" numbers and either."""
        if self.rows.numbers.shape[1]:
            return "both" if self.rows.is_prose or self.rows.vectors.shape[1] else "table"
        return "vectors" if self.rows.vectors.shape[1] else "prose"


@dataclass(frozen=True)
class Plan:
    """What the tasks of one batch have in common."""

    kind: str
    n_candidates: int
    max_width: int
    max_classes: int = 0


@dataclass(frozen=True)
class Batch:
    """Tasks padded to one shape. Each has its candidates for labelling, then `N_TEST` test rows."""

    widths: dict[str, int]
    columns: Floats  # (tasks, rows, columns)
    words: Floats | None  # (tasks, candidates, rows)
    traits: Floats  # (tasks, columns, traits)
    facts: Floats  # (tasks, facts)
    y: NDArray[Any]  # (tasks, rows)
    n_sample: int


class TaskMaker(ABC):
    """Draws tasks to one plan. ``share`` is that of the tables that are made up."""

    def __init__(self, sources: list[Source], plan: Plan, share: float, rng: Generator) -> None:
        self._plan, self._synthetic_share, self._rng = plan, share, rng
        self._sources = [one for one in sources if len(one.y) >= plan.n_candidates + 30]
        self._n_rows = N_TEST + (plan.n_candidates if plan.n_candidates < MOST_CANDIDATES else 1400)

    @classmethod
    def read(cls, name: str, X: Any, y: Any) -> Source:
        """Check and read a user's data set."""
        y = cls.read_target(y, X := as_rows(X, "X"))
        require(len(y) >= MIN_ROWS, f"it has {len(y)} rows, and needs {MIN_ROWS}")
        kept = np.random.default_rng(0).permutation(len(y))[:MAX_ROWS]
        return Source(name, Reader(X).read(X)[kept], y[kept])

    @classmethod
    @one_blas_thread()
    def draw_batch(cls, sources: list[Source], size: int, share: float, seed: Any) -> Batch:
        """Make ``size`` tasks to one plan, or two thirds as many if they are large."""
        plan = cls.draw_plan(rng := np.random.default_rng(seed))
        maker = cls(sources, plan, share, rng)
        size = size if plan.kind == "table" and plan.max_width <= 128 else max(2 * size // 3, 1)
        tasks: list[Batch] = []
        while len(tasks) < size:
            rows, y = maker.draw()
            if len(y) >= plan.n_candidates + 30 and len(np.unique(y[: plan.n_candidates])) > 1:
                tasks.append(_place(rows, y, plan))
        return _pad_together(tasks)

    @staticmethod
    @abstractmethod
    def read_target(y: Any, X: Rows) -> NDArray[Any]:
        """Check a data set's target, and return it as `draw` reads it."""

    @staticmethod
    @abstractmethod
    def draw_plan(rng: Generator) -> Plan:
        """Draw a plan."""

    @abstractmethod
    def draw(self) -> Labelled:
        """Return shuffled rows and their labels. They may be too few to use."""

    def _of_kind(self, kind: str) -> list[Source]:
        return [source for source in self._sources if source.kind == kind]

    def _fit_to_width(self, tables: list[Source]) -> Floats:
        """Return chances that prefer the tables that need the least cutting or padding."""
        widths, most = np.array([one.rows.numbers.shape[1] for one in tables]), self._plan.max_width
        return np.asarray(np.minimum(2.5 * widths / most, most / widths).clip(0, 1) ** 2)

    def _some_columns(self, X: Floats) -> Floats:
        rng, most = self._rng, self._plan.max_width
        X = X[:, rng.permutation(X.shape[1])]
        return X[:, : most if rng.random() < 0.75 else min(most, rng.integers(X.shape[1]) + 2)]

    def _with_idle_columns(self, X: Floats, tables: list[Source]) -> Floats:
        """Now and then, add columns that have nothing to do with the labels."""
        rng, room = self._rng, self._plan.max_width - X.shape[1]
        if room <= 0 or rng.random() >= 0.2:
            return X
        other = tables[rng.integers(len(tables))].rows.numbers
        extra = rng.permutation(other.shape[1])[: rng.integers(room) + 1]
        return np.hstack([X, other[rng.integers(len(other), size=len(X))][:, extra]])


def _place(rows: Blocks, y: NDArray[Any], plan: Plan) -> Batch:
    """Fit a space on all but the test rows, and return a batch of one task."""
    n_pool = max(len(y) - N_TEST, plan.n_candidates)
    space = Space(rows[:n_pool])
    used = np.r_[: plan.n_candidates, n_pool + np.arange(N_TEST) % (len(y) - n_pool)]
    rows, cosines = rows[used], None
    if rows.words.nnz:
        words = space.geometry.words.weigh(rows.words)
        cosines = WordKernel(words[: plan.n_candidates])(words)[None].astype(np.float16)
    columns = space.place(rows)[None].astype(np.float16)
    n_sample = min(len(space.sample), plan.n_candidates)
    traits, facts = space.traits[None], space.facts[None]
    return Batch(space.widths, columns, cosines, traits, facts, y[None, used], n_sample)


def _pad_together(tasks: list[Batch]) -> Batch:
    """Widen each view with dead columns. Tasks that lack a view of the first's are left out."""
    tasks = [task for task in tasks if list(task.widths) == list(tasks[0].widths)]
    widths = {view: max(task.widths[view] for task in tasks) for view in tasks[0].widths}
    starts, n_rows = np.cumsum([0, *widths.values()]), tasks[0].y.shape[1]
    columns = np.zeros((len(tasks), n_rows, starts[-1]), np.float16)
    traits = np.zeros((len(tasks), starts[-1], tasks[0].traits.shape[-1]), np.float32)
    has_words = any(task.words is not None for task in tasks)
    words = np.zeros((len(tasks), n_rows - N_TEST, n_rows), np.float16) if has_words else None
    for at, task in enumerate(tasks):
        sizes = zip(starts, task.widths.values(), strict=False)
        slots = np.concatenate([start + np.arange(size) for start, size in sizes])
        columns[at][:, slots], traits[at, slots] = task.columns[0], task.traits[0]
        if words is not None and task.words is not None:
            words[at] = task.words[0]
    facts, y = np.vstack([t.facts for t in tasks]), np.vstack([t.y for t in tasks])
    return Batch(widths, columns, words, traits, facts, y, min(t.n_sample for t in tasks))
