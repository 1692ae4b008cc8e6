"""One label for each row: a class (text, a boolean or a whole number) or a measurement."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Positions
from skal._checks import require
from skal.inputs.rows import NUMBER, Rows, aligned

MAX_CLASSES = 1000


def as_labels(y: Any, X: Rows) -> NDArray[Any]:
    """Return a checked copy of ``y``, with one label for each row of ``X``."""
    labels = as_partial_labels(y, X)
    check_none_missing(labels)
    if labels.dtype == object:
        require(all(isinstance(label, (str, *NUMBER)) for label in labels), _ONE_LABEL)
        is_text = {isinstance(label, str) for label in labels}
        require(len(is_text) < 2, "The labels mix text with numbers; use one kind throughout")
        labels = labels if is_text == {True} else np.array(labels.tolist())
    require(labels.dtype.kind != "c", "Complex data not supported")
    require(labels.dtype.kind in "biufUO", _ONE_LABEL)
    if labels.dtype.kind == "f":
        _check_finite(labels)
        require((labels == labels.round()).all(), f"Unknown label type: continuous. {_MEASURED}")
    return labels


def as_numbers(y: Any, X: Rows) -> NDArray[np.float64]:
    """Return a checked copy of ``y``, with one finite float for each row of ``X``."""
    labels = as_partial_labels(y, X)
    check_none_missing(labels)
    require(labels.dtype.kind != "c", "Complex data not supported")
    if labels.dtype.kind not in "biuf":
        odd = [one for one in labels if not isinstance(one, NUMBER) or labels.dtype != object]
        require(
            not odd,
            f"Unknown label type: a regressor needs a number for each row, and not {odd[:1]}. "
            "For classes or tags, use a classifier",
        )
    return _check_finite(labels.astype(float))


def check_none_missing(labels: NDArray[Any], advice: str = "") -> None:
    """Insist that every row has an answer."""
    missing = np.flatnonzero(is_missing(labels))
    require(
        len(missing) == 0,
        f"Labels are missing (None or NaN) at positions {missing[:5].tolist()}; "
        f"leave out the rows that have no label{advice}",
    )


def as_partial_labels(y: Any, X: Rows) -> NDArray[Any]:
    """Return a copy of ``y`` as a vector, in which labels may be missing."""
    require(y is not None, "Rows were given without their labels")
    require(not hasattr(y, "nnz"), _ONE_LABEL)
    y, n_rows = aligned(y, X, "labels"), X.shape[0]
    # Left to itself, NumPy would turn ["a", 1] or ["a", nan] into text.
    labels = np.array(y, ndmin=1, dtype=None if hasattr(y, "__array__") else object)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    require(labels.ndim == 1, _ONE_LABEL)
    require(len(labels) == n_rows, f"The lengths differ: {n_rows} rows and {len(labels)} labels")
    return labels


def is_missing(labels: NDArray[Any]) -> NDArray[np.bool_]:
    """Mark None, NaN and pandas' NA."""
    if labels.dtype != object:
        return np.asarray(labels != labels)
    # Comparing NA gives NA, not a boolean.
    equal = (label is not None and label == label for label in labels)
    return np.array(
        [
            not isinstance(same, np.ndarray) and same is not True and same is not np.True_
            for same in equal
        ],
        dtype=bool,
    )


def encode(labels: NDArray[Any]) -> tuple[Positions, NDArray[Any]]:
    """Return codes and classes. Codes follow first appearance, so names never affect them."""
    classes, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    check_class_count(len(classes))
    order = np.argsort(firsts)
    return np.argsort(order)[codes], classes[order]


def turns(values: NDArray[Any]) -> Positions:
    """Count, for each value, the equal ones that come before it."""
    grouped = np.argsort(values, kind="stable")
    turn = np.empty(len(values), dtype=np.intp)
    turn[grouped] = np.arange(len(values)) - np.searchsorted(values[grouped], values[grouped])
    return turn


def check_class_count(count: int) -> None:
    """Refuse more classes than `MAX_CLASSES`."""
    require(
        count <= MAX_CLASSES,
        f"There are {count:,} classes, and the limit is {MAX_CLASSES:,}. {_MEASURED}",
    )


def _check_finite(labels: NDArray[Any]) -> NDArray[Any]:
    infinite = np.flatnonzero(np.isinf(labels))
    require(not len(infinite), f"The labels at positions {infinite[:5].tolist()} are infinite")
    return labels


_MEASURED = (
    "If the labels are measurements, choose regression by passing a regressor, as in "
    "ActiveLearner(FewLabelRegressor())"
)
_ONE_LABEL = (
    "Unknown label type: each row needs one class, as text, a boolean or a whole number, or one "
    "number for a regressor. Tags cannot be mixed with those: give them as a set for every row, "
    "from the first. Multi-output targets are not supported"
)
