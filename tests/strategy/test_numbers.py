"""What the strategies must do for a regressor."""

import numpy as np
import pandas as pd
import pytest
from helpers import holder, run
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from modAL.models import ActiveLearner as ModalLearner
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from skal import ActiveLearner, FewLabelRegressor, FindClass, MetaRLQueryStrategy
from skal.baselines import (
    ALBL,
    LCMD,
    QUIRE,
    FurthestFirst,
    GreedySampling,
    Herding,
    QueryByBagging,
    RandomSampling,
    UncertaintySampling,
)

STRATEGIES = [
    MetaRLQueryStrategy(),
    RandomSampling(),
    FurthestFirst(),
    Herding(),
    QueryByBagging(3),
    GreedySampling(),
    GreedySampling("targets"),
    LCMD(),
]
X, y = make_friedman1(150, 6, noise=0.5, random_state=0)
SEEN, LABELS, POOL = X[:15], y[:15], X[15:]


@pytest.fixture(params=STRATEGIES, ids=repr)
def strategy(request):
    return clone(request.param)


def assert_valid(result, count, n_pool):
    picks, scores = result
    assert len(set(picks.tolist())) == len(picks) == count
    assert 0 <= picks.min() <= picks.max() < n_pool
    assert np.isfinite(scores).all()


@settings(max_examples=12)
@given(seed=st.integers(0, 999), data=st.data())
def test_picks_are_distinct_positions_outside_exclude(strategy, seed, data):
    rng, n_pool = np.random.default_rng(seed), data.draw(st.sampled_from([1, 2, 7, 60]))
    n_labelled, width = data.draw(st.integers(0, 12)), data.draw(st.integers(1, 6))
    pool = X[rng.integers(data.draw(st.sampled_from([1, 3, 150])), size=n_pool), :width]
    exclude = rng.permutation(n_pool)[: data.draw(st.integers(0, n_pool - 1))]
    count = data.draw(st.integers(1, min(n_pool - len(exclude), 20)))
    result = strategy(holder(X[:n_labelled, :width], y[:n_labelled], Ridge()), pool, count, exclude)
    assert_valid(result, count, n_pool)
    assert not set(result[0]) & set(exclude)


@settings(max_examples=12)
@given(
    X=arrays(float, st.tuples(st.integers(4, 12), st.integers(1, 3))),
    y=arrays(float, st.integers(0, 4), elements=st.floats(-1e300, 1e300)),
)
def test_any_floats_give_finite_scores(strategy, X, y):
    learner = holder(X[: len(y)], y, DummyRegressor())
    assert np.isfinite(strategy.score_samples(learner, X)).all()
    assert_valid(strategy(learner, X, 3), 3, len(X))


@pytest.mark.parametrize(("scale", "shift"), [(1e-40, 0), (1e40, 0), (1, 1e9), (-1, 0)])
def test_the_labels_unit_does_not_change_the_picks(strategy, scale, shift):
    plain = strategy(holder(SEEN, LABELS, Ridge()), POOL, 4)[0]
    if shift and isinstance(strategy, QueryByBagging | GreedySampling):
        shift = 1e3  # scores are over the largest label, and those within 1e-10 tie
    moved = strategy(holder(SEEN, LABELS * scale + shift, Ridge()), POOL, 4)[0]
    np.testing.assert_array_equal(moved, plain)


@pytest.mark.parametrize("width", [6, 200])
def test_column_order_and_containers_do_not_change_the_picks(strategy, width):
    rng = np.random.default_rng(0)
    rows = X @ rng.normal(size=(6, width)) + rng.normal(0, 0.1, (len(X), width))
    shuffled = rows[:, rng.permutation(width)]
    forms = rows, pd.DataFrame(shuffled), sparse.csr_array(shuffled)
    model = KNeighborsRegressor(3)
    first, *others = (
        strategy(holder(one[:15], LABELS, clone(model)), one[15:], 3)[0] for one in forms
    )
    np.testing.assert_array_equal(others, [first] * 2)


@pytest.mark.filterwarnings("ignore:The labels are kept", "ignore:The optimal value")
@pytest.mark.parametrize(
    "estimator",
    [
        SVR(),
        KNeighborsRegressor(50),
        GaussianProcessRegressor(),
        HistGradientBoostingRegressor(max_iter=3),
        make_pipeline(StandardScaler(), RandomForestRegressor(4)),
        FewLabelRegressor(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_any_regressor_will_do_from_a_cold_start(strategy, estimator):
    assert len(set(run(ActiveLearner(estimator, strategy), X, y, rounds=2, batch=4))) == 8


def test_texts(strategy):
    texts = [" ".join(f"w{at}x{int(4 * value)}" for at, value in enumerate(row)) for row in X]
    learner = ActiveLearner(make_pipeline(TfidfVectorizer(), Ridge()), strategy)
    assert len(set(run(learner, texts, y, rounds=2, batch=4))) == 8


def test_a_fitted_regressor_needs_no_labels(strategy):
    assert_valid(strategy(Ridge().fit(SEEN, LABELS), POOL, 3), 3, len(POOL))


def test_large_pools_and_batches(strategy):
    pool = make_friedman1(2100, 6, random_state=1)[0]
    learner = holder(SEEN, LABELS, Ridge())
    scores, (picks, picked) = strategy.score_samples(learner, pool), strategy(learner, pool, 140)
    assert_valid((picks, picked), 140, len(pool))
    assert scores[picks[0]] == pytest.approx(picked[0])
    assert (scores > picked[0] + 1e-6).mean() < 0.01


def test_modal_takes_the_policy_for_a_regressor():
    learner = ModalLearner(Ridge(), MetaRLQueryStrategy(), SEEN, LABELS)
    expected = MetaRLQueryStrategy().query(learner.estimator, POOL, SEEN, LABELS, 3)
    np.testing.assert_array_equal(learner.query(POOL, n_instances=3)[0], expected)


def test_the_policy_keeps_away_from_pending_rows():
    rng = np.random.default_rng(0)
    pool = np.repeat(10 * np.eye(4), 40, axis=0) + rng.normal(size=(160, 4))
    strategy, picks = MetaRLQueryStrategy(), []
    for _ in range(4):
        picks.extend(strategy.query(Ridge(), pool, exclude=picks))
    assert {pick // 40 for pick in picks} == {0, 1, 2, 3}


def test_the_policy_teaches_ridge_more_than_random_picks_do():
    def errors(strategy):
        for seed in range(8):
            X, y = make_friedman1(500, 8, noise=0.5, random_state=seed)
            learner = ActiveLearner(Ridge(0.1), strategy.set_params(random_state=seed))
            run(learner, X[:200], y[:200], rounds=3, batch=5)
            yield 1 - learner.score(X[200:], y[200:])

    assert np.mean(list(errors(MetaRLQueryStrategy()))) < 0.9 * np.mean(
        list(errors(RandomSampling()))
    )


def test_uncertainty_sampling_takes_the_largest_deviation():
    model = make_pipeline(StandardScaler(), BayesianRidge()).fit(SEEN, LABELS)
    expected = np.argsort(-model.predict(POOL, return_std=True)[1])[:3]
    np.testing.assert_array_equal(
        UncertaintySampling().query(model, POOL, SEEN, LABELS, 3), expected
    )


@pytest.mark.parametrize(
    ("strategy", "estimator", "message"),
    [
        (
            MetaRLQueryStrategy("default"),
            Ridge(),
            "trained for classes, and the labels are numbers",
        ),
        (MetaRLQueryStrategy("regression"), LogisticRegression(), "trained for numbers"),
        (UncertaintySampling(), Ridge(), "Ridge has no uncertainty of its own"),
        (QUIRE(), Ridge(), "QUIRE is for classes"),
        (ALBL(), Ridge(), "ALBL is for classes"),
        (FindClass(1), Ridge(), "FindClass is for classes"),
        (GreedySampling(), LogisticRegression(), "GreedySampling is for numbers"),
        (GreedySampling("x"), Ridge(), "space must be one of"),
    ],
)
def test_a_mismatch_is_named_before_any_label(strategy, estimator, message):
    with pytest.raises(ValueError, match=message):
        strategy.query(estimator, POOL)
