"""Place rows so that distances follow the columns that a regression depends on."""

from collections.abc import Callable

import numpy as np
from sklearn.utils.extmath import randomized_svd

from skal._arrays import (
    TINY,
    Array,
    Floats,
    as_float,
    namespace,
    normalise,
    spread,
    standardise,
    total,
)
from skal.encoding.scaling import unit_columns
from skal.features.forecast import ridge_inverse
from skal.features.units import same_unit_columns

WIDEST, COMPONENTS = 128, 64
LONGEST = 5.0  # beyond it, outliers would upset the solvers in single precision
GUESS_SHARE = 0.15  # of the squared distance between two rows


def standard_columns(X: Floats) -> Floats:
    """Standardise ``(rows, columns)``, but for rare indicators. Wide rows give their components."""
    if X.shape[1] <= WIDEST:
        X = unit_columns(X)
        return np.asarray((X - X.mean(axis=0)) / (X.std(axis=0) + 0.05))
    X = same_unit_columns(X)
    X = X - X.mean(axis=0)
    # Working from the rows' side makes the order of the columns irrelevant.
    _, sizes, rows = randomized_svd(X.T, COMPONENTS, n_iter=2, transpose=False, random_state=0)
    return np.asarray(rows.T * sizes * np.sqrt(len(X)) / (sizes.mean() + TINY), np.float32)


class Relevance:
    """Explains a guess at every row's number by a line and a bend in each column.

    Parameters
    ----------
    columns : (starts, rows, columns)
    weights : (starts, rows)
        Each row's share of the pool.
    repeat : callable
        Turns an array for each start into one for each episode.

    Attributes
    ----------
    points : (episodes, rows, columns)
        Centred, with a mean squared length of about one.
    width : (episodes, 1)
        How many columns vary.
    """

    def __init__(self, columns: Array, weights: Array, repeat: Callable[[Array], Array]) -> None:
        xp, shares, width = namespace(columns), weights[:, None], columns.shape[-1]
        centred = columns - shares @ columns
        variances = shares @ (centred * centred)
        lines = centred / xp.sqrt(variances + TINY)
        bends = 1.5 * (xp.abs(lines) - shares @ xp.abs(lines))
        basis = xp.concat([lines, bends], axis=-1).mT
        weighted = basis * shares
        gram = weighted @ basis.mT
        self._weighted, self._additive = repeat(weighted), repeat(ridge_inverse(gram, 0.1))
        self._linear = repeat(ridge_inverse(gram[:, :width, :width], 0.002))
        self._lines, self._bends, self._weights = repeat(lines), repeat(bends), repeat(weights)
        self._varying = repeat(as_float(variances > TINY))
        self.width = self._varying.sum(-1).clip(1, None)
        self.points = repeat(_shortened(centred / xp.sqrt(variances.sum(-1)[..., None] + TINY)))

    def place(self, guess: Array, trust: float) -> Array:
        """Stretch each column by its effect on ``(episodes, rows)`` guesses, and append those.

        With a ``trust`` of 0 all columns count alike, and with 1 only by their effects.
        """
        xp, width = namespace(guess), self._lines.shape[-1]
        slopes = (self._additive @ (self._weighted @ guess[..., None])).mT
        effects = slopes[..., :width] * self._lines + slopes[..., width:] * self._bends
        variances = (self._weights[:, None] @ (effects * effects) + 1e-8) * self._varying
        shares = trust * normalise(variances) + (1 - trust) * normalise(self._varying)
        points = self.points * xp.sqrt((1 - GUESS_SHARE) * shares * self.width[..., None])
        level = GUESS_SHARE**0.5 * standardise(guess, self._weights, 0.05)
        return _shortened(xp.concat([points, level[..., None]], axis=-1))

    def curvature(self, values: Array) -> Array:
        """Return the share of the spread of ``(episodes, rows)`` values that no plane explains."""
        centred = values - total(values, self._weights)
        products = self._weighted[:, : self._lines.shape[-1]] @ centred[..., None]
        plane = (self._lines @ (self._linear @ products))[..., 0]
        return spread(centred - plane, self._weights) / (spread(centred, self._weights) + 0.01)


def _shortened(points: Array) -> Array:
    lengths = namespace(points).sqrt((points * points).sum(-1))[..., None]
    return points / (lengths / LONGEST).clip(1, None)
