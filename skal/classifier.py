"""Active learning as a scikit-learn classifier or regressor."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.exceptions import FitFailedWarning
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from skal._arrays import Floats, Positions
from skal._checks import require, require_count, resolve_seed
from skal._threads import one_blas_thread
from skal.inputs.estimators import (
    adapt,
    blank_clone,
    check_estimator,
    check_values_suit,
    is_regressor,
    seeded_clone,
)
from skal.inputs.labels import as_labels, as_numbers, check_none_missing, is_missing
from skal.inputs.rows import Rows, as_rows, take
from skal.inputs.targets import Labels, target_of
from skal.learner import ActiveLearner, default_estimator, unattended
from skal.models import FewLabelRegressor


def _estimator_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self._base_estimator()), method)


class _ActiveLearningEstimator(BaseEstimator, ABC):
    """Runs the loop in `fit`. `ActiveLearningClassifier` documents the parameters."""

    def __init__(
        self,
        estimator: Any = None,
        budget: int = 50,
        batch_size: int = 1,
        query_strategy: Callable[..., Any] | None = None,
        oracle: Callable[[Any], Any] | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.budget = budget
        self.batch_size = batch_size
        self.query_strategy = query_strategy
        self.oracle = oracle
        self.random_state = random_state

    @one_blas_thread()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Pick rows of ``X`` until the budget is spent, and fit on their labels.

        Parameters
        ----------
        X : array, list, sparse matrix, data frame or series
        y : labels, optional
            `None` or NaN marks an unknown label; -1 is an ordinary class. For tags, an empty set
            or a row of zeros is an answer.
        """
        require_count("budget", self.budget, 1)
        require_count("batch_size", self.batch_size, 1)
        require(self.oracle is None or callable(self.oracle), "oracle must be a callable")
        seed = resolve_seed(self.random_state)
        estimator = seeded_clone(self._checked_estimator(), seed)
        self._target = target_of(estimator, y)
        pool = self._check_rows(X, reset=True)
        require(pool.shape[0] > 0, "X is empty")
        check_values_suit(estimator, pool)
        answers = self._check_answers(y, pool)
        offered = np.flatnonzero(~is_missing(answers) | (self.oracle is not None))
        budget = min(self.budget, len(offered))
        require(budget > 0, "Every label in y is missing, and there is no oracle")

        self.__dict__.pop("estimator_", None)
        self.queried_indices_: Positions = np.arange(0)
        self.queried_labels_: Any = answers[:0]
        learner = ActiveLearner(estimator, self.query_strategy, random_state=seed).set_pool(pool)
        candidates = pool if len(offered) == len(answers) else take(pool, offered)
        while left := budget - len(self.queried_indices_):
            asked = np.searchsorted(offered, self.queried_indices_)
            positions, rows = learner.query(candidates, min(self.batch_size, left), asked)
            labels = self._answer(pool, offered[positions], answers)
            with unattended():
                learner.teach(rows, self._target.write(labels), refit=left > len(positions))

        target, self.queried_labels_ = self._target, learner.y_training
        labels = target.read(self.queried_labels_, self.queried_indices_)
        if not target.can_fit(labels):  # a rare class can escape a small budget
            kind = "class" if target.name == "classes" else "answer"
            message = f"The {budget} labels asked for hold only one {kind}"
            warnings.warn(f"{message}, so it is always predicted.", stacklevel=3)
            self.estimator_ = target.constant_model(labels)
        else:
            try:
                with warnings.catch_warnings(action="error", category=FitFailedWarning):
                    self.estimator_ = learner.fit().estimator
            except FitFailedWarning as error:
                raise ValueError(f"No fit on the {budget} labels asked for. {error}") from error
        return self

    def predict(self, X: Any) -> Any:
        """Predict for each row. Tags come in the form of ``y``."""
        return self._delegate("predict", X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy or R², as `ActiveLearner.score` does."""
        check_is_fitted(self)
        rows = self._check_rows(X, reset=False)
        return self._target.score(adapt(self.estimator_), rows, y, sample_weight)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimator_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.oracle is None
        if self.estimator is None:
            tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.string = True
        else:
            inner = get_tags(self.estimator).input_tags
            tags.input_tags.allow_nan, tags.input_tags.sparse = inner.allow_nan, inner.sparse
        return tags

    @abstractmethod
    def _base_estimator(self) -> Any:
        """Return the estimator given, or the default."""

    def _checked_estimator(self) -> Any:
        estimator = check_estimator(self._base_estimator())
        if is_regressor(estimator) != isinstance(self, RegressorMixin):
            kind = "Regressor" if is_regressor(estimator) else "Classifier"
            name = type(estimator).__name__
            raise TypeError(f"{name} is a {kind.lower()}; use ActiveLearning{kind}.")
        return estimator

    def _check_rows(self, X: Any, reset: bool) -> Rows:
        rows = as_rows(X, "X")
        if len(rows.shape) > 1 or (hasattr(self, "n_features_in_") and not reset):
            validate_data(self, rows, reset=reset, skip_check_array=True)
        return rows

    def _check_answers(self, y: Any, pool: Rows) -> Labels:
        if y is None:
            require(
                self.oracle is not None,
                f"{type(self).__name__} requires y to be passed, but the target y is None, "
                "and there is no oracle",
            )
            return np.full(pool.shape[0], None)
        answers = self._target.read_partial(y, pool)
        if self._target.name == "tags":
            return answers
        if np.asarray(y, dtype=object).ndim == 2:
            column_or_1d(answers[:, None], warn=True)  # for scikit-learn's usual warning
        given = ~is_missing(answers)
        # Only their form is checked, so that a bad y fails before anyone is asked for a label.
        read = as_numbers if isinstance(self, RegressorMixin) else as_labels
        checked = read(answers[given], answers[given])
        return checked if given.all() else answers.astype(object)

    def _answer(self, pool: Rows, positions: Positions, answers: Labels) -> Labels:
        """Look the labels up or ask the oracle, and record them before anything else can fail."""
        labels = answers[positions]
        unknown = is_missing(labels)
        if self.oracle is not None and unknown.any():
            given = self.oracle(rows := take(pool, positions[unknown]))
            if not len(self.queried_indices_) and is_missing(answers).all():
                self._target = target_of(blank_clone(self._base_estimator()), given)
            labels[unknown] = read = self._target.read_partial(given, rows)
            self._target = self._target.including(read, given)
        self.queried_indices_ = np.r_[self.queried_indices_, positions]
        self.queried_labels_ = np.concatenate([self.queried_labels_, labels])
        check_none_missing(labels)
        return labels

    @one_blas_thread()
    def _delegate(self, method: str, X: Any) -> Any:
        check_is_fitted(self)
        return getattr(adapt(self.estimator_), method)(self._check_rows(X, reset=False))


class ActiveLearningClassifier(ClassifierMixin, _ActiveLearningEstimator):
    """A classifier that spends a budget of labels, and reads no label that it did not ask for.

    Parameters
    ----------
    estimator : classifier or Pipeline, optional
        As in `ActiveLearner`, with the same default.
    budget : int
        How many labels to ask for, or all there are if those are fewer.
    batch_size : int
        Labels asked for between refits.
    query_strategy : callable, optional
        A skal or modAL strategy. The default is ``MetaRLQueryStrategy()``.
    oracle : callable, optional
        Takes rows and returns their labels. It is called only for picked rows whose label in ``y``
        is `None` or NaN, or for all picked rows if there is no ``y``. Without an oracle, rows
        with no label are never picked.
    random_state : int or None
        As in `ActiveLearner`.

    Attributes
    ----------
    estimator_ : classifier
        Fitted on the labels asked for.
    queried_indices_, queried_labels_ : ndarray
        The positions asked for, in order, and their labels. If `fit` is interrupted or fails, these
        still hold every label received.
    n_features_in_, feature_names_in_
        As elsewhere in scikit-learn.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from skal import ActiveLearningClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = ActiveLearningClassifier(budget=20, batch_size=5).fit(X, y)
    >>> len(model.queried_indices_), model.score(X, y) > 0.9
    (20, True)
    """

    score = _ActiveLearningEstimator.score

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, or the tags, among the labels asked for."""
        return np.asarray(adapt(self.estimator_).classes_)

    @available_if(_estimator_has("predict_proba"))
    def predict_proba(self, X: Any) -> Floats:
        """Return ``(rows, classes)`` probabilities, in the order of ``classes_``."""
        return self._delegate("predict_proba", X)

    @available_if(_estimator_has("decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """Return the estimator's decision function."""
        return self._delegate("decision_function", X)

    def _base_estimator(self) -> Any:
        return default_estimator() if self.estimator is None else self.estimator


class ActiveLearningRegressor(RegressorMixin, _ActiveLearningEstimator):
    """A regressor that spends a budget of labels, and reads no label that it did not ask for.

    Its parameters and attributes are those of `ActiveLearningClassifier`, less ``classes_``. The
    default ``estimator`` is ``FewLabelRegressor()``.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from skal import ActiveLearningRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = ActiveLearningRegressor(budget=60, batch_size=20).fit(X, y)
    >>> len(model.queried_indices_), model.score(X, y) > 0.3
    (60, True)
    """

    score = _ActiveLearningEstimator.score

    def _base_estimator(self) -> Any:
        return FewLabelRegressor() if self.estimator is None else self.estimator
