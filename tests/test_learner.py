import os
import pickle
import subprocess
import sys
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import blobs, run
from scipy import sparse
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

from skal import ActiveLearner

X, y = blobs(spread=2)
TOPICS = {"sport": "goal match team coach win", "food": "bread soup salt oven taste"}


def texts(count=150):
    rng = np.random.default_rng(0)
    labels = rng.choice(list(TOPICS), count)
    lines = [
        " ".join([*rng.choice(TOPICS[t].split(), 3), f"word{i}"]) for i, t in enumerate(labels)
    ]
    return lines, labels


def table():
    lines, labels = texts()
    rng = np.random.default_rng(1)
    columns = {
        "id": [f"{i:05}" for i in range(len(lines))],
        "note": lines,
        "colour": [["red", "blue", None][i] for i in rng.integers(3, size=len(lines))],
        "amount": rng.normal(size=len(lines)) + (labels == "food"),
        "day": [date(2020, 1, 1) + timedelta(int(i)) for i in rng.integers(999, size=len(lines))],
    }
    return columns, labels


def pandas_table():
    frame = pd.DataFrame(table()[0], index=["a", "b", "a"] * 50).astype({"colour": "category"})
    frame["day"] = pd.to_datetime(frame["day"], utc=True).where(frame["amount"] < 2)
    return frame


POOLS = {
    "array": lambda: (X, y),
    "huge and missing": lambda: (np.where(X > 12, np.nan, X * [1e-9, 1, 1e12, 0]), y),
    "infinite": lambda: (np.where(X > 12, np.inf, X), y),
    "sparse": lambda: (sparse.csr_array(X.clip(0)), y),
    "images": lambda: (X.reshape(-1, 2, 2), y),
    "dicts": lambda: ([dict(zip("abcd", row, strict=True)) for row in X], y),
    "text": texts,
    "text array": lambda: (np.array(texts()[0]), texts()[1]),
    "text series": lambda: (pd.Series(texts()[0], index=range(150, 0, -1)), texts()[1]),
    "polars series": lambda: (pl.Series(texts()[0]), texts()[1]),
    "mixed lists": lambda: (
        [list(row) for row in zip(*table()[0].values(), strict=True)],
        texts()[1],
    ),
    "odd names": lambda: (pd.DataFrame(X, columns=[0, "a", "a", 1.5]), y),
    "pandas": lambda: (pandas_table(), texts()[1]),
    "polars": lambda: (pl.DataFrame(table()[0]), texts()[1]),
}


@pytest.mark.parametrize("kind", POOLS)
def test_the_defaults_learn_from_nothing_on_any_pool(kind):
    pool, labels = POOLS[kind]()
    learner = ActiveLearner()

    picks = run(learner, pool, labels, rounds=8, batch=3)

    assert len(set(picks)) == 24
    assert type(learner.query(pool)[1]) is type(pool)
    assert learner.score(pool, labels) > 0.85
    assert learner.predict_proba(pool).shape == (len(labels), 2)
    np.testing.assert_array_equal(learner.y_training, labels[picks])


def test_returned_rows_keep_their_index():
    frame = pd.DataFrame(X, index=np.arange(len(X))[::-1] // 2, columns=[2, 0, 3, 1])
    positions, rows = ActiveLearner(SVC(), None, frame[:6], y[:6]).query(frame, 5)
    pd.testing.assert_frame_equal(rows, frame.iloc[positions])


def test_a_growing_tfidf_vocabulary():
    lines, labels = texts()
    learner = ActiveLearner(make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)))
    run(learner, lines, labels, rounds=2, batch=3)
    early = len(learner.estimator[0].vocabulary_)
    run(learner, lines, labels, rounds=3, batch=3)
    assert len(learner.estimator[0].vocabulary_) > early
    assert learner.score(lines, labels) > 0.95


@pytest.mark.parametrize(
    "numbers",
    [["amount"], [3], slice("amount", "amount"), make_column_selector(dtype_include=float)],
)
def test_columns_that_a_pipeline_drops_do_not_affect_picks(numbers):
    frame, labels = pandas_table(), texts()[1]
    encode = make_column_transformer(
        (TfidfVectorizer(), "note"),
        (OneHotEncoder(handle_unknown="ignore"), ["colour"]),
        (StandardScaler(), numbers),
    )
    pipeline = make_pipeline(encode, LogisticRegression())
    learner = ActiveLearner(pipeline)

    picks = run(learner, frame, labels, rounds=5, batch=3)

    assert picks == run(ActiveLearner(pipeline), frame.assign(id=labels), labels, rounds=5, batch=3)
    assert learner.score(frame, labels) > 0.75


def test_a_pool_of_copies_is_labelled_to_the_end_with_no_position_twice():
    rows = np.arange(30) % 4
    assert sorted(run(ActiveLearner(), X[rows], y[rows], rounds=10, batch=3)) == list(range(30))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        KNeighborsClassifier(),
        CalibratedClassifierCV(LinearSVC(), cv=3),
        GridSearchCV(SVC(), {"C": [1, 10]}, cv=3),
        LinearDiscriminantAnalysis(),
        StackingClassifier([("svc", SVC())], cv=3),
        QuadraticDiscriminantAnalysis(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_estimators_that_need_several_labels_can_start_cold(estimator):
    learner = ActiveLearner(estimator)
    assert len(set(run(learner, X, y, rounds=24))) == 24
    assert learner.score(X, y) > 0.8


def test_labels_too_few_to_fit_are_kept_with_a_warning():
    with pytest.warns(FitFailedWarning, match="labels are kept"):
        learner = ActiveLearner(KNeighborsClassifier(), X_training=X[:2], y_training=y[:2])
    assert len(learner.y_training) == 2
    with pytest.raises(NotFittedError):
        learner.predict(X)


def test_one_class_predicts_that_class():
    assert set(ActiveLearner().teach(X[:1], ["only"]).predict(X)) == {"only"}


def test_a_class_first_seen_in_mid_run():
    X, y = blobs(classes=3, spread=1)
    learner = ActiveLearner(X_training=X[:2], y_training=np.array(["a", "b"]))
    run(learner, X, np.array(["a", "b", "a longer name"])[y], rounds=8)
    assert list(learner.classes_) == ["a", "a longer name", "b"]


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize(
    ("rows", "labels", "message"),
    [
        (X[:2, :3], y[:2], "widths differ"),
        (X[:2], y[:3], "lengths differ"),
        (X[0], y[0], "Reshape"),
        (X[:2], [0, None], "missing"),
        (X[:2], ["a", "b"], "mix text with numbers"),
        (X[:2], [0.5, 1], "continuous"),
        (X[:2], np.eye(2), "Tags cannot be mixed"),
        (X[:2] * np.nan, y[:2], "NaN"),
    ],
)
def test_a_failed_teach_changes_nothing(rows, labels, message, refit):
    learner = ActiveLearner(LogisticRegression(), X_training=X[:6], y_training=y[:6])
    before = pickle.dumps(learner)
    with pytest.raises(ValueError, match=message):
        learner.teach(rows, labels, refit=refit)
    assert pickle.dumps(learner) == before


@pytest.mark.parametrize(
    ("estimator", "rows", "message"),
    [
        (make_pipeline(StandardScaler(), SVC()), X[:4] * [1, 1, 1, np.nan], "NaN"),
        (SVC(C=-1), X[:4], "'C' parameter"),
        (SVC(), [["a"], ["b"], ["c"], ["d"]], "could not convert"),
    ],
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_real_faults_are_not_mistaken_for_too_few_labels(estimator, rows, message):
    learner = ActiveLearner(estimator)
    with pytest.raises(ValueError, match=message):
        learner.teach(rows, [0, 1, 0, 1])
    assert learner.X_training is None


def test_frames_with_other_columns_are_refused():
    frame = pd.DataFrame(X, columns=list("abcd"))
    learner = ActiveLearner().teach(frame[:4], y[:4])
    with pytest.raises(ValueError, match="column names or their order"):
        learner.teach(frame[list("dcba")][:2], y[:2])


def test_teach_without_refit_and_fit():
    learner = ActiveLearner(LogisticRegression(), X_training=X[:4], y_training=y[:4])
    fitted = learner.estimator
    learner.teach(X[4:20], y[4:20], refit=False)
    assert learner.estimator is fitted
    assert learner.query(X[:21])[0].tolist() == [20]

    expected = LogisticRegression().fit(X[:20], y[:20]).coef_
    np.testing.assert_allclose(learner.fit().estimator.coef_, expected)
    assert len(learner.fit(X[:5], y[:5]).y_training) == 5


def test_the_learner_owns_its_rows_and_leaves_the_estimator_alone():
    estimator, rows, labels = LogisticRegression(), X[:4].copy(), y[:4].copy()
    learner = ActiveLearner(estimator, X_training=rows, y_training=labels)
    rows[:], labels[:] = 0, 9
    np.testing.assert_array_equal(learner.X_training, X[:4])
    np.testing.assert_array_equal(learner.y_training, y[:4])
    assert not hasattr(estimator, "classes_")


def test_pickles_and_clones_resume_with_the_same_picks_and_no_global_randomness():
    X, y = blobs(600)
    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    learner = ActiveLearner(RandomForestClassifier(5))
    run(learner, X, y, rounds=3, batch=2)
    twins = pickle.loads(pickle.dumps(learner)), clone(learner)

    expected = run(learner, X, y, rounds=3, batch=2)

    assert [run(twin, X, y, rounds=3, batch=2) for twin in twins] == [expected] * 2
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002
    assert "RandomForestClassifier" in repr(learner)


PROGRAM = """
import sys
from skal import ActiveLearner
pool = [f"line {i % 7} about {i % 11} and {i % 13}" for i in range(900)]
learner = ActiveLearner()
for _ in range(3):
    positions, rows = learner.query(pool, 4)
    learner.teach(rows, positions % 7 < 3)
    print(positions)
assert not {"torch", "numba"} & set(sys.modules)
"""


def test_another_process_makes_the_same_picks_without_torch():
    outputs = [
        subprocess.check_output(
            [sys.executable, "-c", PROGRAM], env=os.environ | {"PYTHONHASHSEED": s}
        )
        for s in "12"
    ]
    assert outputs[0] == outputs[1]
    assert outputs[0].count(b"[") == 3


def test_a_strategy_written_as_in_modal_tutorials():
    learner = ActiveLearner(query_strategy=lambda learner, pool: (0, pool[0]))
    assert learner.query(X, exclude=[0, 1])[0].tolist() == [2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"query_strategy": "margin"}, "query_strategy"),
        ({"X_training": X}, "without their labels"),
        ({"y_training": y}, "needs X_training"),
    ],
)
def test_bad_constructor_arguments(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        ActiveLearner(**options)
