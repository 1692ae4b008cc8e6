"""Find and change the estimators inside pipelines, searches and ensembles."""

import copy
from collections.abc import Callable
from functools import cache
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.tree import BaseDecisionTree

Change = Callable[[Any, bool], Any]
"""Takes a part, and whether its scores are the whole's own. Returns the part or a replacement."""

MAX_DEPTH = 16


def rebuilt(part: Any, change: Change, is_output: bool = True, depth: int = 0) -> Any:
    """Apply ``change`` to an estimator and every one inside it. What changes is a shallow copy."""
    if type(part) in (list, tuple):
        if not (part and (type(part) is tuple or _may_hold_estimators(part[0]))):
            return part
        items = [rebuilt(item, change, is_output, depth) for item in part]
        same = all(new is old for new, old in zip(items, part, strict=True))
        return part if same else type(part)(items)
    if depth > MAX_DEPTH or not _may_hold_estimators(part):
        return part
    inside = getattr(part, "__dict__", {})
    changed: dict[str, Any] = {}
    # The scores of these members are the inputs of a further model.
    feeders = "estimators_" if "final_estimator_" in inside else "calibrated_classifiers_"
    for name, old in inside.items():
        if _may_hold_estimators(old):
            new = rebuilt(old, change, is_output and name != feeders, depth + 1)
            changed |= {} if new is old else {name: new}
    return change(with_attributes(part, **changed) if changed else part, is_output)


def parts(estimator: Any) -> list[Any]:
    """List an estimator and every one inside it."""
    found: list[Any] = []

    def collect(part: Any, is_output: bool) -> Any:
        found.append(part)
        return part

    rebuilt(estimator, collect)
    return found


def with_attributes(part: Any, **attributes: Any) -> Any:
    """Return a shallow copy with other values for some attributes."""
    changed = copy.copy(part)
    vars(changed).update(attributes)
    return changed


def accept_new_categories(part: Any) -> Any:
    """Stop an encoder from refusing unknown categories. With few labels, most are unknown."""
    if isinstance(part, OneHotEncoder) and part.handle_unknown == "error":
        return with_attributes(part, handle_unknown="ignore")
    if isinstance(part, OrdinalEncoder) and part.handle_unknown == "error":
        return with_attributes(part, handle_unknown="use_encoded_value", unknown_value=-1)
    return part


def final_step(estimator: Any) -> Any:
    """Find the model inside pipelines and fitted searches."""
    if isinstance(estimator, Pipeline):
        return final_step(estimator.steps[-1][1])
    best = getattr(estimator, "best_estimator_", None)
    return estimator if best is None else final_step(best)


def is_foreign(part: Any) -> bool:
    """Say whether ``part`` may depart from scikit-learn's conventions."""
    return not type(part).__module__.startswith(("sklearn.", "skal."))


def is_from(part: Any, library: str) -> bool:
    """Say whether ``part`` is of a class from ``library``, without importing that."""
    return any(kind.__module__.partition(".")[0] == library for kind in type(part).__mro__)


def _may_hold_estimators(value: Any) -> bool:
    return _is_container(value.__class__)


@cache  # every query walks its estimator
def _is_container(kind: type) -> bool:
    is_estimator = not {"fit", "predict_proba"}.isdisjoint(dir(kind))
    is_tree = issubclass(kind, BaseDecisionTree)  # a forest has hundreds, with nothing inside
    return kind in (list, tuple) or (is_estimator and not is_tree)
