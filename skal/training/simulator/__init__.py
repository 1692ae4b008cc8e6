"""Refit a classifier for many episodes at once."""

import math
from typing import Any

from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from skal.training.simulator.base import Simulator
from skal.training.simulator.itself import ItselfSimulator
from skal.training.simulator.logistic import LogisticSimulator
from skal.training.simulator.svm import SVMSimulator

__all__ = ["Simulator", "simulator_for"]


def simulator_for(estimator: Any) -> type[Simulator]:
    """Choose a batched solver only if it honours every setting of ``estimator``."""
    if type(estimator) not in (SVC, LogisticRegression) or not 0 < estimator.C < math.inf:
        return ItselfSimulator
    defaults = type(estimator)().get_params()
    changed = {name for name, value in estimator.get_params().items() if value != defaults[name]}
    changed -= {"C", "tol", "random_state", "verbose", "cache_size"}
    if estimator.class_weight == "balanced":
        changed -= {"class_weight"}
    if type(estimator) is LogisticRegression:
        return LogisticSimulator if changed <= {"max_iter"} else ItselfSimulator
    solvable = changed <= {"kernel", "gamma"} and estimator.kernel in ("linear", "rbf")
    return SVMSimulator if solvable else ItselfSimulator
