"""Read any learner, even a modAL `Committee`, as one estimator and its labels."""

from contextlib import nullcontext
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, RegressorMixin

from skal._arrays import Floats
from skal._checks import require
from skal.inputs.estimators import Adapter, adapt, blank_clone, can_score
from skal.inputs.identity import find_copies
from skal.inputs.rows import Rows, as_rows, join, take
from skal.inputs.targets import Numbers, Tags, target_of


class Consensus:
    """The mean posterior of fitted classifiers, which may know different classes."""

    def __init__(self, members: list[Adapter]) -> None:
        self._members = members
        self.estimator = members[0].wrapped  # stands for them all where one is cloned or inspected
        self.classes_ = np.unique(np.concatenate([member.classes_ for member in members]))

    def __sklearn_clone__(self) -> Any:
        return blank_clone(self.estimator)

    def predict_proba(self, X: Rows) -> Floats:
        """Return ``(rows, classes)`` probabilities."""
        votes = np.zeros((X.shape[0], len(self.classes_)))
        for member in self._members:
            votes[:, np.searchsorted(self.classes_, member.classes_)] += member.posteriors(X)
        return votes / len(self._members)


class MeanRegressor(RegressorMixin, BaseEstimator):
    """The mean prediction of fitted regressors."""

    def __init__(self, members: list[Adapter]) -> None:
        self.members = members

    def __sklearn_clone__(self) -> Any:
        return blank_clone(self.members[0])

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def predict(self, X: Rows) -> Floats:
        """Predict a number for each row."""
        return np.asarray(np.mean([member.predict(X) for member in self.members], axis=0))


class Learned(NamedTuple):
    """What a strategy needs of a learner."""

    estimator: Any
    rows: Any = None
    labels: Any = None
    pool: Any = None  # the `Pool` that skal's learner passes to its estimator


def read_learner(learner: Any) -> Learned:
    """Read a learner, a committee or a bare classifier."""
    if hasattr(learner, "learner_list"):
        return _read_committee(learner.learner_list)
    if not hasattr(learner, "X_training"):
        return Learned(learner)
    with getattr(learner, "_lock", nullcontext()):  # another thread may be teaching it
        pool = getattr(learner, "_pool", None)
        return Learned(learner.estimator, learner.X_training, learner.y_training, pool)


def count_labels(learner: Any) -> int:
    """Count the labels held, by all members of a committee."""
    held = (
        getattr(one, "y_training", None) for one in getattr(learner, "learner_list", (learner,))
    )
    return sum(one.shape[0] if issparse(one) else len(one) for one in held if one is not None)


def _read_committee(learners: list[Any]) -> Learned:
    """Return the members' consensus, and the labelled rows that any of them holds."""
    target, *_ = [target_of(one.estimator, one.y_training) for one in learners]
    require(not isinstance(target, Tags), "A committee cannot be read on tags; use one learner")
    fitted = [adapt(one.estimator) for one in learners if can_score(one.estimator)]
    kind = MeanRegressor if isinstance(target, Numbers) else Consensus
    consensus = kind(fitted) if fitted else learners[0].estimator
    taught = [learner for learner in learners if learner.X_training is not None]
    if not taught:
        return Learned(consensus)
    parts = [as_rows(learner.X_training, "X_training") for learner in taught]
    labels = [target.read(one.y_training, X) for one, X in zip(taught, parts, strict=True)]
    X, y = reduce(join, parts), reduce(target.join, labels)
    distinct = np.unique(find_copies(X))
    return Learned(consensus, take(X, distinct), y[distinct])
