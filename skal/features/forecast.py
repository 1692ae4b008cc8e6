"""A forecast of each row's class that draws on the pool's clusters, whatever the user's model."""

from dataclasses import dataclass
from typing import Self

from array_api_compat import device

from skal._arrays import TINY, Array, as_float, invert_lower, namespace, normalise, total
from skal.features.top_two import softmax

NOISE = 0.15
SHARPNESS = 8.0


@dataclass
class Forecast:
    """Kernel regression on the one-hot labels, nudged towards classes of even size."""

    affinity: Array  # (episodes, classes, rows): the regression's mean
    chances: Array  # its softmax
    leaning: Array  # the chances squared, and scaled to sum to one over the classes
    shares: Array  # (episodes, classes, 1): each class's share of the pool
    accuracy: Array  # (episodes, 1): on the labels, each left out in turn

    @classmethod
    def fit(cls, kernel: Array, among: Array, members: Array, known: Array, weights: Array) -> Self:
        """Regress on the labelled rows.

        Parameters
        ----------
        kernel, among : (episodes, labelled, rows) and (episodes, labelled, labelled)
            Their kernel with every row, and with each other.
        members : (episodes, classes, labelled)
        known : (episodes, classes, 1)
        weights : (episodes, rows)
        """
        xp, precision = namespace(kernel), ridge_inverse(among, NOISE)
        duals = members @ precision
        affinity = duals @ kernel
        chances = softmax(SHARPNESS * affinity - 100 * (1 - known)) * known
        for _ in range(3):
            chances = chances * (chances @ weights[..., None] + TINY) ** -0.3
            chances = chances / (chances.sum(1)[:, None] + TINY)
        squares = chances * chances
        left_out = members - duals / xp.linalg.diagonal(precision)[:, None] - 100 * (1 - known)
        is_right = as_float((left_out * members).sum(1) > xp.max(left_out - 100 * members, axis=1))
        return cls(
            affinity,
            chances,
            squares / (squares.sum(1)[:, None] + TINY),
            chances @ weights[..., None],
            total(is_right, normalise(members.sum(1))),
        )

    def expect(self, by_class: Array) -> Array:
        """Average ``(episodes, classes, 1)`` values over each row's likely classes."""
        return (by_class.mT @ self.leaning)[:, 0]


def ridge_inverse(matrices: Array, noise: float) -> Array:
    """Invert kernel matrices, with ``noise`` added to their diagonals."""
    xp = namespace(matrices)
    identity = xp.eye(matrices.shape[-1], dtype=matrices.dtype, device=device(matrices))
    whiten = invert_lower(xp.linalg.cholesky(matrices + noise * identity))
    return whiten.mT @ whiten
