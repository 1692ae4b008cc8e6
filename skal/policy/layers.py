"""Dense layers whose weights are a dict of NumPy arrays or torch tensors."""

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
    result = values @ weights[f"{name}.weight"].mT
    result += weights[f"{name}.bias"]
    return result


def relu(values: Array) -> Array:
    """Zero the negative values."""
    return values.clip(0, None)
