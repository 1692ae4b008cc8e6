"""Dense layers whose weights are a dict of NumPy arrays or torch tensors."""

import math
from typing import Any

import numpy as np
from array_api_compat import is_torch_array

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
        scale *= 0.1 if name.removeprefix("forecaster.").startswith("output") else 1.0
        weights[name] = rng.normal(0.0, scale, shape).astype(np.float32)
    return weights


def dense(weights: Weights, name: str, values: Array) -> Array:
    """Apply the layer called ``name`` to the last axis."""
    return project(values, weights[f"{name}.weight"], weights[f"{name}.bias"])


def project(values: Array, matrix: Array, offset: Array = None) -> Array:
    """Return ``values @ matrix.T + offset`` as one product, whatever the leading axes' layout."""
    flat = values.reshape(math.prod(values.shape[:-1]), values.shape[-1]) @ matrix.mT
    if offset is not None:
        flat += offset
    return flat.reshape(*values.shape[:-1], len(matrix))


def relu(values: Array) -> Array:
    """Zero the negative values. On torch, the gradient of a clip is ten times slower."""
    return values.relu() if is_torch_array(values) else np.maximum(values, 0)
