"""Check and fit users' estimators."""

import re
import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone, is_regressor
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import assert_all_finite, get_tags

from skal._checks import require
from skal.inputs.logits import class_scores, final_step
from skal.inputs.rows import Rows, cells, column_names, take
from skal.inputs.vectoriser import Vectoriser

COMFORTABLE = 100  # labels in each class


def check_classifier(estimator: Any) -> Any:
    """Return ``estimator`` if its confidence can be read, and raise `TypeError` if not."""
    name = type(estimator).__name__
    if isinstance(estimator, type):
        raise TypeError(f"Pass an instance, {estimator.__name__}(), and not the class.")
    if hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator):
        raise TypeError(f"{name} is a regressor; skal needs a classifier.")
    # A stack of classifiers knows which methods it has only once it is fitted.
    undecided = hasattr(estimator, "stack_method") and not is_fitted(estimator)
    if not (
        undecided or hasattr(estimator, "predict_proba") or hasattr(estimator, "decision_function")
    ):
        raise TypeError(f"{name} has neither predict_proba nor decision_function; skal needs one.")
    return estimator


def is_fitted(estimator: Any) -> bool:
    """Say whether a classifier has been fitted."""
    return hasattr(estimator, "classes_")


def can_score(estimator: Any) -> bool:
    """Say whether it can score rows. Nearest neighbours fit on too few, and fail when asked."""
    model = final_step(estimator)
    needed = getattr(model, "n_neighbors", 0) or 0
    return is_fitted(estimator) and bool(getattr(model, "n_samples_fit_", np.inf) >= needed)


def seeded_clone(estimator: Any, seed: int) -> Any:
    """Clone ``estimator``, giving ``seed`` to every part of it that has none."""
    model = clone(estimator, safe=False)
    if not hasattr(model, "get_params"):
        return model
    unseeded = [
        name
        for name, value in model.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return model.set_params(**dict.fromkeys(unseeded, seed)) if unseeded else model


def default_estimator() -> Pipeline:
    """Return logistic regression behind a transformer that takes numbers, categories and text."""
    return make_pipeline(Vectoriser(), LogisticRegression(max_iter=1000))


def check_rows_suit(estimator: Any, X: Rows, name: str) -> None:
    """Insist that ``X`` has the columns that a fitted ``estimator`` was fitted on."""
    expected = getattr(estimator, "n_features_in_", None)
    names, seen = column_names(X), getattr(estimator, "feature_names_in_", None)
    if names is not None and seen is not None and isinstance(estimator, Pipeline):
        return  # a ColumnTransformer finds its columns by name, and says which are missing
    require(
        expected is None or len(X.shape) != 2 or X.shape[1] == expected,
        f"The widths differ: {name} has {X.shape[-1]} columns, "
        f"and the estimator was fitted on {expected}",
    )


def check_values_suit(estimator: Any, X: Rows) -> None:
    """Catch NaN that a bare estimator would refuse, before rows are kept without a fit."""
    takes_any = hasattr(estimator, "steps") or hasattr(estimator, "estimator")
    if takes_any or not hasattr(estimator, "__sklearn_tags__"):
        return
    values = X.data if sparse.issparse(X) else cells(X)
    if values.dtype != object:
        allow_nan, name = get_tags(estimator).input_tags.allow_nan, type(estimator).__name__
        assert_all_finite(values, allow_nan=allow_nan, estimator_name=name, input_name="X")


class TooFewLabelsError(ValueError):
    """The estimator would take these rows, but needs more of them first."""


def fit_clone(estimator: Any, X: Rows, y: NDArray[Any], seed: int = 0, **fit_params: Any) -> Any:
    """Fit a clone of ``estimator``, and check that it can score a row.

    Nearest neighbours, calibration and grid searches all fail on very few labels, which is no
    fault in the input. A failure is put down to that unless it recurs, word for word, when each
    class is repeated to a comfortable size.

    Raises
    ------
    TooFewLabelsError
    """

    def attempt(rows: Rows, labels: NDArray[Any], **params: Any) -> Any:
        model = seeded_clone(estimator, seed)
        model.fit(rows, labels, **params)
        class_scores(model, take(rows, slice(1)))
        return model

    members = [np.flatnonzero(y == label) for label in np.unique(y)]
    if len(members) < 2:
        raise TooFewLabelsError("it needs two classes, and the labels hold only one class")
    try:
        return attempt(X, y, **fit_params)
    except (ValueError, IndexError) as error:
        if fit_params or min(map(len, members)) >= COMFORTABLE:
            raise
        repeated = np.concatenate(
            [np.resize(rows, max(len(rows), COMFORTABLE)) for rows in members]
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                attempt(take(X, repeated), y[repeated])
        except (ValueError, IndexError) as again:
            # Repeats do not raise a covariance matrix's rank, but new rows will.
            if _gist(again) == _gist(error) and not isinstance(error, np.linalg.LinAlgError):
                raise error from None
        raise TooFewLabelsError(str(error)) from error


def _gist(error: Exception) -> str:
    """Return the first line without its numbers, which depend on how many rows there are."""
    return re.sub(r"\d+", "", str(error).strip().partition("\n")[0])
