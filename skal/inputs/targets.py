"""What is predicted: a class, a number or tags. The loops ask a target all about labels."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import accuracy_score, r2_score

from skal._arrays import Floats, Positions
from skal._checks import require
from skal.inputs.estimators import (
    Adapter,
    TagAdapter,
    adapt,
    can_score,
    check_estimator,
    is_fitted,
    is_regressor,
    predicts_tags,
)
from skal.inputs.estimators.scores import top_gap
from skal.inputs.labels import (
    as_labels,
    as_numbers,
    as_partial_labels,
    check_class_count,
    check_none_missing,
    encode,
)
from skal.inputs.rows import Rows, aligned, as_rows
from skal.inputs.tags import Marks, TagForm, are_tags, as_marks

Labels = NDArray[Any]
"""A vector, whatever the target: a class, a float or a frozenset of tags for each row."""

# On accuracy alone, a policy learns to push the classifier towards the largest class.
BALANCED_SHARE = {"blend": 0.3, "accuracy": 0.0, "balanced_accuracy": 1.0}
NUMBER_STRATA, ROWS_IN_STRATUM = 5, 4


class Target(ABC):
    """A kind of label. A new kind implements this, and joins `target_of`."""

    name: ClassVar[str]  # for messages
    metric: ClassVar[str]  # the scorer by which learning curves are measured
    needs: ClassVar[str]  # what `can_fit` asks for

    @abstractmethod
    def read(self, y: Any, X: Rows) -> Labels:
        """Return a checked copy of the labels of ``X``."""

    def read_partial(self, y: Any, X: Rows) -> Labels:
        """Like `read`, but only the shape is checked, and labels may be missing."""
        return as_partial_labels(y, X)

    def including(self, labels: Labels, y: Any) -> Self:
        """Return a target that can also `write` these labels, which were read from ``y``."""
        return self

    def write(self, labels: Labels) -> Any:
        """Undo `read`: return labels as the user gives them, and as `fit_clone` takes them."""
        return labels

    def join(self, old: Labels, new: Labels) -> Labels:
        """Append labels."""
        return np.concatenate([old, new])

    @abstractmethod
    def strata(self, labels: Labels) -> Positions:
        """Return each row's group, from 0, for a split to keep in proportion."""

    def can_fit(self, labels: Labels) -> bool:
        """Say whether the labels give a model anything to learn."""
        return bool((labels != labels[:1]).any())

    @abstractmethod
    def constant_model(self, labels: Labels) -> Any:
        """Return the model that stands in until one is fitted. It ignores the rows."""

    def has_opinion(self, model: Adapter) -> bool:
        """Say whether a fitted model can tell rows apart."""
        return can_score(model.wrapped)

    def certainty(self, model: Adapter, X: Rows) -> Floats:
        """Say how sure the model is of each row, from 0 up. Most regressors cannot say."""
        return np.zeros(X.shape[0])

    @abstractmethod
    def merits(self, model: Adapter, X: Rows, labels: Labels) -> Floats:
        """Say how well the model predicts each row; higher is better."""

    def score(self, model: Adapter, X: Any, y: Any, weights: Any = None) -> float:
        """Return what scikit-learn's ``score`` does: by default, the share of rows wholly right."""
        y, weights = aligned(y, X, "labels"), aligned(weights, X, "weights")
        return float(self._score(model, X, y, weights))

    def _score(self, model: Adapter, X: Any, y: Any, weights: Any) -> Any:
        return accuracy_score(y, model.predict(X), sample_weight=weights)

    def reward_weights(self, labels: Labels, reward: str) -> Floats:
        """Return what a right prediction of each row adds to a reward in `BALANCED_SHARE`."""
        raise ValueError(f"The reward {reward!r} is for classes, and the labels are {self.name}.")


class Classes(Target):
    """One class for each row: text, a boolean or a whole number."""

    name, metric, needs = "classes", "accuracy", "two classes"

    def read(self, y: Any, X: Rows) -> Labels:
        """Refuse measurements, and more than one class for a row."""
        labels = as_labels(y, X)
        check_class_count(len(np.unique(labels)))
        return labels

    def join(self, old: Labels, new: Labels) -> Labels:
        """Append labels, refusing to turn numbers into text."""
        require(
            (old.dtype.kind in "UO") == (new.dtype.kind in "UO"),
            f"The new labels, such as {new[:1].tolist()}, and the earlier ones, such as "
            f"{old[:1].tolist()}, mix text with numbers",
        )
        labels = np.concatenate([old, new])
        check_class_count(len(np.unique(labels)))
        return labels

    def strata(self, labels: Labels) -> Positions:
        """Group rows by class."""
        return encode(labels)[0]

    def constant_model(self, labels: Labels) -> Any:
        """Predict the commonest class."""
        return DummyClassifier().fit(labels, labels)

    def has_opinion(self, model: Adapter) -> bool:
        """Say whether the model knows two classes, and can score rows."""
        check_class_count(len(model.classes_))
        return len(model.classes_) > 1 and can_score(model.wrapped)

    def certainty(self, model: Adapter, X: Rows) -> Floats:
        """Return the gap between each row's two highest logits."""
        return top_gap(model.logits(X))

    def merits(self, model: Adapter, X: Rows, labels: Labels) -> Floats:
        """Return 1 for a right prediction, and 0 for a wrong one."""
        return np.asarray(model.predict(X) == labels, dtype=float)

    def reward_weights(self, labels: Labels, reward: str) -> Floats:
        """Blend equal weights for rows with equal weights for classes."""
        _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        share = BALANCED_SHARE[reward]
        return np.asarray(share / (len(counts) * counts[codes]) + (1 - share) / len(labels))


class Numbers(Target):
    """One measurement for each row, for a regressor."""

    name, metric, needs = "numbers", "r2", "two different numbers"

    def read(self, y: Any, X: Rows) -> Labels:
        """Return finite floats."""
        return as_numbers(y, X)

    def strata(self, labels: Labels) -> Positions:
        """Group rows by quantile, so that both sides of a split span the range."""
        count = int(np.clip(len(labels) // ROWS_IN_STRATUM, 2, NUMBER_STRATA))
        ranks = np.argsort(np.argsort(labels, kind="stable"))
        return ranks * count // len(labels)

    def constant_model(self, labels: Labels) -> Any:
        """Predict the mean."""
        return DummyRegressor().fit(labels, labels)

    def merits(self, model: Adapter, X: Rows, labels: Labels) -> Floats:
        """Return the absolute errors, negated."""
        return np.asarray(-np.abs(model.predict(X) - labels))

    def _score(self, model: Adapter, X: Any, y: Any, weights: Any) -> Any:
        return r2_score(y, model.predict(X), sample_weight=weights)


@dataclass(frozen=True)
class Tags(Target):
    """Any number of tags for each row, even none. ``form`` is how the user writes them."""

    name, metric, needs = "tags", "f1_micro", "two rows whose tags differ"
    form: TagForm

    def read(self, y: Any, X: Rows) -> Labels:
        """Return a frozenset for each row."""
        labels = self.form.read(y, X)
        check_none_missing(labels, ". A row that has no tags takes an empty set, or zeros")
        self.including(labels, y).names(labels)  # which checks their kind and number
        return labels

    def read_partial(self, y: Any, X: Rows) -> Labels:
        """Return a frozenset for each row, or `None` if it has no answer."""
        return self.form.read(y, X)

    def including(self, labels: Labels, y: Any) -> Self:
        """Give a frame a column for each new tag."""
        return type(self)(self.form.including(labels, y))

    def names(self, labels: Labels) -> list[Any]:
        """List the tags, in the order of the columns of `marks` and of a model fitted on these."""
        return self.form.names(labels)

    def marks(self, labels: Labels) -> Marks:
        """Return ``(rows, tags)`` booleans."""
        return as_marks(labels, self.names(labels))

    def write(self, labels: Labels) -> Any:
        """Return the columns or the sets that the user gave."""
        return self.form.write(self.marks(labels), self.names(labels))

    def strata(self, labels: Labels) -> Positions:
        """Group rows by their rarest tag. Those with none are a group too."""
        marks = self.marks(labels)
        counts = np.where(marks, marks.sum(axis=0), np.inf)
        return encode(np.c_[counts, np.full(len(marks), len(marks) + 1)].argmin(axis=1))[0]

    def constant_model(self, labels: Labels) -> Any:
        """Predict the tags that most rows have."""
        return TagAdapter.constant(self.form, self.names(labels), self.marks(labels))

    def has_opinion(self, model: Adapter) -> bool:
        """Refuse a model that was fitted on classes."""
        require(isinstance(model, TagAdapter), _FITTED_ON_CLASSES)
        return can_score(model)

    def certainty(self, model: Adapter, X: Rows) -> Floats:
        """Return the size of the log odds of each row's least certain tag."""
        return np.asarray(np.abs(model.logits(X)).min(axis=1))

    def merits(self, model: Adapter, X: Rows, labels: Labels) -> Floats:
        """Return the number of wrong tags, negated."""
        predicted = self.form.read(model.predict(X), X)
        return -np.array([len(a ^ b) for a, b in zip(predicted, labels, strict=True)], dtype=float)

    def _score(self, model: Adapter, X: Any, y: Any, weights: Any) -> Any:
        labels = self.read(y, rows := as_rows(X, "X"))
        return np.average(self.merits(model, rows, labels) == 0, weights=weights)


def target_of(estimator: Any, y: Any = None) -> Target:
    """Tell what is predicted: numbers by the estimator, and tags by the labels or by its fit.

    An estimator that skal cannot use is a `TypeError`.
    """
    check_estimator(estimator)
    if is_regressor(estimator):
        return Numbers()
    if y is not None and are_tags(y):
        return Tags(TagForm.of(y))
    if is_fitted(estimator) and predicts_tags(estimator):
        return Tags(adapt(estimator).form)
    return Classes()


_FITTED_ON_CLASSES = "The labels are tags, and the estimator was fitted on one class for each row"
