import math
from fractions import Fraction

import numpy as np
import pytest
from helpers import blobs, follow
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.naive_bayes import GaussianNB

from skal import ActiveLearner
from skal.stream import DQNStreamStrategy
from skal.stream.budget import MOST_SAVED, Budget

percents = st.integers(1, 100)
tastes = st.sampled_from(["greedy", "fussy", "random"])


def spend(budget, length, taste):
    """Return the labels asked for after each item, by a policy that may be of no help."""
    ranks = {"greedy": np.zeros(length), "fussy": np.full(length, 0.999)}
    totals = []
    for rank in ranks.get(taste, np.random.default_rng(length).random(length)):
        budget.n_asked += bool(rank < budget.share(1))
        budget.n_seen += 1
        totals.append(budget.n_asked)
    return np.array(totals)


@settings(max_examples=300)
@given(percents, st.none() | st.integers(0, 80), st.integers(1, 400), st.booleans(), tastes)
def test_a_rate_is_never_exceeded_and_is_kept_up_with(percent, total, length, known, taste):
    totals = spend(Budget(percent / 100, total, length if known else None), length, taste)

    earned = np.minimum(
        np.arange(1, length + 1) * percent // 100, math.inf if total is None else total
    )
    assert (totals <= earned).all()
    if known:
        assert totals[-1] == earned[-1]
    else:
        assert (totals >= earned - MOST_SAVED).all()


@settings(max_examples=200)
@given(st.integers(0, 300), st.integers(1, 300), tastes)
def test_a_budget_is_spread_over_the_stream_and_all_spent(total, length, taste):
    totals = spend(Budget(None, total, length), length + 20, taste)

    assert totals[length - 1] == min(total, length)
    assert totals[-1] <= total
    assert totals[length // 2] <= Fraction(total, length) * (length // 2 + 1)


@settings(max_examples=300)
@given(percents, st.integers(0, 30), st.integers(1, 400), st.booleans(), tastes)
def test_a_head_start_is_spent_early_and_repaid_at_the_end(percent, lead, length, known, taste):
    totals = spend(Budget(percent / 100, None, length if known else None, lead), length, taste)

    earned = np.arange(1, length + 1) * percent // 100
    assert (totals <= earned + lead).all()
    assert not known or totals[-1] == earned[-1]
    if percent <= 20 and length > 4 * lead:
        wanted = min(earned[4 * lead] + lead, earned[-1] if known else math.inf)
        assert totals[4 * lead] >= wanted - MOST_SAVED


def test_a_short_stream_of_unknown_length_spends_most_of_its_rate():
    streams = [blobs(100, seed=seed) for seed in range(12)]
    asked = [len(follow(DQNStreamStrategy(), ActiveLearner(GaussianNB()), *one)) for one in streams]
    assert 8.4 <= np.mean(asked) <= 10


@given(st.integers(1, 50), tastes)
def test_a_budget_alone_goes_to_one_item_in_four(total, taste):
    assert spend(Budget(None, total, None), 4 * (total + MOST_SAVED + 1), taste)[-1] == total


@settings(max_examples=12)
@given(percents, st.none() | st.integers(0, 15), st.integers(1, 90), st.integers(0, 30))
def test_the_strategy_keeps_to_its_budget(percent, total, length, delay):
    X, y = blobs(length + 2)
    strategy = DQNStreamStrategy(percent / 100, total, length)

    asked = follow(strategy, ActiveLearner(GaussianNB()), X[:length], y, delay)

    assert (
        len(asked)
        == strategy.n_asked_
        == min(length * percent // 100, 99 if total is None else total)
    )
    assert all(100 * count <= percent * (at + 1) for count, at in enumerate(asked, start=1))
    assert strategy.n_seen_ == length


def test_a_rate_of_one_asks_for_everything():
    assert DQNStreamStrategy(rate=1).decide_many(ActiveLearner(), blobs(40)[0]).all()


def test_identical_rows_are_still_paid_for_at_the_rate():
    asked = DQNStreamStrategy(rate=0.1).decide_many(ActiveLearner(), np.ones((300, 2)))
    assert 30 - MOST_SAVED <= asked.sum() <= 30


@pytest.mark.parametrize(
    "limits",
    [
        *({"rate": rate} for rate in (0, 10, -0.1, float("nan"), "0.1", True)),
        *({"budget": budget} for budget in (-1, 0.1, "9")),
        {"n_items": 0},
    ],
)
def test_a_senseless_limit_is_named(limits):
    with pytest.raises(ValueError, match=next(iter(limits))):
        DQNStreamStrategy(**limits).decide(ActiveLearner(), [1.0, 2.0])
