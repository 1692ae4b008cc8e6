"""Small operations for code that runs on both NumPy arrays and torch tensors."""

from typing import Any, TypeAlias

from array_api_compat import array_namespace, device

Array: TypeAlias = Any
"""A NumPy array in a query, a torch tensor in training."""

TINY = 1e-6


def positions(count: int, like: Array) -> Array:
    """Return ``0 .. count - 1`` in the library, and on the device, of ``like``."""
    return array_namespace(like).arange(count, device=device(like))


def as_float(mask: Array) -> Array:
    """Convert to the one floating-point type that states and networks use."""
    xp = array_namespace(mask)
    return xp.astype(mask, xp.float32)


def is_below(low: Array, high: Array) -> Array:
    """Return ``low < high`` as floats. On torch, this beats a comparison and a cast."""
    return (high * 2.0**70 - low * 2.0**70).clip(0, 1)


def one_hot(codes: Array, count: int) -> Array:
    """Turn ``(..., rows)`` codes into ``(..., count, rows)``; a code of -1 gives zeros."""
    return as_float(codes[..., None, :] == positions(count, codes)[:, None])


def total(values: Array, weights: Array) -> Array:
    """Sum weighted values over the last axis, which stays with length one."""
    return array_namespace(values).sum(values * weights, axis=-1, keepdims=True)


def normalise(weights: Array) -> Array:
    """Scale the last axis to sum to one; all zeros stay zeros."""
    return weights / (array_namespace(weights).sum(weights, axis=-1, keepdims=True) + TINY**2)


def spread(values: Array, weights: Array) -> Array:
    """Return the weighted root mean square over the last axis, never zero."""
    return array_namespace(values).sqrt(total(values * values, weights)) + TINY
