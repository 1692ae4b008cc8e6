"""Gaussian processes on the working rows, and what one more label would do for them."""

from skal._arrays import Array, invert_lower, namespace, positions


class Processes:
    """One process for each kernel, conditioned on the labelled rows and then on pending ones.

    Parameters
    ----------
    kernels : (episodes, kernels, rows, rows)
        They are overwritten.
    labelled, labels : (episodes, labelled rows)
        Positions, and standardised values.
    noise : float

    Attributes
    ----------
    mean, variance : (episodes, kernels, rows)
    gaps : (episodes, kernels, rows)
        Those given to `weigh`, less what the pending rows' labels should close.
    """

    def __init__(self, kernels: Array, labelled: Array, labels: Array, noise: float) -> None:
        xp, self._episodes = namespace(kernels), positions(len(kernels), kernels)
        with_labelled = xp.moveaxis(kernels[self._episodes[:, None], :, labelled], 1, 2)
        among = xp.take_along_axis(with_labelled, labelled[:, None, None], axis=-1)
        diagonal = positions(labelled.shape[1], kernels)
        among[..., diagonal, diagonal] += noise
        whiten = invert_lower(xp.linalg.cholesky(among))
        basis, whitened = whiten @ with_labelled, labels[:, None, None] @ whiten.mT
        self.mean = (whitened @ basis)[:, :, 0]
        kernels -= xp.asarray(basis.mT, copy=True) @ basis  # uncopied, NumPy takes a slower path
        self.variance = xp.linalg.diagonal(kernels).clip(0, None)
        self._covariance, self._noise = kernels, noise
        self._asked = basis[:, :, :0]  # the covariance is now less these rows' outer products

    def weigh(self, needs: Array, weights: Array, gaps: Array) -> None:
        """Say what matters.

        Parameters
        ----------
        needs : (episodes, needs, rows)
            How much each row's variance counts.
        weights : (episodes, rows)
            Each row's share of the pool.
        gaps : (episodes, rows)
            How far the model's predictions are thought to fall short.
        """
        self._needs, self._weights = needs[:, None], weights[:, None]
        self.gaps = gaps[:, None] + 0 * self.variance
        self._squares = self._needs @ (self._covariance * self._covariance)
        self._pulls = self._times(self._weights[:, None] * self.gaps[:, :, None])[:, :, 0]

    def gains(self) -> Array:
        """Return ``sum_j need_j cov(i, j)^2 / (var_i + noise)`` over the other rows j.

        That is the variance that a label would remove, ``(episodes, kernels, needs, rows)``.
        """
        variance = self.variance[:, :, None]
        return (self._squares - self._needs * variance**2).clip(0, None) / (variance + self._noise)

    def pulls(self) -> Array:
        """Return ``gap_i sum_j weight_j cov(i, j) gap_j / (var_i + noise)`` over the other rows j.

        That is how far a label would close their gaps, ``(episodes, kernels, rows)``.
        """
        others = self._pulls - self._weights * self.variance * self.gaps
        return others * self.gaps / (self.variance + self._noise)

    def ask(self, picks: Array) -> None:
        """Condition on one row of each episode. That takes only one pass over the covariance."""
        xp, at = namespace(picks), (self._episodes, slice(None), picks)
        earlier = self._asked[self._episodes, :, :, picks][:, :, None] @ self._asked
        deviation = xp.sqrt(self.variance[at] + self._noise)[..., None]
        step = (self._covariance[at] - earlier[:, :, 0]) / deviation
        self.gaps = self.gaps - step * self.gaps[at][..., None] / deviation

        row, weighted = step[:, :, None], (self._weights * self.gaps)[:, :, None]
        needed = self._needs * row
        products = self._times(xp.concat([needed, weighted], axis=2))
        self._squares = self._squares + row * (row * (needed @ row.mT) - 2 * products[:, :, :-1])
        self._pulls = (products[:, :, -1:] - (weighted @ row.mT) * row)[:, :, 0]
        self.variance = (self.variance - step * step).clip(0, None)
        self._asked = xp.concat([self._asked, row], axis=2)

    def _times(self, vectors: Array) -> Array:
        """Multiply ``(episodes, kernels, count, rows)`` by the covariance as it now stands."""
        return vectors @ self._covariance - vectors @ self._asked.mT @ self._asked
