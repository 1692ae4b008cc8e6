"""The query-and-teach loop, in modAL's vocabulary."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.utils.metaestimators import available_if

from skal._checks import require, resolve_seed
from skal.inputs.estimator import (
    TooFewLabelsError,
    check_classifier,
    check_values_suit,
    default_estimator,
    fit_clone,
    is_fitted,
)
from skal.inputs.labels import as_labels, check_class_count, join_labels
from skal.inputs.rows import Rows, as_rows, check_alike, copy_rows, join, take
from skal.state.sample import Positions
from skal.strategy import MetaRLQueryStrategy, PoolStrategy
from skal.strategy.request import check_batch, check_pool


class ActiveLearner(ClassifierMixin, BaseEstimator):
    """Holds a classifier and its labels, and asks a strategy which rows to label next.

    Parameters
    ----------
    estimator : classifier or Pipeline, optional
        With ``predict_proba`` or ``decision_function``. The learner fits clones and never changes
        it. The default is logistic regression on automatically encoded numbers, categories, dates
        and text.
    query_strategy : callable, optional
        A skal or modAL strategy. The default is ``MetaRLQueryStrategy()``.
    X_training, y_training : optional
        Labels to start with.
    random_state : int or None
        Seeds the default strategy, and any part of the estimator that has no seed of its own.

    Attributes
    ----------
    estimator : classifier
        The latest fitted clone. It stays unfitted until the labels hold two classes.
    X_training, y_training
        Every row and label taught, in order, or `None` before the first.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from skal import ActiveLearner
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> learner = ActiveLearner()
    >>> for _ in range(4):
    ...     positions, rows = learner.query(X, n_instances=5)
    ...     learner = learner.teach(rows, y[positions])
    >>> learner.score(X, y) > 0.9
    True
    """

    on_transformed = False  # modAL's strategies read this

    def __init__(
        self,
        estimator: Any = None,
        query_strategy: Callable[..., Any] | None = None,
        X_training: Any = None,
        y_training: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = default_estimator() if estimator is None else check_classifier(estimator)
        if query_strategy is None:
            query_strategy = MetaRLQueryStrategy(random_state=random_state)
        if isinstance(query_strategy, type) or not callable(query_strategy):
            raise TypeError(
                "query_strategy must be a function or a strategy instance, such as "
                f"MetaRLQueryStrategy(), not {query_strategy!r}."
            )
        self.query_strategy = query_strategy
        self.random_state = random_state
        self.X_training: Rows | None = None
        self.y_training: NDArray[Any] | None = None
        require(X_training is not None or y_training is None, "y_training needs X_training")
        if X_training is not None:
            self.teach(X_training, y_training)

    def query(
        self, X_pool: Any, n_instances: int = 1, exclude: Any = None, **strategy_params: Any
    ) -> tuple[Positions, Any]:
        """Pick the rows to label next.

        Parameters
        ----------
        X_pool : array, list, sparse matrix, data frame or series
            With skal's strategies it may still hold the labelled rows.
        n_instances : int
        exclude : positions or boolean mask, optional
            Rows that were skipped, or whose labels are on their way.
        **strategy_params
            Passed to the strategy.

        Returns
        -------
        positions : ndarray of shape (n_instances,)
            Positions in ``X_pool``, whatever its index.
        rows
            Those rows, in the pool's kind of container and with their index.
        """
        pool = check_pool(X_pool)
        if isinstance(self.query_strategy, PoolStrategy):
            positions, _ = self.query_strategy(self, pool, n_instances, exclude, **strategy_params)
        else:
            positions = self._ask_modal_strategy(pool, n_instances, exclude, strategy_params)
        return positions, take(X_pool if isinstance(X_pool, list | tuple) else pool, positions)

    def teach(self, X: Any, y: Any, refit: bool = True, **fit_params: Any) -> Self:
        """Add labelled rows, and refit on all so far. If it fails, the learner is as it was.

        Parameters
        ----------
        X, y
            The new rows and their labels.
        refit : bool
            With `False` the labels are kept, and inform queries, but the estimator waits for the
            next `teach` or `fit`.
        **fit_params
            Passed to the estimator's ``fit``.
        """
        rows, labels = _copy_examples(X, y)
        if self.X_training is not None and self.y_training is not None and len(labels):
            check_alike(rows, "X", self.X_training, "the earlier rows have")
            rows, labels = join(self.X_training, rows), join_labels(self.y_training, labels)
        if len(labels):
            self._adopt(rows, labels, self.estimator, refit, fit_params)
        return self

    def fit(self, X: Any = None, y: Any = None, **fit_params: Any) -> Self:
        """Start again from ``X`` and ``y`` or, given neither, refit on the labels held."""
        if X is None and y is None:
            require(self.y_training is not None, "There are no labels to fit on yet")
            X, y = self.X_training, self.y_training
        rows, labels = _copy_examples(X, y)
        require(len(labels), "X has no rows to fit on")
        self._adopt(rows, labels, clone(self.estimator, safe=False), True, fit_params)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict a class for each row."""
        return np.asarray(self._model().predict(X))

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return ``(rows, classes)`` probabilities, in the order of ``classes_``."""
        return np.asarray(self._model().predict_proba(X))

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> NDArray[np.float64]:
        """Return the estimator's decision function."""
        return np.asarray(self.estimator.decision_function(X))

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes that predictions are among."""
        return np.asarray(self._model().classes_)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "classes_")

    def __sklearn_clone__(self) -> Self:
        # The constructor fits, so it cannot store its arguments untouched as `clone` expects.
        params = self.get_params(deep=False)
        return type(self)(**{name: clone(value, safe=False) for name, value in params.items()})

    def _adopt(
        self, X: Rows, y: NDArray[Any], estimator: Any, refit: bool, fit_params: dict[str, Any]
    ) -> None:
        """Do all that can fail, and only then change the learner."""
        n_classes = len(np.unique(y))
        check_class_count(n_classes)
        check_values_suit(estimator, X)
        if refit and n_classes > 1:
            try:
                estimator = fit_clone(
                    estimator, X, y, resolve_seed(self.random_state), **fit_params
                )
            except TooFewLabelsError as error:
                message = f"The labels are kept, but the estimator needs more to be fitted: {error}"
                warnings.warn(message, FitFailedWarning, stacklevel=3)
        self.estimator, self.X_training, self.y_training = estimator, X, y

    def _model(self) -> Any:
        if is_fitted(self.estimator):
            return self.estimator
        if self.y_training is not None and len(np.unique(self.y_training)) == 1:
            return DummyClassifier().fit(self.X_training, self.y_training)
        raise NotFittedError("The estimator is not fitted yet: teach it more labels first.")

    def _ask_modal_strategy(
        self, pool: Rows, n_instances: int, exclude: Any, params: dict[str, Any]
    ) -> Positions:
        """Call a strategy that knows nothing of ``exclude``, and may not know ``n_instances``."""
        excluded = check_batch(pool.shape[0], n_instances, exclude)
        offered = np.delete(np.arange(pool.shape[0]), excluded)
        if n_instances > 1 or "n_instances" in inspect.signature(self.query_strategy).parameters:
            params = {**params, "n_instances": n_instances}
        answer = self.query_strategy(self, take(pool, offered) if len(excluded) else pool, **params)
        return offered[np.ravel(answer[0] if isinstance(answer, tuple) else answer)]


def _copy_examples(X: Any, y: Any) -> tuple[Rows, NDArray[Any]]:
    rows = as_rows(X, "X")
    return copy_rows(rows), as_labels(y, rows.shape[0])
