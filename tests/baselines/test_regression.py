"""Greedy sampling and LCMD against their definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, minmax_scale

from skal.baselines import LCMD, GreedySampling

seeds = st.integers(0, 999)


def problem(seed):
    """Rows that the numeric view leaves as they are."""
    rng = np.random.default_rng(seed)
    X = minmax_scale(rng.random((50, 3)).argsort(axis=0) + rng.random((50, 3)) / 2)
    return X, X @ [3, -1, 0] + np.sin(6 * X[:, 2])


@pytest.mark.parametrize("space", ["inputs", "targets", "both"])
@settings(max_examples=10)
@given(seed=seeds)
def test_greedy_sampling_takes_the_greatest_least_distance(space, seed):
    (X, y), asked = problem(seed), list(range(6))
    model = Ridge(0.1).fit(X[:6], y[:6])
    values = np.r_[y[:6], model.predict(X[6:])][:, None]
    inputs, targets = cdist(X, X), cdist(values, values)
    distances = {"inputs": inputs, "targets": targets, "both": inputs * targets}[space]
    for _ in range(5):
        asked.append(distances[asked].min(axis=0).argmax())
    assert (GreedySampling(space).query(model, X[6:], X[:6], y[:6], 5) + 6).tolist() == asked[6:]


@settings(max_examples=10)
@given(seed=seeds)
def test_greedy_sampling_starts_at_the_centre(seed):
    X, _ = problem(seed)
    first = cdist(X, [X.mean(axis=0)]).argmin()
    assert GreedySampling().query(Ridge(), X, n_instances=2).tolist() == [
        first,
        cdist(X, X[[first]]).argmax(),
    ]


@pytest.mark.parametrize("model", [Ridge(), RandomForestRegressor(8, random_state=0)], ids=repr)
@settings(max_examples=10)
@given(seed=seeds)
def test_lcmd_takes_the_furthest_row_of_the_largest_cluster(model, seed):
    (X, y), asked = problem(seed), list(range(8))
    points = X
    if hasattr(model.fit(X[:8], y[:8]), "estimators_"):
        points = np.transpose([tree.predict(X) for tree in model.estimators_])
        points -= points.mean(axis=1, keepdims=True)
    for pick in LCMD().query(model, X[8:], X[:8], y[:8], 4) + 8:
        distances = cdist(points[asked], points, "sqeuclidean")
        owners, nearest = distances.argmin(axis=0), distances.min(axis=0)
        in_largest = owners == np.bincount(owners, nearest).argmax()
        assert nearest[pick] == pytest.approx(nearest[in_largest].max())
        asked.append(pick)


def test_lcmd_finds_a_forest_inside_pipelines_and_searches():
    (X, y), forest = problem(0), RandomForestRegressor(8, random_state=0)
    search = GridSearchCV(make_pipeline(FunctionTransformer(), forest), {}, cv=2)
    plain, nested = (
        LCMD().query(one.fit(X[:8], y[:8]), X[8:], X[:8], y[:8], 4) for one in (forest, search)
    )
    np.testing.assert_array_equal(nested, plain)
