"""Test a model of classes on a sample that is stratified by its own predictions."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit, logit

from skal._arrays import Floats, Positions
from skal._checks import require, require_count
from skal.labelling.audit.estimates import Estimate, Report, Z, share_of, short

SHARPNESS = 1.8  # mistakes gather at close calls more than a few-label model expects
DISTRUST = 0.2  # each row's chance of a mistake is raised by this share of the mean chance
_SHIFTS = np.linspace(-16, 16, 321)  # of the log odds of a mistake
_GOLDEN = (5**0.5 - 1) / 2  # its multiples spread evenly, however many are taken


@dataclass(frozen=True)
class AuditReport(Report):
    """How right a model is about the rows that have no label.

    Attributes
    ----------
    n_rows : int
        In the audit.
    accuracy : Estimate
    majority_class, majority_accuracy
        The commonest class, and the accuracy of always predicting it.
    recall : dict of class to Estimate or None
        The share of each class's rows that are predicted as it; `None` if the audit holds none.
    """

    n_rows: int
    accuracy: Estimate
    majority_class: Any
    majority_accuracy: float
    recall: dict[Any, Estimate | None]

    def summary(self) -> str:
        """Give the accuracy, beside that of the commonest class."""
        return (
            f"Accuracy on {self.n_rows} audit rows: {self.accuracy.as_share()}. Always saying "
            f"{short(str(self.majority_class))} scores {self.majority_accuracy:.0%}."
        )

    def shares(self) -> dict[str, Estimate]:
        """Return both accuracies."""
        baseline = Estimate.exact(self.majority_accuracy)
        return {"Accuracy": self.accuracy, "Commonest class": baseline}


def draw_audit(
    probabilities: Any, n_instances: int, random_state: int = 0, n_drawn: int = 0
) -> tuple[Positions, Floats]:
    """Choose rows to test a model on. Every row can be drawn, and doubtful ones are more often.

    The rows are ordered by predicted class and confidence, and the draws are spread evenly along
    that order, in proportion to the standard deviation of being right (Neyman allocation).

    Parameters
    ----------
    probabilities : array of shape (n_rows, n_classes)
        The model's, for rows that it was not trained on.
    n_instances : int
    random_state : int
    n_drawn : int
        The size of an audit that these rows add to.

    Returns
    -------
    positions, weights : ndarray of shape (n_instances,)
        A row's weight undoes its chance of being drawn. `score_audit` needs it.
    """
    chances = _checked(probabilities)
    require_count("n_instances", n_instances, 1)
    require(n_instances <= len(chances), f"There are only {len(chances)} rows to draw from")
    mistakes = _mistakes(chances)
    order = np.lexsort((mistakes, chances.argmax(axis=1)))
    spread = np.sqrt(mistakes * (1 - mistakes.clip(max=0.5)))[order]
    start = np.random.default_rng(random_state).random()
    positions, weights = np.zeros(n_instances, np.intp), np.zeros(n_instances)
    for turn in range(n_instances):
        edges = spread.cumsum()
        at = edges.searchsorted((start + _GOLDEN * (n_drawn + turn)) % 1 * edges[-1], "right")
        positions[turn], weights[turn] = order[at], edges[-1] / (len(order) - turn) / spread[at]
        spread[at] = 0
    return positions, weights


def score_audit(
    probabilities: Any, classes: Any, positions: Any, labels: Any, weights: Any = None
) -> AuditReport:
    """Estimate accuracy and recall from the labels of an audit.

    Parameters
    ----------
    probabilities : array of shape (n_rows, n_classes)
        The model's, for rows that it was not trained on, with the audit's among them.
    classes : array of shape (n_classes,)
    positions, labels : array of shape (n_audited,)
    weights : array of shape (n_audited,), optional
        From `draw_audit`. Leave them out for a plain random sample.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skal import ActiveLearner, draw_audit, score_audit
    >>> X, y = load_digits(return_X_y=True)
    >>> learner = ActiveLearner().set_pool(X).teach(X[:100], y[:100])
    >>> chances = learner.predict_proba(X[100:])
    >>> positions, weights = draw_audit(chances, 80)
    >>> report = score_audit(chances, learner.classes_, positions, y[100:][positions], weights)
    >>> report.accuracy.low < learner.score(X[100:], y[100:]) < report.accuracy.high
    True
    """
    chances, classes, labels = _checked(probabilities), np.asarray(classes), np.asarray(labels)
    weights = np.ones(len(labels)) if weights is None else np.asarray(weights, dtype=float)
    require(classes.shape == chances.shape[1:], "probabilities needs a column for each class")
    require(
        0 < len(labels) == len(positions) == len(weights),
        "An audit needs some positions, and a label and a weight for each",
    )
    hits = classes[chances[positions].argmax(axis=1)].astype(object) == labels.astype(object)
    names = dict.fromkeys([*classes.tolist(), *labels.tolist()])
    members = {name: labels.astype(object) == name for name in names}
    mass = {name: weights[rows].sum() for name, rows in members.items()}
    recall = {name: share_of(hits, weights, rows) for name, rows in members.items()}
    majority = max(mass, key=mass.__getitem__)
    accuracy = _accuracy(_mistakes(chances), positions, hits, weights)
    share = float(mass[majority] / weights.sum())
    return AuditReport(len(labels), accuracy, majority, share, recall)


def _accuracy(mistakes: Floats, positions: Positions, hits: Any, weights: Floats) -> Estimate:
    """Find the shifts of the model's log odds that the audit's mistakes allow, by a score test.

    The model only says where mistakes are likelier; how many there are comes from the audit. If
    it is equally sure of all rows, this is Wilson's interval.
    """
    odds = logit(mistakes)
    expected = expit(odds[positions, None] + _SHIFTS)
    excess = (weights @ expected - weights @ ~hits) / np.sqrt(
        weights**2 @ (expected * (1 - expected)) + 1e-30
    )
    shifts = np.interp([0, Z, -Z], np.maximum.accumulate(excess), _SHIFTS)
    rest = np.delete(odds, positions) if len(positions) < len(odds) else odds
    return Estimate(*(1 - expit(rest[:, None] + shifts).mean(axis=0)).round(4).tolist())


def _mistakes(chances: Floats) -> Floats:
    """Return each row's chance of being wrong, as far as it compares with the other rows."""
    doubt = expit(SHARPNESS * logit((1 - chances.max(axis=1)).clip(1e-3, 0.999)))
    return doubt + DISTRUST * doubt.mean() * (1 - doubt)


def _checked(probabilities: Any) -> Floats:
    chances = np.asarray(probabilities, dtype=float)
    require(
        chances.ndim == 2 and chances.size and ((chances >= 0) & (chances <= 1 + 1e-6)).all(),
        "probabilities must have a row for each row and a column for each class, from 0 to 1",
    )
    return chances
