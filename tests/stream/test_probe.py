import numpy as np
import pytest

from skal.stream import CRFTagger, TaggingLearner
from skal.stream.tagging.probe import Probe


def lookalikes(count, width, signal, seed=0):
    """Words that all differ and look alike, so that only their vectors tell the names."""
    rng, direction = np.random.default_rng(seed), np.random.default_rng(9).normal(size=width)
    words = ["".join(rng.choice(list("abcdefgh"), 9)) for _ in range(8 * count)]
    is_name = rng.random(len(words)) < 0.3
    table = rng.normal(size=(len(words), width)) + signal * np.outer(is_name, direction)
    tags = np.where(is_name, "B-PER", "O")
    cut = [np.reshape(one, (count, 8)).tolist() for one in (words, tags)]
    return *cut, dict(zip(words, table, strict=True))


def looking_up(table, scale=1.0):
    return lambda sentences: [scale * np.array([table[word] for word in one]) for one in sentences]


@pytest.mark.parametrize("scale", [1e-4, 1, 1e4])
def test_wide_vectors_of_any_scale_teach_names_from_few_sentences(scale):
    words, tags, table = lookalikes(120, width=300, signal=0.5)
    learner = TaggingLearner(CRFTagger(looking_up(table, scale)), words[:15], tags[:15])
    assert learner.score(words[15:], tags[15:]) > 0.9


def test_scores_for_training_do_not_know_their_own_tags():
    words, tags, table = lookalikes(30, width=400, signal=0)
    probe, vectors = Probe(), looking_up(table)(words)
    held_out, own = probe.fit_transform(vectors, tags), probe.transform(vectors)

    is_name = np.ravel(tags) == "B-PER"
    assert np.corrcoef(np.concatenate(own)[:, 0], is_name)[0, 1] > 0.8
    assert abs(np.corrcoef(np.concatenate(held_out)[:, 0], is_name)[0, 1]) < 0.3


@pytest.mark.parametrize("tags", [["O"], ["B-PER"], ["B-PER", "O"]])
def test_one_sentence_with_blank_vectors_is_enough(tags):
    tagger = CRFTagger(lambda sentences: [np.zeros((len(one), 3)) for one in sentences])
    words = ["Ada", "sang"][: len(tags)]
    assert TaggingLearner(tagger, [words], [tags]).predict([words]) == [tags]
