"""Many labels: local blends, ridge regressions and boosted trees, weighed on held-out labels."""

import numpy as np
from scipy.optimize import nnls
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Ridge

from skal._arrays import Floats, Positions
from skal.models.members import Cells, Linear, Trees, n_held_out
from skal.models.numbers.blend import NumberBlend
from skal.models.numbers.intervals import reach
from skal.models.reader import Blocks
from skal.models.space import Space
from skal.models.weights import RegressorWeights

PENALTIES = (0.1, 100.0)  # for plentiful labels, and for many columns
USUAL_TRUST = np.array([0.6, 0.025, 0.025, 0.35])
LEASH = 1.25  # times the furthest that a held-out row's mean lay from the last member's
MIN_HELD_OUT = 100  # fewer would weigh the members by luck
PRIOR_LABELS = 30  # held-out labels that count as much as the usual trust and the blends' spreads


class NumberStack:
    """Its mean is a weighted mean of its members'. Rows must be shuffled.

    The last member, which is the trees if there are any, extrapolates least. So the mean may stray
    from it only about as far as it did on held-out rows.
    """

    def __init__(
        self, trained: RegressorWeights, space: Space, rows: Blocks, y: Floats, weights: Floats
    ) -> None:
        count, weights = max(n_held_out(len(y)), MIN_HELD_OUT), weights / weights.mean()
        held, kept = slice(count), slice(count, None)

        def fit_cell(near: Positions, is_local: bool) -> NumberBlend:
            near = near + count
            return NumberBlend(trained, space, rows[near], y[near], weights[near], is_local)

        self._cells = Cells(space, rows[kept], fit_cell)
        self._others = _fit_others(space, rows[kept], y[kept], weights[kept])
        means, spreads = self._opinions(rows[held])
        self._trust = _weigh((means - y[held, None]) * np.sqrt(weights[held, None]))
        self._stretch = _stretch(y[held] - means @ self._trust, spreads)
        self._leash = LEASH * np.abs(means @ self._trust - means[:, -1]).max()
        self._others = _fit_others(space, rows, y, weights)  # they are quick to refit on all

    def estimates(self, rows: Blocks) -> Floats:
        """Return ``(rows, 3)``: the mean, and the spreads below and above it."""
        means, spreads = self._opinions(rows)
        stray = (means @ self._trust - means[:, -1]).clip(-self._leash, self._leash)
        return np.column_stack([means[:, -1] + stray, self._stretch * spreads])

    def _opinions(self, rows: Blocks) -> tuple[Floats, Floats]:
        """Return ``(rows, members)`` means, and the blends' ``(rows, 2)`` spreads."""
        local = np.empty((len(rows), 3))
        for inside, blend in self._cells.deal(rows):
            local[inside] = blend.estimates(rows[inside])
        others = [one.model.predict(one.read(rows)) for one in self._others]
        return np.column_stack([local[:, 0], *others]), local[:, 1:]


def _fit_others(space: Space, rows: Blocks, y: Floats, weights: Floats) -> list[Linear | Trees]:
    lines = [Linear(Ridge(penalty), space, rows, y, weights) for penalty in PENALTIES]
    has_numbers = rows.numbers.shape[1] > 0
    return [
        *lines,
        *([Trees(HistGradientBoostingRegressor, rows, y, weights)] if has_numbers else []),
    ]


def _weigh(errors: Floats) -> Floats:
    """Find shares w that minimise |errors @ w|^2 / least variance + PRIOR_LABELS |w - usual|^2."""
    count, prior = errors.shape[1], np.sqrt(PRIOR_LABELS)
    errors = errors / (np.sqrt((errors**2).mean(axis=0).min()) + 1e-6)
    heavy = 100 * np.linalg.norm(errors) + 100  # the weight of the equation that shares sum to one
    left = np.vstack([errors, prior * np.eye(count), np.full(count, heavy)])
    shares = nnls(left, np.r_[np.zeros(len(errors)), prior * USUAL_TRUST[:count], heavy])[0]
    return np.asarray(shares / shares.sum())


def _stretch(errors: Floats, spreads: Floats) -> float:
    """Return the factor on the spreads under which 90% intervals hold 90% of held-out labels."""
    sides = np.where(errors < 0, spreads[:, 0], spreads[:, 1])
    needed = np.quantile(np.abs(errors) / sides, 0.9) / reach(0.9)
    return float(needed.clip(1e-3) ** (len(errors) / (len(errors) + PRIOR_LABELS)))
