"""Training a policy for regression."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge, RidgeCV
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR

from skal import FewLabelRegressor, MetaRLQueryStrategy, Policy, fit_policy, method_settings
from skal.training.simulator import simulator_for
from skal.training.simulator.itself import ItselfSimulator

X, y = make_friedman1(200, 5, noise=0.5, random_state=0)
X, y = scale(X), scale(y)
SMALL = replace(method_settings("regression"), pool_size=30, test_size=60, rollouts=2, warm_tasks=2)
QUICK = {"budget": 4, "n_iter": 2, "n_warm_iter": 2, "settings": SMALL, "verbose": False}


def simulated(estimator, n_labelled):
    simulator = simulator_for(estimator)(estimator, [X[:, :2], X], np.stack([y, y]), 0, 100)
    return simulator.logits(np.array([1]), np.arange(n_labelled)[None], 100, 200)[0, 0]


@pytest.mark.parametrize("n_labelled", [3, 40])
@pytest.mark.parametrize(
    "estimator", [Ridge(3), RidgeCV((0.1, 3, 30)), KernelRidge(0.2, kernel="rbf"), SVR()], ids=repr
)
def test_solvers_agree_with_scikit_learn(estimator, n_labelled):
    expected = clone(estimator).fit(X[:n_labelled], y[:n_labelled]).predict(X[100:])
    np.testing.assert_allclose(simulated(estimator, n_labelled), expected, atol=1e-4)
    assert (simulator_for(estimator) is ItselfSimulator) == isinstance(estimator, SVR)


@pytest.mark.parametrize(
    "estimator",
    [RandomForestRegressor(150, random_state=0), GradientBoostingRegressor(random_state=0)],
    ids=repr,
)
def test_trees_agree_with_scikit_learn_but_for_their_random_numbers(estimator):
    expected = clone(estimator).fit(X[:60], y[:60]).predict(X[100:])
    assert simulator_for(estimator) is not ItselfSimulator
    assert np.std(simulated(estimator, 60) - expected) < 0.12 * expected.std()


def test_the_few_label_regressor_is_simulated_as_it_runs():
    expected = FewLabelRegressor().fit(X[:20], y[:20], X_pool=X[:100]).predict(X[100:])
    np.testing.assert_allclose(simulated(FewLabelRegressor(), 20), expected, atol=5e-3)


@pytest.mark.parametrize("estimator", [Ridge(), LinearRegression()], ids=repr)
def test_a_regressor_brings_its_method_and_any_unit_the_same_policy(estimator, tmp_path):
    policy, scaled = (fit_policy([(X, y * unit)], estimator, **QUICK) for unit in (1, 2.0**90))
    np.testing.assert_equal(policy.weights, scaled.weights)
    assert [record["stage"] for record in policy.history] == ["warm start"] * 2 + ["evolution"] * 2
    assert policy.training[0]["method"] == "regression"
    policy.save(tmp_path / "mine.safetensors")
    assert (
        len(MetaRLQueryStrategy(tmp_path / "mine.safetensors").query(Ridge(), X, n_instances=3))
        == 3
    )


def test_training_learns_to_avoid_rows_that_teach_nothing():
    """Most rows huddle at the origin, where a label says nothing of the slopes."""
    rng = np.random.default_rng(0)
    is_far = rng.random(400) < 0.2
    rows = rng.normal(size=(400, 3)) * np.where(is_far, 1, 0.05)[:, None]
    labels = rows.sum(axis=1) + rng.normal(0, 0.3, 400)
    settings = replace(SMALL, vary_tasks=False, situations=SMALL.situations[1:2], warm_tasks=4)
    options = {"budget": 6, "n_iter": 0, "n_warm_iter": 12, "settings": settings}
    policy = fit_policy([(rows, labels)], Ridge(), **QUICK | options)
    seen = np.flatnonzero(~is_far)[:3]
    model = Ridge().fit(rows[seen], labels[seen])
    assert is_far[MetaRLQueryStrategy(policy).query(model, rows, rows[seen], labels[seen], 4)].all()


def test_training_goes_on_from_the_shipped_policy_with_any_reward():
    options = {"policy": "regression", "reward": lambda y, guess: -np.abs(y - guess).mean()}
    policy = fit_policy([(X, y)], Ridge(), **QUICK | options)
    assert policy.training[:-1] == Policy.load("regression").training
    assert policy.history[-1]["score"] < 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"policy": "default"}, "is for numbers, and the network .* is for classes"),
        ({"reward": "accuracy"}, r"one of \['r2'\]"),
        ({"estimator": [Ridge(), SVC()]}, "needs a regressor"),
        ({"datasets": [(X, 0 * y)]}, "never varies"),
        ({"datasets": [(X, np.r_[y[1:], np.nan])]}, "missing"),
    ],
)
def test_bad_input_names_its_cause(change, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fit_policy(**{"datasets": [(X, y)], "estimator": Ridge()} | QUICK | change)
