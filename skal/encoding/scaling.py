"""Put columns of any unit on one footing, undisturbed by gaps and outliers."""

from dataclasses import dataclass

import numpy as np

from skal._arrays import Floats

HEADROOM = 8  # dividing by it lets the largest floats be added and subtracted


@dataclass(frozen=True)
class ColumnScale:
    """Each column's usual range, and the bounds that its outliers are pulled in to."""

    median: Floats
    low: Floats
    span: Floats
    floor: Floats
    ceiling: Floats

    @classmethod
    def fit(cls, X: Floats) -> ColumnScale:
        """Measure ``(rows, columns)``, ignoring values that are not finite."""
        ordered = np.sort(np.where(np.isfinite(X), X / HEADROOM, np.nan), axis=0)
        last = (len(X) - 1 - np.isnan(ordered).sum(axis=0)).clip(0)
        tail = np.minimum(1 + last // 50, last // 2)
        ranks = np.stack([0 * last, tail, last // 2, last - tail, last])
        picked = ordered[ranks, np.arange(X.shape[1])]
        least, low, median, high, most = np.where(np.isnan(picked), 0.0, picked)
        # Left in place, one outlier would squeeze the rest of its column into a point.
        reach = np.where(high > low, high - low, most - least)
        floor, ceiling = low - reach, high + reach
        low, high = np.maximum(least, floor), np.minimum(most, ceiling)
        return cls(median, low, np.where(high > low, high - low, 1.0), floor, ceiling)

    def transform(self, X: Floats) -> Floats:
        """Map the fitted rows into [0, 1]. Gaps get the median, and constant columns zero."""
        filled = np.where(np.isfinite(X), X / HEADROOM, self.median)
        return np.asarray((filled.clip(self.floor, self.ceiling) - self.low) / self.span)


def unit_columns(X: Floats) -> Floats:
    """Rescale each column of ``(rows, columns)`` to span [0, 1]."""
    X = X.astype(float, copy=False)
    return ColumnScale.fit(X).transform(X).astype(np.float32)
