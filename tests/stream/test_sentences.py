import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import corpus, follow
from sklearn.exceptions import NotFittedError

from skal.policy import StreamPolicy
from skal.policy.q_network import MARGINALS
from skal.stream import (
    CRFTagger,
    DQNStreamStrategy,
    Tagging,
    TaggingLearner,
    TransformerVectors,
    fit_stream_policy,
)
from skal.stream.sentences import SentenceKind, expected_f1

WORDS, TAGS = corpus(400)


class Gazetteer:
    """The least that a tagger needs: it remembers each word's tag."""

    def fit(self, sentences, tags):
        self.classes_ = sorted({"O", *(tag for one in tags for tag in one)})
        self.known = dict(zip(sum(sentences, ()), sum(tags, ()), strict=True))

    def tag(self, sentences):
        paths = [[self.known.get(word, "O") for word in words] for words in sentences]
        return [Tagging(path, 0.5, 1.0 * np.equal.outer(path, self.classes_)) for path in paths]


def with_names(asked):
    return np.mean([set(TAGS[at]) != {"O"} for at in asked])


def test_the_shipped_policy_teaches_a_language_that_it_never_saw():
    learner, strategy = TaggingLearner(), DQNStreamStrategy(budget=30, n_items=300)

    asked = follow(strategy, learner, WORDS[:300], TAGS)

    assert len(asked) == 30
    assert with_names(asked) > 0.8  # half of the stream has
    assert learner.score(WORDS[300:], TAGS[300:]) > 0.8
    assert [list(words) for words in learner.X_training] == [WORDS[at] for at in asked]


def test_a_cold_start_takes_model_and_policy_from_elsewhere_and_gets_no_feedback():
    learner = TaggingLearner(None, *corpus(60, seed=1, kinds=("ORG",)))
    asked = DQNStreamStrategy(budget=20, n_items=200).decide_many(learner, WORDS[:200])
    assert asked.sum() == 20
    assert with_names(np.flatnonzero(asked)) > 0.8
    assert len(learner.y_training) == 60


def test_chunks_singles_and_pickles_agree():
    learner, strategy = TaggingLearner(None, WORDS[:8], TAGS[:8]), DQNStreamStrategy()
    whole = DQNStreamStrategy().decide_many(learner, WORDS[8:150]).tolist()
    before = [strategy.decide(learner, words) for words in WORDS[8:77]]
    learner, strategy = pickle.loads(pickle.dumps((learner, strategy)))
    assert before + [strategy.decide(learner, words) for words in WORDS[77:150]] == whole


def test_marginals_differ_between_sentences_and_after_teaching():
    kind, learner = SentenceKind(), TaggingLearner(None, WORDS[:10], TAGS[:10])
    items = kind.read([["per", "Kora", "x"], ["x", "y", "z"], ["loc", "Mina", "Ros"]])

    def marginals():
        return kind.measure_window(learner, items, items[:0]).recent.words[..., 1:MARGINALS]

    before = marginals()
    assert min(np.abs(before[a] - before[b]).max() for a, b in [(0, 1), (0, 2), (1, 2)]) > 0.05
    for tagging in learner.tag(list(items)):
        np.testing.assert_allclose(tagging.marginals.sum(axis=1), 1)
    learner.teach(WORDS[10:60], TAGS[10:60])
    assert np.abs(marginals() - before).max() > 0.05


def test_both_encoders_reach_the_value_and_padding_does_not():
    kind, policy = SentenceKind(), StreamPolicy.load("sentences")
    items = kind.read([WORDS[0], WORDS[1] * 30])
    measured = kind.measure_window(TaggingLearner(None, WORDS[:10], TAGS[:10]), items, items[:0])
    features = np.zeros((1, len(policy.architecture.features)), dtype=np.float32)

    def value(words):
        return policy.architecture.forward(policy.weights, type(measured.recent)(features, words))

    padded, alone = measured.recent.words[:1], measured.measure(items[:1]).words
    np.testing.assert_allclose(value(padded), value(alone), atol=1e-6)
    for channels in slice(1, 1 + MARGINALS), slice(1 + MARGINALS, None):
        changed = alone.copy()
        changed[..., channels] += 3
        assert np.abs(value(changed) - value(alone)).max() > 1e-5


def test_a_users_own_tagger_serves_for_deciding_and_training():
    learner = TaggingLearner(tagger := Gazetteer())
    policy = fit_stream_policy([(WORDS, TAGS)], tagger, budget=10, n_episodes=2, verbose=False)

    asked = follow(DQNStreamStrategy(n_items=100, policy=policy), learner, WORDS[:100], TAGS)

    assert learner.predict([WORDS[at] for at in asked]) == [TAGS[at] for at in asked]
    assert vars(tagger) == {}


def test_expected_f1_is_the_f1_of_words_when_the_tagger_is_sure():
    learner = TaggingLearner(Gazetteer(), [["a", "B", "C"]], [["O", "B-X", "B-Y"]])
    score = expected_f1(learner.estimator, [("B", "C", "D", "a")], [("B-X", "O", "B-Z", "O")])
    assert score == pytest.approx(0.5)


def test_any_script_works_in_words_and_tags():
    words, tags = ["北京", "🙂", "a:b\\", "", "x\0y"], ["B-地名", "O", "O", "O", "B-É"]
    learner = TaggingLearner(None, [words] * 3, [tags] * 3)
    assert learner.predict([words]) == [tags]
    assert DQNStreamStrategy(1).decide_many(learner, [words, words * 400]).all()


@pytest.mark.parametrize(
    ("sentences", "tags", "message"),
    [
        (["Ada", "ran"], ["B-PER", "O"], "Sentence 0 must be a list"),
        ([["Ada", 1]], [["O", "O"]], "string for each word"),
        ([[]], [[]], "from 1 to 2,000 words"),
        ([["Ada"]], [["O", "O"]], "1 words and 2 tags"),
        ([["Ada"]], [], "lengths differ"),
        ([["Ada"]], [["person"]], "'person', not a tag"),
    ],
)
def test_bad_examples_are_named_and_lose_nothing(sentences, tags, message):
    learner = TaggingLearner(None, WORDS[:3], TAGS[:3])
    with pytest.raises(ValueError, match=message):
        learner.teach(sentences, tags)
    assert len(learner.X_training) == len(learner.y_training) == 3


def test_a_fitted_tagger_stays_until_a_refit_beats_it():
    learner = TaggingLearner(TaggingLearner().teach(WORDS[:200], TAGS[:200]).estimator)
    before = learner.score(WORDS[300:], TAGS[300:])
    with pytest.warns(UserWarning, match="stays in use"):
        learner.teach(WORDS[200:208], TAGS[200:208])
    assert learner.score(WORDS[300:], TAGS[300:]) == before > 0.8

    words, tags = corpus(200, seed=1, kinds=("ORG",))
    assert learner.teach(words[:150], tags[:150]).score(words[150:], tags[150:]) > 0.8


def test_threads_that_teach_lose_no_sentence():
    learner = TaggingLearner()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda at: learner.teach([WORDS[at]], [TAGS[at]]), range(40)))
    assert sorted(map(list, learner.X_training)) == sorted(WORDS[:40])


def test_misuse_is_explained():
    with pytest.raises(ValueError, match="list with a string for each word"):
        DQNStreamStrategy().decide(TaggingLearner(), "An unsplit sentence")
    with pytest.raises(NotFittedError):
        TaggingLearner().predict(WORDS)
    with pytest.raises(TypeError, match="fit and tag"):
        TaggingLearner(CRFTagger)


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    """A tiny encoder with random weights, saved as the hub's are."""
    from transformers import BertConfig, BertModel, BertTokenizerFast

    folder = tmp_path_factory.mktemp("encoder")
    letters = "abcdefghijklmnopqrstuvwxyz0123456789"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    (folder / "vocab.txt").write_text("\n".join(pieces))
    BertTokenizerFast.from_pretrained(folder, model_max_length=80).save_pretrained(folder)
    sizes = {"hidden_size": 12, "intermediate_size": 8, "num_hidden_layers": 1}
    BertModel(BertConfig(vocab_size=len(pieces), num_attention_heads=2, **sizes)).save_pretrained(
        folder
    )
    return folder


def test_a_folder_gives_each_word_a_vector_whatever_its_company(encoder):
    alone = TransformerVectors(encoder, size=5)([WORDS[0]])[0]
    mixed = TransformerVectors(encoder, size=5)([["abcd"] * 40, WORDS[0], ["", "a"]])

    assert [one.shape for one in mixed] == [(40, 5), (len(WORDS[0]), 5), (2, 5)]
    np.testing.assert_allclose(mixed[1], alone, atol=1e-5)
    assert mixed[0][0].any()
    assert not mixed[0][-1].any()  # past the encoder's longest input
    assert len(np.unique(alone, axis=0)) == len(alone)


def test_robertas_words_get_the_tokens_that_they_have_in_running_text(tmp_path):
    from transformers import RobertaConfig, RobertaModel, RobertaTokenizerFast

    pieces = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", "a", "b", "Ġ", "Ġa", "Ġb"]
    (tmp_path / "vocab.json").write_text(json.dumps({one: at for at, one in enumerate(pieces)}))
    (tmp_path / "merges.txt").write_text("#version: 0.2\nĠ a\nĠ b\n", encoding="utf-8")
    tokenizer = RobertaTokenizerFast.from_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    sizes = {"hidden_size": 12, "intermediate_size": 8, "num_hidden_layers": 1}
    model = RobertaModel(RobertaConfig(vocab_size=len(pieces), num_attention_heads=2, **sizes))
    model.eval().requires_grad_(False).save_pretrained(tmp_path)

    expected = model(**tokenizer(" a b", return_tensors="pt")).last_hidden_state[0, 1:3]

    vectors = TransformerVectors(tmp_path, size=12)([["a", "b"]])[0]
    np.testing.assert_allclose(vectors, expected, atol=1e-5)


def test_the_tagger_reads_the_whole_middle_layer_whatever_the_size(encoder):
    narrow, wide = (TransformerVectors(encoder, size) for size in (1, 12))
    assert narrow.middle_layer([WORDS[0]])[0].shape == (len(WORDS[0]), 12)
    ours, theirs = (
        CRFTagger(one).fit(WORDS[:9], TAGS[:9]).tag(WORDS[9:10])[0] for one in (narrow, wide)
    )
    np.testing.assert_array_equal(ours.marginals, theirs.marginals)


def test_word_vectors_serve_the_policy_and_the_tagger(encoder):
    vectors = TransformerVectors(encoder, size=5)
    options = {"budget": 10, "n_episodes": 1, "verbose": False}
    policy = fit_stream_policy([(WORDS[:150], TAGS[:150])], features=vectors, **options)
    learner = TaggingLearner(CRFTagger(vectors))

    strategy = DQNStreamStrategy(0.3, n_items=100, policy=policy, features=vectors)
    assert len(follow(strategy, learner, WORDS[:100], TAGS)) == 30
    assert learner.teach(WORDS[150:190], TAGS[150:190]).score(WORDS[100:150], TAGS[100:150]) > 0.8
    for mismatch in {"policy": policy}, {"features": vectors}:
        with pytest.raises(ValueError, match="numbers for each word"):
            DQNStreamStrategy(**mismatch).decide_many(learner, WORDS[:50])
