"""The classifier's training tasks. Needs no torch."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from skal._arrays import Positions
from skal._checks import require
from skal.inputs.labels import as_labels, encode
from skal.inputs.rows import Rows
from skal.models.reader import Blocks
from skal.training.classifier import synthetic
from skal.training.classifier.batches import (
    MOST_CANDIDATES,
    N_TEST,
    Labelled,
    Plan,
    Source,
    TaskMaker,
)
from skal.training.classifier.synthetic import log_uniform, standardised

KINDS = {"table": 0.6, "vectors": 0.28, "prose": 0.07, "both": 0.05}


class ClassTaskMaker(TaskMaker):
    """Makes fresh problems from real data sets, and makes others up."""

    @staticmethod
    def read_target(y: Any, X: Rows) -> Positions:
        """Return the codes of the classes."""
        codes, classes = encode(as_labels(y, X))
        require(len(classes) > 1, "it has only one class")
        return codes

    @staticmethod
    def draw_plan(rng: Generator) -> Plan:
        """Draw a plan."""
        kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
        if kind != "table":
            classes = rng.choice([2, 5, 10, 24, 100], p=[0.24, 0.26, 0.25, 0.17, 0.08])
            return Plan(
                kind, int(rng.choice([256, MOST_CANDIDATES], p=[0.15, 0.85])), 24, int(classes)
            )
        return Plan(
            kind,
            int(rng.choice([64, 128, 320, MOST_CANDIDATES], p=[0.07, 0.13, 0.25, 0.55])),
            int(rng.choice([3, 8, 24, 64, 128, 256], p=[0.12, 0.16, 0.3, 0.24, 0.13, 0.05])),
            int(rng.choice([2, 5, 10, 40], p=[0.52, 0.26, 0.17, 0.05])),
        )

    def draw(self) -> Labelled:
        """Return shuffled rows and their classes. They may be too few to use."""
        if self._plan.kind == "table":
            rows, y = self._table()
            rows = self._with_rare_categories(rows, y) if self._rng.random() < 0.1 else rows
        else:
            rows, y = self._both() if self._plan.kind == "both" else self._broad(self._plan.kind)
        return rows, np.unique(y, return_inverse=True)[1]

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
        chances = self._fit_to_width(tables)
        chances *= np.array([min(2 * (t.y.max() + 1) / self._plan.max_classes, 1) for t in tables])
        source = tables[rng.choice(len(tables), p=chances / chances.sum())]
        each = 0.4 * self._synthetic_share
        change = rng.choice(["none", "rule", "column"], p=[1 - 2 * each, each, each])
        rows, y = self._regroup(source)
        X = self._some_columns(rows.numbers)
        if change == "rule":
            y = synthetic.label_by_rule(X, self._n_classes(), rng)
        elif change == "column" and X.shape[1] > 2:
            cuts = synthetic.class_shares(min(self._n_classes(), 6), rng).cumsum()[:-1]
            target, X = standardised(X[:, :1])[:, 0], X[:, 1:]
            y = np.searchsorted(np.quantile(target, cuts.clip(0, 1)), target)
        X = self._with_idle_columns(X, tables)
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
