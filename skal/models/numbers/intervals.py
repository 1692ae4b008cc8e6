"""The shape of the regressor's errors: a Student's t, with a spread of its own on each side."""

from typing import Any

import numpy as np
from scipy.special import stdtrit

from skal._arrays import Floats

DEGREES = 6


def reach(coverage: Any) -> Floats:
    """Return how many spreads lie between the mean and each end of a central interval."""
    return np.asarray(stdtrit(DEGREES, (1 + coverage) / 2) * np.sqrt(1 - 2 / DEGREES))


def interval(estimates: Floats, coverage: float) -> Floats:
    """Turn ``(rows, 3)`` means and spreads into ``(rows, 2)`` ends."""
    return estimates[:, :1] + reach(coverage) * estimates[:, 1:] * [-1, 1]


def deviation(estimates: Floats) -> Floats:
    """Return the root mean square of each row's two spreads."""
    return np.asarray(np.hypot(estimates[:, 1], estimates[:, 2]) / np.sqrt(2))
