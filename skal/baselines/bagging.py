"""Query by bagging (Abe and Mamitsuka, ICML 1998)."""

import numpy as np

from skal._arrays import Floats
from skal._checks import require_count
from skal.baselines.ranking import RankingStrategy
from skal.baselines.refit import refit
from skal.inputs.estimators.scores import top_gap
from skal.inputs.labels import encode
from skal.inputs.rows import chunks, take
from skal.strategy.request import Request


class QueryByBagging(RankingStrategy):
    """Pick the rows on which clones of the classifier, fitted on resamples, are most evenly split.

    Each class is resampled by itself, so that every clone knows them all. A row's score is one less
    the gap between its two largest shares of the vote.

    Parameters
    ----------
    n_estimators : int
        Clones in the committee.
    random_state : int or None
        Seeds the resamples, and breaks ties.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from skal.baselines import QueryByBagging
    >>> labelled, labels = [[0], [1], [4], [6], [9], [10]], list("aaabbb")
    >>> QueryByBagging().query(SVC(kernel="linear"), [[-9], [5], [19]], labelled, labels)
    array([1])
    """

    def __init__(self, n_estimators: int = 10, random_state: int | None = 0) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def _score(self, request: Request) -> Floats:
        require_count("n_estimators", self.n_estimators, 2)
        rng, (codes, classes) = self._rng(request, "resamples"), encode(request.labels)
        scores = np.zeros(request.n_pool)
        if len(classes) < 2:
            return scores
        members = [np.flatnonzero(codes == code) for code in range(len(classes))]
        resamples = (
            np.concatenate([rng.choice(rows, len(rows)) for rows in members])
            for _ in range(self.n_estimators)
        )
        committee = [model for rows in resamples if (model := refit(request, rows)) is not None]
        for part in chunks(request.pool, request.n_pool if committee else 0, len(classes)):
            rows = take(request.pool, part)
            votes = np.zeros((rows.shape[0], len(committee[0].classes_)))
            for model in committee:
                logits = model.logits(rows)
                leaders = logits == logits.max(axis=1, keepdims=True)  # a tie splits the vote
                votes += leaders / leaders.sum(axis=1, keepdims=True)
            scores[part] = 1 - top_gap(votes) / len(committee)
        return scores
