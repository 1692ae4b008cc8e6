"""Let a pipeline that was fitted on a few rows score a pool with categories it has not seen."""

import copy
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder


def tolerate_new_categories(fitted: Any) -> Any:
    """Return a shallow copy of ``fitted`` whose encoders accept unknown categories.

    By default they raise an error, and early in a run most categories are unknown.
    """
    if isinstance(fitted, OneHotEncoder) and fitted.handle_unknown == "error":
        return _replace(fitted, handle_unknown="ignore")
    if isinstance(fitted, OrdinalEncoder) and fitted.handle_unknown == "error":
        return _replace(fitted, handle_unknown="use_encoded_value", unknown_value=-1)
    if hasattr(fitted, "best_estimator_"):
        return _replace(fitted, best_estimator_=tolerate_new_categories(fitted.best_estimator_))
    for kind, attribute in _CONTAINERS.items():
        if isinstance(fitted, kind):
            parts = getattr(fitted, attribute)
            parts = [(name, tolerate_new_categories(part), *rest) for name, part, *rest in parts]
            return _replace(fitted, **{attribute: parts})
    return fitted


def _replace(estimator: Any, **attributes: Any) -> Any:
    changed = copy.copy(estimator)
    vars(changed).update(attributes)
    return changed


_CONTAINERS = {
    Pipeline: "steps",
    ColumnTransformer: "transformers_",
    FeatureUnion: "transformer_list",
}
