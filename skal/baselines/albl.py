"""Active learning by learning (Hsu and Lin, AAAI 2015)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats
from skal._checks import require, require_count
from skal.baselines.furthest import FurthestFirst, nearest_distance
from skal.baselines.points import MAX_ROWS, Points
from skal.baselines.quire import QUIRE, quire
from skal.baselines.ranking import RankingStrategy, ranked
from skal.baselines.refit import refit
from skal.baselines.simple import MEASURES, RandomSampling, UncertaintySampling
from skal.inputs.labels import encode
from skal.inputs.rows import join, take
from skal.strategy.request import Request

N_EXPERTS = 4
MAX_HORIZON = MAX_ROWS // 4  # as many of the latest labels as `Points` is sure to keep
RISK = 0.1  # Exp4.P's delta


class ALBL(RankingStrategy):
    """Let a bandit choose among margin sampling, furthest-first, QUIRE and random sampling.

    The bandit is Exp4.P, and its reward is importance-weighted accuracy. Like every strategy here
    it keeps nothing between calls. It takes the latest labelled rows for its own picks, in order,
    and replays them, which costs a fit of the classifier for each.

    Parameters
    ----------
    horizon : int
        The rounds that the bandit plans for and replays, at most 500.
    features : transformer or callable, optional
        As in `MetaRLQueryStrategy`.
    random_state : int or None
        Seeds the choice of an expert for each pick.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skal.baselines import ALBL
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> ALBL().query(GaussianNB().fit(X[:25], y[:25]), X[25:], X[:25], y[:25], 5).shape
    (5,)
    """

    serves = ("classes",)

    def __init__(
        self, horizon: int = 20, features: Any = None, random_state: int | None = 0
    ) -> None:
        self.horizon = horizon
        self.features = features
        self.random_state = random_state

    def _score(self, request: Request) -> Floats:
        """Score minus the time at which a row is drawn, as each expert is called on at random."""
        require_count("horizon", self.horizon, 1)
        require(self.horizon <= MAX_HORIZON, f"horizon must be at most {MAX_HORIZON}")
        rng, seed = self._rng(request, "experts"), self.random_state
        experts = (
            UncertaintySampling("margin", seed),
            FurthestFirst(self.features, seed),
            QUIRE(features=self.features, random_state=seed),
            RandomSampling(seed),
        )
        drawn = np.full(request.n_pool, np.inf)
        for expert, chance in zip(experts, self._chances(request), strict=True):
            times = rng.exponential(1 / chance, request.n_pool).cumsum()
            order = ranked(expert._score(request), rng, request.n_pool)
            drawn[order] = np.minimum(drawn[order], times)
        return -drawn

    def _chances(self, request: Request) -> Floats:
        """Return the probability of each expert, after the rounds so far."""
        points = Points(request, self.features, self._rng(request, "sample"))
        bandit = Bandit(len(points.kept) + len(points.sample), self.horizon)
        for advice, correct in _replay(request, points, self.horizon):
            bandit.update(advice, correct)
        return bandit.chances()


class Bandit:
    """Exp4.P over `N_EXPERTS`, in which pulling an arm is labelling one of ``n_rows`` rows."""

    def __init__(self, n_rows: int, horizon: int) -> None:
        self._scale = n_rows * horizon
        self._floor = min(np.sqrt(np.log(N_EXPERTS) / self._scale), 1 / N_EXPERTS)
        self._log_weights = np.zeros(N_EXPERTS)
        self._importance: list[float] = []

    def chances(self) -> Floats:
        """Return the probability of following each expert."""
        weights = np.exp(self._log_weights - self._log_weights.max())
        return np.asarray((1 - N_EXPERTS * self._floor) * weights / weights.sum() + self._floor)

    def update(self, advice: Floats, correct: NDArray[np.bool_]) -> None:
        """Learn from a round.

        ``advice`` is the probability that each expert gave the row picked, and ``correct`` marks
        the picks so far that the refitted classifier gets right.
        """
        chances = self.chances()
        self._importance.append(1 / float(chances @ advice))
        reward = np.dot(self._importance, correct) / self._scale
        optimism = np.sqrt(np.log(N_EXPERTS / RISK) / self._scale) / chances
        self._log_weights += self._floor / 2 * (reward * advice * self._importance[-1] + optimism)


def _replay(
    request: Request, points: Points, horizon: int
) -> Iterator[tuple[Floats, NDArray[np.bool_]]]:
    """Yield the arguments of `Bandit.update` for each recent label that had a classifier."""
    kept, sample = points.kept, points.sample
    if len(kept) < 3:
        return
    rows = join(take(request.labelled, kept), take(request.pool, sample))
    placed: Floats = np.concatenate(points.place(sample))
    labels, rounds = request.labels[kept], []
    before: Any = None  # the posteriors of all rows, without the label about to be replayed
    for pick in range(max(len(kept) - horizon, 2) - 1, len(kept)):
        model = refit(request, np.arange(kept[pick] + 1))
        after = None if model is None else model.posteriors(rows)
        if before is not None and model is not None and after is not None:
            seen, unseen = placed[:pick], placed[pick:]
            opinions = (
                MEASURES["margin"](before[pick:]),
                nearest_distance(seen, unseen),
                quire(seen, unseen, encode(labels[:pick])[0]),
                np.zeros(len(unseen)),
            )
            rounds.append(pick)
            own = after[rounds, (labels[rounds, None] == model.classes_).argmax(axis=1)]
            yield np.array([_advice(one) for one in opinions]), own >= after[rounds].max(axis=1)
        before = after


def _advice(scores: Floats) -> float:
    """Return the chance that an expert picks the first row: it picks evenly among its best."""
    best = scores >= scores.max() - 1e-9
    return float(best[0] / best.sum())
