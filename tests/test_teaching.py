"""Labels, weights and earlier training stay with the rows that they belong to."""

import threading
import tracemalloc
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import blobs, run
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from skal import ActiveLearner, ActiveLearningClassifier, MetaRLQueryStrategy, compare
from skal.baselines import RandomSampling
from skal.stream import DQNStreamStrategy

X, y = blobs(spread=2)
SHUFFLED = pd.DataFrame(X).assign(label=y).sample(frac=1, random_state=0)
FRAME, SERIES = SHUFFLED.drop(columns="label"), SHUFFLED.label


def test_labels_selected_by_key_for_rows_selected_by_position_are_refused():
    learner = ActiveLearner()
    positions, rows = learner.query(FRAME, 5)
    with pytest.raises(ValueError, match=r"does not match.*iloc"):
        learner.teach(rows, SERIES[positions])
    assert learner.y_training is None


@given(st.permutations(range(8)), st.booleans())
def test_equal_keys_are_aligned_and_a_plain_index_is_positional(order, plain):
    rows, labels, weights = FRAME[:8], SERIES[:8], pd.Series(range(1, 9), FRAME.index[:8])
    if plain:
        given = [part.reset_index(drop=True) for part in (labels, weights)]
    else:
        given = [part.iloc[order] for part in (labels, weights)]

    learner = ActiveLearner(LogisticRegression()).teach(rows, given[0], sample_weight=given[1])

    expected = LogisticRegression().fit(rows, labels, sample_weight=weights)
    np.testing.assert_allclose(learner.estimator.coef_, expected.coef_)
    assert learner.score(rows, given[0]) == expected.score(rows, labels)


def test_every_entry_pairs_rows_and_labels_by_key():
    def results(labels):
        active = ActiveLearningClassifier(budget=6, batch_size=3).fit(FRAME, labels)
        asked = ActiveLearningClassifier(
            budget=6, batch_size=3, oracle=lambda rows: labels.loc[sorted(rows.index)]
        ).fit(FRAME)
        curves = compare(FRAME, labels, budget=2, n_trials=1, verbose=False).scores
        picks = MetaRLQueryStrategy().query(active, X + 1, FRAME, labels, 3)
        assert asked.queried_labels_.tolist() == active.queried_labels_.tolist()
        return active.queried_labels_, active.score(FRAME, labels), curves, picks

    np.testing.assert_equal(results(SERIES[::-1]), results(SERIES))


@pytest.mark.parametrize("name", ["sample_weight", "logisticregression__sample_weight"])
@given(batches=st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=4))
def test_weights_stay_with_their_rows(name, batches):
    model = make_pipeline(StandardScaler(), LogisticRegression())
    learner, weights = ActiveLearner(model), np.ones(5 * len(batches))
    for turn, (weighted, refit) in enumerate(batches):
        part = slice(5 * turn, 5 * turn + 5)
        weights[part] = np.arange(2, 7) * (turn + 1) if weighted else 1
        learner.teach(X[part], y[part], refit, **{name: weights[part]} if weighted else {})

    learner.forget(X[2:3], refit=False).correct(X[3:4], 1 - y[3:4], refit=False).fit()

    kept = np.delete(np.arange(len(weights)), 2)
    labels = np.where(kept == 3, 1 - y[kept], y[kept])
    model.fit(X[kept], labels, logisticregression__sample_weight=weights[kept])
    np.testing.assert_allclose(learner.estimator[-1].coef_, model[-1].coef_)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (None, {"sample_weight": [1, 2]}, "each of the 4 rows"),
        (None, {"sample_weight": [1, 2, np.nan, 1]}, "finite"),
        (KNeighborsClassifier(), {"sample_weight": [1] * 4}, "takes no sample_weight"),
        (None, {"epochs": 3}, "would be lost"),
    ],
)
def test_fit_parameters_that_cannot_be_kept_are_refused(estimator, options, message):
    with pytest.raises(ValueError, match=message):
        ActiveLearner(estimator).teach(X[:4], y[:4], refit=False, **options)


def test_a_frames_row_taught_again_gets_the_new_label_and_its_copy_keeps_its_own():
    frame = pd.DataFrame({"x": [1, 1, 2]}, index=["a", "b", "c"])
    learner = ActiveLearner().teach(frame, ["no", "no", "yes"]).teach(frame[:1], ["maybe"])
    held = dict(zip(learner.X_training.index, learner.y_training, strict=True))
    assert (held, len(learner.y_training)) == ({"a": "maybe", "b": "no", "c": "yes"}, 3)
    assert learner.correct(frame[1:2], ["yes"]).y_training.tolist() == ["yes", "yes", "maybe"]
    assert learner.forget(frame[:1]).X_training.index.tolist() == ["b", "c"]


def test_an_equal_row_with_no_index_keeps_both_labels_and_says_how_to_correct():
    learner = ActiveLearner().teach(X[:4], y[:4])
    with pytest.warns(UserWarning, match="correct"):
        learner.teach(X[:1], 1 - y[:1])
    assert len(learner.y_training) == 5
    assert learner.correct(X[:1], [7]).y_training.tolist() == [7, *y[1:4], 7]


def test_what_is_forgotten_leaves_the_model_and_can_be_asked_again():
    learner = ActiveLearner().teach(X[:3], ["a", "b", "c"])
    with pytest.raises(ValueError, match=r"\[1\] of X were never taught"):
        learner.forget(X[2:4])

    assert learner.forget(X[2:3]).classes_.tolist() == ["a", "b"]
    assert learner.query(X[:3])[0].tolist() == [2]
    assert set(learner.forget(X[1:2]).predict(X)) == {"a"}
    with pytest.raises(NotFittedError):
        learner.forget(X[:1]).predict(X)
    assert learner.X_training is learner.y_training is None


@pytest.mark.parametrize("model", [LogisticRegression(max_iter=999), RandomForestClassifier(20)])
def test_a_fitted_estimator_keeps_its_skill(model):
    X, y = blobs(400, classes=8, spread=2)
    learner = ActiveLearner(model.set_params(random_state=0).fit(X[:200], y[:200]))
    before = learner.score(X[200:], y[200:])
    with warnings.catch_warnings(record=True, action="always") as caught:
        for _ in range(8):
            run(learner, X[200:], y[200:], rounds=1, batch=5)
            assert learner.score(X[200:], y[200:]) >= before - 0.02
    assert sum("stays in use" in str(one.message) for one in caught) == 1


@pytest.mark.filterwarnings("ignore:The model arrived")
@pytest.mark.parametrize("earlier", ["shifted", "fewer classes", "another class"])
def test_a_fitted_estimator_gives_way_to_a_better_one(earlier):
    X, y = blobs(400, classes=4, spread=1)
    rows, labels = {
        "shifted": (X[:, ::-1], y),
        "fewer classes": (X[y < 2], y[y < 2]),
        "another class": (X, np.where(y == 3, 9, y)),
    }[earlier]
    learner = ActiveLearner(LogisticRegression(max_iter=999).fit(rows, labels))
    run(learner, X, y, rounds=10, batch=5)
    assert learner.score(X, y) > 0.97


def test_a_fitted_estimator_with_its_training_rows_is_refitted():
    model = LogisticRegression().fit(X[:9], y[:9])
    with warnings.catch_warnings(action="error"):
        learners = (
            ActiveLearner(model, None, X[:9], y[:9]),
            ActiveLearner(model).teach(X[:9], y[:9]),
        )
        for learner in learners:
            coef = learner.teach(X[9:20], y[9:20]).estimator.coef_
            np.testing.assert_allclose(coef, LogisticRegression().fit(X[:20], y[:20]).coef_)
    with pytest.warns(UserWarning, match="refitted on X_training alone"):
        ActiveLearner(model, None, X[:4], y[:4])


def test_threads_that_teach_and_query_lose_no_label():
    learner = ActiveLearner(LogisticRegression())

    def work(at):
        learner.teach(X[at : at + 1], y[at : at + 1]).query(X + 1)

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(len(y))))

    assert sorted(zip(learner.X_training[:, 0], learner.y_training, strict=True)) == sorted(
        zip(X[:, 0], y, strict=True)
    )


def blas_threads():
    return {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"}


def test_blas_has_one_thread_inside_our_calls_and_its_own_afterwards():
    seen, both_inside = [], threading.Barrier(2)

    class Spy(LogisticRegression):
        def decision_function(self, X):
            seen.append(blas_threads())
            return super().decision_function(X)

    def meet(learner, pool):
        both_inside.wait(10)
        raise KeyError

    with threadpool_limits(2, user_api="blas"):
        before, learner = blas_threads(), ActiveLearner(Spy()).teach(X[:9], y[:9])
        learner.query(X)
        learner.predict(X)
        RandomSampling().query(learner.estimator, X)
        DQNStreamStrategy().decide_many(learner, X[:30])
        with ThreadPoolExecutor(2) as threads:
            failed = [threads.submit(ActiveLearner(None, meet).query, X) for _ in range(2)]
        assert all(isinstance(one.exception(), KeyError) for one in failed)
        assert blas_threads() == before
    assert set().union(*seen) == {1}


@pytest.mark.parametrize(
    "make",
    [
        lambda values: pd.DataFrame({"town": pd.Categorical(values), "n": 1.0}),
        lambda values: pd.DataFrame({"town": pd.Categorical(values, ordered=True)}),
        lambda values: pd.Series(values, dtype="category"),
        lambda values: pl.DataFrame({"town": pl.Series(values, dtype=pl.Enum(values))}),
    ],
)
def test_categories_that_differ_between_batches_stay_categories(make):
    learner = ActiveLearner().teach(make(["b", "c"]), [0, 1]).teach(make(["a", "c"]), [0, 1])
    held = learner.X_training if len(learner.X_training.shape) == 1 else learner.X_training["town"]
    assert list(held) == ["b", "c", "a", "c"]
    assert str(held.dtype).lower().startswith(("category", "enum"))


def awkward_columns():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=400)
    codes, numbers = 2 * rng.integers(4, size=400) + labels, rng.normal(6 * labels).round(3)
    asked = np.where(rng.random(400) < 0.1, "?", numbers.astype(object))
    vectors = list(rng.normal(2 * labels[:, None], size=(400, 8)))
    whole = np.where(asked == "?", "?", (100 * numbers).astype(int).astype(str))
    return labels, {
        "integer categories": pd.DataFrame({"x": pd.Categorical(codes)}),
        "and blanks": pd.DataFrame({"x": pd.Categorical(codes).remove_categories(7), "n": 1}),
        "symbols": pd.DataFrame({"x": np.array(["mW", "MW"])[labels]}),
        "codes as text": pd.DataFrame({"x": codes.astype(str)}),
        "numbers and marks": pd.DataFrame({"x": asked}),
        "all as text": pd.DataFrame({"x": asked.astype(str)}),
        "whole numbers as text": whole[:, None],
        "vectors": pd.DataFrame({"x": [None, *vectors[1:]], "note": "same"}),
        "a series of lists": pd.Series([vector.tolist() for vector in vectors]),
        "polars vectors": pl.DataFrame({"x": np.array(vectors)}),
    }


@pytest.mark.parametrize("kind", awkward_columns()[1])
def test_the_default_estimator_reads_awkward_columns(kind):
    labels, pools = awkward_columns()
    learner = ActiveLearner()
    run(learner, pools[kind], labels, rounds=8, batch=5)
    assert learner.score(pools[kind], labels) > 0.9


def test_hashed_words_cost_memory_only_for_the_words_in_use():
    labels = np.arange(60) % 30
    rows = HashingVectorizer().transform(
        [f"topic{label} row{at}" for at, label in enumerate(labels)]
    )
    tracemalloc.start()
    learner = ActiveLearner().teach(rows[:50], labels[:50])
    picks, peak = learner.query(rows, 10)[0], tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert peak < 100_000_000
    assert (learner.score(rows, labels), sorted(picks)) == (1, list(range(50, 60)))
