"""The regressor's training tasks. Needs no torch."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy import sparse

from skal._arrays import Floats
from skal._checks import require
from skal.encoding.compaction import keep_columns
from skal.inputs.labels import as_numbers
from skal.inputs.rows import Rows
from skal.models.reader import Blocks
from skal.training.classifier import synthetic
from skal.training.classifier.batches import (
    MOST_CANDIDATES,
    Labelled,
    Plan,
    Source,
    TaskMaker,
)
from skal.training.classifier.synthetic import log_uniform, standardised

KINDS = {"table": 0.89, "vectors": 0.05, "prose": 0.03, "both": 0.03}
MIN_VALUES = 10  # of a column that stands in for the target


class NumberTaskMaker(TaskMaker):
    """Makes fresh problems from real data sets, and makes others up."""

    @staticmethod
    def read_target(y: Any, X: Rows) -> Floats:
        """Return the numbers."""
        y = as_numbers(y, X)
        require(y.min() < y.max(), "its target is constant")
        return y

    @staticmethod
    def draw_plan(rng: Generator) -> Plan:
        """Draw a plan."""
        kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
        if kind != "table":
            return Plan(kind, int(rng.choice([256, 600])), 24)
        return Plan(
            kind,
            int(rng.choice([64, 160, 300, MOST_CANDIDATES], p=[0.04, 0.16, 0.35, 0.45])),
            int(rng.choice([3, 8, 16, 36, 100, 256], p=[0.07, 0.25, 0.29, 0.27, 0.1, 0.02])),
        )

    def draw(self) -> Labelled:
        """Return shuffled rows and standardised targets. Some candidates' labels may be wrong."""
        rng, kind = self._rng, self._plan.kind
        if kind == "table":
            rows, y = self._table()
            if rng.random() < 0.04:
                rows, y = self._with_rare_categories(rows, standardised(y))
        else:
            rows, y = self._both() if kind == "both" else self._broad(kind)
        y = standardised(standardised(y).clip(-10, 10))
        if rng.random() < 0.08:
            wrong = np.flatnonzero(
                rng.random(self._plan.n_candidates) < log_uniform(0.01, 0.08, rng)
            )
            y[wrong] += log_uniform(3, 15, rng) * rng.normal(rng.normal(), 0.5, len(wrong))
        return rows, y

    def _table(self) -> Labelled:
        rng, most, tables = self._rng, self._plan.max_width, self._of_kind("table")
        if not tables or rng.random() < self._synthetic_share:
            width = int(rng.integers(max(1, most // 3), most + 1))
            X, y = synthetic.number_table(self._n_rows, width, rng)
            return Blocks.of(X), y
        chances = self._fit_to_width(tables)
        rows, y = self._sample(tables[rng.choice(len(tables), p=chances / chances.sum())])
        X, each = rows.numbers, 0.4 * self._synthetic_share
        change = rng.choice(["none", "rule", "column"], p=[1 - 2.5 * each, each, 1.5 * each])
        column = rng.integers(X.shape[1])
        if change == "column" and len(np.unique(X[:, column])) >= MIN_VALUES:
            X, y = np.c_[np.delete(X, column, axis=1), y], X[:, column]
        X = self._some_columns(X)
        if change == "rule":
            y = synthetic.measure_by_rule(X, rng)
        elif rng.random() < 0.15:
            y = synthetic.measure(standardised(y), log_uniform(0.02, 0.7, rng), rng)
        return replace(rows, numbers=self._with_idle_columns(X, tables)), y

    def _broad(self, kind: str) -> Labelled:
        """Draw embeddings or prose. The target follows groups of rows, a direction, or both."""
        rng, sources = self._rng, self._of_kind(kind)
        if sources and (kind == "prose" or rng.random() > 0.5 * self._synthetic_share):
            rows, y = self._sample(sources[rng.integers(len(sources))])
            if rng.random() > 2 * self._synthetic_share:
                return rows, y
        else:
            X, y = synthetic.embeddings(self._n_rows, int(log_uniform(2, 30, rng)), rng)
            rows = Blocks.of(vectors=X.astype(np.float32))
        levels = np.unique(y, return_inverse=True)[1]
        groups = levels * int(log_uniform(2, 60, rng)) // (levels.max() + 1)
        words = keep_columns(rows.words, np.unique(rows.words.indices))
        linear = rows.vectors if rows.vectors.shape[1] else words
        parts = rng.normal(size=groups.max() + 1)[groups], linear @ rng.normal(size=linear.shape[1])
        signal = standardised(np.column_stack(parts)) @ np.sqrt(rng.dirichlet([0.8, 0.6]))
        return rows, synthetic.measure(signal, log_uniform(0.15, 1.2, rng), rng)

    def _both(self) -> Labelled:
        """Put numbers beside embeddings or prose. Either or both may tell the target."""
        rng, real = self._rng, self._of_kind("both")
        if real and rng.random() > self._synthetic_share:
            return self._sample(real[rng.integers(len(real))])
        (rows, y), (table, by_numbers) = (
            self._broad(("vectors", "prose")[rng.integers(2)]),
            self._table(),
        )
        size = min(len(y), len(table))
        parts = standardised(np.c_[y[:size], by_numbers[:size]])
        y = parts @ np.sqrt(rng.dirichlet([0.4, 0.4]))
        return replace(rows[:size], numbers=table.numbers[:size]), y

    def _sample(self, source: Source) -> Labelled:
        kept = self._rng.permutation(len(source.y))[: self._n_rows]
        return source.rows[kept], source.y[kept]

    def _with_rare_categories(self, rows: Blocks, y: Floats) -> Labelled:
        """Add a column with hundreds of values, which may or may not shift the target."""
        rng, count = self._rng, int(log_uniform(30, 500, self._rng))
        values = rng.integers(count, size=len(y))
        words = sparse.csr_array((np.ones(len(y)), (np.arange(len(y)), values)))
        return replace(rows, words=words), y + rng.normal(0, rng.choice([0, 0.5, 1.5]), count)[
            values
        ]
