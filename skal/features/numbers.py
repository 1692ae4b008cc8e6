"""The state that the policy for regression reads.

It needs only the regressor's predictions. Uncertainty comes from Gaussian processes of its own, and
from where the regressor disagrees with their forecast.
"""

import math

from skal._arrays import (
    Array,
    as_float,
    namespace,
    normalise,
    positions,
    spread,
    standardise,
    total,
)
from skal.features.coverage import Coverage
from skal.features.forecast import ridge_inverse
from skal.features.processes import Processes
from skal.features.relevance import Relevance, standard_columns
from skal.features.state import Observation, PoolState

KERNELS, COVERS, GAINS = ("linear", "curved"), ("near", "broad"), ("gain", "hard_gain")
ROW_FEATURES = (
    *(f"{kernel}_{name}" for kernel in KERNELS for name in (*GAINS, "variance", "pull")),
    *(f"{cover}_{name}" for cover in COVERS for name in GAINS),
    *("cover", "dispute", "hardness", "tail", "extremity", "length"),
)
POOL_FEATURES = ("labels", "pending", "width", "noise", "skew", "curvature", "misfit", "dispute")
FIRST_NOISE, NOISE = 0.05, 0.15


class NumberState(PoolState):
    """Offers `ROW_FEATURES` and `POOL_FEATURES`. Its one output is the regressor's prediction."""

    target = "numbers"
    row_features, pool_features = ROW_FEATURES, POOL_FEATURES
    working_rows, longest_batch, trusted_picks = 512, 128, 256
    scale_columns = staticmethod(standard_columns)

    def __init__(
        self, columns: Array, mass: Array, labels: Array, outputs: Array, rollouts: int = 1
    ) -> None:
        super().__init__(columns, mass, labels, outputs, rollouts)
        xp, each = namespace(columns), self._for_each_rollout
        self._weights, self._labels = normalise(self._mass), each(labels)
        self._relevance = Relevance(columns, normalise(mass), each)
        self._labelled = each(xp.broadcast_to(positions(self._start, mass), labels.shape))
        self._episodes = positions(len(self._mass), mass)[:, None]
        self._read_regressor(each(outputs))

    def reveal(self, labels: Array, outputs: Array) -> None:
        """Take the pending rows' labels, ``(episodes, pending)``, and the new predictions."""
        xp = namespace(labels)
        picks = xp.stack(self._pending, axis=1) + self._start
        self._labelled = xp.concat([self._labelled, picks], axis=1)
        self._labels, self._pending = xp.concat([self._labels, labels], axis=1), []
        self._read_regressor(outputs)

    def observe(self) -> Observation:
        """Describe the pool rows as they stand after the latest pick.

        Gains and variances are logs, over their means. A hard gain counts each row by its
        ``hardness``: the squared error of the labels near it, over that of them all.
        """
        xp, weights, processes = namespace(self._mass), self._weights, self._processes
        rows = dict(self._row_features)
        for names, source in (KERNELS, processes), (COVERS, self._coverage):
            gains = _log_ratio(source.gains(), weights[:, None, None])
            for at, name in enumerate(names):
                rows |= {f"{name}_{gain}": gains[:, at, i] for i, gain in enumerate(GAINS)}
        variances, pulls = _log_ratio(processes.variance, weights[:, None]), processes.pulls()
        pulls = xp.asinh(pulls / (total(xp.abs(pulls), weights[:, None]) + 1e-6))
        for at, name in enumerate(KERNELS):
            rows |= {f"{name}_variance": variances[:, at], f"{name}_pull": pulls[:, at]}
        rows["cover"] = standardise(self._coverage.cover[:, 0], weights)
        rows["dispute"] = standardise(xp.abs(processes.gaps[:, 1]), weights, 0.02)
        waiting = len(self._pending) / (len(self._pending) + self._labels.shape[1] + 2)
        return Observation.without_columns(
            {name: values[:, self._start :] for name, values in rows.items()},
            self._pool_features | {"pending": 0 * weights[:, :1] + 4 * waiting - 0.8},
        )

    def _note_question(self, picks: Array) -> None:
        self._processes.ask(picks + self._start)
        self._coverage.ask(picks + self._start)

    def _read_regressor(self, outputs: Array) -> None:
        """Compute the parts that change with a refit, and not between the picks of a batch."""
        xp, weights, even = namespace(outputs), self._weights, self._relevance.points
        labelled, n_labelled = (self._episodes, self._labelled), self._labels.shape[1]
        labels, predictions = _unitless(self._labels, outputs[:, 0])
        first, errors = self._first_forecast(labels)
        guess = 0.8 * predictions + 0.2 * first
        points = self._relevance.place(guess, trust=0.95 * n_labelled / (n_labelled + 8))
        covers, kernels = _compare(even, points)

        shares = normalise(xp.ones_like(labels))
        noise, closeness = total(errors**2, shares) + 1e-3, covers[:, 0][labelled] ** 3
        hardness = (((errors**2 / noise)[:, None] @ closeness)[:, 0] + 0.5) / (
            closeness.sum(1) + 0.5
        )
        doubts = xp.stack([xp.ones_like(hardness), hardness], axis=1)  # as in GAINS

        self._processes = Processes(kernels, self._labelled, labels, NOISE)
        gaps = (first + self._processes.mean[:, 1]) / 2 - predictions
        self._processes.weigh(doubts * weights[:, None], weights, gaps)

        self._coverage = Coverage(covers, 0, lambda array: array)
        if n_labelled:  # they do not all come first, once an episode is under way
            cover = xp.max(self._coverage.kernels_of(self._labelled), axis=1).clip(0, None)
            cover[self._episodes, :, self._labelled] = 1
            self._coverage.cover = cover
        self._coverage.weigh(doubts, weights)

        level, skew = standardise(guess, weights, 0.05), xp.tanh(total(labels**3, shares) / 1.5)
        self._row_features = {
            "hardness": 2 * xp.log(hardness),
            "tail": level * skew,
            "extremity": xp.abs(level) - 0.8,
            "length": standardise(xp.sqrt((even * even).sum(-1)), weights),
        }
        misfit = spread(labels - predictions[labelled], shares) / xp.sqrt(noise)
        self._pool_features = {
            "labels": 0 * noise + 1.3 * (math.log(min(n_labelled, 300) + 5) - 3.6),
            "width": 1.3 * (xp.log(self._relevance.width.clip(2, 64)) - 2.2),
            "noise": 3 * xp.sqrt(noise).clip(0, 1.1) - 2,
            "skew": 3 * xp.abs(skew) - 1.3,
            "curvature": xp.log(self._relevance.curvature(predictions) + 0.03) + 1.8,
            "misfit": 3 * misfit.clip(0, 1) - 1.3,
            "dispute": 3 * (spread(gaps, weights) / xp.sqrt(noise)).clip(0, 1.2) - 1.5,
        }

    def _first_forecast(self, labels: Array) -> tuple[Array, Array]:
        """Regress with all columns alike. Also return the error on each label when left out."""
        xp, points = namespace(labels), self._relevance.points
        labelled = points[self._episodes, self._labelled]
        spaces = _distance_factors(labelled)[0] @ _distance_factors(points)[1].mT
        kernel = (labelled @ points.mT + 1 + 1 / spaces) / 2
        among = xp.take_along_axis(kernel, self._labelled[:, None], axis=-1)
        precision = ridge_inverse(among, FIRST_NOISE)
        duals = labels[:, None] @ precision
        return (duals @ kernel)[:, 0], duals[:, 0] / xp.linalg.diagonal(precision)


def _compare(even: Array, points: Array) -> tuple[Array, Array]:
    """Return ``(episodes, 2, rows, rows)`` for `COVERS`, and the same for `KERNELS`.

    With d the distance between ``points``, near is ``1 / (1 + d^2)`` and broad ``1 - d^2 / 8``.
    Linear is ``1 + even_i . even_j``, and curved is ``near + point_i . point_j / 2``. Passes over
    these matrices are most of a query's time, so each comes from one product.
    """
    xp, (left, right) = namespace(points), _distance_factors(points)
    ones = xp.ones_like(points[..., :1])
    offset = xp.concat([0 * left[..., :-2], 9 * ones, 0 * ones], axis=-1)
    covers = xp.stack([left, (offset - left) / 8], axis=1) @ right[:, None].mT
    covers[:, 0] **= -1
    factors = xp.stack([xp.concat([even, ones], axis=-1), points * 0.5**0.5], axis=1)
    kernels = factors @ xp.asarray(factors.mT, copy=True)  # uncopied, NumPy takes a slower path
    kernels[:, 1] += covers[:, 0]
    return covers, kernels


def _distance_factors(points: Array) -> tuple[Array, Array]:
    """Return two forms of the points, whose products are one plus the squared distances."""
    xp, squares = namespace(points), (points * points).sum(-1)[..., None]
    ones = xp.ones_like(squares)
    left = xp.concat([-2 * points, squares + 1, ones], axis=-1)
    return left, xp.concat([points, ones, squares], axis=-1)


def _unitless(labels: Array, predictions: Array) -> tuple[Array, Array]:
    """Standardise the labels, with outliers pulled in, and put the predictions on their scale."""
    xp, count = namespace(labels), labels.shape[1]
    if count == 0:
        return as_float(labels), xp.zeros_like(as_float(predictions))
    ordered = xp.sort(labels, axis=1)
    low, median, high = (ordered[:, at, None] for at in (count // 10, count // 2, -1 - count // 10))
    span = xp.where(high > low, high - low, ordered[:, -1:] - ordered[:, :1])
    labels, predictions = (
        as_float(xp.maximum(xp.minimum(one - median, 4 * span), -4 * span) / (span + 1e-30))
        for one in (labels, predictions)
    )
    shares = normalise(xp.ones_like(labels))
    mean = total(labels, shares)
    deviation = spread(labels - mean, shares)
    return (labels - mean) / deviation, ((predictions - mean) / deviation).clip(-8, 8)


def _log_ratio(values: Array, weights: Array) -> Array:
    return 2 * namespace(values).log(values / (total(values, weights) + 1e-9) + 0.05)
