"""The shape of a pool policy: the features that it reads, and the sizes of its networks."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from skal._checks import require
from skal.policy.layers import dense_shapes
from skal.state import (
    ALL_POOL_FEATURES,
    ALL_ROW_FEATURES,
    CLUES,
    EMBEDDING_SIZE,
    PAPER_POOL_FEATURES,
    PAPER_ROW_FEATURES,
    POOL_FEATURES,
    ROW_FEATURES,
    AugmentedState,
    ForecastState,
    GlobalState,
    RichState,
    State,
)

Layers = dict[str, tuple[int, int]]
_OFFERED: dict[type[State], tuple[tuple[str, ...], tuple[str, ...]]] = {
    RichState: (ROW_FEATURES, POOL_FEATURES),
    ForecastState: (ALL_ROW_FEATURES, ALL_POOL_FEATURES),
    AugmentedState: (PAPER_ROW_FEATURES, ()),
    GlobalState: (PAPER_ROW_FEATURES, PAPER_POOL_FEATURES),
}


@dataclass(frozen=True)
class Architecture:
    """The sizes of a policy's networks, and the expert features that they read.

    Attributes
    ----------
    row_features, pool_features : tuple of str
        Names of the features of each row, and of the pool as a whole: skal's own, or the paper's.
        A meta-network treats the paper's row features as further columns, as the paper does.
    meta_hidden : int
        Hidden units of the meta-network's encoder and decoder; 0 for no meta-network.
    code : int
        Numbers that a row's columns are encoded into.
    context : int
        Hidden units that sum up the pool. With 0, its features are appended to each row's.
    hidden : tuple of int
        Layers of the network that scores each row.
    forecaster : tuple of int
        Layers of the network that guesses each row's class. A policy has it, and a gate on its
        last hidden layer, only if it reads features that rest on the forecast or on the
        classifier's habits.
    """

    row_features: tuple[str, ...] = ALL_ROW_FEATURES
    pool_features: tuple[str, ...] = ALL_POOL_FEATURES
    meta_hidden: int = 24
    code: int = 8
    context: int = 64
    hidden: tuple[int, ...] = (96, 48)
    forecaster: tuple[int, ...] = (48, 24)

    def __post_init__(self) -> None:
        rows, pool = _OFFERED[self.state]
        unknown = (set(self.row_features) - set(rows)) | (set(self.pool_features) - set(pool))
        require(not unknown, f"The network reads features that this skal lacks: {sorted(unknown)}")

    @cached_property
    def state(self) -> type[State]:
        """The simplest kind of state that offers the features."""
        if tuple(self.row_features) == PAPER_ROW_FEATURES:
            return AugmentedState if self.meta_hidden else GlobalState
        plain = {*self.row_features, *self.pool_features} <= {*ROW_FEATURES, *POOL_FEATURES}
        return RichState if plain else ForecastState

    @property
    def augmented(self) -> bool:
        """Whether the row features reach the network only as columns, through the encoder."""
        return self.state is AugmentedState

    @cached_property
    def clues(self) -> tuple[list[str], list[str]]:
        """The row features and the pool features that the forecaster reads."""
        rows, pool = self.row_features, self.pool_features
        return [name for name in rows if name in CLUES], [name for name in pool if name in CLUES]

    def layers(self) -> Layers:
        """Return each dense layer's outputs and inputs."""
        layers, width = {}, 0 if self.augmented else len(self.row_features)
        if self.meta_hidden:
            width += self.code
            for name in ("encoder", "decoder"):
                layers[f"{name}.0"] = self.meta_hidden, EMBEDDING_SIZE
                layers[f"{name}.1"] = self.code, self.meta_hidden
        pool = len(self.pool_features) + (self.meta_hidden if self.context else 0)
        layers |= self._row_network(width, pool, self.hidden, 1)
        if self.state is ForecastState:
            layers["gate"] = self.hidden[-1], len(self.row_features)
            rows, pool = map(len, self.clues)
            forecaster = self._row_network(rows, pool, self.forecaster, 3)
            layers |= {f"forecaster.{name}": shape for name, shape in forecaster.items()}
        return layers

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of every array of weights."""
        return dense_shapes(self.layers())

    def _row_network(self, rows: int, pool: int, hidden: tuple[int, ...], outputs: int) -> Layers:
        layers = {"output": (outputs, hidden[-1])}
        if self.context:
            layers = {
                "context.0": (self.context, pool),
                "context.1": (self.context, self.context),
                "shift": (hidden[0], self.context),
                "output": (outputs * hidden[-1], self.context),
            }
        sizes = enumerate(pairwise((rows if self.context else rows + pool, *hidden)))
        return layers | {f"hidden.{i}": (after, before) for i, (before, after) in sizes}
