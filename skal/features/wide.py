"""The state that the policy for embeddings reads: a thousand rows, and few features of each.

With many columns and classes, a label tells little about any row but its neighbours. What counts
is to cover the pool's clusters evenly, so this state looks at far more rows than `RichState` can.
"""

from skal._arrays import (
    TINY,
    Array,
    as_float,
    namespace,
    normalise,
    one_hot,
    positions,
    spread,
    standardise,
    total,
)
from skal.features.coverage import Coverage
from skal.features.directions import VIEWS, compare_directions
from skal.features.forecast import Forecast
from skal.features.linear import linear_features
from skal.features.state import Features, Observation, State
from skal.features.top_two import TopTwoClasses, relative_logits
from skal.features.units import same_unit_columns

DOUBTS = ("even", "margin", "forecast", "dispute")
_BY_VIEW = (*(f"{doubt}_gain" for doubt in DOUBTS), "cover", "pending_cover")
ROW_FEATURES = (
    *(f"{view}_{name}" for view in VIEWS for name in _BY_VIEW),
    *("backing", "forecast_gap", "affinity", "centrality"),
    *("class_share", "class_neglect", "class_labels", "class_pending", "linear_pull"),
    *(*(f"{view}_typicality" for view in VIEWS), "length", "relative_margin"),
)
POOL_FEATURES = ("labels", "classes", "closeness", "forecast_accuracy", "residual")


class WideState(State):
    """Offers `ROW_FEATURES` and `POOL_FEATURES`, and no columns."""

    row_features, pool_features = ROW_FEATURES, POOL_FEATURES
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
        for at, view in enumerate(VIEWS):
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

    def _measure(self, columns: Array, described: Array, mass: Array, targets: Array) -> None:
        xp, each = namespace(columns), self._for_each_rollout
        self._points, kernels, fixed = compare_directions(columns, mass)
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
        top = TopTwoClasses.rank(logits, self._known, forecast.affinity)
        guess = TopTwoClasses.rank(forecast.chances, self._known, posterior)
        scale = spread(top.margin, weights) + 0.01
        logits = relative_logits(logits) / scale[..., None] - 100 * (1 - self._known)

        # The backing is the classifier's margin for the forecast class, and may be negative.
        is_warm = as_float(self._known.sum(1) > 1)
        rival = xp.max(logits - 1e4 * guess.first, axis=1)
        backing = ((logits * guess.first).sum(1) - rival).clip(-3, 3) * is_warm
        gap = (posterior * top.contrast).sum(1) * is_warm
        sureness = xp.stack([0 * gap, gap, guess.margin, xp.tanh(backing)], axis=1)  # as in DOUBTS
        self._coverage.weigh(1 - sureness, weights)

        start = self._for_each_rollout(positions(len(self._points), logits))
        labelled = self._points[start[:, None], self._labelled]
        self._pool_features = self._summary(posterior)
        self._row_features = self._fixed | {
            "relative_margin": (top.margin / scale).clip(0, 4) - 1,
            "backing": backing,
            "forecast_gap": 3 * guess.margin - 1,
            "affinity": standardise((forecast.affinity * guess.first).sum(1), weights),
            **self._class_features(top),
            **linear_features(self._points, labelled, weights, forecast, logits, posterior),
        }

    def _fit_forecast(self) -> Forecast:
        """Use the mean of the two views' kernels, each made twice as wide."""
        xp, labelled = namespace(self._mass), self._labelled
        kernel = xp.mean(xp.sqrt(self._coverage.kernels_of(labelled)), axis=2)
        kernel += one_hot(labelled, kernel.shape[-1]).mT  # the diagonal, which coverage zeroes
        among, members = (
            xp.take_along_axis(one, labelled[:, None], axis=-1) for one in (kernel, self._targets)
        )
        return Forecast.fit(kernel, among, members, self._known, self._weights)

    def _class_features(self, top: TopTwoClasses) -> Features:
        """Compare a class's forecast share of the pool with an even one, and with its calls."""
        xp, forecast = namespace(self._known), self._forecast
        even = 1 / self._known.sum(1)[:, None].clip(1, None)
        shares, called = forecast.shares + even / 10, top.first @ self._weights[..., None]
        return {
            "class_share": 3 * forecast.expect(xp.log(shares / (1.1 * even))),
            "class_neglect": 4 * forecast.expect(xp.log(shares / (called + even / 10))),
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
