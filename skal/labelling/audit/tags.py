"""Test a model of tags on a random sample."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats
from skal.labelling.audit.estimates import Estimate, Report, ratio, share_of, wilson

Marks = NDArray[np.bool_]


@dataclass(frozen=True)
class TagAudit(Report):
    """How right a model's tags are, on the rows that have no label.

    Attributes
    ----------
    n_rows : int
        In the audit.
    f1 : Estimate or None
        Micro F1: twice the right tags, over the true and the predicted ones together. `None` if
        there are neither.
    accuracy : Estimate
        The share of rows whose tags are all right.
    majority_accuracy : float
        The same for always predicting the commonest set of tags.
    recall : dict of tag to Estimate or None
        The share of each tag's rows that are given it; `None` if the audit holds none.
    """

    n_rows: int
    f1: Estimate | None
    accuracy: Estimate
    majority_accuracy: float
    recall: dict[Any, Estimate | None]

    @classmethod
    def of(cls, predicted: Marks, truth: Marks, names: list[str], weights: Floats) -> Self:
        """Score ``(rows, tags)`` marks."""
        accuracy: Any = share_of((predicted == truth).all(axis=1), weights)
        sets = np.unique(truth, axis=0, return_inverse=True)[1].ravel()
        majority = float(np.bincount(sets, weights).max() / weights.sum())
        recall = {
            name: share_of(predicted[:, at], weights, truth[:, at]) for at, name in enumerate(names)
        }
        return cls(len(truth), _f1(predicted, truth, weights), accuracy, majority, recall)

    def summary(self) -> str:
        """Give F1, and the share of rows that are wholly right."""
        f1 = f"Micro F1 on {self.n_rows} audit rows: {self.f1.as_share()}. " if self.f1 else ""
        return (
            f"{f1}All tags are right in {self.accuracy.as_share()} of the audit's rows. Always "
            f"giving the commonest tags scores {self.majority_accuracy:.0%} at that."
        )

    def shares(self) -> dict[str, Estimate]:
        """Return F1 and both accuracies."""
        baseline = Estimate.exact(self.majority_accuracy)
        rows = {"All tags right": self.accuracy, "Commonest tags": baseline}
        return ({"Micro F1": self.f1} if self.f1 else {}) | rows


def _f1(predicted: Marks, truth: Marks, weights: Floats) -> Estimate | None:
    """F1 is 2J / (1 + J), where J is the share of true or predicted tags that are both.

    J gets Wilson's interval. A row's tags go wrong together, so they count as fewer trials.
    """
    both, either = (predicted & truth).sum(axis=1), (predicted | truth).sum(axis=1)
    if not either.any():
        return None
    share, spread = map(float, ratio(both * weights, either * weights))
    trials = share * (1 - share) / spread**2 if spread > 1e-9 else np.count_nonzero(either)
    overlap = wilson(share, min(float(trials), float(either.sum())))
    return Estimate(*(round(2 * one / (1 + one), 4) for one in overlap))
