"""What the few-label classifier and regressor share as scikit-learn estimators."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from skal._arrays import Floats
from skal._checks import require
from skal._threads import one_blas_thread
from skal.encoding.pool import MAX_ROWS, Pool
from skal.inputs.rows import Rows, as_rows, check_alike, chunks, column_names, join, take
from skal.models.embedder import Embedder
from skal.models.encoding import Encoding
from skal.models.reader import Blocks

MAX_LABELS = 1_000_000


class FewLabelModel(BaseEstimator):
    """Checks rows, and reads them as their pool suggests. A fit ends by setting ``_encoding``."""

    encoder: Any
    _encoding: Encoding

    @one_blas_thread()
    def encode(self, X: Any, X_pool: Any = None) -> Floats:
        """Return dense vectors, in which rows that are alike lie close together.

        Parameters
        ----------
        X : rows
        X_pool : rows or Pool, optional
            Use this pool's encoding, and not that of the last fit. Then no fit is needed.
        """
        if X_pool is None:
            return self._map(X, lambda rows: self._encoding.space.geometry.encode(rows))
        encoding, X = Encoding.of(self.encoder, Pool.of(X_pool)), as_rows(X, "X")
        return _in_chunks(X, encoding, encoding.space.geometry.encode)

    def embedder(self, X_pool: Any = None) -> Embedder | None:
        """Return what embeds the prose and pictures of a pool or, if there was one, of the fit.

        :meta private:
        """
        if X_pool is not None:
            return Encoding.of(self.encoder, Pool.of(X_pool)).embedder
        return self._encoding.embedder if self.__sklearn_is_fitted__() else None

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_encoding")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        accepts = tags.input_tags
        accepts.allow_nan = accepts.sparse = accepts.string = True
        return tags

    def _checked_for_fit(self, X: Any, y: Any) -> Rows:
        name = type(self).__name__
        require(y is not None, f"{name} requires y to be passed, but the target y is None")
        X = self._checked(X, reset=True)
        require(X.shape[0] > 0, f"X has 0 sample(s) (shape={X.shape}), and needs at least 1")
        require(
            X.shape[0] <= MAX_LABELS,
            f"There are {X.shape[0]:,} labelled rows, and the limit is {MAX_LABELS:,}",
        )
        if getattr(y, "shape", ())[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=4)
        return X

    def _encoding_for(self, labelled: Rows, X_pool: Any) -> Encoding:
        """Where the pool is the smaller sample, as when it runs dry, the labelled rows join it."""
        if X_pool is None:
            return Encoding.of(self.encoder, Pool(labelled))
        pool = Pool.of(X_pool)
        check_alike(labelled, "X", pool.rows, "X_pool")
        is_small = pool.rows.shape[0] < min(labelled.shape[0], MAX_ROWS)
        return Encoding.of(self.encoder, Pool(join(labelled, pool.rows)) if is_small else pool)

    @one_blas_thread()
    def _map(self, X: Any, function: Callable[[Blocks], NDArray[Any]]) -> NDArray[Any]:
        check_is_fitted(self)
        return _in_chunks(self._checked(X, reset=False), self._encoding, function)

    def _checked(self, X: Any, reset: bool) -> Rows:
        X = as_rows(X, "X")
        if len(X.shape) == 2:
            names = column_names(X) or []
            # scikit-learn refuses names that repeat, or that mix text with numbers.
            are_usable = len({name for name in names if isinstance(name, str)}) == len(names)
            checked = X if are_usable else np.empty((0, len(names)))
            validate_data(self, checked, reset=reset, skip_check_array=True)
        elif reset:
            for name in {"n_features_in_", "feature_names_in_"} & set(vars(self)):
                delattr(self, name)
        return X


def _in_chunks(
    X: Rows, encoding: Encoding, function: Callable[[Blocks], NDArray[Any]]
) -> NDArray[Any]:
    """Apply a function to a few thousand rows at a time, so that memory does not grow with X."""
    require(X.shape[0] > 0, f"X has 0 sample(s) (shape={X.shape}), and needs at least 1")
    results = None
    if X.shape[0] > 2 * MAX_ROWS:
        encoding.embedder.fill_cache(X)
    for part in chunks(X, X.shape[0], min_width=488):
        result = function(encoding.read(take(X, part)))
        if results is None:
            results = np.empty((X.shape[0], *result.shape[1:]), result.dtype)
        results[part] = result
    return np.asarray(results)
