"""The policy network, and the meta-network that writes its encoder for any number of columns."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from skal._arrays import Array, namespace
from skal.state import EMBEDDING_SIZE, POOL_FEATURES, ROW_FEATURES, Observation

Weights = dict[str, Array]


@dataclass(frozen=True)
class Architecture:
    """The sizes of a policy's networks, and the expert features that they read.

    Attributes
    ----------
    row_features, pool_features : tuple of str
        Names of the features of each row, and of the pool as a whole.
    meta_hidden : int
        Hidden units of the meta-network's encoder and decoder.
    code : int
        Numbers that a row's columns are encoded into.
    context : int
        Hidden units that sum up the pool.
    hidden : tuple of int
        Layers of the network that scores each row.
    """

    row_features: tuple[str, ...] = ROW_FEATURES
    pool_features: tuple[str, ...] = POOL_FEATURES
    meta_hidden: int = 24
    code: int = 8
    context: int = 64
    hidden: tuple[int, ...] = (96, 48)

    def layers(self) -> dict[str, tuple[int, int]]:
        """Return each dense layer's outputs and inputs."""
        sizes = pairwise((len(self.row_features) + self.code, *self.hidden))
        return {
            "encoder.0": (self.meta_hidden, EMBEDDING_SIZE),
            "encoder.1": (self.code, self.meta_hidden),
            "decoder.0": (self.meta_hidden, EMBEDDING_SIZE),
            "decoder.1": (self.code, self.meta_hidden),
            "context.0": (self.context, len(self.pool_features) + self.meta_hidden),
            "context.1": (self.context, self.context),
            "shift": (self.hidden[0], self.context),
            "output": (self.hidden[-1], self.context),
            **{f"hidden.{i}": (outputs, inputs) for i, (inputs, outputs) in enumerate(sizes)},
        }

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of every array of weights."""
        layers = self.layers().items()
        matrices = {f"{name}.weight": shape for name, shape in layers}
        return matrices | {f"{name}.bias": shape[:1] for name, shape in layers}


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
    pool = xp.concat([seen.pool_features[name] for name in architecture.pool_features], axis=1)
    return Inputs(rows.clip(-8, 8), pool.clip(-8, 8), seen.columns, seen.embeddings, seen.varying)


def initial_weights(architecture: Architecture, rng: np.random.Generator) -> Weights:
    """Draw weights under which all rows score about the same."""
    weights = {}
    for name, shape in architecture.shapes().items():
        scale = 0.0 if name.endswith("bias") else shape[1] ** -0.5
        scale *= 0.1 if name.startswith("output") else 1.0
        weights[name] = rng.normal(0.0, scale, shape).astype(np.float32)
    return weights


def forward(weights: Weights, inputs: Inputs) -> tuple[Array, Array]:
    """Return each row's score ``(episodes, rows)`` and code ``(episodes, code, rows)``.

    The meta-network turns each column's embedding into that column's encoder weights. A summary
    of the pool shifts the first layer and writes the last, so one network can weigh the features
    differently with 5 labels and with 500.
    """
    xp = namespace(inputs.rows)
    shares = inputs.varying / xp.sum(inputs.varying, axis=1, keepdims=True).clip(1, None)
    described, encoder = _meta_network(weights, "encoder", inputs)
    code = (4 * encoder * shares).mT @ inputs.columns

    context = xp.concat([inputs.pool, xp.sum(described * shares, axis=1)], axis=1)
    context = _relu(_dense(weights, "context.1", _relu(_dense(weights, "context.0", context))))
    hidden = xp.concat([inputs.rows.mT, code.mT], axis=-1) @ weights["hidden.0.weight"].mT
    hidden += (weights["hidden.0.bias"] + _dense(weights, "shift", context))[:, None]
    hidden, depth = _relu(hidden), 1
    while f"hidden.{depth}.weight" in weights:
        hidden, depth = _relu(_dense(weights, f"hidden.{depth}", hidden)), depth + 1
    return (_dense(weights, "output", context)[:, None] @ hidden.mT)[:, 0], code


def reconstruction_error(weights: Weights, inputs: Inputs, code: Array) -> Array:
    """Return the mean squared error of the columns, rebuilt by the meta-network's decoder."""
    xp = namespace(code)
    _, decoder = _meta_network(weights, "decoder", inputs)
    error = (decoder * inputs.varying) @ code - inputs.columns
    return xp.sum(error * error) / (xp.sum(inputs.varying).clip(1, None) * code.shape[-1])


def _meta_network(weights: Weights, name: str, inputs: Inputs) -> tuple[Array, Array]:
    hidden = _relu(_dense(weights, f"{name}.0", inputs.embeddings))
    return hidden, _dense(weights, f"{name}.1", hidden)


def _dense(weights: Weights, name: str, values: Array) -> Array:
    result = values @ weights[f"{name}.weight"].mT
    result += weights[f"{name}.bias"]
    return result


def _relu(values: Array) -> Array:
    return values.clip(0, None)
