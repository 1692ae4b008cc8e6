"""QUIRE (Huang, Jin and Zhou, NIPS 2010)."""

from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal._checks import require
from skal.baselines.points import Points, squared_distances
from skal.baselines.ranking import RankingStrategy
from skal.inputs.labels import encode
from skal.strategy.request import Request


class QUIRE(RankingStrategy):
    """Pick the row whose worst label leaves a kernel ridge regression with the least loss.

    It does not consult the classifier. A batch is the rows that score highest.

    Parameters
    ----------
    gamma : float, optional
        Of the RBF kernel, on columns scaled to [0, 1]. By default one over their number.
    ridge : float
        The regularisation, lambda in the paper.
    features : transformer or callable, optional
        As in `MetaRLQueryStrategy`.
    random_state : int or None
        Breaks ties.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from skal.baselines import QUIRE
    >>> QUIRE().query(SVC(), [[1], [5], [9]], [[0], [10]], ["no", "yes"])
    array([1])
    """

    serves = ("classes",)

    def __init__(
        self,
        gamma: float | None = None,
        ridge: float = 1.0,
        features: Any = None,
        random_state: int | None = 0,
    ) -> None:
        self.gamma = gamma
        self.ridge = ridge
        self.features = features
        self.random_state = random_state

    def _score(self, request: Request) -> Floats:
        require(self.ridge > 0, f"ridge must be above 0, not {self.ridge!r}")
        require(self.gamma is None or self.gamma > 0, f"gamma must be above 0, not {self.gamma!r}")
        points = Points(request, self.features, self._rng(request, "sample"))
        codes, placed = encode(request.labels[points.kept])[0], map(points.place, points.groups())
        return np.concatenate([quire(*pair, codes, self.gamma, self.ridge) for pair in placed])


def quire(
    labelled: Floats,
    candidates: Floats,
    codes: Positions,
    gamma: float | None = None,
    ridge: float = 1.0,
) -> Floats:
    """Return minus the loss ``y' (K + ridge I)^-1 y`` at each candidate's worst label.

    The paper minimises that over the labels of all other unlabelled rows. Doing so takes a Schur
    complement, which is the same loss on the labelled rows and the candidate alone. So no matrix
    over the pool is needed. With many classes, the worst one-versus-rest problem counts.
    """
    if len(codes) == 0:
        return np.zeros(len(candidates))
    gamma = gamma or 1 / labelled.shape[1]
    kernel = np.exp(-gamma * squared_distances(labelled, np.r_[labelled, candidates]))
    n = len(codes)
    targets = np.where(codes[:, None] == np.arange(max(int(codes.max()) + 1, 2)), 1.0, -1.0)
    # Not SciPy's triangular solver: its threads and NumPy's would fight over the cores.
    whiten = np.linalg.inv(np.linalg.cholesky(kernel[:, :n] + ridge * np.eye(n)))
    whitened_targets, basis = whiten @ targets, whiten @ kernel[:, n:]
    variance = 1 + ridge - (basis**2).sum(axis=0)
    loss = (whitened_targets**2).sum(axis=0)[:, None] + (
        1 - whitened_targets.T @ basis
    ) ** 2 / variance
    return np.asarray(-loss.max(axis=0))
