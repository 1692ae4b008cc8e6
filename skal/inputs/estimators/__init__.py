"""The one way in which skal fits and reads estimators from scikit-learn and other libraries."""

from skal.inputs.estimators.adapter import Adapter, unwrapped
from skal.inputs.estimators.checks import (
    can_score,
    check_classifier,
    check_estimator,
    check_rows_suit,
    check_values_suit,
    is_fitted,
    is_regressor,
    predicts_tags,
)
from skal.inputs.estimators.fitting import (
    TooFewLabelsError,
    blank_clone,
    fit_clone,
    seeded_clone,
    split_weights,
)
from skal.inputs.estimators.reading import adapt
from skal.inputs.estimators.tags import TagAdapter

__all__ = [
    "Adapter",
    "TagAdapter",
    "TooFewLabelsError",
    "adapt",
    "blank_clone",
    "can_score",
    "check_classifier",
    "check_estimator",
    "check_rows_suit",
    "check_values_suit",
    "fit_clone",
    "is_fitted",
    "is_regressor",
    "predicts_tags",
    "seeded_clone",
    "split_weights",
    "unwrapped",
]
