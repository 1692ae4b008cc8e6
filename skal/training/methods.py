"""What each ``method`` of `fit_policy` means: a set of defaults for the one trainer."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.svm import SVC

from skal._checks import require
from skal.encoding.scaling import unit_columns
from skal.inputs.estimators import (
    TooFewLabelsError,
    check_estimator,
    fit_clone,
    is_regressor,
    seeded_clone,
)
from skal.policy import MLPGAL, NumberNetwork, SingleRL, WideNetwork
from skal.training.settings import (
    EMBEDDING_SITUATIONS,
    NUMBER_SITUATIONS,
    Situation,
    TrainingSettings,
)
from skal.training.tables import Table


@dataclass(frozen=True)
class Method:
    """The values that `fit_policy` uses for arguments that were left out."""

    estimators: tuple[Any, ...]
    reward: str
    discount: float
    warm_share: float  # warm-start iterations for each of REINFORCE
    settings: TrainingSettings


def _logistic(C: float, **settings: Any) -> LogisticRegression:
    """scikit-learn 1.10 replaced ``C`` with its inverse."""
    penalty = {"alpha": 1 / C} if hasattr(LogisticRegression(), "alpha") else {"C": C}
    return LogisticRegression(**penalty, **settings)


_LINEAR_SVM = SVC(kernel="linear", class_weight="balanced")
_MIX = (
    *[LogisticRegression()] * 3,
    _logistic(C=10),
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
    decoder_alone=True,
)
_SINGLE_RL = replace(
    _MLP_GAL, architecture=SingleRL(), reconstruction_weight=0.0, reconstruction_rows=0
)
_PROBES = (
    *[_logistic(C=10, tol=5e-4)] * 3,
    *[_logistic(C=10, tol=5e-4, class_weight="balanced")] * 4,
    _logistic(C=100, tol=5e-4),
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
_REGRESSORS = (
    RidgeCV(tuple(10 ** (half / 2) for half in range(-4, 7))),
    KernelRidge(0.2, kernel="rbf"),
    RandomForestRegressor(24),
    GradientBoostingRegressor(n_estimators=24, learning_rate=0.25),
)
_REGRESSION = replace(
    _EMBEDDINGS,
    situations=NUMBER_SITUATIONS,
    architecture=NumberNetwork(),
    pool_size=288,
    test_size=384,
    learning_rate=0.003,
    jitter=0.06,
    warm_tasks=4,
    warm_learning_rate=0.003,
    warm_entropy_weight=0.15,
)
METHODS = {
    "default": Method(_MIX, "blend", 0.9, 0.5, TrainingSettings()),
    "embeddings": Method(_PROBES, "blend", 0.8, 0.1, _EMBEDDINGS),
    "regression": Method(_REGRESSORS, "r2", 0.8, 0.3, _REGRESSION),
    "mlp-gal": Method((_LINEAR_SVM,), "accuracy", 0.85, 0.0, _MLP_GAL),
    "single-rl": Method((_LINEAR_SVM,), "accuracy", 0.85, 0.0, _SINGLE_RL),
}


def find_method(name: str) -> Method:
    """Look a method up, or list those that there are."""
    require(name in list(METHODS), f"method must be one of {list(METHODS)}, not {name!r}")
    return METHODS[name]


def method_for(name: str, estimator: Any) -> str:
    """Read "default" as "regression" where the estimator is a regressor."""
    is_numeric = estimator is not None and any(map(is_regressor, _listed(estimator)))
    return "regression" if name == "default" and is_numeric else name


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
    models = _listed(estimator)
    require(models, "estimator is an empty list")
    firsts = np.unique(table.y, return_index=True)[1][: table.n_classes or 2]
    rows = np.union1d(firsts, np.arange(min(len(table.y), 100)))
    X = unit_columns(table.X[rows])  # on raw columns, one linear SVM can take hours
    for model in models:  # the batched solvers would not notice a setting that is invalid
        if is_regressor(check_estimator(model)) == bool(table.n_classes):
            wanted = "classifier" if table.n_classes else "regressor"
            raise TypeError(f"This training needs a {wanted}, and {model!r} is not one.")
        with suppress(TooFewLabelsError), warnings.catch_warnings(action="ignore"):
            fit_clone(model, X, table.y[rows])
    return [seeded_clone(model, seed) for model in models]


def _listed(estimator: Any) -> list[Any]:
    return list(estimator) if isinstance(estimator, list | tuple) else [estimator]
