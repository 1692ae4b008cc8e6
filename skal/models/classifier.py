"""`FewLabelClassifier`, the scikit-learn face of the learned blend."""

from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from skal._arrays import Floats
from skal._threads import one_blas_thread
from skal.encoding.pool import MAX_ROWS
from skal.inputs.estimators import adapt
from skal.inputs.labels import as_labels, check_class_count
from skal.inputs.rows import Rows
from skal.inputs.tags import TagForm, are_tags, as_names
from skal.inputs.targets import Tags, target_of
from skal.models import blend
from skal.models.estimator import FewLabelModel
from skal.models.labelled import Labelled
from skal.models.reader import Blocks
from skal.models.stack import Stack
from skal.models.tags import TagModel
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
        The classes, or the tags.
    thresholds_ : ndarray of shape (n_classes,)
        For tags only: the probability above which each is predicted. They aim at F1.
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

    reads_tags = True  # in any form, so `fit_clone` passes them as they are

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
            Text, booleans or whole numbers. One class is enough. For tags, 0/1 columns or a set
            for each row.
        sample_weight : array of shape (n_rows,), optional
            How much each label counts beside the others.
        X_pool : rows like ``X``, or Pool, optional
            Rows like those to be predicted, with or without the labelled ones. At most 4,000 are
            used. Fits that are given the same `Pool` share the work done on it.
        """
        X, trained = self._checked_for_fit(X, y), ClassifierWeights.resolve(self.weights)
        fit = self._fit_tags if are_tags(y) else self._fit_classes
        fit(trained, X, y, sample_weight, X_pool)
        return self

    def predict(self, X: Any) -> Any:
        """Return the likeliest class of each row, or its tags in the form that `fit` was given."""
        check_is_fitted(self)
        if hasattr(self, "tag_form_"):
            marks = self._map(X, lambda rows: self._chances(rows) > self.thresholds_)
            return self.tag_form_.write(marks, self.classes_.tolist(), X)
        codes = self._map(X, lambda rows: self._chances(rows).argmax(axis=1))
        return np.asarray(self.classes_[codes])

    def predict_proba(self, X: Any) -> Floats:
        """Return ``(rows, classes)`` probabilities in float32, in the order of ``classes_``."""
        return self._map(X, self._chances)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy: for tags, the share of rows that have all of them right."""
        check_is_fitted(self)
        return target_of(self).score(adapt(self), X, y, sample_weight)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _fit_tags(
        self, trained: ClassifierWeights, X: Rows, y: Any, sample_weight: Any, X_pool: Any
    ) -> None:
        target = Tags(TagForm.of(y))
        labels = target.read(y, X)
        patterns, codes = np.unique(target.marks(labels), axis=0, return_inverse=True)
        labelled = Labelled.of(X, codes.ravel(), sample_weight)
        encoding = self._encoding_for(labelled.X, X_pool)
        rows, marks = encoding.read(labelled.X, to_learn=True), patterns[labelled.y]
        space = encoding.space_for(rows[:MAX_ROWS], marks[:MAX_ROWS]) if marks.size else None
        model = TagModel(trained, space or encoding.space, rows, marks, labelled.weights)
        self.tag_form_, self.thresholds_ = target.form, model.thresholds
        self.classes_, self._encoding = as_names(target.names(labels)), encoding
        self._model: Any = model

    def _fit_classes(
        self, trained: ClassifierWeights, X: Rows, y: Any, sample_weight: Any, X_pool: Any
    ) -> None:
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
        for name in ("tag_form_", "thresholds_"):  # of an earlier fit
            self.__dict__.pop(name, None)

    def _chances(self, rows: Blocks) -> Floats:
        if isinstance(self._model, TagModel):
            return self._model.chances(rows)
        logits = np.zeros((len(rows), 1)) if self._model is None else self._model.logits(rows)
        return np.asarray(softmax(logits, axis=1), np.float32)
