"""The numeric view: the columns in which the policy measures distances between rows."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from skal._arrays import Floats
from skal._checks import require
from skal.encoding.compaction import COMPONENTS, Placer, compact
from skal.encoding.encoders import fit_encoder
from skal.encoding.scaling import ColumnScale
from skal.encoding.vectoriser import Vectoriser, as_numbers
from skal.inputs.estimators import unwrapped
from skal.inputs.rows import Rows, cells, column_names, convert, take_columns


class NumericView:
    """Columns in [0, 1] for a few hundred labelled and pool rows, and for rows that come later.

    Everything is fitted on those rows. A pipeline's own transformers have seen only the labelled
    ones, which early on are a poor guide to the pool. With ``n_measured``, only that many rows
    set the columns' ranges, and later ones may lie outside them.

    Attributes
    ----------
    vectors : (rows, columns)
        The rows as numbers, before they are scaled.
    """

    def __init__(
        self, rows: Rows, estimator: Any, features: Any, n_measured: int | None = None
    ) -> None:
        if features is None:
            X, self._read = columns_read(rows, estimator)
        else:
            self._read = fit_encoder(features, rows, "features")
            X = self._read(rows)
        numbers, self._encode = _encode(X)
        self.vectors, self._n_measured = numbers.astype(float, copy=False), n_measured

    @cached_property
    def columns(self) -> Floats:
        """The vectors, scaled."""
        return self._scale.transform(self.vectors).astype(np.float32)

    @cached_property
    def _scale(self) -> ColumnScale:
        return ColumnScale.fit(self.vectors[: self._n_measured])

    def place(self, rows: Rows) -> Floats:
        """Return the same columns for other rows."""
        return self._scale.transform(self._encode(self._read(rows))).astype(np.float32)


def _encode(X: Rows) -> tuple[Floats, Placer]:
    """Turn rows into dense numbers. Also return the function that does so for later rows."""
    values = X if sparse.issparse(X) else cells(X)
    if values.dtype != object:
        numbers, place = compact(values)
        return numbers, lambda new: place(new if sparse.issparse(new) else as_numbers(cells(new)))
    vectoriser = Vectoriser().fit(X)
    # Numbers that are held as objects keep their units too.
    if vectoriser.whole_ is None and not vectoriser.vocabularies_:
        numbers, place = compact(vectoriser.numbers(values))
        return numbers, lambda new: place(vectoriser.numbers(cells(convert(new, values))))
    # A text column gets only a few components, or its words would drown the other columns.
    blocks, placers = zip(
        *(compact(part, max_width=COMPONENTS) for part in vectoriser.parts(X)), strict=True
    )
    return np.hstack(blocks), lambda new: np.hstack(
        [place(part) for place, part in zip(placers, vectoriser.parts(new), strict=True)]
    )


def columns_read(rows: Rows, estimator: Any) -> tuple[Rows, Callable[[Rows], Rows]]:
    """Drop what a leading `ColumnTransformer` drops: ids, notes, perhaps the label itself."""
    estimator = unwrapped(estimator)
    while isinstance(estimator, Pipeline) or hasattr(estimator, "estimator"):
        estimator = (
            estimator.steps[0][1] if isinstance(estimator, Pipeline) else estimator.estimator
        )
    if not isinstance(estimator, ColumnTransformer):
        return rows, lambda new: new
    named: set[int] = set()
    kept: set[int] = set()
    for _, transformer, selection in estimator.transformers:
        selected = _selected(rows, selection(rows) if callable(selection) else selection)
        named.update(selected)
        kept.update([] if transformer == "drop" else selected)
    if estimator.remainder != "drop":
        kept.update(set(range(rows.shape[1])) - named)
    return take_columns(rows, sorted(kept)), lambda new: take_columns(new, sorted(kept))


def _selected(rows: Rows, selection: Any) -> list[int]:
    """Resolve a `ColumnTransformer` selection. As there, integers are positions."""
    names, positions = column_names(rows) or [], np.arange(rows.shape[1])

    def position(key: Any, offset: int = 0) -> Any:
        if not isinstance(key, str):
            return key
        require(key in names, f"The pipeline reads the column {key!r}, which the rows lack")
        return names.index(key) + offset

    if isinstance(selection, slice):
        return list(
            positions[position(selection.start) : position(selection.stop, 1) : selection.step]
        )
    keys = [selection] if np.isscalar(selection) else list(selection)
    return list(positions[[position(key) for key in keys]])
