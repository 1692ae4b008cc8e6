"""Regressors through the learner, the estimator and `compare`."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from modAL.disagreement import max_std_sampling
from modAL.models import ActiveLearner as ModalLearner
from modAL.models import CommitteeRegressor
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from skal import (
    ActiveLearner,
    ActiveLearningClassifier,
    ActiveLearningRegressor,
    FewLabelRegressor,
    MetaRLQueryStrategy,
    compare,
    plot_picks,
)
from skal.baselines import RandomSampling

X = np.random.default_rng(0).normal(size=(120, 2))
Y = X @ [3.0, -1.0] + 0.5


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize(
    "estimator",
    [
        FewLabelRegressor(),
        make_pipeline(StandardScaler(), Ridge()),
        RandomForestRegressor(8),
        GaussianProcessRegressor(alpha=0.01),
        GridSearchCV(Ridge(), {"alpha": [0.1, 1]}, cv=3, scoring="neg_mean_squared_error"),
        TransformedTargetRegressor(Ridge(), transformer=StandardScaler()),
    ],
    ids=lambda one: type(one).__name__,
)
def test_any_regressor_learns_from_a_cold_start_and_is_saved(estimator, tmp_path):
    learner = ActiveLearner(estimator)
    with pytest.raises(NotFittedError):
        learner.predict(X)
    for count in (1, 1, 28):
        positions, rows = learner.query(X, count)
        learner.teach(rows, Y[positions])
    assert learner.score(X, Y) == r2_score(Y, learner.predict(X)) > 0.75
    learner.save(tmp_path / "numbers.skal")
    for twin in ActiveLearner.load(tmp_path / "numbers.skal"), clone(learner):
        np.testing.assert_array_equal(twin.predict(X), learner.predict(X))
        assert is_regressor(twin)
        assert not is_classifier(twin)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(st.floats(-1e12, 1e12) | st.integers(-9, 9), min_size=1, max_size=6))
def test_numbers_are_kept_exactly(numbers):
    learner = ActiveLearner(KNeighborsRegressor(1))
    for row, number in enumerate(numbers):
        learner.teach(X[[row]], [number])
    assert learner.y_training.tolist() == numbers
    np.testing.assert_allclose(learner.predict(X[: len(numbers)]), numbers)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([1.0, np.nan], r"missing.*\[1\]"),
        (pd.array([1.0, pd.NA]), "missing"),
        ([np.inf, 1.0], r"\[0\] are infinite"),
        ([1.0, "2"], "needs a number"),
        (np.array(["1", "2"]), "needs a number"),
        ([{"a"}, {"b"}], "use a classifier"),
        (np.ones((2, 2)), "Multi-output"),
        ([-5.0, 1.0], "out of the valid range"),
    ],
)
def test_bad_numbers_are_named_and_change_nothing(bad, message):
    learner = ActiveLearner(PoissonRegressor()).teach(X[:3], [1.5, 2.5, 4])
    with pytest.raises(ValueError, match=message):
        learner.teach(X[3:5], bad)
    assert learner.y_training.tolist() == [1.5, 2.5, 4]


def test_a_classifier_given_measurements_says_how_to_choose():
    with pytest.raises(ValueError, match=r"ActiveLearner\(FewLabelRegressor\(\)\)"):
        ActiveLearner().teach(X[:3], Y[:3])
    with pytest.raises(TypeError, match="use ActiveLearningRegressor"):
        ActiveLearningClassifier(Ridge()).fit(X, Y)
    with pytest.raises(TypeError, match="use ActiveLearningClassifier"):
        ActiveLearningRegressor(LogisticRegression()).fit(X, Y)


def test_labels_wait_for_a_regressor_that_needs_more():
    with pytest.warns(FitFailedWarning, match="labels are kept"):
        learner = ActiveLearner(KNeighborsRegressor()).teach(X[:2], Y[:2])
    assert learner.teach(X[2:60], Y[2:60]).score(X, Y) > 0.7


def test_corrections_and_weights_reach_the_fit():
    learner = ActiveLearner(LinearRegression()).teach(X[:9], np.r_[99, 99, 99, Y[3:9]])
    learner.correct(X[:1], Y[:1]).forget(X[1:2]).fit(sample_weight=[1, 0, *[1] * 6])
    np.testing.assert_allclose(learner.predict(X), Y, atol=1e-9)


def test_unseen_categories_are_predicted():
    learner = ActiveLearner(make_pipeline(OneHotEncoder(), Ridge()))
    assert learner.teach([["a"], ["b"]], [1.0, 3.0]).predict([["c"]]) == pytest.approx(2)


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_a_pretrained_regressor_stays_until_it_is_beaten(unit):
    for known, stays in (Y, True), (Y[::-1], False):
        model = Ridge().fit(X, known * unit)
        with pytest.warns(UserWarning, match="arrived fitted"):
            learner = ActiveLearner(model).teach(X[:3], Y[:3] * unit)
        assert (learner.teach(X[3:30], Y[3:30] * unit).estimator is model) == stays


def test_modal_reads_a_gaussian_process():
    learner = ActiveLearner(GaussianProcessRegressor(), max_std_sampling).teach(X[:9], Y[:9])
    assert learner.query(X)[0] == learner.estimator.predict(X, return_std=True)[1].argmax()


def test_the_policy_reads_a_modal_committee_of_regressors():
    members = [ModalLearner(Ridge(), X_training=X[at], y_training=Y[at]) for at in ([0, 1], [2, 3])]
    positions, _ = CommitteeRegressor(members, MetaRLQueryStrategy()).query(X[:8], n_instances=4)
    assert sorted(positions) == [4, 5, 6, 7]


def test_the_regressor_reads_only_its_budget_in_cross_validation():
    pipeline = make_pipeline(StandardScaler(), ActiveLearningRegressor(Ridge(), 12, 6))
    assert cross_val_score(pipeline, X, Y, cv=2).min() > 0.95
    model = pipeline[-1].fit(X, np.where(np.arange(120) < 40, Y, np.nan))
    assert len(model.queried_indices_) == 12
    assert model.queried_indices_.max() < 40


@parametrize_with_checks([ActiveLearningRegressor(Ridge(), 60, 60, RandomSampling())])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_compare_measures_r2():
    options = {"budget": 4, "batch_size": 2, "n_trials": 2, "verbose": False}
    result = compare(X, Y, Ridge(), **options)
    own = compare(X, Y, strategies={"skal": ActiveLearner(Ridge())}, scoring=["r2"], **options)
    assert (result.strategies, result.n_initial) == (("skal", "lcmd", "random"), 5)
    np.testing.assert_allclose(result.scores["r2"][:1], own.scores["r2"])
    assert result.plot().get_ylabel() == "Test R²"
    with pytest.raises(ValueError, match="two different numbers"):
        compare(X, 0 * Y, Ridge())


def test_picks_are_drawn_over_contours():
    ax = plot_picks(Ridge().fit(X[:9], Y[:9]), X[9:], X[:9], Y[:9])
    assert [text.get_text() for text in ax.get_legend().texts] == ["Labelled", "Picks, in order"]
