import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.datasets import make_friedman1, make_regression
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.preprocessing import normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

from skal import ClassifierWeights, FewLabelRegressor, PolicyFileError, RegressorWeights
from skal.encoding.pool import Pool
from skal.models import members, regressor

X, Y = make_friedman1(900, noise=1, random_state=0)
POOL = Pool(X[:600])


def fitted(y=Y, n_labels=60, **arguments):
    return FewLabelRegressor().fit(X[:n_labels], y[:n_labels], X_pool=POOL, **arguments)


def r2(rows, y, n_labels):
    """Learn from the first rows, with two thirds as the pool, and score on the last third."""
    cut = 2 * len(y) // 3
    model = FewLabelRegressor().fit(rows[:n_labels], y[:n_labels], X_pool=rows[:cut])
    return model.score(rows[cut:], y[cut:])


def covered(model, rows, y, coverage=0.9):
    low, high = model.predict_interval(rows, coverage).T
    return np.mean((low <= y) & (y <= high))


@parametrize_with_checks([FewLabelRegressor()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_beats_ridge_and_a_forest_on_few_labels():
    rivals = Ridge(0.1), RandomForestRegressor(30, random_state=0)
    best = max(model.fit(X[:60], Y[:60]).score(X[600:], Y[600:]) for model in rivals)
    assert fitted().score(X[600:], Y[600:]) > best + 0.05


@pytest.mark.parametrize("sign", [1, -1])
def test_it_learns_a_skewed_target(sign):
    y = sign * np.exp(2 * X[:, 0] + 2 * X[:, 1] + X[:, 2])
    assert fitted(y, 40).score(X[600:], y[600:]) > 0.93


@pytest.mark.parametrize("width", [40, 1000])
def test_it_finds_the_one_column_that_matters(width):
    rows = np.random.default_rng(0).normal(size=(450, width))
    assert r2(rows, rows[:, -1], 60) > 0.9


@pytest.mark.parametrize("telling", ["category", "date", "blank", "text"])
def test_each_kind_of_column_is_read(telling):
    rng = np.random.default_rng(0)
    flags = {kind: rng.integers(2, size=300) for kind in ("category", "date", "blank", "text")}
    days = pd.to_timedelta(900 * flags["date"] + rng.integers(100, size=300), unit="D")
    notes = [" ".join(map("w{}".format, rng.integers(300, size=3))) for _ in range(300)]
    frame = pd.DataFrame(
        {
            "category": np.array(["flat", "house"])[flags["category"]],
            "date": (pd.Timestamp("2020-01-01") + days).strftime("%Y-%m-%d"),
            "blank": np.where(flags["blank"], np.nan, rng.normal(size=300)),
            "text": np.array(["damp and dark ", "newly built "], object)[flags["text"]] + notes,
        }
    )
    assert r2(frame, flags[telling] + rng.normal(0, 0.05, 300), 40) > 0.85


def test_embeddings_and_sparse_rows_are_read():
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(300, 6))
    vectors = normalize(hidden @ rng.normal(size=(6, 64)) + rng.normal(size=(300, 64)))
    assert r2(vectors, hidden[:, 0], 40) > 0.7
    columns = np.c_[rng.integers(3, size=300), rng.integers(3, 10**6, size=(300, 4))]
    rows = sparse.csr_array((np.ones(1500), columns.ravel(), np.arange(0, 1501, 5)), (300, 10**6))
    assert r2(rows, columns[:, 0] * 1.5, 40) > 0.85


@pytest.mark.parametrize(
    ("factor", "offset"), [(1e-9, 0), (1e12, 0), (1, 1e9), (-3, 7), (1e306, 0)]
)
def test_the_unit_of_the_target_does_not_matter(factor, offset):
    plain, model = fitted(), fitted(Y * factor + offset)
    mean, std = model.predict(X[600:], return_std=True)
    found = (mean - offset) / factor, std / abs(factor)
    np.testing.assert_allclose(found, plain.predict(X[600:], return_std=True), atol=0.01)
    ends = np.sort((model.predict_interval(X[600:]) - offset) / factor)
    np.testing.assert_allclose(ends, plain.predict_interval(X[600:]), atol=0.02)


@pytest.mark.parametrize("slips", [[140], [1400], [-9999, -9999, -9999], [1e300, -1e9]])
def test_slips_in_the_labels_do_little_harm(slips):
    model = fitted(np.r_[slips, Y[len(slips) :]], 100)
    assert model.score(X[600:], Y[600:]) > fitted(Y, 100).score(X[600:], Y[600:]) - 0.1
    assert covered(model, X[600:], Y[600:]) > 0.8


def test_large_values_that_the_rows_explain_are_kept():
    rows = np.c_[X[:, :5], np.arange(900) % 15 == 0]
    assert r2(rows, Y + 1e4 * rows[:, -1], 60) > 0.9


def test_outlying_columns_give_bounded_and_doubtful_predictions():
    model, far = fitted(np.exp(Y / 5)), X[600:700].copy()
    far[:, :5] *= np.random.default_rng(0).choice([-1e9, 1e3, 1e30], (100, 5))
    mean, std = model.predict(far, return_std=True)
    assert np.abs(mean).max() < 4 * np.exp(Y[:60] / 5).max()
    assert np.median(std) > np.median(model.predict(X[600:], return_std=True)[1])


@pytest.mark.parametrize("has_pool", [True, False])
def test_intervals_hold_what_they_promise(has_pool):
    shares = []
    for seed in range(8):  # one table's test rows alone are off by up to 0.05
        rows, y = make_friedman1(900, noise=1, random_state=seed)
        pool = Pool(rows[:600]) if has_pool else None
        for part in np.arange(500).reshape(10, 50):
            model = FewLabelRegressor().fit(rows[part], y[part], X_pool=pool)
            shares.append([covered(model, rows[600:], y[600:], share) for share in (0.5, 0.9)])
    np.testing.assert_allclose(np.mean(shares, axis=0), [0.5, 0.9], atol=0.03)


def test_intervals_follow_the_noise():
    rng = np.random.default_rng(0)
    y = 5 * X[:, 0] + rng.normal(size=900) * (0.1 + 2 * X[:, 0])
    std = fitted(y, 200).predict(X[600:], return_std=True)[1]
    assert std[X[600:, 0] > 0.8].mean() > 1.5 * std[X[600:, 0] < 0.2].mean()


def test_a_prediction_does_not_depend_on_the_other_rows():
    model = pickle.loads(pickle.dumps(fitted()))
    alone = np.vstack([model.predict_interval(X[[row]]) for row in range(0, 900, 67)])
    np.testing.assert_allclose(alone, fitted().predict_interval(X)[::67], rtol=1e-7)


@pytest.mark.parametrize("n_labels", [1, 20])
def test_a_constant_target_is_predicted_exactly(n_labels):
    mean, std = fitted(np.full(900, 0.1), n_labels).predict(X[:3], return_std=True)
    assert (mean.tolist(), std.tolist()) == ([0.1] * 3, [0] * 3)


def test_heavier_labels_win_a_dispute():
    rows, y = np.repeat(np.arange(10.0), 2)[:, None], np.arange(20.0) % 2
    for winner in (0, 1):
        model = FewLabelRegressor().fit(rows, y, sample_weight=np.where(y == winner, 2.5, 0.25))
        np.testing.assert_allclose(model.predict(rows), winner, atol=0.25)


cells = st.floats(width=64) | st.sampled_from([0.0, 1.0])


@settings(max_examples=30)
@given(st.data(), st.integers(1, 12), st.integers(1, 4), st.integers(0, 15))
def test_any_numbers_give_nested_intervals(data, n_labels, width, n_pool):
    rows, pool, new = (
        data.draw(arrays(float, (n, width), elements=cells)) for n in (n_labels, n_pool, 3)
    )
    y = data.draw(arrays(float, n_labels, elements=st.floats(-1e300, 1e300) | st.integers(0, 3)))
    model = FewLabelRegressor().fit(rows, y, X_pool=pool)
    wide, narrow = model.predict_interval(new, 0.99), model.predict_interval(new, 0.5)
    nested = np.c_[wide[:, 0], narrow[:, 0], model.predict(new), narrow[:, 1], wide[:, 1]]
    assert np.isfinite(nested).all()
    assert (np.diff(nested) >= 0).all()


@pytest.fixture
def small_cells(monkeypatch):
    for module in (regressor, members):
        monkeypatch.setattr(module, "MAX_LABELS", 200)
    monkeypatch.setattr(members, "OWN_LABELS", 150)


@pytest.mark.usefixtures("small_cells")
def test_many_labels_extrapolate_little_further_than_trees():
    far = X[:5].copy()
    far[:, 3:5] = 100
    assert fitted(n_labels=400).predict(far).max() < Y.max() + Y.std()


@pytest.mark.usefixtures("small_cells")
@pytest.mark.parametrize("data", [(X, Y), make_regression(900, 30, noise=1, random_state=0)])
def test_many_labels_keep_up_with_ridge_and_boosting(data):
    (rows, y), rivals = data, (Ridge(), HistGradientBoostingRegressor())
    best = max(model.fit(rows[:500], y[:500]).score(rows[500:], y[500:]) for model in rivals)
    model = FewLabelRegressor().fit(rows[:500], y[:500])
    assert isinstance(model._model, regressor.NumberStack)
    assert r2_score(y[500:], model.predict(rows[500:])) > best - 0.005
    assert covered(model, rows[500:], y[500:]) > 0.8


@pytest.mark.parametrize("y", [[0, np.nan, 2], [0, np.inf, 2], [0, None, 2], ["a", "b", "c"]])
def test_labels_must_be_finite_numbers(y):
    with pytest.raises(ValueError, match=r"missing|infinit|number"):
        FewLabelRegressor().fit(np.eye(3), y)


@pytest.mark.parametrize("coverage", [0, 1, 90, np.nan, "0.9"])
def test_coverage_must_be_a_share(coverage):
    with pytest.raises(ValueError, match="coverage must be between 0 and 1"):
        fitted(n_labels=1).predict_interval(X[:1], coverage)


def test_weights_come_from_a_file_of_the_right_kind(tmp_path):
    RegressorWeights.load("default").save(path := tmp_path / "weights.safetensors")
    assert path.stat().st_size < 2e6
    model = FewLabelRegressor(weights=path).fit(X[:60], Y[:60], X_pool=POOL)
    np.testing.assert_array_equal(model.predict(X[:9]), fitted().predict(X[:9]))
    ClassifierWeights.load("default").save(path)
    with pytest.raises(PolicyFileError, match="not a regressor"):
        model.fit(X[:60], Y[:60])
