"""The state that the default policy reads: the rich one, and what a forecast makes of it."""

from collections.abc import Callable

from skal._arrays import TINY, Array, as_float, namespace, normalise, one_hot, total
from skal.state import outlook
from skal.state.base import Features, Observation
from skal.state.features import PER_PICK_FEATURES, POOL_FEATURES, ROW_FEATURES
from skal.state.rich import RichState

_ROWS, _POOL = (
    ROW_FEATURES + outlook.HABIT_ROW_FEATURES,
    POOL_FEATURES + outlook.HABIT_POOL_FEATURES,
)
ALL_ROW_FEATURES = _ROWS + outlook.FORECAST_ROW_FEATURES
ALL_POOL_FEATURES = _POOL + outlook.FORECAST_POOL_FEATURES
CLUES = frozenset(_ROWS + _POOL) - set(PER_PICK_FEATURES)
"""The features that a forecaster can read."""


class ForecastState(RichState):
    """Also offers the features of `outlook`. Call `consult` before each `observe`."""

    _slopes: Array  # None from a refit until the next `consult`

    def consult(self, forecaster: Callable[[Observation], Array]) -> None:
        """Have ``forecaster`` guess the pool's classes, unless it has since the last refit."""
        if self._slopes is not None:
            return
        seen, verdict = self._between_picks, self._verdict
        rows, pool, self._slopes = outlook.forecast_features(
            verdict, self._logits, self._known, forecaster(seen)
        )
        rows |= outlook.linear_gains(verdict, self._slopes, self._columns, self._scales)
        self._between_picks = seen.extended(rows, pool)

    def outcomes(self, labels: Array) -> Array:
        """Turn the pool's true ``labels`` into what the forecast should have said: 0, 1 or 2."""
        truth = one_hot(labels, self._known.shape[1]) * self._known
        return 2 - (truth * (2 * self._verdict.first + self._verdict.second)).sum(1)

    def observe(self) -> Observation:
        """Describe the pool rows as they stand after the latest pick."""
        xp = namespace(self._doubt)
        slopes = self._slopes[:, None]
        slopes = xp.broadcast_to(slopes, (*self._doubt.shape[:2], *slopes.shape[2:]))
        pulls = self._pulls(xp.concat([self._doubt, slopes], axis=2))
        return self._observe(pulls[:, :, :2]).extended(outlook.surrogate_gains(pulls[:, :, 2:]), {})

    def _measure(self, columns: Array, described: Array, targets: Array) -> None:
        super()._measure(columns, described, targets)
        xp = namespace(columns)
        weights = normalise(self._mass[:, None, self._start :])
        variance = total(self._columns * self._columns, weights).mT
        varying = as_float(variance > 4 * TINY)
        by_range = varying / (total(variance, varying) + TINY)
        self._scales = xp.stack([by_range, normalise(varying) / (variance + 1e-3)], axis=1)

    def _describe(self, logits: Array, known: Array, posterior: Array) -> tuple[Features, Features]:
        rows, pool = super()._describe(logits, known, posterior)
        logits = (logits - namespace(logits).max(logits, axis=1, keepdims=True)).clip(-50, None)
        self._logits, self._known = logits[..., self._start :], known
        self._slopes = None
        habits = outlook.habit_features(self._verdict, logits, posterior, self._targets)
        return rows | habits[0], pool | habits[1]
