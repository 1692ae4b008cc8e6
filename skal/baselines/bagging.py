"""Query by bagging (Abe and Mamitsuka, ICML 1998)."""

import numpy as np

from skal._arrays import Floats
from skal._checks import require_count
from skal.baselines.ranking import RankingStrategy
from skal.baselines.refit import refit
from skal.inputs.estimators import Adapter
from skal.inputs.estimators.scores import top_gap
from skal.inputs.labels import encode
from skal.inputs.rows import Rows, chunks, take
from skal.strategy.request import Request


class QueryByBagging(RankingStrategy):
    """Pick the rows on which clones of the estimator, fitted on resamples, disagree most.

    Each class is resampled by itself, so that every clone knows them all. A row's score is one less
    the gap between its two largest shares of the vote. With numbers, it is the standard deviation
    of their predictions.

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

    serves = ("classes", "numbers")

    def __init__(self, n_estimators: int = 10, random_state: int | None = 0) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def _score(self, request: Request) -> Floats:
        require_count("n_estimators", self.n_estimators, 2)
        rng, labels, scores = (
            self._rng(request, "resamples"),
            request.labels,
            np.zeros(request.n_pool),
        )
        if not request.target.can_fit(labels):
            return scores
        are_numbers = request.target.name == "numbers"
        codes = np.zeros(len(labels), int) if are_numbers else encode(labels)[0]
        members = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
        resamples = (
            np.concatenate([rng.choice(rows, len(rows)) for rows in members])
            for _ in range(self.n_estimators)
        )
        committee = [model for rows in resamples if (model := refit(request, rows)) is not None]
        for part in chunks(request.pool, request.n_pool if committee else 0, len(members)):
            rows = take(request.pool, part)
            if are_numbers:
                votes = np.array([model.predict(rows) for model in committee])
                scores[part] = np.nan_to_num(np.std(votes / np.abs(labels).max(), axis=0))
            else:
                scores[part] = _split_of_vote(committee, rows)
        return scores


def _split_of_vote(committee: list[Adapter], rows: Rows) -> Floats:
    votes = np.zeros((rows.shape[0], len(committee[0].classes_)))
    for model in committee:
        logits = model.logits(rows)
        leaders = logits == logits.max(axis=1, keepdims=True)  # a tie splits the vote
        votes += leaders / leaders.sum(axis=1, keepdims=True)
    return 1 - top_gap(votes) / len(committee)
