"""The query-and-teach loop, in modAL's vocabulary."""

import copy
import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self
from uuid import uuid4

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.utils import RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from skal._arrays import Floats, Positions
from skal._checks import require, resolve_seed
from skal._threads import Lock, one_blas_thread
from skal.encoding.pool import MAX_ROWS, Pool, takes_pool
from skal.inputs import pretrained
from skal.inputs.estimators import (
    Adapter,
    TooFewLabelsError,
    adapt,
    blank_clone,
    check_values_suit,
    fit_clone,
    is_fitted,
    is_regressor,
    split_weights,
)
from skal.inputs.examples import Examples, RepeatedRowWarning
from skal.inputs.rows import Rows, as_rows, check_alike, column_names, compacted, take
from skal.inputs.targets import Target, target_of
from skal.models import FewLabelClassifier
from skal.models.embedder import embedder_of
from skal.saving import SavedLearner, as_setting
from skal.strategy import MetaRLQueryStrategy
from skal.strategy.calling import ask
from skal.strategy.request import check_batch, check_pool


class ActiveLearner(ClassifierMixin, BaseEstimator):
    """Holds an estimator and its labels, and asks a strategy which rows to label next.

    A regressor is taught numbers. A classifier is taught classes or tags, as its first labels are.

    Parameters
    ----------
    estimator : classifier, regressor or Pipeline, optional
        A classifier needs ``predict_proba`` or ``decision_function``. The learner fits clones and
        never changes it. The default is ``FewLabelClassifier()``.
        One that is already fitted stays in use until a refit beats it.
    query_strategy : callable, optional
        A skal or modAL strategy. The default is ``MetaRLQueryStrategy()``.
    X_training, y_training : optional
        Labels to start with. A fitted ``estimator`` is refitted on them.
    random_state : int or None
        Seeds the default strategy, and any part of the estimator that has no seed of its own.

    Attributes
    ----------
    estimator
        The latest fitted clone. It stays unfitted until two labels differ.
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
        self.estimator = default_estimator() if estimator is None else estimator
        self._target = target_of(self.estimator)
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
        self.y_training: Any = None
        self._labels: NDArray[Any] = np.empty(0)  # those, as the target reads them
        self._weights: dict[str, Floats] = {}
        self._pool: Pool | None = None
        self._lock, self._revision = Lock(), uuid4()  # by which a stream notices a change
        self._is_pretrained = is_fitted(self.estimator) and X_training is None
        require(X_training is not None or y_training is None, "y_training needs X_training")
        if X_training is not None:
            self.teach(X_training, y_training)
            replaced = is_fitted(estimator) and self.estimator is not estimator
            if replaced and not pretrained.is_same_model(
                estimator, self.estimator, self.X_training
            ):
                warnings.warn(pretrained.REFITTED, stacklevel=2)

    @one_blas_thread()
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
        pool = compacted(check_pool(X_pool))
        if self._is_better_pool(pool):
            self.set_pool(pool)
        excluded = check_batch(pool.shape[0], n_instances, exclude)
        if (offered := self._rows_in_turn(pool, n_instances, excluded)) is None:
            positions = ask(self, pool, n_instances, excluded, strategy_params)
        else:
            excluded = np.searchsorted(offered, excluded[np.isin(excluded, offered)])
            positions = ask(self, take(pool, offered), n_instances, excluded, strategy_params)
            positions = offered[positions]
        return positions, take(X_pool if isinstance(X_pool, list | tuple) else pool, positions)

    def set_pool(self, X_pool: Any) -> Self:
        """Give the estimator unlabelled rows to learn from, if it takes any, and refit it.

        `query` does so with the first pool that it sees, and with any later one twice as large.
        """
        if takes_pool(self.estimator):
            pool = Pool.of(X_pool)
            with self._lock:
                if self.X_training is not None:
                    check_alike(pool.rows, "X_pool", self.X_training, "the labelled rows have")
                self.estimator.encode(take(pool.rows, slice(1)), X_pool=pool)  # it may refuse them
                self._pool = pool
                if self.y_training is not None and is_fitted(self.estimator):
                    self.fit()
        return self

    def teach(self, X: Any, y: Any, refit: bool = True, **fit_params: Any) -> Self:
        """Add labelled rows, and refit on all so far. If it fails, the learner is as it was.

        Parameters
        ----------
        X, y
            The new rows and their labels; tags are 0/1 columns, or a set for each row. If both have
            a pandas index other than 0, 1, ..., they are paired by it. A row with the index and
            values of an earlier one replaces that.
        refit : bool
            With `False` the labels are kept, and inform queries, but the estimator waits for the
            next `teach` or `fit`.
        **fit_params
            Passed to the estimator's ``fit``. ``sample_weight`` is for the new rows, and stays
            with them; rows taught without it weigh 1.
        """
        weights, fit_params = split_weights(self.estimator, fit_params)
        require(refit or not fit_params, f"With refit=False, {list(fit_params)} would be lost")
        with self._lock:
            new = Examples.read(self._target_for(y), X, y, weights)
            if len(new):
                held = new if self.y_training is None else self._examples().added(new)
                self._adopt(held, self.estimator, refit, fit_params)
        return self

    def correct(self, X: Any, y: Any, refit: bool = True) -> Self:
        """Replace the labels of rows that were taught.

        Rows are found by their values, and a pandas index tells copies apart. The parameters are
        as in `teach`.
        """
        with self._lock:
            self._revise(self._examples().relabelled(Examples.read(self._target, X, y)), refit)
        return self

    def forget(self, X: Any, refit: bool = True) -> Self:
        """Remove the labels of rows that were taught, which are found as in `correct`."""
        with self._lock:
            self._revise(self._examples().without(as_rows(X, "X")), refit)
        return self

    def fit(self, X: Any = None, y: Any = None, **fit_params: Any) -> Self:
        """Start again from ``X`` and ``y`` or, given neither, refit on the labels held."""
        weights, fit_params = split_weights(self.estimator, fit_params)
        with self._lock:
            if X is None and y is None:
                held = self._examples()
                held = Examples.read(self._target, held.rows, held.y, held.weights | weights)
                self._revise(held, True, **fit_params)
            else:
                blank = blank_clone(self.estimator)
                new = Examples.read(target_of(blank, y), X, y, weights)
                require(len(new), "X has no rows to fit on")
                fresh = copy.copy(self)
                fresh._pool = None
                fresh._adopt(new, blank, True, fit_params)
                self.__dict__.update(vars(fresh))
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the rows, labels and settings to a file that later releases can `load`.

        It names the exact encoder, and holds no pickle and no fitted model.
        If saving fails, a file already there is kept.
        """
        with self._lock:
            data = self.X_training, self.y_training, self._weights, self._pool and self._pool.rows
            estimator = as_setting(self.estimator, self._pool, self._is_pretrained)
        SavedLearner(estimator, self.query_strategy, self.random_state, *data).write(Path(path))

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        estimator: Any = None,
        allow_pickle: bool = False,
        query_strategy: Callable[..., Any] | None = None,
    ) -> Self:
        """Read a file that `save` wrote, and refit.

        Parameters
        ----------
        path : path
        estimator, query_strategy : optional
            Replace those in the file. It can hold scikit-learn's and skal's own, but no function,
            no class from elsewhere, and no estimator that arrived fitted.
        allow_pickle : bool
            Also read a learner that skal 0.3 pickled. A pickle can run any code.
        """
        saved = SavedLearner.read(Path(path), allow_pickle)
        settings = saved.settings(path, estimator, query_strategy)
        learner = cls(*settings, random_state=saved.random_state)
        if saved.pool is not None:
            learner.set_pool(Pool(saved.pool, is_sample=True))
        if saved.labels is not None:
            learner.teach(saved.rows, saved.labels, True, **saved.weights)
        return learner

    @one_blas_thread()
    def predict(self, X: Any, **predict_params: Any) -> Any:
        """Predict a class, a number or tags for each row. Tags come in the form taught.

        ``predict_params``, such as a Gaussian process's ``return_std``, go to the estimator.
        """
        model = self._model()
        return (model.wrapped if predict_params else model).predict(X, **predict_params)

    @available_if(lambda self: hasattr(self.estimator, "predict_proba"))
    @one_blas_thread()
    def predict_proba(self, X: Any) -> Floats:
        """Return ``(rows, classes)`` probabilities, in the order of ``classes_``."""
        return self._model().predict_proba(X)

    @available_if(lambda self: hasattr(self.estimator, "decision_function"))
    def decision_function(self, X: Any) -> Floats:
        """Return the estimator's decision function."""
        return np.asarray(self.estimator.decision_function(X))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy, R², or the share of rows whose tags are all right.

        Rows and labels are paired as in `teach`.
        """
        return self._target.score(self._model(), X, y, sample_weight)

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes, or the tags, that predictions are among."""
        return self._model().classes_

    def __sklearn_is_fitted__(self) -> bool:
        try:
            return bool(self._model())
        except NotFittedError:
            return False

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if is_regressor(self.estimator):
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
            tags.classifier_tags = None
        return tags

    def __sklearn_clone__(self) -> Self:
        # The constructor fits, so it cannot store its arguments untouched as `clone` expects.
        estimator, strategy = blank_clone(self.estimator), blank_clone(self.query_strategy)
        twin = type(self)(estimator, strategy, random_state=self.random_state)
        twin._pool = self._pool
        if self.y_training is not None:
            twin.teach(self.X_training, self.y_training, True, **self._weights)
        return twin

    def _is_better_pool(self, pool: Rows) -> bool:
        held = None if self._pool is None else self._pool.rows
        if held is None or (pool.shape[1:], column_names(pool)) != (
            held.shape[1:],
            column_names(held),
        ):
            return held is None or self.y_training is None
        return 2 * held.shape[0] <= min(pool.shape[0], MAX_ROWS)

    def _target_for(self, y: Any) -> Target:
        """Let the first labels decide between classes and tags."""
        is_settled = self._is_pretrained or self.y_training is not None
        return self._target if is_settled else target_of(self.estimator, y)

    def _examples(self) -> Examples:
        if self.y_training is None:
            raise ValueError("There are no labels yet.")
        return Examples(self._target, self.X_training, self._labels, self._weights)

    def _revise(self, examples: Examples, refit: bool, **fit_params: Any) -> None:
        """Like `_adopt`, but a model of the labels as they were must not outlive a failed refit."""
        outdated = refit and not self._is_pretrained
        estimator = blank_clone(self.estimator) if outdated else self.estimator
        self._adopt(examples, estimator, refit, fit_params)

    @one_blas_thread()
    def _adopt(
        self, examples: Examples, estimator: Any, refit: bool, fit_params: dict[str, Any]
    ) -> None:
        """Do all that can fail, and only then change the learner."""
        if len(examples):
            check_values_suit(estimator, examples.rows)
        if self._pool is not None:
            check_alike(examples.rows, "X", self._pool.rows, "the pool has")
        is_pretrained = self._is_pretrained and estimator is self.estimator
        held = (examples.rows, examples.y) if len(examples) else (None, None)
        if refit and examples.target.can_fit(examples.labels):
            try:
                estimator = self._refit(examples, estimator, is_pretrained, fit_params)
            except TooFewLabelsError as error:
                message = f"The labels are kept, but the estimator needs more to be fitted: {error}"
                warnings.warn(message, FitFailedWarning, stacklevel=4)
        is_pretrained &= estimator is self.estimator
        if is_pretrained and self.y_training is None:
            warnings.warn(pretrained.KEPT, stacklevel=4)
        self.estimator, self._is_pretrained, self._revision = estimator, is_pretrained, uuid4()
        (self.X_training, self.y_training), self._weights = held, examples.weights
        self._target, self._labels = examples.target, examples.labels

    def _refit(
        self, examples: Examples, estimator: Any, is_pretrained: bool, fit_params: dict[str, Any]
    ) -> Any:
        seed = resolve_seed(self.random_state)
        if self._pool is not None and takes_pool(estimator):
            fit_params = {"X_pool": self._pool} | fit_params

        def fit(some: Examples) -> Any:
            return fit_clone(estimator, some.rows, some.y, seed, some.weights, **fit_params)

        model = fit(examples)
        if not is_pretrained or pretrained.is_same_model(estimator, model, examples.rows):
            return model
        return model if pretrained.is_outgrown(estimator, examples, fit) else estimator

    def _model(self) -> Adapter:
        estimator, labels = self.estimator, self._labels
        if is_fitted(estimator):
            return adapt(estimator)
        if len(labels) and not self._target.can_fit(labels):
            return adapt(self._target.constant_model(labels))
        raise NotFittedError("The estimator is not fitted yet: teach it more labels first.")

    def _rows_in_turn(self, pool: Rows, n_instances: int, excluded: Positions) -> Positions | None:
        """Where rows are embedded, a large pool is offered to the strategy a part at a time."""
        if self._pool is None or getattr(self.query_strategy, "reads_whole_pool", False):
            return None
        check_alike(pool, "X_pool", self._pool.rows, "the labelled rows have")
        embedder = embedder_of(self.estimator, self._pool)
        if embedder is None:
            return None
        return embedder.in_turn(pool, self._pool, self.X_training, excluded, n_instances)


def default_estimator() -> Any:
    """Return the model that the library and the command line use unless they are given one."""
    return FewLabelClassifier()


@contextmanager
def unattended() -> Iterator[None]:
    """Hide the warnings of `ActiveLearner.teach` that only a person who labels can act on."""
    with warnings.catch_warnings(action="ignore", category=FitFailedWarning):
        warnings.simplefilter("ignore", RepeatedRowWarning)
        yield
