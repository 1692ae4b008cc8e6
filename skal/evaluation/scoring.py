"""Score a model on a test set, by one metric or several."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import check_scoring

from skal.inputs.estimators import adapt
from skal.inputs.targets import Target

Scorer = Callable[[Any, Any, NDArray[Any]], Mapping[str, float]]

# Each target's own metric. scikit-learn's checks would be a fifth of a trial on small data.
_QUICK: dict[str, Callable[[NDArray[Any], NDArray[Any]], Any]] = {
    "accuracy": lambda y, guess: np.mean(guess == y),
    "r2": lambda y, guess: 1 - np.mean((guess - y) ** 2) / y.var() if y.var() else 0.0,
    "f1_micro": lambda y, guess: 2 * (y * guess).sum() / max(y.sum() + guess.sum(), 1),
}


def scorer_for(target: Target, estimator: Any, scoring: Any) -> Scorer:
    """Return a function of a model, test rows and their labels. `compare` describes ``scoring``."""
    if scoring is None or scoring == target.metric:
        return partial(_quick_score, target.metric)
    return partial(_score, check_scoring(estimator, scoring), scoring)


def _quick_score(metric: str, model: Any, X: Any, y: NDArray[Any]) -> Mapping[str, float]:
    return {metric: float(_QUICK[metric](y, adapt(model).predict(X)))}


def _score(scorer: Callable[..., Any], scoring: Any, *arguments: Any) -> Mapping[str, float]:
    result = scorer(*arguments)
    if isinstance(result, Mapping):
        return result
    return {scoring if isinstance(scoring, str) else "score": result}
