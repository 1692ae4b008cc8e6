"""Score simulated estimators on their test sets."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.inputs.targets import Classes

Reward = str | Callable[[NDArray[Any], NDArray[Any]], float]
LEAST_R2 = -0.5  # or one wild extrapolation would outweigh many tasks


class Scorer:
    """Measures ``reward`` on the test labels ``y``, ``(tasks, rows)``."""

    def __init__(self, reward: Reward, y: NDArray[Any]) -> None:
        self._reward, self._y = reward, y
        if isinstance(reward, str) and reward != "r2":
            self._row_weights = np.stack([Classes().reward_weights(one, reward) for one in y])

    def __call__(self, task: Positions, logits: Floats) -> Floats:
        """Return one score for each fit in ``logits``, ``(fits, classes, rows)``."""
        truth = self._y[task]
        predicted = logits[:, 0] if truth.dtype.kind == "f" else _predict(logits)
        if self._reward == "r2":
            errors = np.mean((predicted - truth) ** 2, axis=1, dtype=float)
            return np.asarray(np.fmax(1 - errors / truth.var(axis=1), LEAST_R2))
        if isinstance(self._reward, str):
            return np.asarray(np.einsum("fr,fr->f", predicted == truth, self._row_weights[task]))
        scores = np.array(
            [self._reward(*pair) for pair in zip(truth, predicted, strict=True)], float
        )
        if not np.isfinite(scores).all():
            raise ValueError("reward returned a score that is not finite.")
        return scores


@njit(cache=True)
def _predict(logits: NDArray[Any]) -> Positions:
    """Take the argmax over classes, which NumPy does slowly along a short middle axis."""
    predicted = np.zeros((logits.shape[0], logits.shape[2]), dtype=np.intp)
    for fit in range(len(logits)):
        best, leader = logits[fit, 0].copy(), predicted[fit]
        for k in range(1, logits.shape[1]):
            scores = logits[fit, k]
            for row in range(len(best)):
                leader[row] = k if scores[row] > best[row] else leader[row]
                best[row] = max(best[row], scores[row])
    return predicted
