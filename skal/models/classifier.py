"""`FewLabelClassifier`, the scikit-learn face of the learned blend."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from skal._arrays import Floats
from skal._checks import require
from skal._threads import one_blas_thread
from skal.encoding.pool import MAX_ROWS, Pool
from skal.inputs.labels import as_labels, check_class_count
from skal.inputs.rows import Rows, as_rows, check_alike, chunks, column_names, join, take
from skal.models import blend
from skal.models.embedder import Embedder
from skal.models.encoding import Encoding
from skal.models.labelled import Labelled
from skal.models.reader import Blocks
from skal.models.stack import Stack
from skal.models.weights import ClassifierWeights, WeightsSource

MAX_LABELS = 1_000_000


class FewLabelClassifier(ClassifierMixin, BaseEstimator):
    """A classifier that was trained across data sets to need few labels.

    It learns from unlabelled rows too. It takes numbers, categories, dates, blanks, text, pictures,
    sparse rows and embeddings as they are, and needs no tuning.

    Parameters
    ----------
    encoder : "auto", "words", str, path, transformer or callable
        With "auto", prose also gets a `TextEncoder` and pictures an `ImageEncoder`, if their extras
        are installed; each downloads its model once. "words" uses neither, and no network. A
        Hugging Face name, a model's folder or one of those two replaces the default of its kind.
        Any other transformer or callable turns whole rows into vectors; an unfitted one is fitted
        on the pool, as a clone.
    weights : str, path or ClassifierWeights
        The name of the shipped weights, a file, or the result of `fit_classifier`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_features_in_ : int
        If the rows are a table.
    feature_names_in_ : ndarray of str
        If its columns have names.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skal import FewLabelClassifier
    >>> X, y = load_digits(return_X_y=True)
    >>> model = FewLabelClassifier().fit(X[:30], y[:30], X_pool=X[:1200])
    >>> model.score(X[1200:], y[1200:]) > 0.75
    True
    """

    def __init__(self, encoder: Any = "auto", weights: WeightsSource = "default") -> None:
        self.encoder = encoder
        self.weights = weights

    @one_blas_thread()
    def fit(self, X: Any, y: Any, sample_weight: Any = None, X_pool: Any = None) -> Self:
        """Fit to labelled rows.

        Parameters
        ----------
        X : array, list, sparse matrix, data frame or series
        y : array of shape (n_rows,)
            Text, booleans or whole numbers. One class is enough.
        sample_weight : array of shape (n_rows,), optional
            How much each label counts beside the others.
        X_pool : rows like ``X``, or Pool, optional
            Rows like those to be predicted, with or without the labelled ones. At most 4,000 are
            used. Fits that are given the same `Pool` share the work done on it.
        """
        require(
            y is not None, "FewLabelClassifier requires y to be passed, but the target y is None"
        )
        X = self._checked(X, reset=True)
        require(X.shape[0] > 0, f"X has 0 sample(s) (shape={X.shape}), and needs at least 1")
        require(
            X.shape[0] <= MAX_LABELS,
            f"There are {X.shape[0]:,} labelled rows, and the limit is {MAX_LABELS:,}",
        )
        if getattr(y, "shape", ())[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        trained = ClassifierWeights.resolve(self.weights)
        labelled = Labelled.of(X, as_labels(y, X), sample_weight)
        classes, codes = np.unique(labelled.y, return_inverse=True)
        check_class_count(len(classes))
        encoding = Encoding.of(self.encoder, _pool_for(labelled.X, X_pool))
        rows, model = encoding.read(labelled.X, to_learn=True), None
        if len(classes) > 1:
            first = slice(MAX_ROWS)
            space = encoding.space_for(rows[first], codes[first, None] == np.arange(len(classes)))
            kind = blend.Blend if len(codes) <= blend.MAX_LABELS else Stack
            model = kind(trained, space, rows, codes, labelled.weights)
        self.classes_, self._encoding, self._model = classes, encoding, model
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class of each row."""
        codes = self._map(X, lambda rows: self._chances(rows).argmax(axis=1))
        return np.asarray(self.classes_[codes])

    def predict_proba(self, X: Any) -> Floats:
        """Return ``(rows, classes)`` probabilities in float32, in the order of ``classes_``."""
        return self._map(X, self._chances)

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
        return self._encoding.embedder if hasattr(self, "classes_") else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        accepts = tags.input_tags
        accepts.allow_nan = accepts.sparse = accepts.string = True
        return tags

    def _chances(self, rows: Blocks) -> Floats:
        logits = np.zeros((len(rows), 1)) if self._model is None else self._model.logits(rows)
        return np.asarray(softmax(logits, axis=1), np.float32)

    @one_blas_thread()
    def _map(self, X: Any, function: Callable[[Blocks], NDArray[Any]]) -> NDArray[Any]:
        check_is_fitted(self, "classes_")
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


def _pool_for(labelled: Rows, X_pool: Any) -> Pool:
    """Where the pool is the smaller sample, as when it runs dry, the labelled rows join it."""
    if X_pool is None:
        return Pool(labelled)
    pool = Pool.of(X_pool)
    check_alike(labelled, "X", pool.rows, "X_pool")
    is_small = pool.rows.shape[0] < min(labelled.shape[0], MAX_ROWS)
    return Pool(join(labelled, pool.rows)) if is_small else pool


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
