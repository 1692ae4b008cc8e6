"""The interface, and the input handling, that all pool strategies share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from skal._arrays import Floats, Positions
from skal._checks import require
from skal._threads import one_blas_thread
from skal.inputs.learners import Learned, read_learner
from skal.strategy.request import Request, check_batch, check_request


class PoolStrategy(BaseEstimator, ABC):
    """Base class of strategies that pick rows from a pool. They keep nothing between calls."""

    serves: ClassVar[tuple[str, ...]] = ("classes", "numbers", "tags")

    @one_blas_thread()
    def __call__(
        self, learner: Any, X_pool: Any, n_instances: int = 1, exclude: Any = None
    ) -> tuple[Positions, Floats]:
        """Pick rows for a learner. This is the call that modAL and `ActiveLearner` make.

        Parameters
        ----------
        learner : ActiveLearner, modAL learner or Committee, or estimator
        X_pool, n_instances, exclude
            As in `query`.

        Returns
        -------
        positions, scores : ndarray of shape (n_instances,)
            The picks in order, and the score of each when it was picked.
        """
        request = self._request(learner, X_pool)
        return self._checked_pick(request, n_instances, exclude)

    @one_blas_thread()
    def query(
        self,
        estimator: Any,
        X_pool: Any,
        X_labeled: Any = None,
        y_labeled: Any = None,
        n_instances: int = 1,
        exclude: Any = None,
    ) -> Positions:
        """Pick the rows to label next.

        Parameters
        ----------
        estimator : classifier, regressor or Pipeline
            A classifier needs ``predict_proba`` or ``decision_function``. It may be unfitted, and
            is not changed.
        X_pool : array, list, sparse matrix, data frame or series
        X_labeled, y_labeled : optional
            The rows labelled so far, and their labels. Picks are better with them.
        n_instances : int
        exclude : positions or boolean mask, optional
            Rows that were skipped, or whose labels are on their way.

        Returns
        -------
        ndarray of shape (n_instances,)
            Distinct positions in ``X_pool``, in the order picked.
        """
        request = self._request(Learned(estimator, X_labeled, y_labeled), X_pool)
        return self._checked_pick(request, n_instances, exclude)[0]

    @one_blas_thread()
    def score_samples(
        self, estimator: Any, X_pool: Any, X_labeled: Any = None, y_labeled: Any = None
    ) -> Floats:
        """Score every row of the pool as the next single pick; higher is better.

        The top rows often resemble each other, so use `query` for a batch. The parameters are the
        same as there, and a learner may stand for the estimator and its labels.
        """
        is_alone = X_labeled is None and y_labeled is None
        learner = estimator if is_alone else Learned(estimator, X_labeled, y_labeled)
        return self._score(self._request(learner, X_pool))

    def _request(self, learner: Any, X_pool: Any) -> Request:
        learned = learner if isinstance(learner, Learned) else read_learner(learner)
        request = check_request(learned, X_pool)
        require(
            request.target.name in self.serves,
            f"{type(self).__name__} is for {' or '.join(self.serves)}, and the labels are "
            f"{request.target.name}. MetaRLQueryStrategy takes any",
        )
        return request

    def _checked_pick(self, request: Request, count: int, exclude: Any) -> tuple[Positions, Floats]:
        return self._pick(request, count, check_batch(request.n_pool, count, exclude))

    @abstractmethod
    def _pick(self, request: Request, count: int, excluded: Positions) -> tuple[Positions, Floats]:
        """Return ``count`` distinct positions that are not ``excluded``, and their scores."""

    @abstractmethod
    def _score(self, request: Request) -> Floats:
        """Return a score for each row of the pool."""
