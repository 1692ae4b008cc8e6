"""Random and uncertainty sampling."""

from collections.abc import Callable

import numpy as np
from scipy.special import entr

from skal._arrays import Floats
from skal._checks import parameters_of, require
from skal.baselines.ranking import RankingStrategy
from skal.inputs.estimators import Adapter, unwrapped
from skal.inputs.estimators.parts import final_step
from skal.inputs.estimators.scores import top_gap
from skal.inputs.rows import Rows, chunks, take
from skal.strategy.request import Request

MEASURES: dict[str, Callable[[Floats], Floats]] = {
    "entropy": lambda posterior: entr(posterior).sum(axis=1),
    "margin": lambda posterior: 1 - top_gap(posterior),
    "least_confidence": lambda posterior: 1 - posterior.max(axis=1),
}


class RandomSampling(RankingStrategy):
    """Pick rows at random.

    Parameters
    ----------
    random_state : int or None
        With a seed, picks change when the labels or the pool do, and not from call to call.

    Examples
    --------
    >>> from skal import ActiveLearner
    >>> from skal.baselines import RandomSampling
    >>> positions, rows = ActiveLearner(query_strategy=RandomSampling()).query([[1], [2], [3]], 3)
    >>> sorted(rows)
    [[1], [2], [3]]
    """

    def __init__(self, random_state: int | None = 0) -> None:
        self.random_state = random_state

    def _score(self, request: Request) -> Floats:
        return self._rng(request, "scores").random(request.n_pool)


class UncertaintySampling(RankingStrategy):
    """Pick the rows that the estimator is least sure of, or random ones until it is fitted.

    With tags, a row's doubt is the mean of its tags'. With numbers it is the standard deviation, so
    the regressor needs ``predict(X, return_std=True)``.

    Parameters
    ----------
    measure : {"entropy", "margin", "least_confidence"}
        The posterior's entropy, one less the gap between its two highest values, or one less its
        highest. On two classes all three rank alike. Without ``predict_proba``, the margin is that
        between the two highest decision values: for an `SVC`, the distance to the nearest boundary.
    random_state : int or None
        Breaks ties.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from skal.baselines import UncertaintySampling
    >>> model = SVC(kernel="linear").fit([[0], [10]], ["no", "yes"])
    >>> UncertaintySampling("margin").query(model, [[1], [5.5], [9]])
    array([1])
    """

    _scores_by_estimator = True

    def __init__(self, measure: str = "entropy", random_state: int | None = 0) -> None:
        self.measure = measure
        self.random_state = random_state

    def _score(self, request: Request) -> Floats:
        require(
            self.measure in list(MEASURES),
            f"measure must be one of {list(MEASURES)}, not {self.measure!r}",
        )
        if request.target.name == "numbers":
            model = final_step(unwrapped(request.estimator))
            require(
                "return_std" in parameters_of(model.predict),
                f"{type(model).__name__} has no uncertainty of its own (predict takes no "
                "return_std). MetaRLQueryStrategy, QueryByBagging and LCMD need none",
            )
        scores: Floats = np.zeros(request.n_pool)
        if request.has_opinion:
            n_outputs = len(getattr(request.estimator, "classes_", [0]))
            for part in chunks(request.pool, request.n_pool, n_outputs):
                scores[part] = self._doubt(request, take(request.pool, part))
        return scores

    def _doubt(self, request: Request, rows: Rows) -> Floats:
        model: Adapter = request.estimator
        if request.target.name == "numbers":
            deviations = np.ravel(model.reader.predict(rows, return_std=True)[1])
            return np.nan_to_num(deviations / (np.abs(request.labels).max(initial=0) or 1))
        if request.target.name == "tags":
            return mean_doubt(request, MEASURES[self.measure], model.posteriors(rows))
        if self.measure == "margin" and not model.has_probabilities:
            return 1 / (1 + top_gap(model.decisions(rows)))
        posterior = model.posteriors(rows)
        doubt = MEASURES[self.measure](posterior)
        # Probabilities such as SGD's round to 0 or 1. Its decision values still rank those rows.
        gap = top_gap(posterior)
        saturated = np.flatnonzero((gap < 1e-9) | (gap > 1 - 1e-9))
        if len(saturated) and model.has_probabilities and model.has_decisions:
            doubt[saturated] -= 1e-4 * np.log1p(top_gap(model.decisions(take(rows, saturated))))
        return doubt


def mean_doubt(request: Request, measure: Callable[[Floats], Floats], posteriors: Floats) -> Floats:
    """Apply one of `MEASURES` to each row's classes, or to each of its tags as a yes or a no."""
    if request.target.name != "tags":
        return measure(posteriors)
    doubts = measure(np.c_[posteriors.ravel(), 1 - posteriors.ravel()])
    return np.asarray(doubts.reshape(posteriors.shape).mean(axis=1))
