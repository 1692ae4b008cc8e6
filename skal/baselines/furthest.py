"""Furthest-first traversal (Baram, El-Yaniv and Luz, JMLR 2004)."""

from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal.baselines.points import MAX_ROWS, Points, squared_distances
from skal.baselines.ranking import RankingStrategy, best_fresh, ranked
from skal.strategy.request import Request
from skal.strategy.seen_rows import SeenRows


class FurthestFirst(RankingStrategy):
    """Pick the row furthest from all those labelled, pending or already in the batch.

    Parameters
    ----------
    features : transformer or callable, optional
        As in `MetaRLQueryStrategy`. Distances are Euclidean, with each column scaled to [0, 1].
    random_state : int or None
        Breaks ties, which all rows are in before the first label.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from skal.baselines import FurthestFirst
    >>> FurthestFirst().query(SVC(), [[1], [5], [9], [10]], [[0]], ["no"], n_instances=2)
    array([3, 1])
    """

    def __init__(self, features: Any = None, random_state: int | None = 0) -> None:
        self.features = features
        self.random_state = random_state

    def _score(self, request: Request) -> Floats:
        points = Points(request, self.features, self._rng(request, "sample"))
        placed = (self._place(request, points, rows) for rows in points.groups())
        return np.concatenate([self._nearest(request, *pair) for pair in placed])

    def _choose(self, request: Request, seen: SeenRows, count: int) -> tuple[Positions, Floats]:
        rng = self._rng(request, "ties")
        points = Points(request, self.features, self._rng(request, "sample"))
        # Distances only shrink, so in a large pool the batch lies among the rows furthest now.
        large = request.n_pool > MAX_ROWS
        promise = self._score(request) if large else np.zeros(request.n_pool)
        picks: list[int] = []
        scores: list[float] = []
        while len(picks) < count and len(rows := best_fresh(promise, seen, MAX_ROWS, rng)):
            labelled, placed = self._place(request, points, np.r_[rows, seen.pending[-MAX_ROWS:]])
            candidates, pending = np.split(placed, [len(rows)])
            distance = self._nearest(request, np.r_[labelled, pending], candidates)
            wanted = min(count - len(picks), len(rows))
            for _ in range(wanted):
                (best,) = ranked(distance, rng, 1)
                picks.append(rows[best])
                scores.append(distance[best])
                to_pick = self._nearest(request, candidates[[best]], candidates)
                distance = np.minimum(distance, to_pick)
                distance[best] = -1
            seen.add(np.array(picks[-wanted:]))
        return np.array(picks, dtype=np.intp), np.array(scores, dtype=float)

    def _place(self, request: Request, points: Points, rows: Positions) -> tuple[Floats, Floats]:
        return points.place(rows)

    def _nearest(self, request: Request, asked: Floats, candidates: Floats) -> Floats:
        return nearest_distance(asked, candidates)


def nearest_distance(labelled: Floats, candidates: Floats) -> Floats:
    """Return each candidate's distance to the nearest labelled point, or the cube's diagonal."""
    if len(labelled) == 0:
        return np.full(len(candidates), np.sqrt(candidates.shape[1]))
    return np.sqrt(squared_distances(labelled, candidates).min(axis=0))
