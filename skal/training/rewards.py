"""Score simulated classifiers on their test sets."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from skal.training.settings import BALANCED_SHARE
from skal.training.tables import Codes

Reward = str | Callable[[Codes, Codes], float]
PROMISE = np.array([0.45, 0.3, 0.25])


class Scorer:
    """Measures ``reward`` on the test labels ``y``, ``(tasks, rows)``."""

    def __init__(self, reward: Reward, y: Codes) -> None:
        self._reward, self._y = reward, y
        if isinstance(reward, str):
            counts = (y[..., None] == np.arange(y.max() + 1)).sum(axis=1)
            balanced = 1 / np.take_along_axis(counts, y, axis=1)
            balanced /= balanced.sum(axis=1, keepdims=True)
            share = BALANCED_SHARE[reward]
            self._row_weights = share * balanced + (1 - share) / y.shape[1]

    def __call__(self, task: Codes, logits: NDArray[np.float32]) -> NDArray[np.float64]:
        """Return one score for each fit in ``logits``, ``(fits, classes, rows)``."""
        predicted, truth = _predict(logits), self._y[task]
        if isinstance(self._reward, str):
            return np.asarray(np.einsum("fr,fr->f", predicted == truth, self._row_weights[task]))
        scores = np.array(
            [self._reward(*pair) for pair in zip(truth, predicted, strict=True)], float
        )
        if not np.isfinite(scores).all():
            raise ValueError("reward returned a score that is not finite.")
        return scores

    def promise(self, task: Codes, logits: NDArray[np.float32]) -> NDArray[np.float64]:
        """Estimate, up to a constant and a factor, the scores that later labels will build on this.

        A lucky threshold is soon lost, but a good ranking of the rows lasts. The weights come from
        regressing later scores on these three measures. A callable reward is taken as it is.
        """
        if not isinstance(self._reward, str):
            return self(task, logits)
        return _measure(logits, self._y, self._row_weights, task) @ PROMISE


@njit(cache=True, fastmath=True)
def _measure(logits: NDArray[Any], y: Codes, weights: NDArray[Any], task: Codes) -> NDArray[Any]:
    """Return each fit's score, its score with soft calls, and its correlation with the truth."""
    n_fits, n_classes, n_rows = logits.shape
    measures = np.empty((n_fits, 3))
    own, rival, mean = np.empty((3, n_rows), np.float32)
    for fit in range(n_fits):
        truth, weight, own[:], rival[:], mean[:] = y[task[fit]], weights[task[fit]], 0, -60, 0
        for k in range(n_classes):
            for row in range(n_rows):
                logit = max(logits[fit, k, row], np.float32(-50))
                own[row] = logit if truth[row] == k else own[row]
                rival[row] = rival[row] if truth[row] == k else max(rival[row], logit)
                mean[row] += logit / np.float32(n_classes)
        covariance = variance = true_variance = 0.0
        for k in range(n_classes):
            count = first = second = mixed = np.float32(0)
            offset = max(logits[fit, k, 0], np.float32(-50)) - mean[0]  # keeps the sums small
            for row in range(n_rows):
                logit = max(logits[fit, k, row], np.float32(-50)) - mean[row] - offset
                member = np.float32(truth[row] == k)
                count, first = count + member, first + logit
                second, mixed = second + logit * logit, mixed + logit * member
            covariance += mixed - first * count / n_rows
            variance += second - first * first / n_rows
            true_variance += count - count * count / n_rows
        softness = hard = soft = np.float32(0)
        for row in range(n_rows):
            own[row] -= rival[row]
            softness += min(own[row] * own[row], np.float32(400))
        softness = softness * np.float32(0.09 / n_rows) + np.float32(1e-9)
        for row in range(n_rows):
            margin = own[row]
            hard += weight[row] * (np.float32(margin > 0) - np.float32(margin < 0))
            soft += weight[row] * margin / np.sqrt(margin * margin + softness)
        correlation = covariance / np.sqrt(max(variance, 0) * true_variance + 1e-6)
        measures[fit] = hard / 2, soft / 2, correlation / 2
    return measures


@njit(cache=True)
def _predict(logits: NDArray[Any]) -> Codes:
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
