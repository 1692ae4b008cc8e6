"""Gaussian processes fitted to the labels: cheap second opinions beside any classifier."""

from collections.abc import Callable
from dataclasses import dataclass

from array_api_compat import device

from skal._arrays import Array, invert_lower, namespace, positions, subtract_outer

NOISE = 0.5


@dataclass
class Evidence:
    """The three sums, each ``(episodes, kernels)``, that give the marginal likelihood."""

    squares: Array
    shared_squares: Array
    log_volume: Array

    def misfit(self, n_labelled: int, n_classes: Array) -> Array:
        """Return how badly each kernel explains the labels, ``(episodes, kernels)``.

        It is the negative log marginal likelihood per label, at the best overall scale, of the
        differences between classes.
        """
        xp = namespace(self.squares)
        count = max(n_labelled, 1)
        contrast = (self.squares - self.shared_squares / n_classes.clip(1, None)).clip(0, None)
        return (xp.log(contrast / count + 0.02) + self.log_volume / count) / 2


def regress(priors: Array, targets: Array) -> tuple[Array, Array, Evidence]:
    """Fit each kernel to ``targets``; the arguments are as in `Surrogates`.

    Returns the matrix that whitens a row's priors with the labelled rows, and the whitened targets.
    """
    xp, n = namespace(priors), targets.shape[-1]
    noise = NOISE * xp.eye(n, dtype=priors.dtype, device=device(priors))
    whiten = invert_lower(xp.linalg.cholesky(priors[..., :n, :n] + noise))
    whitened_targets = targets[:, None] @ whiten.mT
    evidence = Evidence(
        xp.sum(whitened_targets**2, axis=(-2, -1)),
        xp.sum(xp.sum(whitened_targets, axis=-2) ** 2, axis=-1),
        -2 * xp.sum(xp.log(xp.linalg.diagonal(whiten)), axis=-1),
    )
    return whiten, whitened_targets, evidence


class Surrogates:
    """One regression on one-hot labels for each kernel, kept up to date a row at a time.

    Asking for a row shrinks the covariance at once, as that needs no label. This is how the picks
    of a batch avoid each other. The means move when the labels arrive.

    Parameters
    ----------
    priors : (episodes, kernels, rows, rows)
        Prior covariances, labelled rows first.
    targets : (episodes, classes, labelled rows)
    repeat : callable
        Turns an array for each start into one for each episode.
    """

    def __init__(self, priors: Array, targets: Array, repeat: Callable[[Array], Array]) -> None:
        n = targets.shape[-1]
        whiten, whitened_targets, evidence = regress(priors, targets)
        basis = whiten @ priors[..., :n, n:]
        covariance = -basis.mT @ basis
        covariance += priors[..., n:, n:]
        self.mean = repeat(whitened_targets @ basis)  # (episodes, kernels, classes, pool rows)
        self.covariance = repeat(covariance)
        self.evidence = Evidence(
            repeat(evidence.squares), repeat(evidence.shared_squares), repeat(evidence.log_volume)
        )
        self._waiting: list[tuple[Array, Array, Array]] = []

    def ask(self, picks: Array) -> None:
        """Condition the covariance on one pool row of each episode."""
        xp = namespace(picks)
        episodes = positions(len(picks), picks)
        column = self.covariance[episodes, :, picks]
        deviation = xp.sqrt(column[episodes, :, picks].clip(0, None) + NOISE)[..., None]
        basis = column / deviation
        subtract_outer(self.covariance, basis)
        self._waiting.append((picks, basis, deviation))

    def reveal(self, targets: Array) -> None:
        """Take the labels ``(episodes, classes, asked)`` of the rows asked for, in order."""
        xp = namespace(targets)
        episodes = positions(len(targets), targets)
        for index, (picks, basis, deviation) in enumerate(self._waiting):
            residual = (targets[:, None, :, index] - self.mean[episodes, :, :, picks]) / deviation
            self.mean += residual[..., None] * basis[..., None, :]
            self.evidence.squares += xp.sum(residual**2, axis=-1)
            self.evidence.shared_squares += xp.sum(residual, axis=-1) ** 2
            self.evidence.log_volume += 2 * xp.log(deviation[..., 0])
        self._waiting = []
