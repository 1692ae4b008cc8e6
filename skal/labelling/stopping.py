"""Say when more labels are unlikely to add accuracy."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal.encoding.pool import FIRST_ROWS, Pool
from skal.inputs.estimators import adapt, blank_clone, is_fitted
from skal.inputs.rows import take
from skal.learner import ActiveLearner

# These were chosen on training tables. docs/progress.md has how they do on others.
MAX_GAIN = 0.015
MAX_TURNOVER = 0.25
MIN_LABELS = 100
MIN_RUNNER_UP = 20  # labels of the second commonest class
FIRST_CHECK = 20


@dataclass(frozen=True)
class StoppingSignal:
    """What the latest doubling of the labels did to the predictions.

    Attributes
    ----------
    n_labels : int
        The model of this many labels is compared with that of the first half of them.
    gain : float
        The accuracy that it gained, by its own probabilities.
    turnover : float
        Of the rows that either model gives to a class, the share that only one does, averaged over
        the classes. So a rare class counts as much as a common one.
    is_settled : bool
        Whether doubling the labels again will probably add under 2 points of accuracy.
    """

    n_labels: int
    gain: float
    turnover: float
    is_settled: bool

    @classmethod
    def of(cls, before: Floats, after: Floats, codes: Positions) -> StoppingSignal:
        """Compare two models' ``(rows, classes)`` probabilities. The later learned ``codes``."""
        rows, old, new = np.arange(len(after)), before.argmax(axis=1), after.argmax(axis=1)
        gain = float(np.mean(after[rows, new] - after[rows, old]))
        kept, had, has, counts = (
            np.bincount(some, minlength=after.shape[1] + 1)
            for some in (new[old == new], old, new, codes)
        )
        turnover = float(np.mean(1 - (kept / (had + has - kept).clip(1))[counts > 0]))
        has_enough = len(codes) >= MIN_LABELS and np.sort(counts)[-2] >= MIN_RUNNER_UP
        is_settled = bool(has_enough and gain < MAX_GAIN and turnover < MAX_TURNOVER)
        return cls(len(codes), gain, turnover, is_settled)


def stopping_signal(learner: ActiveLearner, X_pool: Any) -> StoppingSignal | None:
    """Judge whether to go on labelling, from the labels in the order that they were taught.

    It is measured at 20, 25, 32, 40 labels and so on, three times in each doubling, and stays as it
    is in between. Before 20 labels, or with one class, there is none.

    Parameters
    ----------
    learner : ActiveLearner
    X_pool : rows
        All of them, with or without labels. A sample is used.
    """
    labels = learner.y_training
    if labels is None or (count := last_check(len(labels))) == 0:
        return None
    classes, codes = np.unique(labels[:count], return_inverse=True)
    pool = Pool.of(X_pool)
    rows = take(pool.rows, slice(FIRST_ROWS))

    def chances(size: int) -> Floats:
        twin = ActiveLearner(blank_clone(learner.estimator), random_state=learner.random_state)
        twin.set_pool(pool).teach(take(learner.X_training, slice(size)), codes[:size])
        result = np.zeros((rows.shape[0], len(classes)))
        if is_fitted(twin.estimator):
            result[:, twin.classes_] = adapt(twin.estimator).posteriors(rows)
        else:
            result[:, np.bincount(codes[:size]).argmax()] = 1
        return result

    if len(classes) < 2:
        return None
    return StoppingSignal.of(chances(round(count / 2)), chances(count), codes)


def last_check(n_labels: int) -> int:
    """Return the latest count of labels at which the signal is measured, or 0."""
    checks = np.round(FIRST_CHECK * 2 ** (np.arange(60) / 3))
    return int(checks[checks <= n_labels].max(initial=0))
