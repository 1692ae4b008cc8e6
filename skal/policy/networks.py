"""The networks that score the rows of a pool. Each is written once, for NumPy and torch."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from typing import ClassVar, Self

from skal._arrays import Array, namespace
from skal._checks import require
from skal.features import (
    AugmentedState,
    GlobalState,
    NumberState,
    Observation,
    PoolState,
    RichState,
    WideState,
)
from skal.features.histograms import EMBEDDING_SIZE
from skal.policy.layers import Weights, dense, dense_shapes, product, relu


@dataclass(frozen=True)
class Inputs:
    """An observation, cut down to the features that one network reads."""

    rows: Array  # (episodes, row features, rows)
    pool: Array  # (episodes, pool features)
    columns: Array  # (episodes, columns, rows)
    embeddings: Array  # (episodes, columns, EMBEDDING_SIZE)
    varying: Array  # (episodes, columns, 1)

    def __getitem__(self, episodes: slice) -> Self:
        return type(self)(*(part[episodes] for part in vars(self).values()))

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """Make one batch of several that have the same shape."""
        concat = namespace(batches[0].rows).concat
        return cls(*(concat([getattr(one, f.name) for one in batches]) for f in fields(cls)))


@dataclass(frozen=True)
class Architecture:
    """skal's own network: its sizes, and the expert features that it reads.

    A meta-network turns each column's histograms into that column's weights in an encoder. The
    row's code joins its expert features, and a perceptron scores them.

    Attributes
    ----------
    row_features, pool_features : tuple of str
        Names of the features of each row, and of the pool as a whole.
    meta_hidden : int
        Hidden units of the meta-network's encoder and decoder; 0 for no meta-network.
    code : int
        Numbers that a row's columns are encoded into.
    context : int
        Hidden units that sum up the pool. They shift the perceptron's first layer and write its
        last, so that it can weigh the features differently with 5 labels and with 500. With 0, the
        pool's features are appended to each row's.
    hidden : tuple of int
        Layers of the perceptron.
    """

    state: ClassVar[type[PoolState]] = RichState
    rows_interact: ClassVar[bool] = False
    """Whether a row's score depends on the other rows given to `forward`, as with attention.

    Training backpropagates through a few rows of each state, which is right only if it does not.
    """

    row_features: tuple[str, ...] = RichState.row_features
    pool_features: tuple[str, ...] = RichState.pool_features
    meta_hidden: int = 24
    code: int = 8
    context: int = 64
    hidden: tuple[int, ...] = (96, 48)

    def __post_init__(self) -> None:
        unknown = set(self.row_features) - set(self.state.row_features)
        unknown |= set(self.pool_features) - set(self.state.pool_features)
        require(not unknown, f"The network reads features that this skal lacks: {sorted(unknown)}")

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of every array of weights."""
        layers, width = {}, self._row_width()
        for name in ("encoder", "decoder") if self.meta_hidden else ():
            layers[f"{name}.0"] = self.meta_hidden, EMBEDDING_SIZE
            layers[f"{name}.1"] = self.code, self.meta_hidden
        if self.context:
            layers["context.0"] = self.context, len(self.pool_features) + self.meta_hidden
            layers["context.1"] = self.context, self.context
            layers["shift"] = self.hidden[0], self.context
            layers["output"] = self.hidden[-1], self.context
        else:
            width += len(self.pool_features)
            layers["output"] = 1, self.hidden[-1]
        for depth, (inputs, outputs) in enumerate(pairwise((width, *self.hidden))):
            layers[f"hidden.{depth}"] = outputs, inputs
        shapes = dense_shapes(layers)
        if not self.context:
            del shapes["output.bias"]  # it would move all scores alike
        return shapes

    def read(self, seen: Observation) -> Inputs:
        """Gather the features that the network names."""
        xp = namespace(seen.columns)
        rows = xp.stack([seen.row_features[name] for name in self.row_features], axis=1)
        named = [seen.pool_features[name] for name in self.pool_features]
        pool = (xp.concat(named, axis=1) if named else rows[:, :0, 0]).clip(-8, 8)
        return Inputs(rows.clip(-8, 8), pool, seen.columns, seen.embeddings, seen.varying)

    def keep_rows(self, inputs: Inputs, rows: Array) -> Inputs:
        """Keep only ``rows``, ``(episodes, count)``, of each episode, with the scores they had."""
        require(not self.rows_interact, f"{type(self).__name__} cannot score a few rows alone")
        take, index = namespace(rows).take_along_axis, rows[:, None]
        features, columns = (take(part, index, axis=2) for part in (inputs.rows, inputs.columns))
        return replace(inputs, rows=features, columns=columns)

    def forward(self, weights: Weights, inputs: Inputs) -> tuple[Array, Array]:
        """Return each row's score ``(episodes, rows)`` and code ``(episodes, rows, code)``."""
        code, summary = inputs.rows.mT[..., :0], inputs.pool[:, :0]
        if self.meta_hidden:
            encoder, shares, summary = _write_encoder(weights, inputs)
            code = inputs.columns.mT @ (4 * encoder * shares)
        rows = namespace(code).concat([inputs.rows.mT, code], axis=-1)
        return self._perceptron(weights, rows, inputs.pool, summary), code

    def reconstruction_error(
        self, weights: Weights, inputs: Inputs, code: Array, rows: slice = slice(None)
    ) -> Array:
        """Return the mean squared error of some rows, rebuilt by the meta-network's decoder."""
        if not self.meta_hidden:
            return code.sum()  # of nothing
        decoder = dense(weights, "decoder.1", relu(dense(weights, "decoder.0", inputs.embeddings)))
        error = (decoder @ code[:, rows].mT - inputs.columns[..., rows]) * inputs.varying
        return (error * error).sum() / (inputs.varying.sum().clip(1, None) * error.shape[-1])

    def _row_width(self) -> int:
        return len(self.row_features) + (self.code if self.meta_hidden else 0)

    def _perceptron(self, weights: Weights, rows: Array, pool: Array, summary: Array) -> Array:
        width, first = rows.shape[-1], weights["hidden.0.weight"]
        if self.context:
            context = relu(
                dense(weights, "context.0", namespace(pool).concat([pool, summary], axis=1))
            )
            context = relu(dense(weights, "context.1", context))
            shift, last = (
                dense(weights, "shift", context),
                dense(weights, "output", context)[:, None],
            )
        else:
            shift, last = pool @ first[:, width:].mT, weights["output.weight"]
        hidden = product(rows, first[:, :width])
        hidden += (weights["hidden.0.bias"] + shift)[:, None]
        hidden = relu(hidden)
        for depth in range(1, len(self.hidden)):
            hidden = relu(dense(weights, f"hidden.{depth}", hidden))
        return (last @ hidden.mT)[:, 0]


@dataclass(frozen=True)
class WideNetwork(Architecture):
    """The network for embeddings: a weighted sum of a row's features.

    The weights are a linear function of the pool's features. Among a thousand rows the best is an
    extreme one, where deeper networks picked worse.
    """

    state: ClassVar[type[PoolState]] = WideState

    row_features: tuple[str, ...] = WideState.row_features
    pool_features: tuple[str, ...] = WideState.pool_features
    meta_hidden: int = 0
    code: int = 0
    context: int = 0
    hidden: tuple[int, ...] = ()

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of every array of weights."""
        return dense_shapes({"output": (len(self.row_features), len(self.pool_features))})

    def forward(self, weights: Weights, inputs: Inputs) -> tuple[Array, Array]:
        """Return each row's score ``(episodes, rows)``, and an empty code."""
        # The factor makes training try what holds for all pools before what holds for some.
        mix = dense(weights, "output", 0.3 * inputs.pool)
        return (mix[:, None] @ inputs.rows)[:, 0], inputs.rows.mT[..., :0]


@dataclass(frozen=True)
class NumberNetwork(WideNetwork):
    """The network for regression: a `WideNetwork` on the features of `NumberState`."""

    state: ClassVar[type[PoolState]] = NumberState

    row_features: tuple[str, ...] = NumberState.row_features
    pool_features: tuple[str, ...] = NumberState.pool_features


@dataclass(frozen=True)
class MLPGAL(Architecture):
    """Pang et al.'s network. The two expert features reach it only as further columns."""

    state: ClassVar[type[PoolState]] = AugmentedState

    row_features: tuple[str, ...] = AugmentedState.row_features
    pool_features: tuple[str, ...] = ()
    meta_hidden: int = 100
    code: int = 100
    context: int = 0
    hidden: tuple[int, ...] = (50, 10)

    def forward(self, weights: Weights, inputs: Inputs) -> tuple[Array, Array]:
        """Return each row's score ``(episodes, rows)`` and code ``(episodes, rows, code)``."""
        encoder, _, summary = _write_encoder(weights, inputs)
        code = relu(inputs.columns.mT @ encoder)  # constant columns are zero, so they add nothing
        return self._perceptron(weights, code, inputs.pool, summary), code

    def _row_width(self) -> int:
        return self.code


@dataclass(frozen=True)
class SingleRL(Architecture):
    """Pang et al.'s network with no meta-network: two features of a row, six of the pool."""

    state: ClassVar[type[PoolState]] = GlobalState

    row_features: tuple[str, ...] = GlobalState.row_features
    pool_features: tuple[str, ...] = GlobalState.pool_features
    meta_hidden: int = 0
    code: int = 0
    context: int = 0
    hidden: tuple[int, ...] = (100, 50, 10)


def _write_encoder(weights: Weights, inputs: Inputs) -> tuple[Array, Array, Array]:
    """Return each column's weights, its share among those that vary, and their summary."""
    shares = inputs.varying / inputs.varying.sum(1)[:, None].clip(1, None)
    hidden = relu(dense(weights, "encoder.0", inputs.embeddings))
    return dense(weights, "encoder.1", hidden), shares, (shares.mT @ hidden)[:, 0]
