"""Each baseline against its definition. tests/test_contract.py covers what they share."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, holder, run
from hypothesis import given
from hypothesis import strategies as st
from modAL.models import ActiveLearner as ModalLearner
from modAL.models import Committee
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, minmax_scale
from sklearn.svm import SVC

from skal import ActiveLearner
from skal.baselines import (
    ALBL,
    QUIRE,
    FurthestFirst,
    Herding,
    QueryByBagging,
    RandomSampling,
    UncertaintySampling,
    albl,
    points,
)

ALL = [
    RandomSampling(),
    UncertaintySampling(),
    FurthestFirst(),
    Herding(),
    QueryByBagging(3),
    QUIRE(),
    ALBL(3),
]
seeds = st.integers(0, 999)


def unit_rows(seed, rows, width=3):
    """Rows that the numeric view leaves as they are."""
    ranks = np.random.default_rng(seed).random((rows, width)).argsort(axis=0)
    return minmax_scale(ranks + np.random.default_rng(seed).random((rows, width)) / 2)


class Echo(ClassifierMixin, BaseEstimator):
    """Its rows are its posteriors."""

    classes_ = np.arange(3)

    def predict_proba(self, X):
        return X


def test_random_sampling_is_uniform():
    pool = np.arange(5.0)[:, None]
    picks = [RandomSampling(seed).query(SVC(), pool)[0] for seed in range(1000)]
    np.testing.assert_allclose(np.bincount(picks) / 1000, 0.2, atol=0.04)


@pytest.mark.parametrize(
    ("measure", "order", "score"),
    [
        ("entropy", [1, 2, 0], np.log(2)),
        ("margin", [0, 2, 1], 1.0),
        ("least_confidence", [2, 1, 0], 0.5),
    ],
)
def test_each_measure_of_uncertainty(measure, order, score):
    pool = np.array([[0.5, 0.5, 0.0], [0.48, 0.26, 0.26], [0.46, 0.44, 0.1]])
    strategy = UncertaintySampling(measure)
    assert strategy.query(Echo(), pool, n_instances=3).tolist() == order
    assert strategy.score_samples(Echo(), pool)[0] == pytest.approx(score)


@pytest.mark.parametrize("strategy", ALL, ids=repr)
def test_a_sorted_pool_gives_no_sorted_start(strategy):
    assert strategy.query(SVC(), np.arange(500.0)[:, None], n_instances=10).max() > 100


@given(seeds, st.integers(1, 5), st.integers(0, 3))
def test_furthest_first_is_the_greedy_traversal(seed, labelled, pending):
    X = unit_rows(seed, 40)
    chosen = list(range(labelled + pending))
    for _ in range(6):
        chosen.append(cdist(X[chosen], X).min(axis=0).argmax())

    picks = FurthestFirst().query(
        SVC(), X[labelled:], X[:labelled], [0] * labelled, 6, np.arange(pending)
    )

    assert (picks + labelled).tolist() == chosen[-6:]


@given(seeds)
def test_herding_is_the_greedy_cover_of_the_doubt(seed):
    X, y = blobs(40, seed=seed, spread=6)
    model, pool = LogisticRegression().fit(X[:5], y[:5]), X[5:]
    doubt = 1 - np.abs(np.diff(model.predict_proba(pool))[:, 0])
    width, asked, expected = pool.var(axis=0).sum(), list(X[:5]), []

    def cover(rows):
        return doubt @ np.exp(-cdist(pool, rows, "sqeuclidean").min(axis=1) / width)

    for _ in range(4):
        expected.append(np.argmax([cover([*asked, row]) for row in pool]))
        asked.append(pool[expected[-1]])

    assert Herding(np.asarray).query(model, pool, X[:5], y[:5], 4).tolist() == expected


def test_furthest_first_finds_far_clusters_in_a_large_pool():
    pool = np.random.default_rng(0).normal(0, 0.02, (3 * points.MAX_ROWS, 2))
    pool[-600:] += np.repeat([[1, 0], [0, 1], [1, 1]], 200, axis=0)
    picks = FurthestFirst().query(SVC(), pool, [[0, 0]], [0], 3)
    assert sorted(pool[picks].round().tolist()) == [[0, 1], [1, 0], [1, 1]]


@given(seeds, st.floats(0.1, 5), st.floats(0.1, 5))
def test_quire_is_the_min_max_of_its_paper(seed, gamma, ridge):
    X, signs = unit_rows(seed, 12), np.array([1.0, -1, 1, -1])
    loss = np.linalg.inv(rbf_kernel(X, gamma=gamma) + ridge * np.eye(12))
    outcomes = np.empty((8, 2))
    for row, side in product(range(8), range(2)):
        known = np.r_[:4, 4 + row]
        free, y = np.delete(np.arange(12), known), np.zeros(12)
        y[known] = [*signs, 2 * side - 1]
        y[free] = -np.linalg.solve(loss[np.ix_(free, free)], loss[free] @ y)
        outcomes[row, side] = y @ loss @ y

    scores = QUIRE(gamma, ridge).score_samples(SVC(), X[4:], X[:4], signs)

    np.testing.assert_allclose(scores, -outcomes.max(axis=1), rtol=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
def test_quire_ranks_as_scikit_activeml_does(classes):
    peer = pytest.importorskip("skactiveml.pool").Quire(classes=list(range(classes)))
    X, y = unit_rows(classes, 70), np.arange(10) % classes
    _, utilities = peer.query(X, np.r_[y, np.full(60, np.nan)], return_utilities=True)

    picks, scores = QUIRE()(holder(X[:10], y), X[10:], 60)

    np.testing.assert_array_equal(picks, np.argsort(-utilities[0, 10:]))
    np.testing.assert_allclose(scores, utilities[0, 10 + picks], rtol=1e-6)


def test_bagging_scores_the_vote_of_clones_fitted_on_resamples():
    fits = []

    class Recorded(LogisticRegression):
        def fit(self, X, y):
            fits.append((X, y, self))
            return super().fit(X, y)

    X, y = blobs(classes=3, spread=8)
    scores = QueryByBagging(7).score_samples(Recorded(), X[15:], X[:15], y[:15])

    assert len({rows.tobytes() for rows, _, _ in fits}) == len(fits) == 7
    for rows, labels, _ in fits:
        np.testing.assert_array_equal(y[cdist(rows, X[:15]).argmin(axis=1)], labels)
        np.testing.assert_array_equal(np.bincount(labels), np.bincount(y[:15]))
    votes = np.sort(sum(np.eye(3)[model.predict(X[15:])] for *_, model in fits))
    np.testing.assert_allclose(scores, 1 - (votes[:, 2] - votes[:, 1]) / 7)
    assert np.ptp(scores) > 0.5


def test_one_round_of_the_bandit_by_hand():
    bandit, advice = albl.Bandit(n_rows=10, horizon=5), np.array([1, 0, 0, 0.1])
    floor, importance = np.sqrt(np.log(4) / 50), 1 / 0.275
    weights = np.exp(floor / 2 * (importance / 50) * advice * importance)  # optimism is equal

    bandit.update(advice, np.array([True]))

    np.testing.assert_allclose(bandit.chances(), (1 - 4 * floor) * weights / weights.sum() + floor)


@pytest.mark.parametrize(
    ("index", "expert"), [(0, UncertaintySampling("margin")), (1, FurthestFirst()), (2, QUIRE())]
)
def test_albl_replays_who_advised_each_label(index, expert, monkeypatch):
    rounds = []
    monkeypatch.setattr(albl.Bandit, "update", lambda self, *outcome: rounds.append(outcome))
    X, y = blobs(spread=6)
    learner = ActiveLearner(LogisticRegression(), expert, X[:2], y[:2])
    pool, labels = X[2:], y[2:]
    for _ in range(6):
        picks = run(learner, pool, labels, 1)
        pool, labels = np.delete(pool, picks, axis=0), np.delete(labels, picks)

    ALBL()(learner, pool)

    advice = np.array([given for given, _ in rounds])
    np.testing.assert_array_equal(advice[:, index], np.ones(6))
    np.testing.assert_allclose(advice[:, 3], 1 / np.arange(118, 112, -1))
    hits = learner.predict(learner.X_training) == learner.y_training
    np.testing.assert_array_equal(rounds[-1][1], hits[2:])


def test_albl_follows_each_expert_with_its_chance(monkeypatch):
    monkeypatch.setattr(ALBL, "_chances", lambda *_: np.array([0.6, 0.25, 0.1, 0.05]))
    X, y = blobs(spread=6, width=2)
    learner = holder(X[:8], y[:8])
    advised = [
        one(learner, X[8:])[0][0] for one in (UncertaintySampling(), FurthestFirst(), QUIRE())
    ]
    assert len(set(advised)) == 3

    picks = np.array([ALBL(random_state=seed)(learner, X[8:])[0][0] for seed in range(300)])

    np.testing.assert_allclose((picks[:, None] == advised).mean(0), [0.6, 0.25, 0.1], atol=0.07)


@pytest.mark.parametrize("strategy", ALL, ids=repr)
def test_text_and_categories_from_a_cold_start(strategy):
    y = np.arange(40) % 2
    frame = pd.DataFrame({"kind": [f"k{i % 14}" for i in range(40)], "n": np.arange(40) + 9 * y})
    strict = make_column_transformer((OneHotEncoder(), ["kind"]), remainder="passthrough")
    texts = [f"{['bad', 'good'][label]} film number {i}" for i, label in enumerate(y)]
    for X, estimator in (frame, make_pipeline(strict, LogisticRegression())), (texts, None):
        assert len(set(run(ActiveLearner(estimator, strategy), X, y, 4, 3))) == 12


@pytest.mark.parametrize("strategy", ALL, ids=repr)
def test_committees_and_more_rows_than_are_placed_at_once(strategy, monkeypatch):
    monkeypatch.setattr(points, "MAX_ROWS", 20)
    X, y = blobs(200)
    members = [
        ModalLearner(LogisticRegression(), X_training=X[:n], y_training=y[:n]) for n in (9, 50)
    ]
    picks, _ = strategy(Committee(members), X, 30)
    assert len(set(picks)) == 30
    assert picks.min() >= 50


@pytest.mark.parametrize(
    ("strategy", "message"),
    [
        (UncertaintySampling("gini"), "measure must be one of"),
        (QueryByBagging(1), "n_estimators"),
        (QUIRE(gamma=0), "gamma"),
        (QUIRE(ridge=0), "ridge"),
        (ALBL(501), "at most 500"),
        (FurthestFirst(features=3), "features"),
        (RandomSampling(-1), "random_state"),
    ],
)
def test_bad_settings_are_named(strategy, message):
    with pytest.raises((ValueError, TypeError), match=message):
        strategy.query(SVC(), blobs()[0])
