"""What every pool strategy must do. Add a new strategy to STRATEGIES."""

import pickle
import random

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import blobs, holder, untrained
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier
from threadpoolctl import threadpool_info

from skal import ActiveLearner, FindClass, MetaRLQueryStrategy
from skal.baselines import (
    ALBL,
    LCMD,
    QUIRE,
    FurthestFirst,
    Herding,
    QueryByBagging,
    RandomSampling,
    UncertaintySampling,
)

STRATEGIES = [
    MetaRLQueryStrategy(),
    MetaRLQueryStrategy("embeddings"),
    MetaRLQueryStrategy("mlp-gal"),
    MetaRLQueryStrategy(untrained("single-rl")),
    FindClass(1),
    RandomSampling(),
    UncertaintySampling(),
    FurthestFirst(),
    Herding(),
    LCMD(),
    QueryByBagging(3),
    QUIRE(),
    ALBL(horizon=3),
]
X, y = blobs()
SEEN, LABELS, POOL = X[:10], y[:10], X[10:]
MODEL = LogisticRegression().fit(SEEN, LABELS)
seeds = st.integers(0, 999)


@pytest.fixture(params=STRATEGIES, ids=repr)
def strategy(request):
    return clone(request.param)


@pytest.fixture
def model(classifier):
    """As its user would fit it."""
    fitted = clone(classifier).fit(SEEN, LABELS)
    fitted.predict(SEEN)  # a network's first prediction takes it out of training mode
    return fitted


def taught(classifier, X, y):
    return ActiveLearner(classifier).teach(X, y)


def assert_valid(picks, count, n_pool):
    assert picks.dtype.kind == "i"
    assert picks.shape == (count,)
    assert len(set(picks.tolist())) == count
    assert 0 <= picks.min() <= picks.max() < n_pool


@given(seed=seeds, data=st.data())
def test_picks_are_distinct_positions_outside_exclude(strategy, classifier, seed, data):
    classes, labelled = data.draw(st.integers(2, 6)), data.draw(st.integers(0, 12))
    X, y = blobs(400, classes, data.draw(st.integers(1, 8)), seed)
    rng = np.random.default_rng(seed)
    n_pool = data.draw(st.sampled_from([1, 2, 7, 60, 300]))
    pool = X[rng.integers(data.draw(st.sampled_from([1, 3, 400])), size=n_pool)]
    exclude = rng.permutation(n_pool)[: data.draw(st.integers(0, n_pool - 1))]
    count = data.draw(st.integers(1, min(n_pool - len(exclude), 70)))

    picks, scores = strategy(taught(classifier, X[:labelled], y[:labelled]), pool, count, exclude)

    assert_valid(picks, count, n_pool)
    assert not set(picks) & set(exclude)
    assert scores.shape == (count,)
    assert np.isfinite(scores).all()


@given(
    X=arrays(float, st.tuples(st.integers(3, 20), st.integers(1, 3))), labelled=st.integers(0, 3)
)
def test_any_floats_give_finite_scores(strategy, X, labelled):
    labels = np.arange(labelled) % 2
    learner = holder(X[:labelled], labels, DummyClassifier())
    assert np.isfinite(strategy.score_samples(learner.estimator, X, X[:labelled], labels)).all()
    assert_valid(strategy(learner, X, 3)[0], 3, len(X))


@pytest.mark.parametrize("n_pool", [5, 300])
def test_the_whole_pool_can_be_asked_for(strategy, model, n_pool):
    pool = blobs(n_pool)[0]
    assert_valid(strategy.query(model, pool, SEEN, LABELS, n_pool), n_pool, n_pool)


@pytest.mark.parametrize("copies", [3, 400])
def test_copies_wait_until_every_distinct_row_is_picked(strategy, model, copies):
    pool = np.r_[np.repeat(POOL[:7], copies, axis=0), POOL[7:8]]
    picks = strategy.query(model, pool, SEEN, LABELS, 8)
    assert len(np.unique(pool[picks], axis=0)) == 8


@pytest.mark.parametrize("rows", [30, 900])
def test_labelled_rows_are_not_asked_again_while_others_remain(strategy, classifier, rows):
    X, y = blobs(rows)
    X = np.r_[X, X[-1:]]  # an unlabelled copy also comes before any labelled row
    picks, _ = strategy(taught(classifier, X[: rows - 5], y[: rows - 5]), X, 7)
    assert set(picks[:6]) == set(range(rows - 5, rows + 1))


def test_exclude_takes_sets_masks_and_repeats(strategy, model):
    first = strategy.query(model, POOL, SEEN, LABELS, 3).tolist()
    forms = [sorted(first) * 2, set(first), np.isin(np.arange(len(POOL)), first)]
    picks = [strategy.query(model, POOL, SEEN, LABELS, 3, form).tolist() for form in forms]
    assert picks[0] == picks[1] == picks[2]
    assert not set(picks[0]) & set(first)


def memory_map(X, folder):
    np.save(folder / f"{len(X)}.npy", X)
    return np.load(folder / f"{len(X)}.npy", mmap_mode="r")


CONTAINERS = {
    "list": lambda X, _: X.tolist(),
    "tuple": lambda X, _: tuple(map(tuple, X)),
    "int8": lambda X, _: X.astype(np.int8),
    "float32": lambda X, _: X.astype(np.float32),
    "object": lambda X, _: X.astype(object),
    "fortran": lambda X, _: np.asfortranarray(X),
    "memory map": memory_map,
    "csr": lambda X, _: sparse.csr_matrix(X),
    "coo": lambda X, _: sparse.coo_array(X),
    "pandas": lambda X, _: pd.DataFrame(X, ["same"] * len(X), [3, 2, 1, 0]),
    "nullable": lambda X, _: pd.DataFrame(X).convert_dtypes(),
    "polars": lambda X, _: pl.DataFrame(X),
}


@pytest.mark.filterwarnings("ignore:X has feature names")
@pytest.mark.parametrize("rows", [60, 600])
@pytest.mark.parametrize("kind", CONTAINERS)
def test_the_container_does_not_change_the_picks(strategy, kind, rows, tmp_path):
    X, y = blobs(rows)
    X = (3 * X).round()
    model = LogisticRegression().fit(X[:10], y[:10])
    pool, seen = (CONTAINERS[kind](part, tmp_path) for part in (X, X[:10]))

    expected = strategy.query(model, X, X[:10], y[:10], 4)

    np.testing.assert_array_equal(strategy.query(model, pool, seen, y[:10], 4), expected)
    np.testing.assert_array_equal(strategy.query(model, pool, X[:10], y[:10], 4), expected)


@pytest.mark.parametrize(
    "names", [["spam", "ham"], [True, False], [1, -1], [9, 2, 4], ["c", "a", "b"], [2.0, 0.0, 1.0]]
)
@pytest.mark.parametrize("estimator", [GaussianNB(), KNeighborsClassifier(3)], ids=repr)
def test_label_names_do_not_change_the_picks(strategy, names, estimator):
    X, y = blobs(classes=len(names))
    picks = []
    for classes in np.arange(len(names)), np.array(names):
        if isinstance(strategy, FindClass):
            strategy.set_params(label=classes[1].item())
        picks.append(strategy(holder(X[:15], classes[y[:15]], clone(estimator)), X[15:], 6)[0])
    np.testing.assert_array_equal(*picks)


@pytest.mark.parametrize("width", [5, 90])
@pytest.mark.parametrize("seed", range(3))
def test_column_order_does_not_change_the_picks(strategy, width, seed):
    X, y = blobs(classes=3, width=width, seed=seed, spread=12)
    X[:, ::2] = X[:, ::2] > 0
    shuffled = X[:, np.random.default_rng(seed).permutation(width)]
    picks = [strategy(holder(rows[:12], y[:12]), rows[12:], 5)[0] for rows in (X, shuffled)]
    np.testing.assert_array_equal(*picks)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "estimator",
    [
        SVC(),
        SVC(decision_function_shape="ovo"),
        LinearSVC(),
        RidgeClassifier(),
        DummyClassifier(),
        DecisionTreeClassifier(random_state=0),
        KNeighborsClassifier(50),
        RandomForestClassifier(5, random_state=0),
        make_pipeline(StandardScaler(), SVC(decision_function_shape="ovo")),
    ],
    ids=repr,
)
def test_any_classifier_will_do(strategy, estimator, classes):
    X, y = blobs(classes=classes)
    assert_valid(strategy(holder(X[:12], y[:12], clone(estimator)), X, 5)[0], 5, len(X))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_estimator_that_returns_nan_does_no_harm(strategy):
    learner = holder(np.ones((2, 4)), [0, 1], GaussianNB())
    assert np.isnan(learner.estimator.predict_proba(POOL)).all()
    assert np.isfinite(strategy(learner, POOL, 3)[1]).all()


def test_nan_works_where_the_estimator_takes_it(strategy):
    holed = np.where(np.random.default_rng(0).random(X.shape) < 0.3, np.nan, X)
    holed[10:, 0] = np.nan
    holed[:2] = X[:2]
    learner = holder(holed[:10], LABELS, HistGradientBoostingClassifier(max_iter=3))
    picks = strategy(learner, holed, 20)[0]
    assert_valid(picks, 20, len(X))
    assert picks.min() >= 10
    with pytest.raises(ValueError, match="NaN"):
        strategy.query(MODEL, holed, SEEN, LABELS)


def test_a_class_that_the_estimator_has_not_seen(strategy, model):
    assert_valid(strategy.query(model, POOL, X[:11], [*LABELS, 7], 3), 3, len(POOL))


def test_labels_are_optional(strategy, model, classifier):
    assert_valid(strategy.query(model, POOL, n_instances=3), 3, len(POOL))
    assert_valid(strategy(classifier, POOL, 3)[0], 3, len(POOL))
    assert np.isfinite(strategy.score_samples(model, POOL)).sum() == len(POOL)


@pytest.mark.parametrize("rows", [80, 700, 2500])
def test_score_samples_scores_every_row(strategy, rows):
    pool = blobs(rows, seed=1)[0]
    scores = strategy.score_samples(MODEL, pool, SEEN, LABELS)
    picks, picked = strategy(holder(SEEN, LABELS), pool)
    assert scores.shape == (rows,)
    assert np.isfinite(scores).all()
    assert scores[picks[0]] == pytest.approx(picked[0])
    assert (scores > picked[0] + 1e-6).mean() < 0.01


def test_clones_pickles_and_repeats_pick_alike_and_change_nothing(strategy, model):
    pool = blobs(700, seed=1)[0]
    arguments = model, pool, SEEN, LABELS, 5

    def world():
        numpy_state = np.random.get_state()  # noqa: NPY002
        return pickle.dumps(
            (strategy, arguments, numpy_state, random.getstate(), threadpool_info())
        )

    before = world()
    expected = strategy.query(*arguments)
    assert world() == before
    for twin in (strategy, clone(strategy), pickle.loads(pickle.dumps(strategy))):
        np.testing.assert_array_equal(twin.query(*arguments), expected)


MULTILABEL = np.c_[LABELS, 1 - LABELS, LABELS]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"X_pool": POOL[:0]}, "empty"),
        ({"X_pool": []}, "empty"),
        ({"X_pool": None}, "must be an array"),
        ({"X_pool": "some text"}, "must be an array"),
        ({"X_pool": pd.DataFrame(POOL).to_records()}, "structured"),
        ({"X_pool": POOL[0]}, "Reshape"),
        ({"X_pool": [[1, 2], [3]]}, "different lengths"),
        ({"X_pool": POOL[:, :3]}, "widths differ.*3 columns.*4"),
        ({"X_pool": POOL[:, :3], "X_labeled": None, "y_labeled": None}, "widths differ"),
        ({"X_pool": np.zeros((1, 200_001))}, "limit is 200,000"),
        ({"X_pool": sparse.csr_array((1, 2**25 + 1))}, "limit is 33,554,432"),
        ({"n_instances": 111}, "only 110 rows"),
        ({"n_instances": 110, "exclude": [0]}, "only 109 rows that are not excluded"),
        ({"n_instances": 0}, "n_instances"),
        ({"n_instances": 2.5}, "n_instances"),
        ({"exclude": [110]}, "exclude"),
        ({"exclude": [-1]}, "exclude"),
        ({"exclude": ["a"]}, "exclude"),
        ({"exclude": [True]}, "mask"),
        ({"y_labeled": LABELS[:9]}, "10 rows and 9 labels"),
        ({"y_labeled": None}, "without their labels"),
        ({"X_labeled": None}, "without X_labeled"),
        ({"y_labeled": [*LABELS[:9], np.nan]}, r"missing.*\[9\]"),
        ({"y_labeled": ["a"] * 9 + [None]}, "missing"),
        ({"y_labeled": pd.array([*LABELS[:9], pd.NA])}, "missing"),
        ({"y_labeled": ["a"] * 9 + [1]}, "mix text with numbers"),
        ({"y_labeled": SEEN[:, 0]}, "continuous"),
        ({"y_labeled": MULTILABEL}, "fitted on one class"),
        ({"y_labeled": [[0]] * 9 + [[0, 1]]}, "fitted on one class"),
        ({"y_labeled": sparse.csr_array(MULTILABEL)}, "fitted on one class"),
        ({"y_labeled": 2 * MULTILABEL}, "multi-output"),
        ({"X_labeled": np.zeros((1001, 4)), "y_labeled": range(1001)}, "limit is 1,000"),
        ({"estimator": LinearRegression(), "y_labeled": ["a"] * 10}, "needs a number"),
        ({"estimator": StandardScaler()}, "neither predict_proba nor decision_function"),
        ({"estimator": LogisticRegression}, "instance"),
        ({"estimator": DecisionTreeClassifier().fit(SEEN, 2 * MULTILABEL)}, "multi-output"),
        ({"estimator": OneVsRestClassifier(SVC()).fit(SEEN, MULTILABEL)}, "3 columns of 0 and 1"),
    ],
)
def test_bad_input_names_its_cause(strategy, change, message):
    arguments = {"estimator": MODEL, "X_pool": POOL, "X_labeled": SEEN, "y_labeled": LABELS}
    with pytest.raises((ValueError, TypeError), match=message):
        strategy.query(**arguments | change)
