"""Refit an estimator for many episodes at once."""

import math
from typing import Any

import numpy as np
from sklearn.ensemble import (
    GradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.svm import SVC

from skal.models import FewLabelClassifier, FewLabelRegressor
from skal.training.simulator.base import Simulator, cost_of
from skal.training.simulator.few_label import FewLabelNumberSimulator, FewLabelSimulator
from skal.training.simulator.itself import ItselfSimulator
from skal.training.simulator.logistic import LogisticSimulator
from skal.training.simulator.ridge import KernelRidgeSimulator, RidgeSimulator
from skal.training.simulator.svm import SVMSimulator
from skal.training.simulator.trees import TreeSimulator

__all__ = ["Simulator", "simulator_for"]

# Each batched solver, and the settings that it honours or that change no result.
_SOLVERS: dict[type, tuple[type[Simulator], set[str]]] = {
    SVC: (SVMSimulator, {"C", "tol", "class_weight", "kernel", "gamma", "cache_size"}),
    LogisticRegression: (LogisticSimulator, {"C", "alpha", "tol", "class_weight", "max_iter"}),
    RandomForestClassifier: (TreeSimulator, {"n_estimators", "n_jobs"}),
    FewLabelClassifier: (FewLabelSimulator, {"encoder", "weights"}),
    FewLabelRegressor: (FewLabelNumberSimulator, {"encoder", "weights"}),
    Ridge: (RidgeSimulator, {"alpha"}),
    RidgeCV: (RidgeSimulator, {"alphas"}),
    KernelRidge: (KernelRidgeSimulator, {"alpha", "kernel", "gamma"}),
    RandomForestRegressor: (TreeSimulator, {"n_estimators", "max_depth", "n_jobs"}),
    GradientBoostingRegressor: (TreeSimulator, {"n_estimators", "max_depth", "learning_rate"}),
}


def simulator_for(estimator: Any) -> type[Simulator]:
    """Choose a batched solver only if it honours every setting of ``estimator``."""
    if type(estimator) not in _SOLVERS:
        return ItselfSimulator
    solver, honoured = _SOLVERS[type(estimator)]
    settings, defaults = estimator.get_params(), type(estimator)().get_params()
    changed = {
        name for name, value in settings.items() if not np.array_equal(value, defaults[name])
    }
    solvable = (
        changed <= honoured | {"random_state", "verbose"}
        and not changed >= {"C", "alpha"}
        and ("C" not in settings or 0 < cost_of(estimator) < math.inf)
        and np.min(settings.get("alpha", 1)) > 0
        and settings.get("learning_rate", 1) > 0
        and settings.get("class_weight") in (None, "balanced")
        and settings.get("kernel") in (None, "linear", "rbf")
    )
    return solver if solvable else ItselfSimulator
