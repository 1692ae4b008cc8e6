"""The policy's networks: the forecaster, the meta-network, and the one that scores the rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from skal._arrays import Array, namespace
from skal.policy.architecture import Architecture
from skal.policy.layers import Weights, dense, project, relu
from skal.state import ForecastState, Observation, State


@dataclass(frozen=True)
class Inputs:
    """An observation, cut down to the features that one architecture reads."""

    rows: Array  # (episodes, rows, row features)
    pool: Array  # (episodes, pool features)
    columns: Array  # (episodes, columns, rows)
    embeddings: Array  # (episodes, columns, EMBEDDING_SIZE)
    varying: Array  # (episodes, columns, 1)


def observe(architecture: Architecture, weights: Weights, state: State) -> Observation:
    """Describe the pool rows, with the network's own forecast if the state takes one."""
    if isinstance(state, ForecastState):
        state.consult(partial(_forecast_from, architecture, weights))
    return state.observe()


def read(architecture: Architecture, seen: Observation) -> Inputs:
    """Gather the features that ``architecture`` names."""
    rows, pool = _gather(seen, architecture.row_features, architecture.pool_features)
    return Inputs(rows, pool, seen.columns, seen.embeddings, seen.varying)


def forward(architecture: Architecture, weights: Weights, inputs: Inputs) -> tuple[Array, Array]:
    """Return each row's score ``(episodes, rows)`` and code ``(episodes, rows, code)``."""
    code, described = encode(architecture, weights, inputs)
    return score(architecture, weights, inputs.rows, inputs.pool, code, described), code


def encode(architecture: Architecture, weights: Weights, inputs: Inputs) -> tuple[Array, Array]:
    """Return the rows' codes, and the mean of what the meta-network makes of the columns.

    The meta-network turns each column's embedding into that column's encoder weights.
    """
    if not architecture.meta_hidden:
        return inputs.rows[..., :0], inputs.pool[:, :0]
    shares = inputs.varying / inputs.varying.sum(axis=1, keepdims=True).clip(1, None)
    described, encoder = _meta_network(weights, "encoder", inputs)
    summary = (shares.mT @ described)[:, 0]
    if architecture.augmented:  # constant columns are zero, so they add nothing
        return relu(inputs.columns.mT @ encoder), summary
    return inputs.columns.mT @ (4 * encoder * shares), summary


def score(
    architecture: Architecture,
    weights: Weights,
    rows: Array,
    pool: Array,
    code: Array,
    described: Array,
) -> Array:
    """Score each row from its features and from what `encode` returned."""
    parts = [code] if architecture.augmented else [rows, code][: 1 + bool(code.shape[-1])]
    if architecture.context:
        pool = namespace(rows).concat([pool, described], axis=1)
    return _row_network(weights, "", len(architecture.hidden), parts, pool)[:, 0]


def forecast(architecture: Architecture, weights: Weights, rows: Array, pool: Array) -> Array:
    """Return logits ``(episodes, 3, rows)`` for a row's first class, its second, and any other.

    The inputs are cut down to the architecture's ``clues``.
    """
    return _row_network(weights, "forecaster.", len(architecture.forecaster), [rows], pool)


def reconstruction_error(weights: Weights, inputs: Inputs, code: Array, rows: slice) -> Array:
    """Return the mean squared error of some rows, rebuilt by the meta-network's decoder."""
    _, decoder = _meta_network(weights, "decoder", inputs)
    error = (decoder @ code[:, rows].mT - inputs.columns[..., rows]) * inputs.varying
    return (error * error).sum() / (inputs.varying.sum().clip(1, None) * error.shape[-1])


def _row_network(
    weights: Weights, prefix: str, depth: int, rows: list[Array], pool: Array
) -> Array:
    """Map blocks of ``(episodes, rows, features)`` to ``(episodes, outputs, rows)``.

    A summary of the pool shifts the first layer and writes the last, so one network can weigh the
    features differently with 5 labels and with 500. A gate lets it multiply features.
    """
    first, width = weights[f"{prefix}hidden.0.weight"], rows[0].shape[-1]
    hidden = project(rows[0], first[:, :width])
    for block in rows[1:]:  # joining the blocks would take longer than the product
        matrix, width = first[:, width : width + block.shape[-1]], width + block.shape[-1]
        hidden = project(block, matrix, hidden.reshape(-1, len(first)))
    if f"{prefix}shift.weight" in weights:
        context = relu(dense(weights, f"{prefix}context.0", pool))
        context = relu(dense(weights, f"{prefix}context.1", context))
        shift, last = (dense(weights, prefix + name, context) for name in ("shift", "output"))
    else:  # the output's bias would move all scores alike, so it is left out
        shift, last = pool @ first[:, width:].mT, weights[f"{prefix}output.weight"].reshape(1, -1)
    hidden = relu(hidden + (weights[f"{prefix}hidden.0.bias"] + shift)[:, None])
    for layer in range(1, depth):
        hidden = relu(dense(weights, f"{prefix}hidden.{layer}", hidden))
    if f"{prefix}gate.weight" in weights:
        hidden = hidden + hidden * dense(weights, f"{prefix}gate", rows[0])
    return last.reshape(len(last), -1, hidden.shape[-1]) @ hidden.mT


def _forecast_from(architecture: Architecture, weights: Weights, seen: Observation) -> Array:
    return forecast(architecture, weights, *_gather(seen, *architecture.clues))


def _gather(
    seen: Observation, row_names: Sequence[str], pool_names: Sequence[str]
) -> tuple[Array, Array]:
    xp = namespace(seen.columns)
    # Joined along the first axis, each feature is one plain copy.
    rows = xp.concat([seen.row_features[name] for name in row_names]).clip(-8, 8)
    rows = xp.moveaxis(rows.reshape(len(row_names), len(seen.columns), -1), 0, -1)
    named = [seen.pool_features[name] for name in pool_names]
    return rows, xp.concat(named, axis=1).clip(-8, 8) if named else rows[:, 0, :0]


def _meta_network(weights: Weights, name: str, inputs: Inputs) -> tuple[Array, Array]:
    hidden = relu(dense(weights, f"{name}.0", inputs.embeddings))
    return hidden, dense(weights, f"{name}.1", hidden)
