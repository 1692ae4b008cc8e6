"""Compare embeddings by their directions, as they are and after a pull towards their neighbours."""

from skal._arrays import (
    TINY,
    Array,
    as_float,
    kth_highest,
    namespace,
    normalise,
    standardise,
    total,
)
from skal.features.state import Features

VIEWS = ("plain", "smoothed")
NEIGHBOURS = 10


def compare_directions(vectors: Array, mass: Array) -> tuple[Array, Array, Features]:
    """Return the rows' points, their kernels in the two `VIEWS`, and their fixed features.

    ``vectors`` is ``(episodes, rows, columns)``. Points are centred, and a typical one has length
    1. The kernels, ``(episodes, views, rows, rows)``, are ``exp(2 (cos - 1))`` between points, and
    ``exp(4 (cos - 1))`` between the means of their neighbours. Rows with no mass change no other's.
    """
    xp, weights = namespace(vectors), normalise(mass)
    centred = vectors - weights[:, None] @ vectors
    squares = xp.sum(centred * centred, axis=-1)
    usual = total(squares, weights) + TINY**2
    points = centred / xp.sqrt(usual)[..., None]
    cosines = _cosines(points)
    links = _links(cosines, as_float(mass > 0))
    smoothed = links @ points / (xp.sum(links, axis=-1, keepdims=True) + TINY**2)
    kernels = xp.stack([cosines, _cosines(smoothed - weights[:, None] @ smoothed)], axis=1)
    kernels -= 1
    kernels *= 2
    kernels[:, 1] *= 2
    kernels = xp.exp(kernels)
    others = (kernels @ weights[:, None, :, None])[..., 0] - weights[:, None]
    densities = xp.log(others.clip(1e-4))
    features = {f"{view}_typicality": densities[:, at] for at, view in enumerate(VIEWS)}
    features["length"] = squares / usual
    return points, kernels, {name: standardise(one, weights) for name, one in features.items()}


def _cosines(points: Array) -> Array:
    xp = namespace(points)
    units = points / xp.sqrt(xp.sum(points * points, axis=-1, keepdims=True) + TINY)
    return units @ units.mT


def _links(cosines: Array, counted: Array) -> Array:
    """Link each row to its `NEIGHBOURS`, and to the rows that have it as one.

    In many dimensions a few central rows are near to everything, so a row's cosines are lessened
    by half of that with its own last neighbour.
    """
    count = min(NEIGHBOURS + 1, cosines.shape[-1])
    nearness = cosines + 4 * (counted[:, None] - 1)
    nearness -= kth_highest(nearness, count)[:, None] / 2
    is_near = nearness >= kth_highest(nearness, count)[..., None]
    links = as_float(is_near)
    links += as_float(is_near.mT)
    links *= counted[:, None]
    return links
