"""What an estimator is, and whether rows suit it."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import Pipeline
from sklearn.utils import assert_all_finite, get_tags

from skal._checks import require
from skal.inputs.estimators.adapter import Adapter, unwrapped
from skal.inputs.estimators.parts import final_step
from skal.inputs.rows import Rows, cells, column_names


def check_estimator(estimator: Any) -> Any:
    """Return a regressor, or a classifier whose confidence can be read. Else raise `TypeError`."""
    if isinstance(estimator, type):
        raise TypeError(f"Pass an instance, {estimator.__name__}(), and not the class.")
    model = final_step(unwrapped(estimator))
    scorer = model.estimator if isinstance(model, MultiOutputClassifier) else unwrapped(estimator)
    if hasattr(scorer, "predict_proba") or hasattr(scorer, "decision_function"):
        return estimator
    # A stack of classifiers knows which methods it has only once it is fitted.
    if is_regressor(estimator) or (hasattr(model, "stack_method") and not is_fitted(estimator)):
        return estimator
    name = type(estimator).__name__
    raise TypeError(f"{name} has neither predict_proba nor decision_function; skal needs one.")


def check_classifier(estimator: Any) -> Any:
    """Like `check_estimator`, where a regressor will not do."""
    if is_regressor(check_estimator(estimator)):
        raise TypeError(f"{type(estimator).__name__} is a regressor; this needs a classifier.")
    return estimator


def is_regressor(estimator: Any) -> bool:
    """Say whether an estimator predicts numbers, even if its library has no scikit-learn tags."""
    model = final_step(unwrapped(estimator))
    if isinstance(model, ClassifierMixin):
        return False
    if getattr(model, "_estimator_type", None) == "regressor":
        return True
    return hasattr(model, "__sklearn_tags__") and get_tags(model).estimator_type == "regressor"


def is_fitted(estimator: Any) -> bool:
    """Say whether an estimator has been fitted. CatBoost and skorch have ``classes_`` before."""
    if isinstance(estimator, Adapter):
        return True
    model = final_step(estimator)
    says = getattr(model, "__sklearn_is_fitted__", None)
    if len(_classes(estimator)):
        return says is None or bool(says())
    if not is_regressor(estimator):
        return hasattr(model, "tag_form_")  # skal's own, fitted on rows that have no tags
    # scikit-learn's own check passes any Gaussian process, as it can predict from its prior.
    says = says or getattr(model, "is_fitted", None)
    return bool(says()) if says else any(name.endswith("_") for name in vars(model))


def predicts_tags(estimator: Any) -> bool:
    """Say whether a fitted classifier gives each row any number of tags."""
    model = final_step(estimator)
    if hasattr(model, "tag_form_") or getattr(model, "multilabel_", False):
        return True
    if hasattr(model, "_label_binarizer"):  # ridge and the network show it nowhere else
        return bool(model._label_binarizer.y_type_ == "multilabel-indicator")
    return any(np.ndim(first) > 0 for first in _classes(estimator)[:1])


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


def _classes(estimator: Any) -> Any:
    classes = getattr(estimator, "classes_", None)
    return () if classes is None else classes
