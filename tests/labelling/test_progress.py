"""The audit, the stopping signal and the bound on recall. The benchmarks have real data."""

import numpy as np
import pandas as pd
import pytest
from helpers import blobs
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import binomtest

from skal import ActiveLearner
from skal.labelling import (
    Labeler,
    Question,
    StoppingSignal,
    draw_audit,
    recall_bound,
    score_audit,
    stopping_signal,
)


def two_columns(chances):
    return np.c_[1 - chances, chances]


@given(st.integers(1, 60), st.data())
def test_a_model_that_is_equally_sure_of_all_rows_gets_wilsons_interval(size, data):
    right = data.draw(st.integers(0, size))
    labels = ["b"] * right + ["a"] * (size - right)
    report = score_audit(two_columns(np.full(99, 0.8)), ["a", "b"], np.arange(size), labels)
    wilson = binomtest(right, size).proportion_ci(method="wilson")
    assert report.accuracy == pytest.approx((right / size, *wilson), abs=1e-3)
    assert report.majority_accuracy == max(right, size - right) / size


@pytest.mark.parametrize(("boldness", "coverage"), [(0.5, 0.94), (1, 0.94), (2, 0.9)])
def test_the_audit_covers_the_truth_and_is_narrower_than_a_random_one(boldness, coverage):
    """The model's log odds are the true ones times its boldness."""
    covered, widths = [], []
    for seed in range(600):
        rng = np.random.default_rng(seed)
        odds = rng.normal(0, 3, 2000)
        truth, chances = rng.random(2000) < expit(odds), two_columns(expit(boldness * odds))
        positions, weights = draw_audit(chances, 60, seed)
        assert len(set(positions)) == 60
        report = score_audit(chances, [False, True], positions, truth[positions], weights)
        covered.append(report.accuracy.low <= np.mean(truth == (odds > 0)) <= report.accuracy.high)
        widths.append(report.accuracy.high - report.accuracy.low)
    assert np.mean(covered) >= coverage
    wilson = binomtest(50, 60).proportion_ci(method="wilson")  # the accuracy is 84%
    assert np.mean(widths) < wilson.high - wilson.low


def test_a_screen_with_few_finds_gets_no_sign_to_stop_and_no_flattering_audit():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((700, 4))).add_prefix("x")
    frame["y"] = ["in"] * 4 + ["out"] * 130 + [None] * 566
    with Labeler(frame, "y", False) as labeler:
        for position in range(600, 640):
            labeler.answer(Question(position, audit=True), "out")
        progress = labeler.progress()
    assert not progress.is_settled
    assert progress.audit.recall["in"] is None
    for words in "Always saying out scores 100%", "holds no row of in", "predicts in", "--find":
        assert words in str(progress)


def test_the_signal_comes_once_a_model_has_settled_and_not_before():
    X, y = blobs(600, spread=0.5)
    signals = {n: stopping_signal(ActiveLearner().teach(X[:n], y[:n]), X) for n in (19, 60, 110)}
    assert signals[19] is None
    assert (signals[60].n_labels, signals[60].is_settled) == (50, False)
    assert (signals[110].n_labels, signals[110].is_settled) == (101, True)


def test_a_rare_class_that_keeps_moving_holds_the_signal_back():
    before, after = np.full((2, 1000), 0.1)
    before[:5], after[3:8] = 0.6, 0.6
    codes = np.arange(200) % 2
    signal = StoppingSignal.of(two_columns(before), two_columns(after), codes)
    assert signal.gain == pytest.approx((3 * 0.8 + 3 * 0.2) / 1000)
    assert not signal.is_settled
    assert StoppingSignal.of(two_columns(after), two_columns(after), codes).is_settled


@pytest.mark.parametrize("read", [100, 300, 450])
def test_the_bound_on_recall_holds_even_if_the_order_is_random(read):
    rng, held = np.random.default_rng(read), []
    for _ in range(60):
        hits = rng.permutation(500) < 25
        held.append(recall_bound(hits[:read], 500 - read).most_missed >= hits[read:].sum())
    assert np.mean(held) >= 0.93


def test_the_bound_at_the_ends_of_a_search():
    assert (recall_bound([], 50, 2).most_missed, recall_bound([], 50, 2).found) == (50, 2)
    assert recall_bound([True, False], 0).recall == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: draw_audit([0.1, 0.9], 1), "a column for each class"),
        (lambda: draw_audit([[0.1, 0.9]], 2), "only 1 rows"),
        (lambda: score_audit([[0.1, 0.9]], ["a"], [0], ["a"]), "a column for each"),
        (lambda: score_audit([[0.1, 0.9]], ["a", "b"], [0], ["a", "b"]), "a label and a weight"),
        (lambda: recall_bound([True], -1), "n_unread"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
