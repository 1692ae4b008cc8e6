"""Read scikit-learn's linear classifiers without its checks, which outlast a small product."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.svm import LinearSVC

from skal.inputs.estimators.parts import with_attributes
from skal.inputs.rows import Rows

_LINEAR = {LogisticRegression, LinearSVC, RidgeClassifier, SGDClassifier}  # subclasses may differ


def with_quick_decisions(model: Any) -> Any:
    """Speed up a linear model's decisions, from which it gets its predictions and probabilities."""
    is_plain = type(model) in _LINEAR and not hasattr(model, "feature_names_in_")
    if is_plain and type(model.coef_) is np.ndarray and model.coef_.ndim == 2:
        return with_attributes(model, decision_function=partial(_decisions, model))
    return model


def _decisions(model: Any, X: Rows) -> Any:
    """Leave to the model whatever it might convert or refuse."""
    if type(X) is np.ndarray and X.dtype.kind == "f" and X.shape[1:] == model.coef_.shape[1:]:
        with np.errstate(all="ignore"):
            decisions = X @ model.coef_.T + model.intercept_
        if len(X) and np.isfinite(decisions).all():
            return decisions.ravel() if decisions.shape[1] == 1 else decisions
    return model.decision_function(X)
