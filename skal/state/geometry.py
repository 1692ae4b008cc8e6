"""How the rows lie relative to each other, whatever their labels."""

from dataclasses import dataclass

from array_api_compat import device

from skal._arrays import TINY, Array, as_float, namespace, normalise, spread, total

KERNELS = ("linear", "principal", "smooth", "local")
INTERCEPT = 0.3  # prior variance of a shift shared by all rows
MAX_NORM = 25.0  # squared; a typical row's is 1
FAR = 3.0  # the distance to a label that does not exist; two typical rows are 1.4 apart


@dataclass
class Geometry:
    """Distances and label-free features of the pool rows."""

    distance: Array  # (episodes, pool rows, all rows)
    row_features: dict[str, Array]  # each (episodes, pool rows)
    pool_features: dict[str, Array]  # each (episodes, 1)


def measure(columns: Array, mass: Array, n_labelled: int) -> tuple[Geometry, Array]:
    """Return the geometry, and the priors ``(episodes, kernels, rows, rows)`` in ``KERNELS`` order.

    ``columns`` is ``(episodes, rows, columns)`` in [0, 1], labelled rows first. ``mass`` is
    ``(episodes, rows)``: how many rows of the data each one stands for.
    """
    xp = namespace(columns)
    weights = normalise(mass)
    centred = columns - weights[:, None, :] @ columns
    variance = weights[:, None, :] @ (centred * centred)
    # Halfway to unit variance: all the way would make rare indicator columns dominate.
    points = centred / (variance + TINY) ** 0.25
    points = points / xp.sqrt(total(xp.sum(points * points, axis=-1), weights) + TINY)[..., None]
    norm = xp.sum(points * points, axis=-1)
    # Rows far from a tight pool would make the kernels too ill-conditioned for single precision.
    shrink = MAX_NORM / norm.clip(MAX_NORM, None)
    points, norm = points * xp.sqrt(shrink)[..., None], norm * shrink

    # These are the largest arrays of a query, so they are built in place.
    shape = len(points), len(KERNELS), points.shape[1], points.shape[1]
    priors = xp.empty(shape, dtype=points.dtype, device=device(points))
    linear, principal, smooth, local = (priors[:, index] for index in range(len(KERNELS)))
    squared = -2 * points @ points.mT
    linear[...] = -0.5 * squared
    squared += norm[:, :, None]
    squared += norm[:, None, :]
    squared = squared.clip(0, 20)
    principal[...] = _principal_kernel(points, linear, weights)
    concentration = total(xp.linalg.diagonal(principal), weights) + 1e-3
    principal /= concentration[..., None]
    sharpness = 2 / _neighbourhood(squared[:, n_labelled:, n_labelled:])
    smooth[...] = xp.exp(-squared)
    local[...] = xp.exp((squared * -sharpness[..., None]).clip(-20, None))

    row_features = {
        "smooth_density": _density(smooth, weights),
        "local_density": _density(local, weights),
        "radius": xp.sqrt(norm).clip(0, 4) - 1,
    }
    priors += INTERCEPT
    width = xp.sum(as_float(variance > 0), axis=-1)
    pool_features = {
        "concentration": xp.log(concentration + 0.005) + 1.5,
        "radius_spread": xp.log(spread(norm - 1, weights) + 0.05),
        "sharpness": xp.log(sharpness) - 1,
        "width": xp.log(width.clip(1, 256)) - 2.5,
    }
    pool_rows = {name: values[:, n_labelled:] for name, values in row_features.items()}
    return Geometry(xp.sqrt(squared[:, n_labelled:]), pool_rows, pool_features), priors


def _principal_kernel(points: Array, linear: Array, weights: Array) -> Array:
    """Weight each direction by its variance, multiplying in the cheaper order."""
    if points.shape[-1] < points.shape[-2]:
        return points @ ((points.mT * weights[:, None, :]) @ points) @ points.mT
    return (linear * weights[:, None, :]) @ linear


def _neighbourhood(squared: Array) -> Array:
    """Estimate the squared radius that holds a tenth of the pool around a typical row."""
    xp = namespace(squared)
    ordered = xp.sort(squared[:, :32], axis=-1, stable=False)
    return xp.mean(ordered[..., squared.shape[-1] // 10], axis=-1, keepdims=True) + 0.02


def _density(kernel: Array, weights: Array) -> Array:
    """Return the standardised log density, without each row's own contribution."""
    xp = namespace(kernel)
    density = xp.log(((kernel @ weights[..., None])[..., 0] - weights).clip(0, None) + 1e-3)
    density = density - total(density, weights)
    return (density / (spread(density, weights) + 0.01)).clip(-4, 4)
