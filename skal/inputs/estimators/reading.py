"""Choose the adapter for a fitted estimator."""

from typing import Any

from skal.inputs.estimators.adapter import Adapter, NumberAdapter
from skal.inputs.estimators.checks import is_regressor, predicts_tags
from skal.inputs.estimators.classes import ClassAdapter
from skal.inputs.estimators.tags import TagAdapter


def adapt(estimator: Any) -> Adapter:
    """Wrap a fitted estimator, unless it is wrapped."""
    if isinstance(estimator, Adapter):
        return estimator
    if is_regressor(estimator):
        return NumberAdapter(estimator)
    return TagAdapter.of(estimator) if predicts_tags(estimator) else ClassAdapter(estimator)
