"""One trial of simulated labelling: a split and a start, played by every strategy."""

import copy
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._checks import require
from skal._threads import one_blas_thread
from skal.evaluation.splits import Splitter
from skal.inputs.estimators import is_fitted, seeded_clone
from skal.inputs.rows import Rows, as_rows, take
from skal.inputs.targets import target_of
from skal.learner import ActiveLearner, unattended

Strategy = Callable[..., Any]
Curve = list[dict[str, float]]


@dataclass(frozen=True)
class Protocol:
    """What all trials share. `compare` documents the fields."""

    X: Rows
    y: NDArray[Any]
    transformer: Any
    scorer: Callable[..., Mapping[str, float]]
    splitter: Splitter
    batches: list[int]

    @one_blas_thread()
    def run(self, learners: Mapping[str, ActiveLearner], seed: int) -> dict[str, Curve]:
        """Return each learner's test scores after each round."""
        pool, test = self.splitter.split(seed)
        X_pool, X_test = take(self.X, pool), take(self.X, test)
        if self.transformer is not None:
            transformer = seeded_clone(self.transformer, seed)
            X_pool = as_rows(transformer.fit_transform(X_pool), "The transformer's result")
            X_test = transformer.transform(X_test)
        curves = {}
        for name, given in learners.items():
            try:
                learner = ActiveLearner(
                    seeded_clone(given.estimator, seed),
                    _reseeded(given.query_strategy, seed),
                    random_state=seed,
                ).set_pool(X_pool)
                with unattended():
                    curves[name] = self._play(learner, X_pool, self.y[pool], X_test, self.y[test])
            except Exception as error:
                error.add_note(f"This happened while simulating the strategy {name!r}.")
                raise
        return curves

    def _play(
        self, learner: ActiveLearner, X: Rows, y: NDArray[Any], X_test: Rows, y_test: NDArray[Any]
    ) -> Curve:
        start, left = np.split(np.arange(len(y)), [self.splitter.n_initial])
        if len(start):
            learner.teach(take(X, start), y[start])
        curve = []
        for batch in self.batches:
            picks, rows = learner.query(take(X, left), batch)
            require(
                len(picks) == len(np.unique(left[picks])) == batch,
                f"The strategy was asked for {batch} distinct rows, and returned {picks}",
            )
            learner.teach(rows, y[left[picks]])
            left = np.delete(left, picks)
            model = learner.estimator
            if not is_fitted(model):
                target = target_of(model, learner.y_training)
                model = target.constant_model(target.read(learner.y_training, learner.X_training))
            curve.append(dict(self.scorer(model, X_test, y_test)))
        return curve


def _reseeded(strategy: Strategy, seed: int) -> Strategy:
    """Copy a strategy, so that no trial inherits another's state or repeats its random draws."""
    fresh: Any = copy.deepcopy(strategy)
    if hasattr(fresh, "get_params") and "random_state" in fresh.get_params(deep=False):
        fresh.set_params(random_state=seed)
    return fresh
