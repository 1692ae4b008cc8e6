"""What an estimator is, and whether rows suit it."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils import assert_all_finite, get_tags

from skal._checks import require
from skal.inputs.estimators.parts import final_step
from skal.inputs.rows import Rows, cells, column_names


def check_classifier(estimator: Any) -> Any:
    """Return ``estimator`` if its confidence can be read, and raise `TypeError` if not."""
    name = type(estimator).__name__
    if isinstance(estimator, type):
        raise TypeError(f"Pass an instance, {estimator.__name__}(), and not the class.")
    if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        raise TypeError(f"{name} is a regressor; skal needs a classifier.")
    # A stack of classifiers knows which methods it has only once it is fitted.
    undecided = hasattr(final_step(estimator), "stack_method") and not is_fitted(estimator)
    if not (
        undecided or hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    ):
        raise TypeError(f"{name} has neither predict_proba nor decision_function; skal needs one.")
    return estimator


def is_fitted(estimator: Any) -> bool:
    """Say whether a classifier has been fitted. CatBoost and skorch have ``classes_`` before."""
    if getattr(estimator, "classes_", None) is None or len(estimator.classes_) == 0:
        return False
    return bool(getattr(final_step(estimator), "__sklearn_is_fitted__", lambda: True)())


def can_score(estimator: Any) -> bool:
    """Say whether it can score rows. Nearest neighbours fit on too few, and fail when asked."""
    model = final_step(estimator)
    needed = getattr(model, "n_neighbors", 0) or 0
    return is_fitted(estimator) and bool(getattr(model, "n_samples_fit_", np.inf) >= needed)


def check_rows_suit(estimator: Any, X: Rows, name: str) -> None:
    """Insist that ``X`` has the columns that a fitted ``estimator`` was fitted on."""
    expected = getattr(estimator, "n_features_in_", None)  # 0 in an unpickled CatBoost
    names, seen = column_names(X), getattr(estimator, "feature_names_in_", None)
    if names is not None and seen is not None and isinstance(estimator, Pipeline):
        return  # a ColumnTransformer finds its columns by name, and says which are missing
    require(
        not expected or len(X.shape) != 2 or X.shape[1] == expected,
        f"The widths differ: {name} has {X.shape[-1]} columns, "
        f"and the estimator was fitted on {expected}",
    )


def check_values_suit(estimator: Any, X: Rows) -> None:
    """Catch NaN that a bare estimator would refuse, before rows are kept without a fit."""
    takes_any = any(hasattr(estimator, name) for name in ("steps", "estimator", "encoder"))
    if takes_any or not hasattr(estimator, "__sklearn_tags__"):
        return
    values: Any = X.data if sparse.issparse(X) else cells(X)
    if values.dtype != object:
        allow_nan, name = get_tags(estimator).input_tags.allow_nan, type(estimator).__name__
        assert_all_finite(values, allow_nan=allow_nan, estimator_name=name, input_name="X")
