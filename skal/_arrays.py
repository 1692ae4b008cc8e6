"""Small operations for code that runs on both NumPy arrays and torch tensors."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace, device, is_torch_array
from numpy.typing import NDArray
from scipy.linalg import get_blas_funcs, get_lapack_funcs

type Array = NDArray[Any]
"""A NumPy array in a query. In training it may be a torch tensor, used through the same methods."""

type Floats = NDArray[np.floating[Any]]
type Positions = NDArray[np.intp]
"""Positions of rows, or codes of classes."""

TINY = 1e-6
_NAMESPACES: dict[type, Any] = {}


def namespace(array: Array) -> Any:
    """Return the array API for ``array``. A query asks a hundred times, hence the cache."""
    if type(array) not in _NAMESPACES:
        _NAMESPACES[type(array)] = array_namespace(array)
    return _NAMESPACES[type(array)]


def positions(count: int, like: Array) -> Array:
    """Return ``0 .. count - 1`` in the library, and on the device, of ``like``."""
    return namespace(like).arange(count, device=like.device)


def as_float(mask: Any) -> Array:
    """Convert to the one floating-point type that states and networks use."""
    xp = namespace(mask)
    return xp.astype(mask, xp.float32)


def is_below(low: Array, high: Array) -> Array:
    """Return ``low < high`` as floats. On torch, this beats a comparison and a cast."""
    if isinstance(low, np.ndarray):
        return (low < high).astype(np.float32)
    return (high * 2.0**70 - low * 2.0**70).clip(0, 1)


def one_hot(codes: Array, count: int) -> Array:
    """Turn ``(..., rows)`` codes into ``(..., count, rows)``; a code of -1 gives zeros."""
    return as_float(codes[..., None, :] == positions(count, codes)[:, None])


def subtract_outer(matrices: Any, vectors: Array) -> None:
    """Subtract each vector's outer product from its contiguous matrix, without storing it."""
    if is_torch_array(matrices):
        matrices.addcmul_(vectors[..., :, None], vectors[..., None, :], value=-1)
    else:
        update, size = get_blas_funcs("ger", (matrices,)), vectors.shape[-1]
        pairs = zip(matrices.reshape(-1, size, size), vectors.reshape(-1, size), strict=True)
        for matrix, vector in pairs:
            update(-1, vector, vector, a=matrix.T, overwrite_a=True)


def invert_lower(matrices: Array) -> Array:
    """Invert lower-triangular matrices, in a fifth of the time that a general inverse takes."""
    xp, size = namespace(matrices), matrices.shape[-1]
    if is_torch_array(matrices):
        identity = xp.eye(size, dtype=matrices.dtype, device=device(matrices))
        return xp.linalg.solve_triangular(matrices, identity, upper=False)
    inverses, invert = np.empty_like(matrices), get_lapack_funcs("trtri", (matrices,))
    for index in np.ndindex(matrices.shape[:-2]) if size else ():
        inverses[index] = invert(matrices[index].T)[0].T
    return inverses


def kth_highest(values: Any, k: int) -> Array:
    """Return the ``k``-th highest along the last axis, in a third of the time of a sort."""
    if is_torch_array(values):
        return values.topk(k).values[..., -1]
    return np.partition(values, -k)[..., -k]


def total(values: Array, weights: Array) -> Array:
    """Sum weighted values over the last axis, which stays with length one."""
    return namespace(values).sum(values * weights, axis=-1, keepdims=True)


def normalise(weights: Array) -> Array:
    """Scale the last axis to sum to one; all zeros stay zeros."""
    return weights / (namespace(weights).sum(weights, axis=-1, keepdims=True) + TINY**2)


def spread(values: Array, weights: Array) -> Array:
    """Return the weighted root mean square over the last axis, never zero."""
    return namespace(values).sqrt(total(values * values, weights)) + TINY


def standardise(values: Array, weights: Array, floor: float = 1e-3) -> Array:
    """Give the last axis a weighted mean of zero and a spread of one, and pull outliers in to 4."""
    centred = values - total(values, weights)
    return (centred / (spread(centred, weights) + floor)).clip(-4, 4)
