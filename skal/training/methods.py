"""What each ``method`` of `fit_policy` means: a set of defaults for the one trainer."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from skal._checks import require
from skal.encoding.scaling import unit_columns
from skal.inputs.estimators import TooFewLabelsError, check_classifier, fit_clone, seeded_clone
from skal.policy import MLPGAL, SingleRL, WideNetwork
from skal.training.settings import EMBEDDING_SITUATIONS, Situation, TrainingSettings
from skal.training.tables import Table


@dataclass(frozen=True)
class Method:
    """The values that `fit_policy` uses for arguments that were left out."""

    estimators: tuple[Any, ...]
    reward: str
    discount: float
    warm_share: float  # warm-start iterations for each of REINFORCE
    settings: TrainingSettings


_LINEAR_SVM = SVC(kernel="linear", class_weight="balanced")
_MIX = (
    *[LogisticRegression()] * 3,
    LogisticRegression(C=10),
    *[_LINEAR_SVM] * 3,
    SVC(),
    SVC(class_weight="balanced"),
    SVC(gamma=0.5, class_weight="balanced"),
    *[SVC(C=10)] * 2,
)
_MLP_GAL = TrainingSettings(
    situations=(Situation(),),
    vary_tasks=False,
    architecture=MLPGAL(),
    tasks=4,
    rollouts=8,
    learning_rate=1e-3,
    weight_decay=0.0,
    entropy_weight=0.005,
    reconstruction_weight=1.0,
    reconstruction_rows=6,
    gradient_smoothing=0.005,
)
_SINGLE_RL = replace(
    _MLP_GAL, architecture=SingleRL(), reconstruction_weight=0.0, reconstruction_rows=0
)
_PROBES = (
    *[LogisticRegression(C=10, tol=5e-4)] * 3,
    *[LogisticRegression(C=10, tol=5e-4, class_weight="balanced")] * 4,
    LogisticRegression(C=100, tol=5e-4),
)
_EMBEDDINGS = TrainingSettings(
    situations=EMBEDDING_SITUATIONS,
    architecture=WideNetwork(),
    pool_size=640,
    test_size=768,
    tasks=1,
    rollouts=16,
    learning_rate=0.012,
    weight_decay=0.05,
    jitter=0.12,
    warm_tasks=3,
    warm_candidates=16,
    warm_learning_rate=0.005,
    warm_entropy_weight=0.2,
    warm_replay=8,
)
METHODS = {
    "default": Method(_MIX, "blend", 0.9, 0.5, TrainingSettings()),
    "embeddings": Method(_PROBES, "blend", 0.8, 0.1, _EMBEDDINGS),
    "mlp-gal": Method((_LINEAR_SVM,), "accuracy", 0.99, 0.0, _MLP_GAL),
    "single-rl": Method((_LINEAR_SVM,), "accuracy", 0.99, 0.0, _SINGLE_RL),
}


def find_method(name: str) -> Method:
    """Look a method up, or list those that there are."""
    require(name in list(METHODS), f"method must be one of {list(METHODS)}, not {name!r}")
    return METHODS[name]


def method_settings(method: str) -> TrainingSettings:
    """Return the `TrainingSettings` of a ``method``, to change with `dataclasses.replace`.

    Examples
    --------
    >>> from skal import method_settings
    >>> method_settings("mlp-gal").architecture.hidden
    (50, 10)
    """
    return find_method(method).settings


def seeded_estimators(estimator: Any, table: Table, seed: int) -> list[Any]:
    """Clone the estimators, and seed those that have no seed so that the run repeats."""
    models = estimator if isinstance(estimator, list | tuple) else [estimator]
    require(models, "estimator is an empty list")
    rows = np.union1d(np.unique(table.y, return_index=True)[1], np.arange(min(len(table.y), 100)))
    X = unit_columns(table.X[rows])  # on raw columns, one linear SVM can take hours
    for model in models:  # the batched solvers would not notice a setting that is invalid
        with suppress(TooFewLabelsError), warnings.catch_warnings(action="ignore"):
            fit_clone(check_classifier(model), X, table.y[rows])
    return [seeded_clone(model, seed) for model in models]
