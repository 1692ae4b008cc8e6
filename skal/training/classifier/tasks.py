"""Draw batches of classification tasks, each placed in its own pool's space. Needs no torch."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from skal._arrays import Floats, Positions
from skal._checks import require
from skal._threads import one_blas_thread
from skal.inputs.labels import as_labels, encode
from skal.inputs.rows import as_rows
from skal.models.reader import Blocks, Reader
from skal.models.space import Space, WordKernel
from skal.training.classifier import synthetic
from skal.training.classifier.synthetic import log_uniform, standardised

N_TEST = 128
MOST_CANDIDATES = 768
MIN_ROWS = 100
MAX_ROWS = 4000  # that are kept of a data set
KINDS = {"table": 0.6, "vectors": 0.28, "prose": 0.07, "both": 0.05}
Labelled = tuple[Blocks, Positions]


@dataclass(frozen=True)
class Source:
    """A labelled data set, already read into blocks."""

    name: str
    rows: Blocks
    y: Positions

    @classmethod
    def read(cls, name: str, X: Any, y: Any) -> "Source":
        """Check and read a user's data set."""
        X = as_rows(X, "X")
        codes, classes = encode(as_labels(y, X))
        require(len(classes) > 1, "it has only one class")
        require(len(codes) >= MIN_ROWS, f"it has {len(codes)} rows, and needs {MIN_ROWS}")
        kept = np.random.default_rng(0).permutation(len(codes))[:MAX_ROWS]
        return cls(name, Reader(X).read(X)[kept], codes[kept])

    @property
    def kind(self) -> str:
        """One of `KINDS`."""
        if self.rows.numbers.shape[1]:
            return "both" if self.rows.is_prose or self.rows.vectors.shape[1] else "table"
        return "vectors" if self.rows.vectors.shape[1] else "prose"


@dataclass(frozen=True)
class Plan:
    """What the tasks of one batch have in common."""

    kind: str
    n_candidates: int
    max_width: int
    max_classes: int

    @classmethod
    def draw(cls, rng: Generator) -> "Plan":
        """Draw a plan."""
        kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
        if kind != "table":
            classes = rng.choice([2, 5, 10, 24, 100], p=[0.24, 0.26, 0.25, 0.17, 0.08])
            return cls(
                kind, int(rng.choice([256, MOST_CANDIDATES], p=[0.15, 0.85])), 24, int(classes)
            )
        return cls(
            kind,
            int(rng.choice([64, 128, 320, MOST_CANDIDATES], p=[0.07, 0.13, 0.25, 0.55])),
            int(rng.choice([3, 8, 24, 64, 128, 256], p=[0.12, 0.16, 0.3, 0.24, 0.13, 0.05])),
            int(rng.choice([2, 5, 10, 40], p=[0.52, 0.26, 0.17, 0.05])),
        )


@dataclass(frozen=True)
class Batch:
    """Tasks padded to one shape. Each has its candidates for labelling, then `N_TEST` test rows."""

    widths: dict[str, int]
    columns: Floats  # (tasks, rows, columns)
    words: Floats | None  # (tasks, candidates, rows)
    traits: Floats  # (tasks, columns, traits)
    facts: Floats  # (tasks, facts)
    y: Positions  # (tasks, rows)
    n_sample: int


@one_blas_thread()
def draw_batch(sources: list[Source], size: int, synthetic_share: float, seed: Any) -> Batch:
    """Make ``size`` tasks to one plan, or two thirds as many if they are large."""
    rng = np.random.default_rng(seed)
    plan = Plan.draw(rng)
    tasks: list[Batch] = []
    maker = _TaskMaker(sources, plan, synthetic_share, rng)
    size = size if plan.kind == "table" and plan.max_width <= 128 else max(2 * size // 3, 1)
    while len(tasks) < size:
        rows, y = maker.draw()
        if len(y) >= plan.n_candidates + 30 and len(np.unique(y[: plan.n_candidates])) > 1:
            tasks.append(_place(rows, np.unique(y, return_inverse=True)[1], plan))
    return _pad_together(tasks)


class _TaskMaker:
    """Makes fresh problems from real data sets, and makes others up."""

    def __init__(self, sources: list[Source], plan: Plan, share: float, rng: Generator) -> None:
        self._plan, self._synthetic_share, self._rng = plan, share, rng
        self._sources = [one for one in sources if len(one.y) >= plan.n_candidates + 30]
        self._n_rows = N_TEST + (plan.n_candidates if plan.n_candidates < MOST_CANDIDATES else 1400)

    def draw(self) -> Labelled:
        """Return shuffled rows and their classes. They may be too few to use."""
        if self._plan.kind == "table":
            rows, y = self._table()
            return self._with_rare_categories(rows, y) if self._rng.random() < 0.1 else rows, y
        return self._both() if self._plan.kind == "both" else self._broad(self._plan.kind)

    def _of_kind(self, kind: str) -> list[Source]:
        return [source for source in self._sources if source.kind == kind]

    def _n_classes(self) -> int:
        most = self._plan.max_classes
        return int(self._rng.integers(max(2, most // 2), most + 1))

    def _table(self) -> Labelled:
        rng, most = self._rng, self._plan.max_width
        tables = self._of_kind("table")
        if not tables or rng.random() < (0.85 if most < 4 else self._synthetic_share):
            width = int(rng.integers(max(2, most // 3), most + 1))
            X, y = synthetic.table(self._n_rows, width, self._n_classes(), rng)
            return Blocks.of(X), y
        # Prefer the tables that need the least cutting or padding.
        widths = np.array([table.rows.numbers.shape[1] for table in tables])
        chances = np.minimum(2.5 * widths / most, most / widths).clip(0, 1) ** 2
        chances *= np.array([min(2 * (t.y.max() + 1) / self._plan.max_classes, 1) for t in tables])
        source = tables[rng.choice(len(tables), p=chances / chances.sum())]
        each = 0.4 * self._synthetic_share
        change = rng.choice(["none", "rule", "column"], p=[1 - 2 * each, each, each])
        rows, y = self._regroup(source)
        X = rows.numbers[:, rng.permutation(rows.numbers.shape[1])]
        X = X[:, : most if rng.random() < 0.75 else min(most, rng.integers(X.shape[1]) + 2)]
        if change == "rule":
            y = synthetic.label_by_rule(X, self._n_classes(), rng)
        elif change == "column" and X.shape[1] > 2:
            cuts = synthetic.class_shares(min(self._n_classes(), 6), rng).cumsum()[:-1]
            target, X = standardised(X[:, :1])[:, 0], X[:, 1:]
            y = np.searchsorted(np.quantile(target, cuts.clip(0, 1)), target)
        if X.shape[1] < most and rng.random() < 0.2:  # columns that have nothing to do with it
            other = tables[rng.integers(len(tables))].rows.numbers
            extra = rng.permutation(other.shape[1])[: rng.integers(most - X.shape[1]) + 1]
            X = np.c_[X, other[rng.integers(len(other), size=len(X))][:, extra]]
        if rng.random() < 0.1:
            y = np.where(rng.random(len(y)) < rng.uniform(0.02, 0.3), rng.permutation(y), y)
        return replace(rows, numbers=X), y

    def _broad(self, kind: str) -> Labelled:
        """Draw embeddings or prose. Mixing in another source makes classes cut across clusters."""
        rng, sources = self._rng, self._of_kind(kind)
        if not sources or (kind == "vectors" and rng.random() < 0.35 * self._synthetic_share):
            X, y = synthetic.embeddings(self._n_rows, self._n_classes(), rng)
            return Blocks.of(vectors=X.astype(np.float32)), y
        chances = np.array([min((s.y.max() + 1) / self._n_classes(), 1) ** 2 for s in sources])
        rows, y = self._regroup(sources[rng.choice(len(sources), p=chances / chances.sum())])
        if kind == "vectors" and rng.random() < 0.4 / self._plan.max_classes**0.5:
            return rows, synthetic.label_by_direction(rows.vectors, self._n_classes(), rng)
        if rng.random() < 0.75:
            return rows, y
        other = sources[rng.integers(len(sources))].rows
        other = other[rng.permutation(max(len(other), len(y)))[: len(y)] % len(other)]
        if kind == "prose":
            is_alike = rows.words.shape == other.words.shape
            return replace(rows, words=rows.words + other.words) if is_alike else rows, y
        columns = rng.permutation(rows.vectors.shape[1]) % other.vectors.shape[1]
        mixed = rows.vectors + np.float32(log_uniform(0.4, 1.6, rng)) * other.vectors[:, columns]
        return replace(rows, vectors=mixed / np.linalg.norm(mixed, axis=1, keepdims=True)), y

    def _both(self) -> Labelled:
        """Put numbers beside embeddings or prose. Either or both may tell the class."""
        rng, real = self._rng, self._of_kind("both")
        if real and rng.random() > self._synthetic_share:
            return self._regroup(real[rng.integers(len(real))])
        rows, y = self._broad(str(rng.choice(["vectors", "prose"])))
        table, by_numbers = self._table()
        order = rng.permutation(max(len(table), len(y)))[: len(y)] % len(table)
        X, by_numbers = table.numbers[order], by_numbers[order]
        if rng.random() < 0.25 and len(set(order)) == len(order):
            return replace(rows, numbers=X), by_numbers
        effects = rng.normal(size=(y.max(initial=0) + 1, X.shape[1])) * log_uniform(0.05, 1, rng)
        effects *= rng.random(X.shape[1]) < 0.3
        return replace(rows, numbers=standardised(X) + effects[y]), y

    def _regroup(self, source: Source) -> Labelled:
        """Shuffle, then merge or drop classes to fit the plan, and perhaps make some rare."""
        rng, n_found = self._rng, source.y.max() + 1
        groups = rng.permutation(n_found)
        if n_found > self._plan.max_classes or (n_found > 2 and rng.random() < 0.2):
            count = min(self._n_classes(), n_found)
            can_drop = (groups[source.y] < count).sum() >= self._plan.n_candidates + 30
            groups = np.where(groups < count, groups, -1) if can_drop else groups % count
            if rng.random() < 0.3:
                groups = rng.permutation(n_found) % count
        y = groups[source.y]
        kept = rng.permutation(np.flatnonzero(y >= 0))
        if len(kept) > self._plan.n_candidates + N_TEST and rng.random() < 0.3:
            rarity = rng.lognormal(0, 1, n_found)[y[kept]] * rng.exponential(size=len(kept))
            kept = kept[np.sort(np.argsort(rarity)[: self._plan.n_candidates + N_TEST])]
        kept = kept[: self._n_rows]
        return source.rows[kept], y[kept]

    def _with_rare_categories(self, rows: Blocks, y: Positions) -> Blocks:
        """Add a column with hundreds of values, which may or may not go with the class."""
        rng, count = self._rng, int(log_uniform(30, 1000, self._rng))
        values = rng.integers(count, size=len(y))
        is_telling = rng.random(len(y)) < rng.choice([0, 0, 0.3, 0.8])
        values = np.where(is_telling, values - values % (y.max(initial=0) + 1) + y, values)
        is_rare = np.flatnonzero(rng.random(len(y)) < rng.uniform(0.1, 1))
        entries = np.ones(len(is_rare)), (is_rare, values[is_rare])
        return replace(rows, words=sparse.csr_array(entries, shape=(len(y), 2 * count + 1000)))


def _place(rows: Blocks, y: Positions, plan: Plan) -> Batch:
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
