"""The checked arguments of one query."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Positions
from skal._checks import require, require_count
from skal.encoding.pool import Pool, takes_pool
from skal.encoding.view import NumericView
from skal.inputs.estimators import adapt, check_rows_suit, is_fitted
from skal.inputs.learners import Learned
from skal.inputs.rows import Rows, as_rows, check_alike, convert, take
from skal.inputs.targets import Target, target_of


@dataclass(frozen=True)
class Request:
    """A model, a pool and the labels so far."""

    target: Target
    estimator: Any  # in an `Adapter`, if it is fitted
    has_opinion: bool  # the estimator is fitted, on two classes or more, and can score rows
    encode: Any  # from rows to the estimator's own vectors, if it has some
    sample: Pool | None  # what the learner shows an estimator that learns from the pool
    pool: Rows
    labelled: Rows  # in the same kind of container as the pool; it may have no rows
    labels: NDArray[Any]

    @property
    def n_pool(self) -> int:
        """The number of rows in the pool."""
        return int(self.pool.shape[0])

    def view(self, rows: Rows, features: Any, n_measured: int | None = None) -> NumericView:
        """Place rows by the strategy's ``features``, the estimator's encoding, or their values."""
        features = self.encode if features is None else features
        return NumericView(rows, self.estimator, features, n_measured)


def check_request(learned: Learned, X_pool: Any) -> Request:
    """Check the arguments that every strategy takes."""
    estimator, X, y, sample = learned
    target, pool = target_of(estimator, y), check_pool(X_pool)
    require(X is not None or y is None, "y_labeled was given without X_labeled")
    labelled = take(pool, slice(0)) if X is None else as_rows(X, "X_labeled")
    labels = target.read([] if X is None else y, labelled)
    if len(labels):
        check_alike(pool, "X_pool", labelled, "the labelled rows have")
    labelled = convert(labelled, pool) if len(labels) else take(pool, slice(0))

    fitted, has_opinion, encode = is_fitted(estimator), False, None
    if takes_pool(estimator) and (fitted or sample is not None):
        encode = partial(estimator.encode, X_pool=sample)
    if fitted:
        estimator = adapt(estimator)
        has_opinion = target.has_opinion(estimator)
        check_rows_suit(estimator.wrapped, pool, "X_pool")
    return Request(target, estimator, has_opinion, encode, sample, pool, labelled, labels)


def check_pool(X_pool: Any) -> Rows:
    """Insist on a pool with rows in it."""
    pool = as_rows(X_pool, "X_pool")
    require(pool.shape[0] > 0, "X_pool is empty: there are no rows to choose from")
    return pool


def check_batch(n_pool: int, n_instances: int, exclude: Any) -> Positions:
    """Check that the pool can supply the batch. Return the distinct excluded positions in order."""
    require_count("n_instances", n_instances, 1)
    excluded = _read_excluded(exclude, n_pool)
    left = n_pool - len(excluded)
    require(
        n_instances <= left,
        f"n_instances is {n_instances}, but the pool has only {left} rows"
        + (" that are not excluded" if len(excluded) else ""),
    )
    return excluded


def _read_excluded(exclude: Any, n_pool: int) -> Positions:
    excluded = np.asarray(sorted(exclude) if isinstance(exclude, set | frozenset) else exclude)
    if exclude is None or excluded.size == 0:
        return np.arange(0)
    if excluded.dtype == bool:
        require(excluded.shape == (n_pool,), f"A mask for exclude needs {n_pool} entries")
        return np.flatnonzero(excluded)
    require(
        excluded.dtype.kind in "iu" and ((excluded >= 0) & (excluded < n_pool)).all(),
        f"exclude must hold positions in the pool, whole numbers from 0 to {n_pool - 1}",
    )
    excluded = excluded.ravel().astype(np.intp)
    return np.asarray(excluded[np.sort(np.unique(excluded, return_index=True)[1])])
