"""Test a model of numbers on a random sample."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from skal._arrays import Floats
from skal.labelling.audit.estimates import Estimate, Report, figure, ratio, share_of

COVERAGE = 0.9  # of a prediction's interval
MIN_ROWS = 10  # for an interval on the mean error
RESAMPLES, MOST_DRAWS = 2000, 2_000_000


@dataclass(frozen=True)
class NumberAudit(Report):
    """How far a model's numbers are from the truth, on the rows that have no label.

    Attributes
    ----------
    n_rows : int
        In the audit.
    error : Estimate
        The mean absolute error. With under 10 rows, its interval is from 0 to infinity.
    median, median_error : float
        The audit's middle label, and the error of always predicting it.
    coverage : Estimate
        The share of labels that lie in their predictions' 90% intervals.
    """

    n_rows: int
    error: Estimate
    median: float
    median_error: float
    coverage: Estimate
    recall: dict[Any, Estimate | None] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, estimates: Floats, truth: Floats, weights: Floats) -> Self:
        """Score ``(rows, 3)`` predictions, each with the ends of its interval."""
        predicted, low, high = estimates.T
        median = float(np.quantile(truth, 0.5, weights=weights, method="inverted_cdf"))
        baseline = float(np.average(np.abs(truth - median), weights=weights))
        covered: Any = share_of((low <= truth) & (truth <= high), weights)
        return cls(len(truth), _mean(np.abs(predicted - truth), weights), median, baseline, covered)

    def summary(self) -> str:
        """Give the mean error, beside that of the median."""
        value, low, high = map(figure, self.error)
        interval = (
            f"95% interval {low} to {high}" if self.error.high < np.inf else "too few to tell"
        )
        return (
            f"Mean error on {self.n_rows} audit rows: {value} ({interval}). Always saying "
            f"{figure(self.median, 4)} is off by {figure(self.median_error)}. The {COVERAGE:.0%} "
            f"intervals hold {self.coverage.as_share()} of the labels."
        )

    def shares(self) -> dict[str, Estimate]:
        """Return the coverage."""
        return {"In the interval": self.coverage}


def _mean(errors: Floats, weights: Floats) -> Estimate:
    """Errors are skewed, so the interval is a studentised bootstrap's, on a log scale."""
    value, spread = ratio(errors * weights, weights)
    if len(errors) < MIN_ROWS or not spread > 0:
        return Estimate(float(value), 0.0, np.inf)
    count = int(np.clip(MOST_DRAWS // len(errors), 200, RESAMPLES))
    draws = np.random.default_rng(0).integers(len(errors), size=(count, len(errors)))
    values, spreads = ratio((errors * weights)[draws], weights[draws])
    with np.errstate(all="ignore"):
        scores = np.log(values / value) / (spreads / values)
    ends = np.quantile(scores[np.isfinite(scores)], [0.975, 0.025])
    return Estimate(float(value), *(value * np.exp(-ends * spread / value)).tolist())
