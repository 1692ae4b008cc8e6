"""Read the opinion of any classifier, fitted on two classes or more, as a logit for each class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.pipeline import Pipeline

# Added to probabilities before the logarithm. It keeps 0 and 1 finite, and gives a forest's votes
# about the range of a regularised linear model's decision function.
SMOOTHING = 0.03


def class_logits(estimator: Any, rows: Any) -> NDArray[np.floating]:
    """Return ``(rows, classes)`` logits, in the order of ``estimator.classes_``."""
    scores = class_scores(estimator, rows)
    return scores[:, None] * [-0.5, 0.5] if scores.ndim == 1 else scores


def class_posteriors(estimator: Any, rows: Any) -> NDArray[np.floating]:
    """Return ``(rows, classes)`` probabilities: its own, or else the softmax of its logits."""
    if not hasattr(estimator, "predict_proba"):
        return softmax(class_logits(estimator, rows), axis=1)
    return np.nan_to_num(estimator.predict_proba(rows), nan=1 / len(estimator.classes_))


def margins(estimator: Any, rows: Any) -> NDArray[np.floating]:
    """Return the gap between each row's two highest logits."""
    scores = class_scores(estimator, rows)
    return np.abs(scores) if scores.ndim == 1 else top_gap(scores)


def top_gap(logits: NDArray[np.floating]) -> NDArray[np.floating]:
    """Subtract the second highest of each row of ``(rows, classes)`` from the highest."""
    ordered = np.sort(logits, axis=1)
    return ordered[:, -1] - ordered[:, -2]


def class_scores(estimator: Any, rows: Any) -> NDArray[np.floating]:
    """Return logits for each class or, for two classes, just their difference."""
    n_classes = len(estimator.classes_)
    if hasattr(estimator, "decision_function"):
        scores = np.asarray(estimator.decision_function(rows), dtype=float)
        if n_classes > 2 and getattr(final_step(estimator), "decision_function_shape", "") == "ovo":
            scores = votes_from_pairs(scores.T, n_classes).T
    else:
        scores = np.log(np.asarray(estimator.predict_proba(rows), dtype=float) + SMOOTHING)
    if not np.isfinite(scores).all():  # naive Bayes gives NaN while a class has no variance
        scores = np.nan_to_num(scores, posinf=100.0, neginf=-100.0)
    if scores.ndim == 2 and scores.shape[1] == 2:
        return scores[:, 1] - scores[:, 0]
    return scores


def votes_from_pairs(decisions: NDArray[np.floating], n_classes: int) -> NDArray[np.floating]:
    """Turn one-versus-one decisions ``(..., pairs, rows)`` into ``(..., classes, rows)``.

    As in `SVC`, a class scores its votes, plus less than a third of a vote for its confidence.
    """
    first, second = np.triu_indices(n_classes, 1)
    classes = np.eye(n_classes, dtype=decisions.dtype)
    sides = classes[:, first] - classes[:, second]
    votes = sides @ (decisions >= 0).astype(decisions.dtype)
    votes += classes[:, second].sum(axis=1, keepdims=True)
    confidence = sides @ decisions
    return votes + confidence / (3 * (np.abs(confidence) + 1))


def final_step(estimator: Any) -> Any:
    """Find the classifier inside pipelines and fitted searches."""
    if isinstance(estimator, Pipeline):
        return final_step(estimator.steps[-1][1])
    return (
        final_step(estimator.best_estimator_)
        if hasattr(estimator, "best_estimator_")
        else estimator
    )
