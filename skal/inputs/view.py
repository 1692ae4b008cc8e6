"""The numeric view: the columns in which the policy measures distances between rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted

from skal._checks import require
from skal.inputs.estimator import seeded_clone
from skal.inputs.rows import Rows, as_rows, cells, column_names, take_columns
from skal.inputs.scaling import unit_columns
from skal.inputs.vectoriser import Vectoriser

WIDE = 128
COMPONENTS = 24


def numeric_view(
    rows: Rows, estimator: Any, features: Any, n_measured: int | None = None
) -> NDArray[np.float32]:
    """Return ``(rows, columns)`` in [0, 1] for a few hundred labelled and pool rows.

    Everything is fitted on these rows. A pipeline's own transformers have seen only the labelled
    ones, which early on are a poor guide to the pool. With ``n_measured``, only that many rows
    set the columns' ranges, and later ones may lie outside them.
    """
    X = _columns_read(rows, estimator) if features is None else _users_features(rows, features)
    values = X if sparse.issparse(X) else cells(X)
    if values.dtype != object:
        return unit_columns(_compact(values), n_measured)
    values = values if len(X.shape) > 1 else X
    parts = Vectoriser().fit(values).parts(values)
    # A text column gets only a few components, or its words would drown the other columns.
    return unit_columns(
        np.hstack([_compact(part, max_width=COMPONENTS) for part in parts]), n_measured
    )


def check_features(features: Any) -> None:
    """Insist on `None`, a transformer or a callable."""
    if not (features is None or hasattr(features, "transform") or callable(features)):
        raise TypeError(
            "features must be a transformer, or a callable from rows to vectors, "
            f"not {type(features).__name__}."
        )


def _users_features(rows: Rows, features: Any) -> Rows:
    if not hasattr(features, "transform"):
        vectors = features(rows)
    elif _needs_fitting(features):
        vectors = seeded_clone(features, 0).fit_transform(rows)
    else:
        vectors = features.transform(rows)
    vectors = as_rows(vectors, "The result of features")
    require(
        vectors.shape[0] == rows.shape[0],
        f"features returned {vectors.shape[0]} vectors for {rows.shape[0]} rows",
    )
    return vectors


def _needs_fitting(transformer: Any) -> bool:
    try:
        if hasattr(transformer, "__sklearn_tags__") and hasattr(transformer, "fit"):
            check_is_fitted(transformer)
    except NotFittedError:
        return True
    return False


def _columns_read(rows: Rows, estimator: Any) -> Rows:
    """Drop what a leading `ColumnTransformer` drops: ids, notes, perhaps the label itself."""
    while isinstance(estimator, Pipeline) or hasattr(estimator, "estimator"):
        estimator = (
            estimator.steps[0][1] if isinstance(estimator, Pipeline) else estimator.estimator
        )
    if not isinstance(estimator, ColumnTransformer):
        return rows
    named: set[int] = set()
    kept: set[int] = set()
    for _, transformer, selection in estimator.transformers:
        selected = _selected(rows, selection(rows) if callable(selection) else selection)
        named.update(selected)
        kept.update([] if transformer == "drop" else selected)
    if estimator.remainder != "drop":
        kept.update(set(range(rows.shape[1])) - named)
    return take_columns(rows, sorted(kept))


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


def _compact(X: Any, max_width: int = WIDE) -> NDArray[np.floating]:
    """Return dense columns: those in use or, if they are many and mostly zero, their components.

    Bags of words are nearly all the same distance apart. Their leading components are not.
    """
    if not sparse.issparse(X) and (X.shape[1] <= max_width or np.count_nonzero(X) > X.size / 10):
        return X
    X = sparse.coo_array(X, dtype=float)
    X.eliminate_zeros()
    used, columns, counts = np.unique(X.col, return_inverse=True, return_counts=True)
    shape = X.shape[0], max(len(used), 1)
    if len(used) <= max_width or X.nnz > shape[0] * shape[1] / 10:
        return sparse.coo_array((X.data, (X.row, columns)), shape=shape).toarray()
    if (full := counts >= 0.9 * shape[0]).any():  # measurements beside the words stay as they are
        table = sparse.csc_array((X.data, (X.row, columns)), shape=shape)
        return np.c_[table[:, full].toarray(), _compact(table[:, ~full], COMPONENTS)]

    values = np.nan_to_num(X.data, posinf=0.0, neginf=0.0)
    largest = np.full(len(used), np.finfo(float).tiny)
    np.maximum.at(largest, columns, np.abs(values))
    weights = (1 + np.log(shape[0] / counts)) * (counts > 1)
    values = values / largest[columns] * weights[columns]
    words = normalize(sparse.csr_array((values, (X.row, columns)), shape=shape))
    # Working from the rows' similarities makes the order of the columns irrelevant.
    similarity = (words @ words.T).toarray()
    directions, variances, _ = randomized_svd(similarity, COMPONENTS, n_iter=2, random_state=0)
    components = directions * np.sqrt(variances)
    return components / (np.linalg.norm(components, axis=1, keepdims=True) + 0.01)
