"""Keep a model that arrived fitted, until the labels make a better one."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Positions
from skal.inputs.estimators.adapter import adapt
from skal.inputs.estimators.fitting import TooFewLabelsError
from skal.inputs.examples import Examples
from skal.inputs.rows import Rows

FOLDS = 3
LABELS_PER_CLASS = 10  # with this many on average, a class that has none is taken to be gone

KEPT = (
    "The model arrived fitted, and a refit would forget what it knows. So it stays in use until a "
    "refit on the labels taught beats it in cross-validation. To refit at once, pass the rows that "
    "it was fitted on as X_training, or pass an unfitted model."
)
REFITTED = (
    "The model arrived fitted, and has been refitted on X_training alone. If it was fitted on "
    "other rows, leave X_training out and use teach: it then stays until a refit beats it."
)


def is_same_model(first: Any, second: Any, X: Rows) -> bool:
    """Say whether two classifiers score some rows alike, as they do if fitted on the same."""
    ours, theirs = adapt(first).logits(X), adapt(second).logits(X)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 1e-3, 1e-3)


def is_outgrown(pretrained: Any, examples: Examples, fit: Callable[[Examples], Any]) -> bool:
    """Say whether a classifier that ``fit`` makes from the examples is the better one."""
    model = adapt(pretrained)
    unlabelled = set(model.classes_.tolist()) - set(examples.labels.tolist())
    if unlabelled and len(examples) < LABELS_PER_CLASS * len(model.classes_):
        return False

    def hits(classifier: Any, some: Examples) -> NDArray[np.bool_]:
        return np.asarray(adapt(classifier).predict(some.rows) == some.labels)

    try:
        return wins_cross_validation(
            lambda train, test: hits(fit(examples.take(train)), examples.take(test)),
            hits(model, examples),
        )
    except TooFewLabelsError:
        return False


def wins_cross_validation(
    refit_scores: Callable[[Positions, Positions], Any], rival_scores: NDArray[Any]
) -> bool:
    """Say whether refits beat a rival on held-out examples, by a sign test at two deviations.

    ``refit_scores`` fits on the examples at its first positions, and scores each at its second.
    """
    if len(rival_scores) < 2 * FOLDS:
        return False
    folds, signs = np.arange(len(rival_scores)) % FOLDS, np.zeros(len(rival_scores))
    for fold in range(FOLDS):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        signs[test] = np.sign(np.asarray(refit_scores(train, test), float) - rival_scores[test])
    return bool(signs.sum() > 2 * np.sqrt(np.count_nonzero(signs)))
