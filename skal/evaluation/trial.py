"""One trial of simulated labelling: a split and a start, played by every strategy."""

import copy
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.dummy import DummyClassifier
from sklearn.exceptions import FitFailedWarning

from skal._checks import require
from skal.inputs.estimator import is_fitted, seeded_clone
from skal.inputs.labels import encode, turns
from skal.inputs.rows import Rows, as_rows, take
from skal.learner import ActiveLearner
from skal.state.sample import Positions

Strategy = Callable[..., Any]
Curve = list[dict[str, float]]


@dataclass(frozen=True)
class Protocol:
    """What all trials share. `compare` documents the fields."""

    X: Rows
    y: NDArray[Any]
    estimator: Any
    transformer: Any
    scorer: Callable[..., Mapping[str, float]]
    n_test: NDArray[np.intp]  # for each class, in the order of `encode`
    n_pool: int  # with the starting rows
    n_initial: int | None
    batches: list[int]

    def run(self, strategies: Mapping[str, Strategy], seed: int) -> dict[str, Curve]:
        """Return each strategy's test scores after each round."""
        pool, test = self._split(np.random.default_rng(seed))
        X_pool, X_test = take(self.X, pool), take(self.X, test)
        if self.transformer is not None:
            transformer = seeded_clone(self.transformer, seed)
            X_pool = as_rows(transformer.fit_transform(X_pool), "The transformer's result")
            X_test = transformer.transform(X_test)
        curves = {}
        for name, strategy in strategies.items():
            try:
                learner = ActiveLearner(
                    seeded_clone(self.estimator, seed), _reseeded(strategy, seed), random_state=seed
                )
                with warnings.catch_warnings(action="ignore", category=FitFailedWarning):
                    curves[name] = self._play(learner, X_pool, self.y[pool], X_test, self.y[test])
            except Exception as error:
                error.add_note(f"This happened while simulating the strategy {name!r}.")
                raise
        return curves

    def _split(self, rng: np.random.Generator) -> tuple[Positions, Positions]:
        """Return a shuffled pool, whose first rows are the start, and a stratified test set."""
        rows = rng.permutation(len(self.y))
        codes = encode(self.y)[0][rows]
        tested = turns(codes) < self.n_test[codes]
        pool = rng.permutation(rows[~tested])
        if self.n_initial is None:
            firsts = np.sort(np.unique(self.y[pool], return_index=True)[1])
            pool = np.r_[pool[firsts], rng.permutation(np.delete(pool, firsts))]
        return pool[: self.n_pool], rows[tested]

    def _play(
        self, learner: ActiveLearner, X: Rows, y: NDArray[Any], X_test: Rows, y_test: NDArray[Any]
    ) -> Curve:
        n_initial = len(self.n_test) if self.n_initial is None else self.n_initial
        start, left = np.split(np.arange(len(y)), [n_initial])
        if n_initial:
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
                model = DummyClassifier().fit(learner.X_training, learner.y_training)
            curve.append(dict(self.scorer(model, X_test, y_test)))
        return curve


def _reseeded(strategy: Strategy, seed: int) -> Strategy:
    """Copy a strategy, so that no trial inherits another's state or repeats its random draws."""
    fresh: Any = copy.deepcopy(strategy)
    if hasattr(fresh, "get_params") and "random_state" in fresh.get_params(deep=False):
        fresh.set_params(random_state=seed)
    return fresh
