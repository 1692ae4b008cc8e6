"""Read scikit-learn's commonest classifiers without its checks, which outlast the work on few rows.

Whatever a model might convert or refuse is left to the model.
"""

from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.svm import LinearSVC

from skal.inputs.estimators.parts import with_attributes
from skal.inputs.rows import Rows

# Exact types, as subclasses may differ.
_LINEAR = {LogisticRegression, LinearSVC, RidgeClassifier, SGDClassifier}
_FORESTS = {RandomForestClassifier, ExtraTreesClassifier}
FEW_ROWS = 2000  # past these, a forest's own threads pay


def with_quick_scores(model: Any) -> Any:
    """Speed up the method from which a model gets its other scores and its predictions."""
    if hasattr(model, "feature_names_in_"):
        return model
    if type(model) in _LINEAR and type(model.coef_) is np.ndarray and model.coef_.ndim == 2:
        return with_attributes(model, decision_function=partial(_decisions, model))
    is_forest = type(model) in _FORESTS and model.n_outputs_ == 1
    if is_forest and getattr(model, "is_categorical_", None) is None:
        return with_attributes(model, predict_proba=partial(_votes, model))
    return model


def _decisions(model: Any, X: Rows) -> Any:
    if _are_floats(X, model.coef_.shape[1]):
        with np.errstate(all="ignore"):
            decisions = X @ model.coef_.T + model.intercept_
        if np.isfinite(decisions).all():
            return decisions.ravel() if decisions.shape[1] == 1 else decisions
    return model.decision_function(X)


def _votes(forest: Any, X: Rows) -> Any:
    if _are_floats(X, forest.n_features_in_) and X.shape[0] <= FEW_ROWS:
        with np.errstate(all="ignore"):
            rows = np.asarray(X, dtype=np.float32)
        if np.isfinite(rows).all():
            trees = [member.tree_ for member in forest.estimators_]
            return sum(tree.value[tree.apply(rows), 0] for tree in trees) / len(trees)
    return forest.predict_proba(X)


def _are_floats(X: Rows, width: int) -> bool:
    return type(X) is np.ndarray and X.dtype.kind == "f" and X.shape[1:] == (width,) and len(X) > 0
