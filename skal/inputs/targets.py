"""What is predicted. The loops ask a target about labels, uncertainty and reward."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier

from skal._arrays import Floats, Positions
from skal._checks import require
from skal.inputs.estimators import Adapter, can_score, check_classifier
from skal.inputs.estimators.parts import final_step
from skal.inputs.estimators.scores import top_gap
from skal.inputs.labels import as_labels, check_class_count, encode
from skal.inputs.rows import Rows

# On accuracy alone, a policy learns to push the classifier towards the largest class.
BALANCED_SHARE = {"blend": 0.3, "accuracy": 0.0, "balanced_accuracy": 1.0}


class Target:
    """One class for each row. Another kind of target overrides these, and joins `target_of`."""

    def read(self, y: Any, X: Rows) -> NDArray[Any]:
        """Return a checked copy of the labels of ``X``."""
        labels = as_labels(y, X)
        check_class_count(len(np.unique(labels)))
        return labels

    def join(self, old: NDArray[Any], new: NDArray[Any]) -> NDArray[Any]:
        """Append labels, refusing to turn numbers into text."""
        require(
            (old.dtype.kind in "UO") == (new.dtype.kind in "UO"),
            f"The new labels, such as {new[:1].tolist()}, and the earlier ones, such as "
            f"{old[:1].tolist()}, mix text with numbers",
        )
        labels = np.concatenate([old, new])
        check_class_count(len(np.unique(labels)))
        return labels

    def strata(self, labels: NDArray[Any]) -> Positions:
        """Return each row's group, from 0, for a split to keep in proportion."""
        return encode(labels)[0]

    def can_fit(self, labels: NDArray[Any]) -> bool:
        """Say whether the labels give a model anything to learn."""
        return bool((labels != labels[:1]).any())

    def constant_model(self, labels: NDArray[Any]) -> Any:
        """Return the model that stands in until one is fitted: it predicts the commonest class."""
        return DummyClassifier().fit(labels, labels)

    def has_opinion(self, model: Adapter) -> bool:
        """Say whether a fitted model can be sure or unsure of a row."""
        require(
            np.ndim(model.classes_[0]) == 0
            and not getattr(final_step(model.wrapped), "multilabel_", False),
            "The estimator has multilabel or multi-output targets, which are not supported",
        )
        check_class_count(len(model.classes_))
        return len(model.classes_) > 1 and can_score(model.wrapped)

    def certainty(self, model: Adapter, X: Rows) -> Floats:
        """Say how sure the model is of each row: the gap between its two highest logits."""
        return top_gap(model.logits(X))

    def reward_weights(self, labels: NDArray[Any], reward: str) -> Floats:
        """Return what a right prediction of each row adds to a reward in `BALANCED_SHARE`."""
        _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        share = BALANCED_SHARE[reward]
        return np.asarray(share / (len(counts) * counts[codes]) + (1 - share) / len(labels))


def target_of(estimator: Any) -> Target:
    """Return what an estimator predicts. One that skal cannot use is a `TypeError`."""
    check_classifier(estimator)
    return Target()
