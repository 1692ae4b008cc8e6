"""Budgets that count words."""

import numpy as np
import pytest
from helpers import blobs, corpus, follow
from hypothesis import given
from hypothesis import strategies as st

from skal import ActiveLearner
from skal.stream import DQNStreamStrategy, StreamPolicy, TaggingLearner, fit_stream_policy
from skal.stream.budget import MOST_SAVED, Budget, WordBudget
from skal.stream.simulated_sentences import SentenceEnvironment
from skal.training.dqn import DQN

WORDS, TAGS = corpus(400)
SEEDS = st.integers(0, 10_000)


def spend(budget, lengths, seed):
    """Return what has been spent after each sentence, by a policy that ranks at random."""
    spent = []
    for length, rank in zip(lengths, np.random.default_rng(seed).random(len(lengths)), strict=True):
        budget.record([int(length)], bool(rank < budget.shares([int(length)])[0]))
        spent.append(budget.spent)
    return np.array(spent)


@given(SEEDS, st.integers(2, 100))
def test_the_words_asked_for_keep_just_below_the_rate(seed, percent):
    lengths = np.random.default_rng(seed).integers(1, 40, 200)
    saved = percent * lengths.cumsum() / 100 - spend(
        WordBudget(percent / 100, None, None), lengths, seed
    )
    assert saved.min() >= -1e-9
    assert saved[-1] <= (MOST_SAVED + 2) * lengths.max()


@given(SEEDS, st.integers(0, 900), st.integers(0, 100))
def test_a_total_is_never_passed_and_is_spent_to_within_a_sentence_or_two(seed, total, lead):
    lengths = np.random.default_rng(seed).integers(1, 40, 200)
    spent = spend(WordBudget(None, total, 200, lead), lengths, seed)
    assert total - 2 * lengths.max() <= spent[-1] <= total
    assert spent[99] <= total / 2 + lead + 1


@given(SEEDS, st.sampled_from([(0.1, None, None), (None, 17, 150), (0.3, 20, None, 5)]))
def test_sentences_of_one_word_are_spent_on_as_items_are(seed, terms):
    ones = np.ones(150)
    np.testing.assert_equal(
        spend(WordBudget(*terms), ones, seed), spend(Budget(*terms), ones, seed)
    )


def test_the_shipped_policy_spends_a_budget_of_words():
    learner = TaggingLearner()
    strategy = DQNStreamStrategy(budget=200, n_items=300, unit="words")

    asked = follow(strategy, learner, WORDS[:300], TAGS)

    assert strategy.policy_.training == StreamPolicy.load("words").training
    assert strategy.n_asked_ == len(asked)
    assert 180 < strategy.n_spent_ == sum(len(WORDS[at]) for at in asked) <= 200
    assert learner.score(WORDS[300:], TAGS[300:]) > 0.8


def test_chunks_and_singles_agree():
    learner = TaggingLearner(None, WORDS[:8], TAGS[:8])
    whole, single = (DQNStreamStrategy(0.2, unit="words") for _ in range(2))
    asked = whole.decide_many(learner, WORDS[8:200]).tolist()
    assert asked == [single.decide(learner, words) for words in WORDS[8:200]]
    assert whole.n_spent_ == single.n_spent_ > 0


def test_training_rewards_the_gain_for_each_word(monkeypatch):
    def words_taught(self, positions):
        return 3.0 * sum(len(self.stream[at]) for at in positions)

    gains = []
    monkeypatch.setattr(SentenceEnvironment, "_score", words_taught)
    monkeypatch.setattr(DQN, "learn", lambda self, one, *_: gains.extend(one.gains) or 0.0)
    policy = fit_stream_policy([(WORDS, TAGS)], None, 0.2, 250, 2, unit="words", verbose=False)

    assert set(gains) == {3.0}
    assert all(3 * 200 < record["score"] <= 3 * 250 for record in policy.history)


@pytest.mark.parametrize(("unit", "message"), [("words", "Only sentences"), ("word", "'items' or")])
def test_a_unit_that_cannot_be_counted_is_refused(unit, message):
    with pytest.raises(ValueError, match=message):
        DQNStreamStrategy(unit=unit).decide(ActiveLearner(), [1.0, 2.0])
    with pytest.raises(ValueError, match=message):
        fit_stream_policy([blobs()], unit=unit)
