"""The features for regression, against their formulas."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics.pairwise import rbf_kernel

from skal.features import NumberState
from skal.features.processes import Processes
from skal.features.relevance import Relevance, standard_columns

seeds = st.integers(0, 999)


def stacked(state):
    seen = state.observe()
    assert set(seen.row_features) == set(NumberState.row_features)
    assert set(seen.pool_features) == set(NumberState.pool_features)
    rows = np.stack([seen.row_features[name][0] for name in NumberState.row_features])
    return rows, np.ravel(list(seen.pool_features.values()))


def start(X, y, predictions):
    mass = np.ones((1, len(X)), np.float32)
    return NumberState(standard_columns(X)[None], mass, y[None], predictions[None, None])


@given(seed=seeds, n_pending=st.integers(0, 4))
def test_gains_and_pulls_follow_their_formulas_as_rows_are_asked(seed, n_pending):
    rng = np.random.default_rng(seed)
    kernel, (needs, gaps) = rbf_kernel(rng.normal(size=(20, 2))), rng.random((2, 20))
    labels, weights = rng.normal(size=3), np.full(20, 0.05)
    processes = Processes(kernel[None, None].copy(), np.arange(3)[None], labels[None], 0.2)
    processes.weigh(needs[None, None], weights[None], gaps[None])

    def covariance(n):
        return kernel - kernel[:, :n] @ np.linalg.solve(
            kernel[:n, :n] + 0.2 * np.eye(n), kernel[:n]
        )

    for row in range(3, 3 + n_pending):
        processes.ask(np.array([row]))
        gaps = gaps - covariance(row)[row] * gaps[row] / (covariance(row)[row, row] + 0.2)

    mean = kernel[:, :3] @ np.linalg.solve(kernel[:3, :3] + 0.2 * np.eye(3), labels)
    variance = np.diag(covariance(3 + n_pending))
    others = covariance(3 + n_pending) - np.diag(variance)
    assert processes.mean[0, 0] == pytest.approx(mean)
    assert processes.gains()[0, 0, 0] == pytest.approx(others**2 @ needs / (variance + 0.2))
    assert processes.pulls()[0, 0] == pytest.approx(
        gaps * (others @ (weights * gaps)) / (variance + 0.2)
    )


def test_columns_count_by_their_effect_on_the_guess():
    X = np.random.default_rng(0).normal(size=(400, 3))
    relevance = Relevance(standard_columns(X)[None], np.full((1, 400), 1 / 400), lambda one: one)
    line, bend, idle, _ = relevance.place((X[:, 0] + 2 * abs(X[:, 1]))[None], 1.0)[0].std(axis=0)
    assert min(line, bend) > 10 * idle
    assert relevance.curvature(X[None, :, 0]) < 0.02 < 0.9 < relevance.curvature(X[None, :, 0] ** 2)


@given(seed=seeds)
def test_an_episode_sees_what_a_fresh_query_would(seed):
    rng = np.random.default_rng(seed)
    X, (y, before, after) = rng.normal(size=(30, 3)), rng.normal(size=(3, 30))
    played = start(X, y[:4], before)
    for row in range(3):
        played.ask(np.array([row]))
    played.reveal(y[None, 4:7], after[None, None])
    (rows, pool), (fresh_rows, fresh_pool) = stacked(played), stacked(start(X, y[:7], after))
    np.testing.assert_allclose(rows[:, 3:], fresh_rows, atol=2e-3)
    np.testing.assert_allclose(pool, fresh_pool, atol=2e-3)


def test_a_wild_label_counts_no_more_than_a_large_one():
    X = np.random.default_rng(0).normal(size=(60, 3))
    large, wild = (stacked(start(X, np.r_[X[:19, 0], size], X[:, 0]))[0] for size in (50, 1e12))
    np.testing.assert_allclose(large, wild, atol=1e-3)
