"""Keep a model that arrived fitted, until the labels make a better one."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.inputs.estimators import TooFewLabelsError, adapt, is_regressor
from skal.inputs.examples import Examples
from skal.inputs.rows import Rows
from skal.inputs.targets import Classes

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
    """Say whether two models score some rows alike, as they do if fitted on the same."""
    if is_regressor(first):
        ours, theirs = adapt(first).predict(X), adapt(second).predict(X)
        return np.allclose(ours, theirs, 1e-9, 1e-3 * ours.std())  # in any unit
    ours, theirs = adapt(first).logits(X), adapt(second).logits(X)
    return ours.shape == theirs.shape and np.allclose(ours, theirs, 1e-3, 1e-3)


def is_outgrown(pretrained: Any, examples: Examples, fit: Callable[[Examples], Any]) -> bool:
    """Say whether a model that ``fit`` makes from the examples is the better one."""
    if isinstance(examples.target, Classes):
        classes = adapt(pretrained).classes_.tolist()
        unlabelled = set(classes) - set(examples.labels.tolist())
        if unlabelled and len(examples) < LABELS_PER_CLASS * len(classes):
            return False

    def merits(model: Any, some: Examples) -> Floats:
        return some.target.merits(adapt(model), some.rows, some.labels)

    try:
        return wins_cross_validation(
            lambda train, test: merits(fit(examples.take(train)), examples.take(test)),
            merits(pretrained, examples),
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
