"""The policy network, and the meta-network that writes its encoder for any number of columns."""

from dataclasses import dataclass
from itertools import pairwise

from skal._arrays import Array, namespace
from skal._checks import require
from skal.policy.layers import Weights, dense, dense_shapes, relu
from skal.features import (
    EMBEDDING_SIZE,
    PAPER_POOL_FEATURES,
    PAPER_ROW_FEATURES,
    POOL_FEATURES,
    ROW_FEATURES,
    AugmentedState,
    GlobalState,
    Observation,
    RichState,
    State,
)

_OFFERED: dict[type[State], tuple[tuple[str, ...], tuple[str, ...]]] = {
    RichState: (ROW_FEATURES, POOL_FEATURES),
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
    """

    row_features: tuple[str, ...] = ROW_FEATURES
    pool_features: tuple[str, ...] = POOL_FEATURES
    meta_hidden: int = 24
    code: int = 8
    context: int = 64
    hidden: tuple[int, ...] = (96, 48)

    def __post_init__(self) -> None:
        rows, pool = _OFFERED[self.state]
        unknown = (set(self.row_features) - set(rows)) | (set(self.pool_features) - set(pool))
        require(not unknown, f"The network reads features that this skal lacks: {sorted(unknown)}")

    @property
    def state(self) -> type[State]:
        """The kind of state that offers the features."""
        if tuple(self.row_features) != PAPER_ROW_FEATURES:
            return RichState
        return AugmentedState if self.meta_hidden else GlobalState

    @property
    def augmented(self) -> bool:
        """Whether the row features reach the network only as columns, through the encoder."""
        return self.state is AugmentedState

    def layers(self) -> dict[str, tuple[int, int]]:
        """Return each dense layer's outputs and inputs."""
        layers, width = {}, 0 if self.augmented else len(self.row_features)
        if self.meta_hidden:
            width += self.code
            for name in ("encoder", "decoder"):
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
        sizes = enumerate(pairwise((width, *self.hidden)))
        return layers | {f"hidden.{i}": (outputs, inputs) for i, (inputs, outputs) in sizes}

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of every array of weights."""
        return dense_shapes(self.layers())


@dataclass(frozen=True)
class Inputs:
    """An observation, cut down to the features that one architecture reads."""

    rows: Array  # (episodes, row features, rows)
    pool: Array  # (episodes, pool features)
    columns: Array  # (episodes, columns, rows)
    embeddings: Array  # (episodes, columns, EMBEDDING_SIZE)
    varying: Array  # (episodes, columns, 1)


def read(architecture: Architecture, seen: Observation) -> Inputs:
    """Gather the features that ``architecture`` names."""
    xp = namespace(seen.columns)
    rows = xp.stack([seen.row_features[name] for name in architecture.row_features], axis=1)
    named = [seen.pool_features[name] for name in architecture.pool_features]
    pool = xp.concat(named, axis=1) if named else rows[:, :0, 0]
    return Inputs(rows.clip(-8, 8), pool.clip(-8, 8), seen.columns, seen.embeddings, seen.varying)


def forward(architecture: Architecture, weights: Weights, inputs: Inputs) -> tuple[Array, Array]:
    """Return each row's score ``(episodes, rows)`` and code ``(episodes, rows, code)``.

    The meta-network turns each column's embedding into that column's encoder weights. A summary
    of the pool shifts the first layer and writes the last, so one network can weigh the features
    differently with 5 labels and with 500.
    """
    xp = namespace(inputs.rows)
    code, described = _encode(architecture, weights, inputs)
    hidden = code if architecture.augmented else xp.concat([inputs.rows.mT, code], axis=-1)
    width, first = hidden.shape[-1], weights["hidden.0.weight"]
    if architecture.context:
        context = xp.concat([inputs.pool, described], axis=1)
        context = relu(dense(weights, "context.1", relu(dense(weights, "context.0", context))))
        shift, last = dense(weights, "shift", context), dense(weights, "output", context)[:, None]
    else:  # the output's bias would move all scores alike, so it is left out
        shift, last = inputs.pool @ first[:, width:].mT, weights["output.weight"]
    hidden = hidden @ first[:, :width].mT
    hidden += (weights["hidden.0.bias"] + shift)[:, None]
    hidden = relu(hidden)
    for depth in range(1, len(architecture.hidden)):
        hidden = relu(dense(weights, f"hidden.{depth}", hidden))
    return (last @ hidden.mT)[:, 0], code


def reconstruction_error(weights: Weights, inputs: Inputs, code: Array, rows: slice) -> Array:
    """Return the mean squared error of some rows, rebuilt by the meta-network's decoder."""
    xp = namespace(code)
    _, decoder = _meta_network(weights, "decoder", inputs)
    error = (decoder @ code[:, rows].mT - inputs.columns[..., rows]) * inputs.varying
    return xp.sum(error * error) / (xp.sum(inputs.varying).clip(1, None) * error.shape[-1])


def _encode(architecture: Architecture, weights: Weights, inputs: Inputs) -> tuple[Array, Array]:
    """Return the rows' codes, and the mean of what the meta-network makes of the columns."""
    xp = namespace(inputs.rows)
    if not architecture.meta_hidden:
        return inputs.rows.mT[..., :0], inputs.pool[:, :0]
    shares = inputs.varying / xp.sum(inputs.varying, axis=1, keepdims=True).clip(1, None)
    described, encoder = _meta_network(weights, "encoder", inputs)
    summary = (shares.mT @ described)[:, 0]
    if architecture.augmented:  # constant columns are zero, so they add nothing
        return relu(inputs.columns.mT @ encoder), summary
    return inputs.columns.mT @ (4 * encoder * shares), summary


def _meta_network(weights: Weights, name: str, inputs: Inputs) -> tuple[Array, Array]:
    hidden = relu(dense(weights, f"{name}.0", inputs.embeddings))
    return hidden, dense(weights, f"{name}.1", hidden)
