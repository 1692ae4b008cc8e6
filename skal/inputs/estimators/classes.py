"""Read a fitted classifier from any library in the same way."""

from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import BaggingClassifier
from sklearn.metrics import accuracy_score
from sklearn.multiclass import OneVsOneClassifier

from skal._arrays import Floats
from skal._checks import require
from skal.inputs.estimators.adapter import Adapter
from skal.inputs.estimators.parts import (
    accept_new_categories,
    final_step,
    is_foreign,
    is_from,
    rebuilt,
    with_attributes,
)
from skal.inputs.estimators.quick import with_quick_scores
from skal.inputs.estimators.scores import SMOOTHING, closest_pairs, posteriors_from_decisions
from skal.inputs.rows import Rows

_HALVES = np.array([[-0.5], [0.5]])


class ClassAdapter(Adapter):
    """A fitted classifier whose predictions are a vector, and whose scores follow ``classes_``.

    Parameters
    ----------
    estimator : classifier
    classes : array, optional
        What 0, 1, ... stand for, if the estimator was fitted on such codes.
    """

    def __init__(self, estimator: Any, classes: NDArray[Any] | None = None) -> None:
        self.wrapped = estimator
        classes = declared_classes(estimator) if classes is None else classes
        self._is_coded = classes is not None
        self.classes_ = np.asarray(estimator.classes_ if classes is None else classes)
        self.has_decisions = hasattr(estimator, "decision_function")
        self._has_pairs = self._is_foreign = False
        self._reader = with_quick_scores(rebuilt(estimator, self._readable))

    def fit(self, X: Rows, y: Any, **fit_params: Any) -> Self:
        """Fit the estimator again, on codes for the labels."""
        codes, classes = as_codes(self.wrapped, np.asarray(y))
        vars(self).pop("_pair_reader", None)
        vars(self).update(vars(ClassAdapter(self.wrapped.fit(X, codes, **fit_params), classes)))
        return self

    def predict(self, X: Rows) -> NDArray[Any]:
        """Predict a class for each row."""
        predicted = np.asarray(self._reader.predict(X))
        if not self._is_foreign:
            return predicted
        predicted = predicted[:, 0] if predicted.shape[1:] == (1,) else predicted
        outputs = np.arange(len(self.classes_)) if self._is_coded else self.classes_
        if predicted.ndim > 1 or not set(predicted.tolist()) <= set(outputs.tolist()):
            return self.classes_[self.logits(X).argmax(axis=1)]  # it has spare outputs
        return self.classes_[predicted.astype(np.intp)] if self._is_coded else predicted

    def score(self, X: Rows, y: Any) -> float:
        """Return the accuracy."""
        return float(accuracy_score(y, self.predict(X)))

    def logits(self, X: Rows) -> Floats:
        """Return ``(rows, classes)`` decision values or, without those, smoothed log posteriors."""
        if self.has_decisions:
            return self._by_class(self._reader.decision_function(X))
        logits = np.log(self._probabilities(X) + SMOOTHING)
        return self._by_class(logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits)

    def posteriors(self, X: Rows) -> Floats:
        """Return ``(rows, classes)`` probabilities: its own, or else made from `decisions`."""
        if not self.has_probabilities:
            return posteriors_from_decisions(self.decisions(X))
        chances = self._probabilities(X)
        is_sound = np.isfinite(chances).all()
        return chances if is_sound else np.nan_to_num(chances, nan=1 / len(self.classes_))

    def decisions(self, X: Rows) -> Floats:
        """Like `logits`, but one-versus-one models give distances to boundaries, and not votes."""
        if self._has_pairs and len(self.classes_) > 2:
            votes, pairs = self.logits(X[:1]), self._pair_reader.decision_function(X)
            # An ensemble such as AdaBoost may ignore its members' decision values.
            if votes.shape != pairs[:1].shape or not np.allclose(votes, pairs[:1]):
                return closest_pairs(pairs, len(self.classes_))
        return self.logits(X)

    @property
    def has_probabilities(self) -> bool:
        """Whether the posteriors are the estimator's own."""
        return hasattr(self.wrapped, "predict_proba")

    def _probabilities(self, X: Rows) -> Floats:
        probabilities = np.asarray(self._reader.predict_proba(X), dtype=float)
        if probabilities.shape[1] == len(self.classes_):
            return probabilities
        kept = self._by_class(probabilities) + 1e-300
        return np.asarray(kept / kept.sum(axis=1, keepdims=True))

    def _by_class(self, scores: Any) -> Floats:
        scores = np.asarray(scores, dtype=float)
        if not np.isfinite(scores).all():  # naive Bayes gives NaN while a class has no variance
            scores = np.nan_to_num(scores, posinf=100.0, neginf=-100.0)
        if scores.ndim == 1 or scores.shape[1] == 1:
            return (scores.ravel() * _HALVES).T
        if scores.shape[1] == len(self.classes_):
            return scores
        # A network has an output for every class, even for those with no label yet.
        outputs = np.arange(len(self.classes_)) if self._is_coded else self.classes_.astype(np.intp)
        return scores[:, outputs]

    def _readable(self, part: Any, is_output: bool) -> Any:
        """Make a part score every row, and every class instead of every pair of classes."""
        shape = getattr(part, "decision_function_shape", None)
        self._is_foreign |= is_foreign(part)
        if is_output and isinstance(part, BaggingClassifier):
            self.has_decisions = False  # it adds up those of members that know different classes
        if is_output and (shape or isinstance(part, OneVsOneClassifier)):
            self._has_pairs = True
        if is_output and shape == "ovo":
            return with_attributes(part, decision_function_shape="ovr")
        return accept_new_categories(part)

    @cached_property
    def _pair_reader(self) -> Any:
        return rebuilt(self._reader, _scoring_pairs)


def declared_classes(estimator: Any) -> NDArray[Any] | None:
    """Return the names that a skorch net was given for its outputs. It still trains on codes."""
    model = final_step(estimator)
    names = getattr(model, "classes", None) if is_from(model, "skorch") else None
    return None if names is None else np.asarray(names)


def as_codes(estimator: Any, y: NDArray[Any]) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """Return each label's position among the classes, declared or found, and those classes."""
    declared = declared_classes(estimator)
    classes = np.unique(y) if declared is None else declared
    code_of = {label: code for code, label in enumerate(classes.tolist())}
    unknown = set(y.tolist()) - set(code_of)
    require(not unknown, f"The labels {sorted(unknown)} are not among the estimator's classes")
    return np.array([code_of[label] for label in y.tolist()], dtype=np.int64), classes


def _scoring_pairs(part: Any, is_output: bool) -> Any:
    if is_output and isinstance(part, OneVsOneClassifier) and hasattr(part, "estimators_"):
        return with_attributes(part, decision_function=partial(_pair_decisions, part))
    if is_output and hasattr(part, "decision_function_shape"):
        return with_attributes(part, decision_function_shape="ovo")
    return part


def _pair_decisions(model: OneVsOneClassifier, X: Rows) -> Floats:
    logits = [ClassAdapter(member).logits(X) for member in model.estimators_]
    return np.stack([pair[:, 0] - pair[:, 1] for pair in logits], axis=1)
