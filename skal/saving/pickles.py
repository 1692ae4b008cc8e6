"""Read a learner that skal 0.3 pickled. Its rows and labels are kept, and its model is refitted."""

import sys
import warnings
from dataclasses import asdict
from importlib import import_module
from pathlib import Path
from typing import Any

import joblib

from skal._checks import require
from skal.encoding.vectoriser import Vectoriser
from skal.models.encoded import EncodedClassifier
from skal.policy import Policy

# The modules that such a pickle can name, and where their classes are now.
MOVED = {
    "skal.inputs.scaling": "skal.encoding.scaling",
    "skal.inputs.vectoriser": "skal.encoding.vectoriser",
    "skal.policy.network": "skal.policy.networks",
}


def read_pickled_learner(path: Path) -> tuple[Any, ...]:
    """Return the fields of a `SavedLearner`. This runs whatever code the file holds."""
    sys.modules.update({old: import_module(new) for old, new in MOVED.items()})
    try:
        with warnings.catch_warnings(action="ignore"):  # of fitted state, which is dropped
            held = getattr(joblib.load(path), "__dict__", {})
    finally:
        for old in MOVED:
            del sys.modules[old]
    require("y_training" in held, f"{path} is not a pickled ActiveLearner")
    strategy = held["query_strategy"]
    if isinstance(policy := getattr(strategy, "policy", None), Policy) and "_lock" not in held:
        stored = vars(policy) | {"architecture": asdict(policy.architecture)}
        description = stored | {"format_version": 1, "kind": "pool"}
        strategy.policy = Policy.from_description(description, policy.weights)
    data = held["X_training"], held["y_training"], held.get("_weights", {})
    estimator = held["estimator"]
    if isinstance(getattr(estimator, "steps", [(0, 0)])[0][1], Vectoriser):  # the default then
        estimator = EncodedClassifier()
    return estimator, strategy, held["random_state"], *data
