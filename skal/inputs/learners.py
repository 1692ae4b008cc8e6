"""Read any learner, even a modAL `Committee`, as one estimator and its labels."""

from contextlib import nullcontext
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal.inputs.estimators.adapter import Adapter, adapt
from skal.inputs.estimators.checks import can_score, check_classifier
from skal.inputs.estimators.fitting import blank_clone
from skal.inputs.identity import fingerprints
from skal.inputs.labels import as_labels, join_labels
from skal.inputs.rows import Rows, as_rows, join, take


class Consensus:
    """The mean posterior of fitted classifiers, which may know different classes."""

    def __init__(self, members: list[Adapter]) -> None:
        self._members = members
        self.estimator = members[0].wrapped  # stands for them all where one is cloned or inspected
        self.classes_ = np.unique(np.concatenate([member.classes_ for member in members]))

    def __sklearn_clone__(self) -> Any:
        return blank_clone(self.estimator)

    def predict_proba(self, X: Rows) -> NDArray[np.float64]:
        """Return ``(rows, classes)`` probabilities."""
        votes = np.zeros((X.shape[0], len(self.classes_)))
        for member in self._members:
            votes[:, np.searchsorted(self.classes_, member.classes_)] += member.posteriors(X)
        return votes / len(self._members)


def read_learner(learner: Any) -> tuple[Any, Any, Any]:
    """Return the estimator, labelled rows and labels of a learner, committee or bare classifier."""
    if hasattr(learner, "learner_list"):
        return _read_committee(learner.learner_list)
    if hasattr(learner, "X_training"):
        with getattr(learner, "_lock", nullcontext()):  # another thread may be teaching it
            return learner.estimator, learner.X_training, learner.y_training
    return learner, None, None


def _read_committee(learners: list[Any]) -> tuple[Any, Rows | None, NDArray[Any] | None]:
    """Return the members' consensus, and the labelled rows that any of them holds."""
    estimators = [check_classifier(learner.estimator) for learner in learners]
    fitted = [adapt(one) for one in estimators if can_score(one)]
    consensus = Consensus(fitted) if fitted else estimators[0]
    taught = [learner for learner in learners if learner.X_training is not None]
    if not taught:
        return consensus, None, None
    parts = [as_rows(learner.X_training, "X_training") for learner in taught]
    labels = [as_labels(one.y_training, X) for one, X in zip(taught, parts, strict=True)]
    X, y = reduce(join, parts), reduce(join_labels, labels)
    distinct = np.sort(np.unique(fingerprints(X, np.arange(len(y))), return_index=True)[1])
    return consensus, take(X, distinct), y[distinct]
