"""The one way in which skal fits and reads estimators from scikit-learn and other libraries."""

from skal.inputs.estimators.adapter import Adapter, adapt, unwrapped
from skal.inputs.estimators.checks import (
    can_score,
    check_classifier,
    check_rows_suit,
    check_values_suit,
    is_fitted,
)
from skal.inputs.estimators.fitting import (
    TooFewLabelsError,
    blank_clone,
    fit_clone,
    seeded_clone,
    split_weights,
)

__all__ = [
    "Adapter",
    "TooFewLabelsError",
    "adapt",
    "blank_clone",
    "can_score",
    "check_classifier",
    "check_rows_suit",
    "check_values_suit",
    "fit_clone",
    "is_fitted",
    "seeded_clone",
    "split_weights",
    "unwrapped",
]
