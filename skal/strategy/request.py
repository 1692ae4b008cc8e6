"""The checked arguments of one query."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._checks import require, require_count
from skal.inputs.estimators import adapt, can_score, check_classifier, check_rows_suit, is_fitted
from skal.inputs.estimators.parts import final_step
from skal.inputs.labels import as_labels, check_class_count
from skal.inputs.rows import Rows, as_rows, check_alike, convert, take
from skal._arrays import Positions


@dataclass(frozen=True)
class Request:
    """A classifier, a pool and the labels so far."""

    estimator: Any  # in an `Adapter`, if it is fitted
    has_opinion: bool  # the estimator is fitted, on two classes or more, and can score rows
    pool: Rows
    labelled: Rows  # in the same kind of container as the pool; it may have no rows
    labels: NDArray[Any]

    @property
    def n_pool(self) -> int:
        """The number of rows in the pool."""
        return int(self.pool.shape[0])


def check_request(estimator: Any, X_pool: Any, X_labeled: Any, y_labeled: Any) -> Request:
    """Check the arguments that every strategy takes."""
    check_classifier(estimator)
    pool = check_pool(X_pool)
    require(X_labeled is not None or y_labeled is None, "y_labeled was given without X_labeled")
    labelled = take(pool, slice(0)) if X_labeled is None else as_rows(X_labeled, "X_labeled")
    labels = as_labels([] if X_labeled is None else y_labeled, labelled)
    if len(labels):
        check_class_count(len(np.unique(labels)))
        check_alike(pool, "X_pool", labelled, "the labelled rows have")
    labelled = convert(labelled, pool) if len(labels) else take(pool, slice(0))

    has_opinion = is_fitted(estimator)
    if has_opinion:
        classes = estimator.classes_
        require(
            np.ndim(classes[0]) == 0 and not getattr(final_step(estimator), "multilabel_", False),
            "The estimator has multilabel or multi-output targets, which are not supported",
        )
        check_class_count(len(classes))
        check_rows_suit(estimator, pool, "X_pool")
        has_opinion = len(classes) > 1 and can_score(estimator)
        estimator = adapt(estimator)
    return Request(estimator, has_opinion, pool, labelled, labels)


def check_pool(X_pool: Any) -> Rows:
    """Insist on a pool with rows in it."""
    pool = as_rows(X_pool, "X_pool")
    require(pool.shape[0] > 0, "X_pool is empty: there are no rows to choose from")
    return pool


def check_batch(n_pool: int, n_instances: int, exclude: Any) -> Positions:
    """Check that the pool can supply the batch. Return the distinct excluded positions in order."""
    require_count("n_instances", n_instances, 1)
    excluded = np.asarray(sorted(exclude) if isinstance(exclude, set | frozenset) else exclude)
    if exclude is None or excluded.size == 0:
        excluded = np.arange(0)
    elif excluded.dtype == bool:
        require(excluded.shape == (n_pool,), f"A mask for exclude needs {n_pool} entries")
        excluded = np.flatnonzero(excluded)
    require(
        excluded.dtype.kind in "iu" and ((excluded >= 0) & (excluded < n_pool)).all(),
        f"exclude must hold positions in the pool, whole numbers from 0 to {n_pool - 1}",
    )
    excluded = excluded.ravel().astype(np.intp)
    excluded = excluded[np.sort(np.unique(excluded, return_index=True)[1])]
    left = n_pool - len(excluded)
    require(
        n_instances <= left,
        f"n_instances is {n_instances}, but the pool has only {left} rows"
        + (" that are not excluded" if len(excluded) else ""),
    )
    return excluded
