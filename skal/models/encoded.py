"""Any classifier, on an encoding that is fitted once for the pool."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skal._arrays import Floats
from skal.encoding.compaction import keep_columns
from skal.encoding.encoders import Encode, fit_encoder
from skal.encoding.pool import Pool
from skal.encoding.vectoriser import Vectoriser
from skal.inputs.estimators import adapt, blank_clone, check_classifier, fit_clone
from skal.inputs.rows import Rows, as_rows
from skal.inputs.targets import Tags, target_of


class EncodedClassifier(ClassifierMixin, BaseEstimator):
    """Encodes rows as the pool suggests, and hands the vectors to a classifier.

    A learner passes it the pool, so the encoder is fitted once and not on the few labelled rows.
    The policy measures its distances in the same vectors.

    Parameters
    ----------
    estimator : classifier, optional
        By default, logistic regression.
    encoder : transformer or callable, optional
        By default, numbers and dates are standardised, and text and categories get TF-IDF columns.

    Examples
    --------
    >>> from skal import ActiveLearner, EncodedClassifier
    >>> texts = ["late parcel", "lost parcel", "wrong bill", "high bill"]
    >>> learner = ActiveLearner(EncodedClassifier()).set_pool(texts)
    >>> learner.teach(texts[::2], ["post", "money"]).predict(texts[1::2]).tolist()
    ['post', 'money']
    """

    reads_tags = True  # in any form, so `fit_clone` passes them as they are

    def __init__(self, estimator: Any = None, encoder: Any = None) -> None:
        self.estimator = estimator
        self.encoder = encoder

    def fit(self, X: Any, y: Any, sample_weight: Any = None, X_pool: Any = None) -> Self:
        """Fit the encoder on ``X_pool``, or else on ``X``, and the classifier on the labels."""
        X = as_rows(X, "X")
        self.encode_ = self._encoding(X if X_pool is None else X_pool)
        vectors: Any = self.encode_(X)
        # No weight is learned for a word that no labelled row has, and those are most words.
        self.columns_ = np.unique(vectors.indices) if sparse.issparse(vectors) else None
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        target = target_of(check_classifier(blank_clone(self._classifier())), y)
        y = target.write(target.read(y, X))
        self.estimator_ = fit_clone(self._classifier(), self._used(vectors), y, 0, weights)
        self.__dict__.pop("tag_form_", None)
        if isinstance(target, Tags):
            self.tag_form_ = target.form
        self.classes_ = self.estimator_.classes_
        return self

    def encode(self, X: Any, X_pool: Any = None) -> Rows:
        """Return the vectors of rows, in the encoding of ``X_pool`` or else of the fit."""
        return (self.encode_ if X_pool is None else self._encoding(X_pool))(as_rows(X, "X"))

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict a class, or tags, for each row."""
        return self._delegate("predict", X)

    @available_if(lambda self: hasattr(self._classifier(), "predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        """Return ``(rows, classes)`` probabilities, in the order of ``classes_``."""
        return self._delegate("predict_proba", X)

    @available_if(lambda self: hasattr(self._classifier(), "decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """Return the classifier's decision function."""
        check_is_fitted(self)
        return self.estimator_.decision_function(self._used(self.encode(X)))

    def _classifier(self) -> Any:
        return LogisticRegression(max_iter=1000) if self.estimator is None else self.estimator

    def _encoding(self, X_pool: Any) -> Encode:
        encoder = Vectoriser() if self.encoder is None else self.encoder
        fit = partial(fit_encoder, encoder, name="encoder")
        return Pool.of(X_pool).fit_once(repr(encoder) if hasattr(encoder, "fit") else encoder, fit)

    def _used(self, vectors: Rows) -> Rows:
        return vectors if self.columns_ is None else keep_columns(vectors, self.columns_).tocsr()

    def _delegate(self, method: str, X: Any) -> NDArray[Any]:
        check_is_fitted(self)
        return getattr(adapt(self.estimator_), method)(self._used(self.encode(X)))
