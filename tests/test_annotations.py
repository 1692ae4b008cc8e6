"""Annotations may name what only a type checker imports: in users' code, and in skal's."""

import inspect
from typing import TYPE_CHECKING

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression

import skal
import skal.baselines
import skal.stream
from skal import ActiveLearner
from skal.encoding.pool import takes_pool

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

X, y = load_iris(return_X_y=True)


def test_a_users_strategy():
    def last(learner, rows: ArrayLike):
        return [len(rows) - 1]

    assert ActiveLearner(query_strategy=last).query(X)[0].tolist() == [149]


def test_a_users_estimator_gets_its_weights():
    class Weighing(LogisticRegression):
        def fit(self, X: ArrayLike, y, sample_weight=None):
            self.total_ = sample_weight.sum()
            return super().fit(X, y)

    learner = ActiveLearner(Weighing()).teach(X[::25], y[::25], sample_weight=np.full(6, 2.0))
    assert learner.estimator.total_ == 12


def test_a_users_estimator_may_take_the_pool():
    class Pooled(LogisticRegression):
        def fit(self, X: ArrayLike, y, X_pool=None): ...
        def encode(self, X, X_pool=None): ...

    assert takes_pool(Pooled())


@pytest.mark.parametrize("module", [skal, skal.stream, skal.baselines])
def test_skals_own_signatures_can_be_read(module):
    public = [getattr(module, name) for name in module.__all__]
    methods = [one for kind in filter(inspect.isclass, public) for one in vars(kind).values()]
    signatures = [inspect.signature(one) for one in public + methods if inspect.isfunction(one)]
    assert any(one.return_annotation is not one.empty for one in signatures)
