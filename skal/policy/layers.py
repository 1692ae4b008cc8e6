"""Dense layers whose weights are a dict of NumPy arrays or torch tensors."""

import math
from typing import Any

import numpy as np

from skal._arrays import Array

Weights = dict[str, Array]


def dense_shapes(layers: dict[str, tuple[int, int]]) -> dict[str, tuple[int, ...]]:
    """Return the shape of every array of weights, given each layer's outputs and inputs."""
    matrices = {f"{name}.weight": shape for name, shape in layers.items()}
    return matrices | {f"{name}.bias": shape[:1] for name, shape in layers.items()}


def initial_weights(architecture: Any, rng: np.random.Generator) -> Weights:
    """Draw weights under which all rows score about the same."""
    weights = {}
    for name, shape in architecture.shapes().items():
        scale = 0.0 if name.endswith("bias") else shape[1] ** -0.5
        scale *= 0.1 if name.startswith("output") else 1.0
        weights[name] = rng.normal(0.0, scale, shape).astype(np.float32)
    return weights


def dense(weights: Weights, name: str, values: Array) -> Array:
    """Apply the layer called ``name`` to the last axis."""
    result = product(values, weights[f"{name}.weight"])
    result += weights[f"{name}.bias"]
    return result


def product(values: Array, matrix: Array) -> Array:
    """Return ``values @ matrix.T`` from one call to BLAS; NumPy would make one for each slice."""
    *leading, width = values.shape
    return (values.reshape(math.prod(leading), width) @ matrix.mT).reshape(*leading, len(matrix))


def relu(values: Array) -> Array:
    """Zero the negative values."""
    # With both bounds, NumPy's loop is twice as fast. torch's own has the faster gradient.
    return values.clip(0, math.inf) if isinstance(values, np.ndarray) else values.relu()
