"""Largest cluster, maximum distance (Holzmüller, Zaverkin, Kästner and Steinwart, JMLR 2023)."""

from typing import Any

import numpy as np
from scipy.stats import rankdata
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array

from skal._arrays import Floats, Positions
from skal.baselines.points import MAX_ROWS, Points, squared_distances
from skal.baselines.ranking import RankingStrategy, best_fresh, ranked
from skal.inputs.estimators import unwrapped
from skal.inputs.estimators.parts import final_step
from skal.inputs.rows import Rows, take
from skal.strategy.request import Request
from skal.strategy.seen_rows import SeenRows

_FORESTS = RandomForestRegressor, ExtraTreesRegressor


class LCMD(RankingStrategy):
    """Pick the row furthest from its nearest label, in the cluster that is least well covered.

    Each row asked for is the centre of the rows nearest to it, and a cluster's size is the sum of
    their squared distances. With no centre yet, the pick is the row furthest from the mean.

    With a fitted regression forest, a row is its trees' predictions less their mean (Kirsch, 2023).
    With any other estimator, it is its columns, as in `Herding`.

    Parameters
    ----------
    features : transformer or callable, optional
        As in `MetaRLQueryStrategy`. They replace a forest's predictions too.
    random_state : int or None
        Seeds the sample that stands in for a large pool, and breaks ties.

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from skal.baselines import LCMD
    >>> LCMD().query(Ridge(), [[-3], [-2.9], [-2.8], [14]], [[0], [10]], [1.5, 2.5])
    array([0])
    """

    def __init__(self, features: Any = None, random_state: int | None = 0) -> None:
        self.features = features
        self.random_state = random_state

    def _score(self, request: Request) -> Floats:
        sample = self._sample(request, SeenRows(request, np.arange(0)), self._rng(request, "ties"))
        points, scores = self._points(request), []
        for rows in points.groups():
            centres, placed = self._place(request, points, np.r_[sample, rows])
            scores.append(
                _merits(*_clusters(centres, placed, len(sample)), len(sample))[len(sample) :]
            )
        return np.concatenate(scores)

    def _choose(self, request: Request, seen: SeenRows, count: int) -> tuple[Positions, Floats]:
        rng, points = self._rng(request, "ties"), self._points(request)
        picks: list[int] = []
        scores: list[float] = []
        while len(picks) < count and len(rows := self._sample(request, seen, rng)):
            labelled, placed = self._place(request, points, np.r_[rows, seen.pending[-MAX_ROWS:]])
            candidates, pending = np.split(placed, [len(rows)])
            centres = np.r_[labelled, pending]
            owners, distances = _clusters(centres, candidates, len(rows))
            wanted, is_free = min(count - len(picks), len(rows)), np.ones(len(rows), dtype=bool)
            for centre in range(len(centres), len(centres) + wanted):
                merits = np.where(is_free, _merits(owners, distances, len(rows)), -1)
                (best,) = ranked(merits, rng, 1)
                picks.append(rows[best])
                scores.append(merits[best])
                (to_pick,) = squared_distances(candidates[[best]], candidates)
                is_nearer, is_free[best] = (to_pick < distances) | (centre == 0), False
                owners[is_nearer], distances[is_nearer] = centre, to_pick[is_nearer]
            seen.add(np.array(picks[-wanted:]))
        return np.array(picks, dtype=np.intp), np.array(scores, dtype=float)

    def _sample(self, request: Request, seen: SeenRows, rng: np.random.Generator) -> Positions:
        return best_fresh(np.zeros(request.n_pool), seen, MAX_ROWS, rng)

    def _points(self, request: Request) -> Points:
        return Points(request, self.features, self._rng(request, "sample"), rescale=False)

    def _place(self, request: Request, points: Points, rows: Positions) -> tuple[Floats, Floats]:
        is_forest = isinstance(final_step(unwrapped(request.estimator)), _FORESTS)
        if not (is_forest and request.has_opinion and len(points.kept) and self.features is None):
            return points.place(rows)
        parts = take(request.labelled, points.kept), take(request.pool, rows)
        labelled, placed = (_votes(request.estimator.reader, part) for part in parts)
        unit = np.abs(labelled).max() or 1
        return labelled / unit, placed / unit


def _votes(model: Any, rows: Rows) -> Floats:
    """Return ``(rows, trees)`` predictions, less each row's mean."""
    while not isinstance(model, _FORESTS):
        if isinstance(model, Pipeline):
            model, rows = model[-1], model[:-1].transform(rows) if len(model) > 1 else rows
        else:
            model = model.best_estimator_
    X = check_array(rows, accept_sparse="csr", dtype=np.float32, ensure_all_finite="allow-nan")
    votes = np.transpose([tree.predict(X, check_input=False) for tree in model.estimators_])
    return votes - votes.mean(axis=1, keepdims=True)


def _clusters(centres: Floats, rows: Floats, n_sample: int) -> tuple[Positions, Floats]:
    """Return each row's nearest centre, or else the sample's mean, and its squared distance."""
    centres = centres if len(centres) else rows[:n_sample].mean(axis=0, keepdims=True)
    distances = squared_distances(centres, rows)
    return distances.round(10).argmin(axis=0), distances.min(axis=0)


def _merits(owners: Positions, distances: Floats, n_sample: int) -> Floats:
    """Order rows by their cluster's size among the first ``n_sample``, and then by distance."""
    sizes = np.bincount(owners[:n_sample], distances[:n_sample], owners.max() + 1)
    return np.asarray(distances / (1 + distances) + len(sizes) - rankdata(-sizes, "min")[owners])
