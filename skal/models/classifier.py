"""`FewLabelClassifier`, the scikit-learn face of the learned blend."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from skal._arrays import Floats
from skal._threads import one_blas_thread
from skal.encoding.pool import MAX_ROWS
from skal.inputs.labels import as_labels, check_class_count
from skal.models import blend
from skal.models.estimator import FewLabelModel
from skal.models.labelled import Labelled
from skal.models.reader import Blocks
from skal.models.stack import Stack
from skal.models.weights import ClassifierWeights, WeightsSource


class FewLabelClassifier(ClassifierMixin, FewLabelModel):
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
        X, trained = self._checked_for_fit(X, y), ClassifierWeights.resolve(self.weights)
        labelled = Labelled.of(X, as_labels(y, X), sample_weight)
        classes, codes = np.unique(labelled.y, return_inverse=True)
        check_class_count(len(classes))
        encoding = self._encoding_for(labelled.X, X_pool)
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

    def _chances(self, rows: Blocks) -> Floats:
        logits = np.zeros((len(rows), 1)) if self._model is None else self._model.logits(rows)
        return np.asarray(softmax(logits, axis=1), np.float32)
