"""The state that the default policy reads: `RichState`, with coverage and a forecast beside it."""

from dataclasses import replace

from skal._arrays import Array, normalise
from skal.features import wide
from skal.features.geometry import INTERCEPT, KERNELS, Space
from skal.features.rich import RichState
from skal.features.state import Features, Observation

VIEWS = KERNELS[2:]
ROW_FEATURES = (*wide.coverage_features(VIEWS), *wide.FORECAST_FEATURES)
POOL_FEATURES = wide.FORECAST_POOL_FEATURES


class _CoveredTable(wide.WideState):
    """Compares rows by distance, as a few columns have no meaningful directions."""

    views = VIEWS

    def _compare(self, columns: Array, mass: Array) -> tuple[Array, Array, Features]:
        space = Space(columns, normalise(mass), self._start)
        return space.points, space.compare(space.points, space.norm)[0][:, 2:] - INTERCEPT, {}


class TableState(RichState):
    """Also offers `ROW_FEATURES` and `POOL_FEATURES`."""

    row_features = RichState.row_features + ROW_FEATURES
    pool_features = RichState.pool_features + POOL_FEATURES

    def __init__(
        self, columns: Array, mass: Array, labels: Array, logits: Array, rollouts: int = 1
    ) -> None:
        super().__init__(columns, mass, labels, logits, rollouts)
        self._covered = _CoveredTable(columns, mass, labels, logits, rollouts)

    def ask(self, picks: Array) -> None:
        """Mark one pool row of each episode as asked for."""
        super().ask(picks)
        self._covered.ask(picks)

    def reveal(self, labels: Array, logits: Array) -> None:
        """Take the pending rows' labels, ``(episodes, pending)``, and the new logits."""
        super().reveal(labels, logits)
        self._covered.reveal(labels, logits)

    def observe(self) -> Observation:
        """Describe the pool rows as they stand after the latest pick."""
        rich, covered = super().observe(), self._covered.observe()
        return replace(
            rich,
            row_features=covered.row_features | rich.row_features,
            pool_features=covered.pool_features | rich.pool_features,
        )
