import numpy as np
import pandas as pd
import pytest
from helpers import blobs
from sklearn.svm import LinearSVC

from skal import ActiveLearner
from skal.strategy import likeness
from skal.strategy.find import FindClass


def texts(count=300):
    """One text in twenty draws some of its words from a small vocabulary of its own."""
    rng, is_rare = np.random.default_rng(0), np.arange(count) % 20 == 0
    words = rng.integers(20, 400, (count, 12))
    words[is_rare, :5] = rng.integers(12, size=(is_rare.sum(), 5))
    return pd.Series([" ".join(f"w{word}" for word in row) for row in words]), is_rare


@pytest.mark.parametrize("estimator", [None, LinearSVC()])
def test_it_picks_its_class_among_several(estimator):
    X, y = blobs(200, classes=3, spread=0.5)
    names = np.array(["a", "b", "c"])[y]
    learner = ActiveLearner(estimator, FindClass("b")).teach(X[:15], names[:15])
    assert set(names[learner.query(X, 10)[0]]) == {"b"}


@pytest.mark.parametrize("taught", [[0], [0, 1, 2]])
@pytest.mark.parametrize("with_numbers", [False, True])
def test_one_example_of_a_text_finds_others(taught, with_numbers):
    X, is_rare = texts()
    X = X.to_frame("text").assign(n=np.arange(300) % 3) if with_numbers else X
    learner = ActiveLearner(query_strategy=FindClass(True)).teach(X.iloc[taught], is_rare[taught])
    for _ in range(4):
        positions, rows = learner.query(X, 5)
        learner.teach(rows, is_rare[positions])
    assert learner.y_training.sum() >= 10  # of 15, where chance finds one more


def test_a_pool_is_read_once_even_as_it_shrinks(monkeypatch):
    X, is_rare = texts()
    learner = ActiveLearner(query_strategy=FindClass(True)).teach(X[:2], is_rare[:2])
    expected = learner.query(X, 3)[1]
    monkeypatch.setattr(likeness, "_words", None)
    pd.testing.assert_series_equal(learner.query(X[::-1][:-2], 3)[1], expected)


def test_with_no_example_it_explores_and_then_stays_near_the_first():
    X = np.random.default_rng(0).standard_normal((1000, 3))
    X[:5] += 8
    learner = ActiveLearner(query_strategy=FindClass("rare"))
    assert learner.query(X, 4)[0].min() < 5
    assert set(learner.teach(X[:1], ["rare"]).query(X, 4)[0]) == {1, 2, 3, 4}


def test_a_label_of_the_wrong_type_is_named():
    X, y = blobs()
    with pytest.raises(ValueError, match="can never match"):
        ActiveLearner(query_strategy=FindClass("1")).teach(X[:9], y[:9]).query(X)
