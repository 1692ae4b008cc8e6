"""Uncertainty herding (Bae, Oliveira and Sutherland, ICLR 2025)."""

from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal.baselines.points import MAX_ROWS, Points, squared_distances
from skal.baselines.ranking import RankingStrategy, best_fresh, ranked
from skal.baselines.simple import MEASURES, mean_doubt
from skal.inputs.rows import take
from skal.strategy.request import Request
from skal.strategy.seen_rows import SeenRows


class Herding(RankingStrategy):
    """Pick the row that brings the most doubtful rows nearer to a label.

    Row i gains ``mean_j doubt_j * max(k(i, j) - k(nearest label, j), 0)``. The doubt is one less
    the gap between the two highest posteriors, and ``k`` is a Gaussian kernel whose squared width
    is the pool's variance. A batch is greedy, a row at a time. With tags the doubt is the mean of
    theirs, and with numbers all rows count alike.

    Parameters
    ----------
    features : transformer or callable, optional
        As in `MetaRLQueryStrategy`. These, the estimator's own, and embeddings are used unscaled.
    random_state : int or None
        Seeds the sample that stands in for a large pool, and breaks ties.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from skal.baselines import Herding
    >>> Herding().query(SVC(), [[0], [1], [2], [8], [9], [10]], [[1]], ["no"])
    array([4])
    """

    def __init__(self, features: Any = None, random_state: int | None = 0) -> None:
        self.features = features
        self.random_state = random_state

    def _score(self, request: Request) -> Floats:
        points, doubt = self._targets(request)
        gains = (doubt @ _uncovered(points, rows, rows[:0]) for rows in points.groups())
        return np.concatenate(list(gains))

    def _choose(self, request: Request, seen: SeenRows, count: int) -> tuple[Positions, Floats]:
        rng, (points, doubt) = self._rng(request, "ties"), self._targets(request)
        # Gains only shrink, so in a large pool the batch lies among the rows that gain most now.
        promise = self._score(request) if request.n_pool > MAX_ROWS else np.zeros(request.n_pool)
        picks: list[int] = []
        scores: list[float] = []
        while len(picks) < count and len(rows := best_fresh(promise, seen, MAX_ROWS, rng)):
            uncovered = _uncovered(points, rows, seen.pending[-MAX_ROWS:])
            gains, wanted = doubt @ uncovered, min(count - len(picks), len(rows))
            for _ in range(wanted):
                (best,) = ranked(gains, rng, 1)
                picks.append(rows[best])
                scores.append(gains[best])
                nearer = np.flatnonzero(uncovered[:, best])  # the sample rows that the pick covers
                covered = np.minimum(uncovered[nearer], uncovered[nearer, best, None])
                uncovered[nearer] -= covered
                gains -= doubt[nearer] @ covered
                gains[best] = -np.inf
            seen.add(np.array(picks[-wanted:]))
        return np.array(picks, dtype=np.intp), np.array(scores, dtype=float)

    def _targets(self, request: Request) -> tuple[Points, Floats]:
        """Return the points, and the doubt of their sample's rows over how many there are."""
        points = Points(request, self.features, self._rng(request, "sample"), rescale=False)
        doubt: Floats = np.ones(len(points.sample))
        if request.has_opinion and request.target.name != "numbers":
            posteriors = request.estimator.posteriors(take(request.pool, points.sample))
            doubt = mean_doubt(request, MEASURES["margin"], posteriors)
        return points, doubt / len(doubt)


def _uncovered(points: Points, rows: Positions, pending: Positions) -> Floats:
    """Return ``(sample, rows)``: how far each kernel exceeds that of the nearest row asked for."""
    labelled, placed = points.place(np.r_[rows, pending, points.sample])
    candidates, waiting, targets = np.split(placed, [len(rows), len(rows) + len(pending)])
    width = targets.var(axis=0).sum() + 1e-12
    nearest = squared_distances(np.r_[labelled, waiting], targets).min(axis=0, initial=np.inf)
    kernel = np.exp(-squared_distances(targets, candidates) / width)
    return np.asarray((kernel - np.exp(-nearest / width)[:, None]).clip(0))
