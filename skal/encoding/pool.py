"""The unlabelled rows that a model may learn from, and all that has been fitted on them."""

from collections.abc import Callable, Hashable
from typing import Any, Self

import numpy as np

from skal._checks import parameters_of
from skal.inputs.rows import Rows, as_rows, copy_rows, take

MAX_ROWS = 4000
FIRST_ROWS = 1500  # of them, that a pretrained encoder embeds before the first pick


class Pool:
    """A bounded random sample of a pool. A learner passes the same one to every refit.

    Attributes
    ----------
    rows
        At most `MAX_ROWS`, in random order, so that the first few are a sample too. With
        ``is_sample``, they are those of an earlier pool, and are kept as they are.
    positions
        Where those rows lie in ``X``.
    """

    def __init__(self, X: Any, is_sample: bool = False) -> None:
        X = as_rows(X, "X_pool")
        size = min(X.shape[0], MAX_ROWS)
        sample = np.random.default_rng(0).choice(X.shape[0], size, replace=False)
        self.positions = np.arange(X.shape[0]) if is_sample else sample
        self.rows = X if is_sample else copy_rows(take(X, sample))
        self._fitted: dict[Hashable, Any] = {}

    @classmethod
    def of(cls, X: Any) -> Self:
        """Accept rows, or a pool."""
        return X if isinstance(X, cls) else cls(X)

    def fit_once[Fitted](self, key: Hashable, fit: Callable[[Rows], Fitted]) -> Fitted:
        """Return ``fit(rows)``, which is computed only the first time that ``key`` is given."""
        if key not in self._fitted:
            self._fitted[key] = fit(self.rows)
        return self._fitted[key]


def takes_pool(estimator: Any) -> bool:
    """Say whether an estimator has ``fit(X, y, X_pool=...)`` and ``encode(X, X_pool=...)``."""
    can_encode = hasattr(type(estimator), "encode") and hasattr(estimator, "fit")
    return can_encode and "X_pool" in parameters_of(estimator.fit)
