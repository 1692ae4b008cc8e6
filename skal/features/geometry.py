"""How the rows lie relative to each other, whatever their labels."""

from array_api_compat import device

from skal._arrays import TINY, Array, as_float, namespace, normalise, spread, standardise, total

KERNELS = ("linear", "principal", "smooth", "local")
INTERCEPT = 0.3  # prior variance of a shift shared by all rows
MAX_NORM = 25.0  # squared; a typical row's is 1
FAR = 3.0  # the distance to a label that does not exist; two typical rows are 1.4 apart


class Space:
    """Centres and scales rows, so that a typical one has length 1, and compares them by kernels.

    The `KERNELS` are ``x·y``, the same with each principal direction weighted by its variance,
    ``exp(-|x - y|²)``, and the same with a width that reaches about a tenth of the pool.

    Parameters
    ----------
    columns : (episodes, rows, columns)
        Values in [0, 1], labelled rows first.
    weights : (episodes, rows)
        Each row's share of the data.
    n_labelled : int

    Attributes
    ----------
    points, norm
        Those rows, as `place` gives them.
    features : dict of (episodes, 1)
        Logs of the sum of the squared principal variances (``concentration``), the spread of the
        squared lengths, the local kernel's ``sharpness``, and the number of columns that vary.
    """

    def __init__(self, columns: Array, weights: Array, n_labelled: int) -> None:
        xp = namespace(columns)
        self._centre = weights[:, None, :] @ columns
        centred = columns - self._centre
        variance = weights[:, None, :] @ (centred * centred)
        # Halfway to unit variance: all the way would make rare indicator columns dominate.
        unit = (variance + TINY) ** 0.25
        size = xp.sqrt(xp.sum(variance / (unit * unit), axis=-1, keepdims=True) + TINY)
        self._unit = unit * size
        self.points, self.norm = points, norm = self.place(columns)

        # The principal kernel weights each direction by its variance. Both orders give it.
        weighted = points.mT * weights[:, None, :]
        if points.shape[-1] < points.shape[-2]:
            principal = (weighted @ points) @ points.mT
        else:
            principal = weighted @ (points @ points.mT)
        concentration = total(xp.sum(points.mT * principal, axis=1), weights) + 1e-3
        self._principal = principal / concentration[..., None]
        self._principal_weights = (weights / concentration)[..., None]

        pool, few = slice(n_labelled, None), slice(n_labelled, n_labelled + 32)
        squared = _squared(points[:, few] @ points[:, pool].mT, norm[:, few], norm[:, pool])
        self._sharpness = 2 / _neighbourhood(squared)
        width = xp.sum(as_float(variance > 0), axis=-1)
        self.features = {
            "concentration": xp.log(concentration + 0.005) + 1.5,
            "radius_spread": xp.log(spread(norm - 1, weights) + 0.05),
            "sharpness": xp.log(self._sharpness) - 1,
            "width": xp.log(width.clip(1, 256)) - 2.5,
        }

    def place(self, columns: Array) -> tuple[Array, Array]:
        """Return the points for ``(episodes, rows, columns)``, and their squared lengths."""
        points = (columns - self._centre) / self._unit
        norm = (points * points).sum(-1)
        # Rows far from a tight pool would leave the kernels ill-conditioned in single precision.
        shrink = MAX_NORM / norm.clip(MAX_NORM, None)
        return points * (shrink**0.5)[..., None], norm * shrink

    def compare(self, points: Array, norm: Array) -> tuple[Array, Array]:
        """Return placed rows' priors and squared distances to the space's own rows.

        The priors are ``(episodes, kernels, rows, own rows)``, in ``KERNELS`` order.
        """
        xp = namespace(points)
        # These are the largest arrays of a query, so they are built in place.
        shape = len(points), len(KERNELS), points.shape[1], self.points.shape[1]
        priors = xp.empty(shape, dtype=points.dtype, device=device(points))
        priors[:, 0] = products = points @ self.points.mT
        squared = _squared(products, norm, self.norm)
        priors[:, 1] = points @ self._principal
        priors[:, 2] = xp.exp(-squared)
        priors[:, 3] = xp.exp((squared * -self._sharpness[..., None]).clip(-20, None))
        priors += INTERCEPT
        return priors, squared

    def variances(self, norm: Array, priors: Array) -> Array:
        """Return compared rows' priors with themselves, ``(episodes, kernels, rows)``."""
        variances = namespace(norm).full_like(priors[..., 0], 1 + INTERCEPT)
        products = priors[:, 0] - INTERCEPT
        variances[:, 0] = norm + INTERCEPT
        variances[:, 1] = ((products * products) @ self._principal_weights)[..., 0] + INTERCEPT
        return variances


def measure(
    columns: Array, mass: Array, n_labelled: int
) -> tuple[Array, dict[str, Array], dict[str, Array], Array]:
    """Return the pool rows' distances to all rows, their features, the pool's, and the priors.

    The arguments are as in `Space`, but ``mass`` says how many rows of the data each stands for.
    The densities are standardised over the pool, and ``radius`` is a row's length less 1.
    """
    xp, weights = namespace(columns), normalise(mass)
    space = Space(columns, weights, n_labelled)
    priors, squared = space.compare(space.points, space.norm)
    rows = {"radius": xp.sqrt(space.norm).clip(0, 4) - 1}
    for kernel in "smooth", "local":
        values = density(priors[:, KERNELS.index(kernel)], weights, weights)
        rows[f"{kernel}_density"] = standardise(values, weights, floor=0.01)
    rows = {name: values[:, n_labelled:] for name, values in rows.items()}
    return xp.sqrt(squared[:, n_labelled:]), rows, space.features, priors


def density(prior: Array, weights: Array, own_weight: Array | float) -> Array:
    """Return log(sum_j weight_j * kernel(i, j) + 0.001), less each row's own contribution."""
    total_kernel = (prior @ weights[..., None])[..., 0] - INTERCEPT - own_weight
    return namespace(prior).log(total_kernel.clip(0, None) + 1e-3)


def _squared(products: Array, norm: Array, other_norm: Array) -> Array:
    """Turn dot products into squared distances, reusing their memory."""
    products *= -2
    products += norm[:, :, None]
    products += other_norm[:, None, :]
    return products.clip(0, 20)


def _neighbourhood(squared: Array) -> Array:
    """Estimate the squared radius that holds a tenth of the pool around a typical row."""
    xp = namespace(squared)
    ordered = xp.sort(squared, axis=-1, stable=False)
    return xp.mean(ordered[..., squared.shape[-1] // 10], axis=-1, keepdims=True) + 0.02
