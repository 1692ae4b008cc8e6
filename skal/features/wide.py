"""The state that the embeddings policy reads: a thousand rows, and few features of each.

With many columns and classes, a label tells little about any row but its neighbours. What counts
is to cover the pool's clusters evenly, so this state looks at far more rows than `RichState` can.
"""

from typing import ClassVar

from skal._arrays import (
    TINY,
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
from skal.features.directions import VIEWS, compare_directions
from skal.features.forecast import Forecast, ridge_inverse
from skal.features.state import Features, Observation, State
from skal.features.top_two import CloseCalls, TopTwoClasses, relative_logits, softmax
from skal.features.units import same_unit_columns

DOUBTS = ("even", "margin", "forecast", "dispute")
FORECAST_FEATURES = (
    *("backing", "forecast_gap", "affinity", "centrality"),
    *("class_share", "class_neglect", "class_labels", "class_pending", "linear_pull"),
)
FORECAST_POOL_FEATURES = ("forecast_accuracy", "residual")


def coverage_features(views: tuple[str, ...]) -> tuple[str, ...]:
    """Name the features that `Coverage` gives in each view."""
    names = (*(f"{doubt}_gain" for doubt in DOUBTS), "cover", "pending_cover")
    return tuple(f"{view}_{name}" for view in views for name in names)


class WideState(State):
    """Offers features of coverage and of a `Forecast`, and no columns."""

    views: ClassVar[tuple[str, ...]] = VIEWS
    row_features = (
        *coverage_features(VIEWS),
        *FORECAST_FEATURES,
        *(*(f"{view}_typicality" for view in VIEWS), "length", "relative_margin"),
    )
    pool_features = ("labels", "classes", "closeness", *FORECAST_POOL_FEATURES)
    working_rows, described_columns = 1024, 0
    longest_batch = trusted_picks = 256
    scale_columns = staticmethod(same_unit_columns)
    _forecast: Forecast
    _expected: Array  # (episodes, classes, 1): how many of the pending rows are of each class

    def observe(self) -> Observation:
        """Describe the pool rows as they stand after the latest pick.

        A gain is the log of `Coverage`'s, over its root mean square. A class's labels count the
        pending rows that are forecast to join it.
        """
        xp, weights, cover = namespace(self._mass), self._weights, self._coverage.cover
        gains = self._coverage.gains()
        gains = 2 * xp.log(gains / spread(gains, weights[:, None, None]) + 0.05)
        rows = dict(self._row_features)
        for at, view in enumerate(self.views):
            rows |= {f"{view}_{doubt}_gain": gains[:, at, i] for i, doubt in enumerate(DOUBTS)}
            rows[f"{view}_cover"] = standardise(cover[:, at], weights)
            rows[f"{view}_pending_cover"] = 4 * (cover - self._answered_cover)[:, at]
        counts = self._counts + self._expected + 0.3
        usual = total(counts[..., 0], normalise(self._known[..., 0]))[..., None] + TINY
        rows["class_labels"] = 3 * self._forecast.expect(xp.log(counts / usual))
        rows["class_pending"] = 6 * self._forecast.expect(self._expected / counts)
        return Observation.without_columns(
            {name: values[:, self._start :] for name, values in rows.items()},
            self._pool_features,
        )

    def _compare(self, columns: Array, mass: Array) -> tuple[Array, Array, Features]:
        return compare_directions(columns, mass)

    def _measure(self, columns: Array, described: Array, mass: Array, targets: Array) -> None:
        xp, each = namespace(columns), self._for_each_rollout
        self._points, kernels, fixed = self._compare(columns, mass)
        self._fixed = {name: each(values) for name, values in fixed.items()}
        self._coverage = Coverage(kernels, self._start, each)
        self._weights = each(normalise(mass))
        nearest = xp.max(kernels[:, 0] * as_float(mass > 0)[:, None], axis=-1)
        self._closeness = total(each(nearest), self._weights)
        order = positions(self._start, mass)
        self._labelled = each(xp.broadcast_to(order, (len(mass), self._start)))

    def _note_question(self, picks: Array) -> None:
        rows = picks + self._start
        self._coverage.ask(rows)
        leaning = self._forecast.leaning[positions(len(rows), rows), :, rows]
        self._expected = self._expected + leaning[..., None]

    def _note_answers(self, picks: Array, targets: Array) -> None:
        self._labelled = namespace(picks).concat([self._labelled, picks + self._start], axis=1)

    def _read_classifier(self, logits: Array) -> None:
        xp, weights = namespace(logits), self._weights
        self._known, posterior, _ = self._posterior(logits)
        self._counts = xp.sum(self._targets, axis=-1, keepdims=True)
        self._expected, self._answered_cover = 0 * self._counts, self._coverage.cover
        self._forecast = forecast = self._fit_forecast()
        logits = relative_logits(logits)
        calls = CloseCalls.find(TopTwoClasses.rank(logits, self._known, forecast.affinity), weights)
        top, scale = calls.top, calls.scale + 0.01
        guess = TopTwoClasses.rank(forecast.chances, self._known, posterior)
        rival = xp.max(logits - 100 * (guess.first + 1 - self._known), axis=1)
        backing = (((logits * guess.first).sum(1) - rival) / scale).clip(-3, 3) * self._is_warm()
        doubts = [0 * backing, (posterior * top.contrast).sum(1) * self._is_warm(), guess.margin]
        self._coverage.weigh(1 - xp.stack([*doubts, xp.tanh(backing)], axis=1), weights)

        floor = 0.1 / self._known.sum(1)[:, None].clip(1, None)
        shares = forecast.shares + floor
        called = top.first @ weights[..., None] + floor
        self._row_features = self._fixed | {
            "relative_margin": (top.margin / scale).clip(0, 4) - 1,
            "backing": backing,
            "forecast_gap": 3 * guess.margin - 1,
            "affinity": standardise((forecast.affinity * guess.first).sum(1), weights),
            "class_share": 3 * forecast.expect(xp.log(shares / floor / 11)),
            "class_neglect": 4 * forecast.expect(xp.log(shares / called)),
            **self._linear_features(logits / scale[..., None], posterior),
        }
        self._pool_features = self._summary(posterior)

    def _is_warm(self) -> Array:
        """Return ``(episodes, 1)``: one where two classes are known."""
        return as_float(self._known.sum(1) > 1)

    def _fit_forecast(self) -> Forecast:
        """Use the mean of the two views' kernels, each made twice as wide."""
        xp, labelled = namespace(self._mass), self._labelled
        kernel = xp.mean(xp.sqrt(self._coverage.kernels_of(labelled).clip(0, None)), axis=2)
        kernel[
            positions(len(kernel), kernel)[:, None], positions(kernel.shape[1], kernel), labelled
        ] = 1
        among, members = (
            xp.take_along_axis(one, labelled[:, None], axis=-1) for one in (kernel, self._targets)
        )
        return Forecast.fit(kernel, among, members, self._known, self._weights)

    def _linear_features(self, logits: Array, posterior: Array) -> Features:
        """Say how central each row is to its forecast class, and how it would move a linear model.

        The pull is sum_j cov(i, j) slope_j · (forecast_i - posterior_i), where cov is that of ridge
        regression, and slope_j is how the forecast accuracy on row j rises with its logits.
        """
        xp, forecast, weights = namespace(logits), self._forecast, self._weights
        calls = softmax(logits / 0.4 - 100 * (1 - self._known))
        slopes = calls * (forecast.chances - (calls * forecast.chances).sum(1)[:, None])
        by_row = xp.concat([forecast.leaning, slopes], axis=1) * weights[:, None]
        n_episodes, n_classes, n_rows = logits.shape
        points, by_start = self._points, (len(self._points), self._rollouts * 2 * n_classes, -1)
        sums = xp.reshape(xp.reshape(by_row, by_start) @ points, (n_episodes, 2, n_classes, -1))
        # The centre of a class that is the whole pool is zero, and has no direction.
        squares = xp.sum(sums[:, 0] ** 2, axis=-1, keepdims=True) + (forecast.shares / 100) ** 2
        centres = sums[:, 0] / xp.sqrt(squares + TINY**2)
        start = self._for_each_rollout(positions(len(points), points))
        labelled = points[start[:, None], self._labelled]
        explained = sums[:, 1] @ labelled.mT @ ridge_inverse(labelled @ labelled.mT, 0.5) @ labelled
        axes = xp.reshape(xp.stack([centres, sums[:, 1] - explained], axis=1), by_start)
        along = xp.reshape(axes @ points.mT, (n_episodes, 2, n_classes, n_rows))
        pull = (along[:, 1] * (forecast.leaning - posterior)).sum(1)
        return {
            "centrality": standardise((along[:, 0] * forecast.leaning).sum(1), weights),
            "linear_pull": (pull / spread(pull, weights)).clip(-4, 4),
        }

    def _summary(self, posterior: Array) -> Features:
        """Describe the pool. ``closeness`` is the mean kernel between a row and its nearest.

        The labels' ``residual`` is about zero for a logistic regression with no class weights.
        """
        xp, labelled = namespace(posterior), normalise(self._targets.sum(1))
        residual = xp.abs((self._targets - posterior) @ labelled[..., None]).sum(1)
        return {
            "labels": xp.log(self._counts.sum(1).clip(0, 400) + 5) - 3.6,
            "classes": xp.log(self._known.sum(1).clip(2, 150)) - 2,
            "closeness": 5 * self._closeness - 3,
            "forecast_accuracy": 4 * self._forecast.accuracy - 2,
            "residual": xp.log(residual + 0.005) / 2 + 1.5,
        }
