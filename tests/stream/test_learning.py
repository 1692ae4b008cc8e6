import pickle
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import blobs, corpus, follow, planted
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

from skal import ActiveLearner, FewLabelClassifier
from skal.features.items import States
from skal.policy.layers import initial_weights
from skal.stream import (
    CRFTagger,
    DQNStreamStrategy,
    QArchitecture,
    StreamPolicy,
    TaggingLearner,
    fit_stream_policy,
    stream_settings,
)
from skal.stream.kinds import WindowFeatures
from skal.stream.learning import start_episode
from skal.stream.simulated_rows import RowSources
from skal.stream.simulated_sentences import SentenceSources
from skal.training.dqn import DQN, DeepQLearning, Round
from skal.training.trainer import train

QUICK = replace(
    stream_settings("rows"), hidden=(32,), learning_rate=3e-3, target_rate=0.05, weight_decay=0.0
)
WORDS, TAGS = corpus(300)
COPPER, KEY, GOLD, DUST = range(4)


class Vault:
    """A toy kind of item, and its environment.

    Copper pays 1 and dust nothing. Gold pays 10, but only once a key, which pays nothing, has been
    labelled. So the best policy takes a key first and then gold, and a short-sighted one copper.
    """

    name, max_pending, word_size, n_earlier, batch_size, try_share = "toys", 4, 0, 16, 1, 1
    measures, context = ("copper", "key", "gold", "dust"), ("open",)

    def __init__(self, rng):
        self.types = rng.integers(4, size=100)
        self.stream = np.c_[np.eye(4)[self.types], np.arange(100)]
        self.learner = SimpleNamespace(estimator=None, X_training=self.stream[:0], y_training=[])

    def teach(self, positions):
        self.learner.y_training = [*self.learner.y_training, *self.types[positions]]
        self.learner.X_training = np.r_[self.learner.X_training, self.stream[positions]]

    def try_labels(self, choices):
        histories = ([*self.learner.y_training, *self.types[line]] for line in choices)
        return np.array(
            [
                one.count(COPPER) + 10.0 * one[[*one, KEY].index(KEY) :].count(GOLD)
                for one in histories
            ]
        )

    def opinion(self, learner, items):
        return None

    def measure_window(self, learner, window, pending):
        def measure(items):
            return States.wordless(items[:, :4].astype(np.float32))

        context = np.float32([KEY in learner.y_training])
        return WindowFeatures(measure(window), context, measure)


def favourites(n_episodes, **changes):
    """Train on the vault. Return the favourite item while it is shut, and once it is open."""
    rng = np.random.default_rng(0)
    architecture = QArchitecture("toys", (*Vault.measures, "open"), (32,))
    start = StreamPolicy(architecture, initial_weights(architecture, rng))
    episode = partial(start_episode, lambda: Vault(rng), Vault(rng), architecture, 0.15, 6, rng)
    dqn = partial(DeepQLearning, architecture, replace(QUICK, **changes), rng, episode, 6, True)
    weights = train(start, [(dqn, n_episodes)], rng, {}, []).weights
    states = [np.c_[np.eye(4), np.full(4, is_open)].astype(np.float32) for is_open in (0, 1)]
    return [architecture.forward(weights, States.wordless(one))[:, 1].argmax() for one in states]


def test_the_dqn_learns_the_best_policy_for_a_toy_stream():
    assert favourites(250, look_ahead=0, exploration=0.3, batch_size=16) == [KEY, GOLD]


@pytest.mark.parametrize("look_ahead", [0, 7])
def test_with_no_regard_for_the_future_it_learns_the_greedy_policy(look_ahead):
    assert favourites(120, look_ahead=look_ahead, exploration=0.5, discount=0) == [COPPER, GOLD]


@pytest.mark.parametrize("look_ahead", [0, 7])
def test_the_item_labelled_is_the_item_observed(monkeypatch, look_ahead):
    rounds, taught, teach = [], [], Vault.teach
    monkeypatch.setattr(DQN, "learn", lambda self, played, *_: rounds.append(played) or 0.0)
    monkeypatch.setattr(
        Vault, "teach", lambda self, at: taught.extend(self.types[at]) or teach(self, at)
    )
    favourites(10, look_ahead=look_ahead)

    assert len(taught) == 60
    assert [one.states.features[one.tried[0], :4].argmax() for one in rounds] == taught
    for one in rounds:
        seen = one.states.features[one.tried]
        worth = seen[:, COPPER] + 10 * seen[:, GOLD] * seen[:, 4]
        np.testing.assert_allclose(one.gains - one.gains[0], worth - worth[0])
        assert look_ahead or one.gains[0] == worth[0]


def test_a_row_environment_scores_the_rows_that_it_shows():
    X, y = blobs(900, classes=3)
    sources = RowSources([(X, y)], GaussianNB(), 10, 100, QUICK, np.random.default_rng(0))
    for _ in range(8):
        environment = sources.start()
        tried = environment.try_labels(np.array([[3, 8, 20, 21]]))
        environment.teach([3, 8, 20, 21])
        np.testing.assert_array_equal(
            environment.learner.X_training[-4:], environment.stream[[3, 8, 20, 21]]
        )
        assert environment.try_labels(np.zeros((1, 0), dtype=int)) == pytest.approx(tried)


def test_embeddings_stay_whole_in_training_and_meet_the_default_classifier():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(600, 128)) / 128**0.5
    tables = [blobs(600), (vectors, vectors[:, 0] > 0)]
    sources = RowSources(tables, None, 10, 40, QUICK, rng)
    environments = [sources.start() for _ in range(30)]

    wide = [one.stream for one in environments if one.stream.shape[1] == 128]
    assert 3 <= len(wide) <= 14
    assert all(np.isin(stream, vectors).all() for stream in wide)
    assert any(isinstance(one.learner.estimator, FewLabelClassifier) for one in environments)


def test_it_learns_which_rows_teach_and_that_transfers_to_another_table():
    sources = [planted(seed, width)[:2] for seed, width in enumerate([2, 4, 5])]
    policy = fit_stream_policy(
        sources, LogisticRegression(), budget=4, n_episodes=120, settings=QUICK, verbose=False
    )
    hits = []
    for seed in range(10, 25):
        X, y, far = planted(seed, 3)
        start = [np.flatnonzero((y == label) & ~far)[0] for label in (-1, 1)]
        learner = ActiveLearner(LogisticRegression(), X_training=X[start], y_training=y[start])
        hits.append(far[follow(DQNStreamStrategy(0.1, 1, policy=policy), learner, X[:80], y)])
    assert np.mean(hits) > 0.7  # a quarter of the rows are


class Spy(CRFTagger):
    log = []  # noqa: RUF012

    def fit(self, sentences, tags):
        self.log.append(("fit", hasattr(self, "model_"), set(sentences)))
        assert all(
            TAGS[WORDS.index(list(words))] == list(one)
            for words, one in zip(sentences, tags, strict=True)
        )
        return super().fit(sentences, tags)

    def tag(self, sentences):
        self.log.append(("tag", False, set(sentences)))
        return super().tag(sentences)


def test_the_tagger_resets_between_episodes_and_never_learns_its_held_out_set(monkeypatch):
    start, episodes = SentenceSources.start, []

    def watched(self):
        environment = start(self)
        assert environment.learner.X_training is None
        assert not hasattr(environment.learner.estimator, "classes_")
        monkeypatch.setattr(Spy, "log", [])
        episodes.append((set(environment.stream), Spy.log))
        return environment

    monkeypatch.setattr(SentenceSources, "start", watched)
    settings = replace(stream_settings("sentences"), refit_every=2, look_ahead=1, held_out_size=40)
    repeated = WORDS[:120] * 2, TAGS[:120] * 2
    fit_stream_policy([repeated], Spy(), 0.1, 6, 3, settings=settings, verbose=False)

    assert len(episodes) == 3
    for stream, log in episodes:
        fits = [sentences for call, _, sentences in log if call == "fit"]
        held_out = log[-1][2]
        assert not any(had_model for _, had_model, _ in log)
        assert len(fits[0]) <= 2 < len(fits[-1]) <= 6
        assert len(held_out) == 40
        assert set().union(*fits) <= stream
        assert not held_out & stream


def test_final_test_data_never_feeds_a_reward():
    """Only the sources, the stream and the held-out set reach the tagger, until the test is run."""
    source, stream, held_out, test = (slice(at, at + 75) for at in range(0, 300, 75))
    Spy.log.clear()
    policy = fit_stream_policy([(WORDS[source], TAGS[source])], Spy(), 0.2, 10, 1, verbose=False)
    assert set().union(*(one for *_, one in Spy.log)) <= set(map(tuple, WORDS[source]))

    Spy.log.clear()
    learner = TaggingLearner(Spy())
    strategy = DQNStreamStrategy(0.2, policy=policy, held_out=(WORDS[held_out], TAGS[held_out]))
    follow(strategy, learner, WORDS[stream], TAGS[stream])
    learner.score(WORDS[test], TAGS[test])
    rewarded = strategy.policy_.training[-1]["n_rewards"]

    for call, _, sentences in Spy.log[:-1]:
        assert sentences <= set(map(tuple, WORDS[stream])) or (
            call == "tag" and sentences == set(map(tuple, WORDS[held_out]))
        )
    assert Spy.log[-1][2] == set(map(tuple, WORDS[test]))
    assert 0 < rewarded <= strategy.n_asked_


@pytest.mark.parametrize("delay", [0, 25])
def test_transfer_credits_each_label_with_its_change_in_held_out_score(monkeypatch, delay):
    X, y = blobs(400, spread=6.0)
    gains, learn = [], DQN.learn
    monkeypatch.setattr(
        DQN, "learn", lambda self, one, *rest: gains.extend(one.gains) or learn(self, one, *rest)
    )
    learner = ActiveLearner(GaussianNB(), X_training=X[:4], y_training=y[:4])
    strategy, shipped = DQNStreamStrategy(held_out=(X[300:], y[300:])), StreamPolicy.load("rows")

    def score():
        hits = learner.predict(X[300:]) == y[300:]
        return 0.7 * hits.mean() + 0.15 * (hits[y[300:] == 0].mean() + hits[y[300:] == 1].mean())

    first = score()
    follow(strategy, learner, X[4:200], y[4:], delay)
    strategy.decide_many(learner, X[200:230])

    assert len(gains) == len(learner.y_training) - 4 > 10
    assert sum(gains) == pytest.approx(score() - first)
    candidate = strategy._transfer._dqn.weights()
    assert (candidate["output.weight"] != shipped.weights["output.weight"]).any()
    np.testing.assert_equal(StreamPolicy.resolve("rows").weights, shipped.weights)


def test_rewards_that_only_dwindle_do_not_turn_a_policy_against_its_favourites():
    """Every run's gains dwindle, whatever it picks."""
    policy, rng = StreamPolicy.load("sentences"), np.random.default_rng(0)
    features = rng.normal(size=(300, len(policy.architecture.features))).astype(np.float32)
    states = States(features, np.ones((300, 1, 13), dtype=np.float32))
    dqn = DQN(policy.architecture, policy.weights, QUICK, rng, keep_level=True)
    before = dqn.advantage(states)
    best = rng.permutation(np.argsort(before)[-30:])
    for count, at in enumerate(np.tile(best, 5), start=1):
        dqn.learn(Round(states[[at]], np.array([0]), np.array([1 / count])), None, 1e-4)
    after = dqn.advantage(states)
    assert after[best].mean() - after.mean() > 0.8 * (before[best].mean() - before.mean())


@pytest.mark.parametrize("can_be_learned", [True, False])
def test_transfer_changes_the_policy_only_if_the_rewards_support_it(monkeypatch, can_be_learned):
    rng = np.random.default_rng(0)

    def score(self, learner, *_):
        if not can_be_learned:
            return rng.random()
        return float(sum(map(len, learner.y_training or ())))  # long sentences pay

    monkeypatch.setattr("skal.stream.sentences.SentenceKind.score", score)
    strategy = DQNStreamStrategy(0.5, held_out=(WORDS[:5], TAGS[:5]))
    follow(strategy, TaggingLearner(CRFTagger(max_iter=2)), WORDS, TAGS)

    before, after = StreamPolicy.load("sentences"), strategy.policy_
    assert (after.training[-1]["n_accepted"] > 0) == can_be_learned
    assert (
        after.weights["output.weight"] != before.weights["output.weight"]
    ).any() == can_be_learned


def test_a_new_network_for_sentences_ranks_about_as_its_prior_does(tmp_path):
    fit_stream_policy([(WORDS, TAGS)], n_episodes=0).save(tmp_path / "new")
    policy = StreamPolicy.load(tmp_path / "new")
    names = policy.architecture.features
    features = np.random.default_rng(0).normal(size=(300, len(names))).astype(np.float32)
    states = States(features, np.ones((300, 1, 13), dtype=np.float32))
    advantages = policy.architecture.advantage(policy.weights, states)
    assert np.corrcoef(advantages, features[:, names.index("entropy_in_window")])[0, 1] > 0.95


def test_transfer_resumes_from_a_pickle():
    X, y = blobs(260)

    def parts():
        return DQNStreamStrategy(held_out=(X[200:], y[200:])), ActiveLearner(GaussianNB())

    whole, resumed = parts(), parts()
    asked = follow(*resumed, X[:90], y)
    resumed = pickle.loads(pickle.dumps(resumed))
    assert asked + follow(*resumed, X[:200], y, start=90) == follow(*whole, X[:200], y)
    np.testing.assert_equal(resumed[0].policy_.weights, whole[0].policy_.weights)


@pytest.mark.parametrize("source", [blobs(300), (WORDS, TAGS)], ids=["rows", "sentences"])
def test_a_killed_run_resumes_to_the_same_policy(source, tmp_path, monkeypatch):
    options = {"budget": 10, "n_episodes": 4, "verbose": False}
    whole, play, calls = fit_stream_policy([source], **options), DeepQLearning.iterate, []

    def dies_once(self, remaining):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return play(self, remaining)

    monkeypatch.setattr("skal.training.checkpoint.INTERVAL", 0)
    monkeypatch.setattr(DeepQLearning, "iterate", dies_once)
    with pytest.raises(KeyboardInterrupt):
        fit_stream_policy([source], checkpoint=tmp_path / "run", **options)
    resumed = fit_stream_policy([source], checkpoint=tmp_path / "run", **options)

    assert len(calls) == 5
    assert resumed.history == whole.history
    np.testing.assert_equal(resumed.weights, whole.weights)


def test_training_continues_from_a_policy_and_records_every_run():
    policy = fit_stream_policy({"mine": blobs(200)}, policy="rows", n_episodes=1, verbose=False)
    assert [run["datasets"] == ["mine"] for run in policy.training] == [False, False, True]


@pytest.mark.parametrize(
    ("datasets", "options", "message"),
    [
        ([], {}, "datasets is empty"),
        ([blobs(20)], {}, "Data set '?0'?: it has 20 rows"),
        ({"a": (WORDS, TAGS), "b": blobs()}, {}, "Data set 'b'"),
        ([(WORDS[:9], TAGS[:9])], {}, "fewer than 30"),
        ([(WORDS, [["O"] * len(one) for one in WORDS])], {}, "no entities"),
        ([blobs()], {"rate": 0}, "rate"),
        ([blobs()], {"rate": None}, "rate"),
        ([blobs()], {"budget": 0}, "budget"),
        ([blobs()], {"policy": "sentences"}, "decides on sentences"),
    ],
)
def test_bad_arguments_are_named(datasets, options, message):
    with pytest.raises(ValueError, match=message):
        fit_stream_policy(datasets, **options)
