import pickle

import numpy as np
import pandas as pd
import pytest
from helpers import blobs
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from modAL.uncertainty import margin_sampling
from scipy import sparse, stats
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from skal import ActiveLearner, Comparison, compare
from skal.baselines import RandomSampling, UncertaintySampling

X, y = blobs(spread=7)


def quick(X=X, y=y, estimator=None, strategies=None, **options):
    options = {"budget": 4, "n_trials": 2, "verbose": False} | options
    return compare(X, y, estimator or GaussianNB(), strategies or [RandomSampling()], **options)


def first_rows(learner, pool, n_instances):
    return np.arange(n_instances)


@given(
    counts=st.lists(st.integers(1, 30), max_size=3),
    test_size=st.floats(0.05, 0.6),
    n_initial=st.sampled_from([None, 0, 3]),
    batch=st.integers(1, 5),
    budget=st.integers(1, 12),
)
def test_trials_are_paired_and_never_label_a_test_row(counts, test_size, n_initial, batch, budget):
    labels = np.repeat(np.arange(len(counts) + 2), [9, 9, *counts])
    ids = np.arange(len(labels), dtype=float)[:, None]
    starts, tests, fitted_on = [], [], []

    def spy(learner, pool, n_instances):
        held = [] if learner.X_training is None else learner.X_training[:, 0].tolist()
        assert learner.y_training is None or (labels[np.intp(held)] == learner.y_training).all()
        starts.append((held, pool[:, 0].tolist()))
        return np.arange(n_instances)

    def scorer(model, rows, truth):
        assert (labels[np.intp(rows[:, 0])] == truth).all()
        tests.append(rows[:, 0].tolist())
        return 0.0

    class Watcher(TransformerMixin, BaseEstimator):
        def fit(self, rows, labels=None):
            fitted_on.append((rows[:, 0].tolist(), labels))
            return self

        def transform(self, rows):
            return rows

    options = {
        "test_size": test_size,
        "n_initial": n_initial,
        "batch_size": batch,
        "budget": budget,
    }
    options |= {"scoring": scorer, "transformer": Watcher(), "n_trials": 1}
    result = quick(ids, labels, KNeighborsClassifier(), {"a": spy, "b": spy}, **options)

    rounds, (held, pool) = len(result.n_labels), starts[0]
    assert starts[:rounds] == starts[rounds:]
    assert tests == tests[:1] * 2 * rounds
    assert sorted(held + pool + tests[0]) == ids[:, 0].tolist()
    assert fitted_on == [(held + pool, None)]
    assert len(held) == result.n_initial
    assert result.n_labels[-1] == len(held) + min(budget, len(pool))
    assert set(labels[np.intp(tests[0])]) == set(np.flatnonzero(np.bincount(labels) > 1))
    if n_initial is None:
        assert sorted(labels[np.intp(held)]) == sorted(set(labels))


def test_the_curve_is_the_score_of_a_refit():
    seen = []

    def scorer(model, rows, truth):
        seen.append(model.class_count_.sum())
        return model.score(rows, truth)

    options = {"strategies": [first_rows], "budget": 7, "batch_size": 3}
    result = quick(scoring=scorer, **options)

    assert seen == [5, 8, 9] * 2
    assert result.n_labels.tolist() == [5, 8, 9]
    np.testing.assert_array_equal(result.scores["score"], quick(**options).scores["accuracy"])


def test_seeds_repeat_whatever_the_company_and_the_workers(capsys):
    alone = quick(n_trials=3).scores["accuracy"][0]
    both = quick(strategies=[first_rows, RandomSampling()], n_trials=3, n_jobs=2, verbose=True)

    np.testing.assert_array_equal(both.scores["accuracy"][1], alone)
    assert both.strategies == ("first_rows", "RandomSampling()")
    assert len({curve.tobytes() for curve in alone}) == 3
    assert not np.array_equal(quick(n_trials=3, random_state=1).scores["accuracy"][0], alone)
    assert "3/3" in capsys.readouterr().err


@pytest.mark.parametrize("ids", [False, True])
def test_copies_stay_on_one_side_of_a_split(ids):
    rng = np.random.default_rng(0)
    repeats = rng.integers(100, size=1500)
    rows, flips = rng.normal(size=(100, 3))[repeats], rng.integers(2, size=100)[repeats]
    model = KNeighborsClassifier(1)
    if ids:  # which the model never sees
        rows = np.c_[rows, np.arange(1500)]
        model = make_pipeline(make_column_transformer(("passthrough", [0, 1, 2])), model)

    result = quick(rows, flips, model, budget=2000, batch_size=200, n_trials=6)

    assert result.summary().final.item() == pytest.approx(0.5, abs=0.1)


def test_whole_learners_bring_their_own_estimators():
    learners = {"near": ActiveLearner(KNeighborsClassifier(1), first_rows), "bayes": first_rows}
    result = quick(strategies=learners, budget=9, batch_size=[1, 3])

    assert result.n_labels.tolist() == [3, 6, 9, 11]
    for curves, model in zip(
        result.scores["accuracy"], [KNeighborsClassifier(1), None], strict=True
    ):
        alone = quick(estimator=model, strategies=[first_rows], budget=9, batch_size=[1, 3])
        np.testing.assert_array_equal(curves, alone.scores["accuracy"][0])
    with pytest.raises(ValueError, match="hold labels"):
        quick(strategies={"taught": ActiveLearner().teach(X, y)})


def test_the_multiprocessing_backend():
    with parallel_config("multiprocessing"):
        np.testing.assert_equal(quick(n_jobs=2).scores, quick(n_jobs=1).scores)


def test_modals_margin_sampling_and_ours_draw_one_curve():
    strategies = {"ours": UncertaintySampling("margin"), "theirs": margin_sampling}
    result = quick(estimator=LogisticRegression(), strategies=strategies, batch_size=2)
    np.testing.assert_array_equal(*result.scores["accuracy"])


def test_containers_label_names_and_several_scorers():
    expected = quick(estimator=LogisticRegression()).scores["accuracy"]
    names = pd.Series(np.array(["a", "b"])[y], index=y)
    for rows in pd.DataFrame(X, index=y), sparse.coo_array(X), X.tolist():
        result = quick(rows, names, LogisticRegression(), scoring=["accuracy", "neg_log_loss"])
        np.testing.assert_array_equal(result.scores["accuracy"], expected)
        assert (result.summary(metric="neg_log_loss").area < 0).all()


def test_the_defaults_take_text():
    texts = [f"{['dull', 'great'][label]} film, take {i}" for i, label in enumerate(y)]
    table = compare(texts, y, budget=3, n_trials=2, verbose=False).summary()
    assert list(table.index) == ["skal", "margin", "random"]
    assert table.final["skal"] > 0.9


CURVES = np.array(
    [
        [[0.6, 0.9, 0.9], [0.7, 0.8, 1.0], [0.5, 0.7, 0.8]],
        [[0.5, 0.6, 0.8], [0.5, 0.7, 0.9], [0.5, 0.5, 0.7]],
    ]
)
RESULT = Comparison(("new", "old"), 2, np.array([4, 6, 7]), {"accuracy": CURVES})


def test_the_summary_by_hand():
    areas = CURVES @ [0.4, 0.4, 0.2]  # the last batch is half the size
    interval = stats.ttest_rel(*areas).confidence_interval(0.9)

    table = pickle.loads(pickle.dumps(RESULT)).summary(confidence=0.9)

    np.testing.assert_allclose(table.area, areas.mean(axis=1))
    np.testing.assert_allclose(table[["low", "high"]], [interval, [0, 0]])
    np.testing.assert_allclose(table.difference, [np.mean(interval), 0])
    np.testing.assert_allclose(table.final, [0.9, 0.8])
    assert table.labels_to_target.tolist() == [6, 7]
    assert RESULT.summary("new").labels_to_target.tolist() == [7, pd.NA]
    assert RESULT.summary(target=0.5).labels_to_target.tolist() == [4, 4]


def test_one_trial_has_no_interval():
    assert quick(n_trials=1).summary()[["low", "high"]].isna().all(axis=None)


@pytest.mark.parametrize("name", ["baseline", "metric", "confidence"])
def test_bad_choices_in_a_summary(name):
    with pytest.raises(ValueError, match=name):
        RESULT.summary(**{name: 95})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": 0 * y}, "two classes"),
        ({"y": np.arange(120)}, "two rows or more"),
        ({"y": [None, *y[1:]]}, "missing"),
        ({"strategies": [RandomSampling]}, "instance"),
        ({"strategies": ["margin"]}, "function or a strategy"),
        ({"strategies": [first_rows, first_rows]}, "one name"),
        ({"strategies": {"bad": lambda *_, **__: [0, 0]}, "batch_size": 2}, "(?s)distinct.*'bad'"),
        ({"scoring": "acuracy"}, "scoring"),
        ({"test_size": 1.0}, "test_size"),
        ({"test_size": 120}, "test_size"),
        ({"n_initial": 60}, "leaves none"),
        ({"pool_size": 2}, "leaves none"),
        ({"budget": 0}, "budget"),
        ({"n_trials": 2.5}, "n_trials"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        quick(**options)
