"""Greedy sampling for regression (Wu, Lin and Huang, Information Sciences 2019)."""

from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal._checks import require
from skal.baselines.furthest import FurthestFirst, nearest_distance
from skal.baselines.points import Points, squared_distances
from skal.inputs.rows import take
from skal.strategy.request import Request

SPACES = ("inputs", "targets", "both")


class GreedySampling(FurthestFirst):
    """Pick the row furthest from those asked for, by its columns, its predicted number, or both.

    The very first pick is the row nearest the pool's centre. Until a regressor is fitted, only the
    columns count. A pending row's prediction stands in for its label.

    Parameters
    ----------
    space : {"both", "inputs", "targets"}
        The paper's iGS, GSx and GSy. "both" multiplies the two distances.
    features : transformer or callable, optional
        As in `FurthestFirst`.
    random_state : int or None
        Breaks ties.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> from skal.baselines import GreedySampling
    >>> labelled, labels = [[0, 0], [0, 1], [1, 0]], [0, 0, 5]
    >>> model = LinearRegression().fit(labelled, labels)
    >>> GreedySampling("targets").query(model, [[0, 9], [2, 0]], labelled, labels)
    array([1])
    """

    serves = ("numbers",)

    def __init__(
        self, space: str = "both", features: Any = None, random_state: int | None = 0
    ) -> None:
        self.space = space
        self.features = features
        self.random_state = random_state

    def _place(self, request: Request, points: Points, rows: Positions) -> tuple[Floats, Floats]:
        """Give each row's number as a last column."""
        labelled, placed = points.place(rows)
        labels, predictions = request.labels[points.kept], np.zeros(len(rows))
        unit = np.abs(labels).max(initial=0) or 1
        if self._space(request) != "inputs":
            predictions = request.estimator.predict(take(request.pool, rows)) / unit
        return np.c_[labelled, labels / unit], np.c_[
            placed, np.nan_to_num(predictions).clip(-1e9, 1e9)
        ]

    def _nearest(self, request: Request, asked: Floats, candidates: Floats) -> Floats:
        space, columns = self._space(request), candidates[:, :-1]
        if len(asked) == 0:  # above any distance to come, and highest at the centre
            centre = columns.mean(axis=0, keepdims=True)
            return 2 * np.sqrt(columns.shape[1]) - nearest_distance(centre, columns)
        distances = np.ones((len(asked), len(candidates)))
        if space != "targets":
            distances *= np.sqrt(squared_distances(asked[:, :-1], columns))
        if space != "inputs":
            distances *= np.abs(asked[:, -1:] - candidates[:, -1])
        return distances.min(axis=0)

    def _space(self, request: Request) -> str:
        require(self.space in SPACES, f"space must be one of {list(SPACES)}, not {self.space!r}")
        return self.space if request.has_opinion and len(request.labels) else "inputs"
