"""A linear-chain conditional random field, through python-crfsuite."""

import re
import tempfile
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from skal._arrays import Floats
from skal._checks import require_extra
from skal.encoding.word_vectors import TransformerVectors, WordVectors, embed_words
from skal.inputs.sentences import Sentence, Tags
from skal.inputs.tagger import Tagging
from skal.stream.tagging.probe import Probe


class CRFTagger(BaseEstimator):
    """A CRF on each word, its affixes, its shape and its neighbours. Needs the ``ner`` extra.

    Parameters
    ----------
    vectors : callable, optional
        Word vectors, such as `TransformerVectors`. A ridge regression turns them into a score for
        each tag, which the CRF reads. Multilingual ones let a tagger carry over to other languages.
    c2 : float
        The L2 penalty.
    max_iter : int
        Iterations of L-BFGS.

    Attributes
    ----------
    classes_ : list of str
    """

    def __init__(
        self, vectors: WordVectors | None = None, c2: float = 0.1, max_iter: int = 30
    ) -> None:
        self.vectors = vectors
        self.c2 = c2
        self.max_iter = max_iter

    def fit(self, sentences: Sequence[Sentence], tags: Sequence[Tags]) -> Self:
        """Learn from scratch."""
        require_extra("CRFTagger", "ner", "pycrfsuite")
        import pycrfsuite

        self.classes_ = sorted({tag for one in tags for tag in one})
        # CRFsuite is given numbers for tags, as it cannot return every character.
        codes = {tag: str(code) for code, tag in enumerate(self.classes_)}
        params = {"c2": self.c2, "max_iterations": self.max_iter}
        trainer = pycrfsuite.Trainer("lbfgs", params, verbose=False)
        self._probe, scores = Probe(), None
        if self.vectors is not None:
            scores = self._probe.fit_transform(_embed(self.vectors, sentences), tags)
        for sequence, one in zip(_sequences(sentences, scores), tags, strict=True):
            trainer.append(sequence, [codes[tag] for tag in one])
        with tempfile.TemporaryDirectory() as folder:  # it can only train into a file
            trainer.train(str(Path(folder, "model")))
            self.model_ = Path(folder, "model").read_bytes()
        return self

    def tag(self, sentences: Sequence[Sentence]) -> list[Tagging]:
        """Return a `Tagging` for each sentence."""
        import pycrfsuite

        crf, codes = pycrfsuite.Tagger(), [str(code) for code in range(len(self.classes_))]
        crf.open_inmemory(self.model_)
        taggings, marginal, scores = [], crf.marginal, None
        if self.vectors is not None:
            scores = self._probe.transform(_embed(self.vectors, sentences))
        for sequence in _sequences(sentences, scores):
            path = crf.tag(sequence)
            marginals = [marginal(code, word) for word in range(len(path)) for code in codes]
            tags = [self.classes_[int(code)] for code in path]
            taggings.append(
                Tagging(tags, crf.probability(path), np.array(marginals).reshape(len(path), -1))
            )
        return taggings


def _embed(vectors: WordVectors, sentences: Sequence[Sentence]) -> list[Floats]:
    widest = vectors.middle_layer if isinstance(vectors, TransformerVectors) else vectors
    return embed_words(widest, [tuple(words) for words in sentences])


def _sequences(sentences: Sequence[Sentence], scores: list[Floats] | None) -> list[Any]:
    if scores is None:
        return [_plain_sequence(tuple(words)) for words in sentences]
    return [
        [
            dict.fromkeys(cues, 1.0) | {str(at): value for at, value in enumerate(values)}
            for cues, values in zip(_cues(words), of_words.tolist(), strict=True)
        ]
        for words, of_words in zip(sentences, scores, strict=True)
    ]


@lru_cache(maxsize=4096)  # each refit reads the same sentences again
def _plain_sequence(words: Sentence) -> Any:
    import pycrfsuite

    return pycrfsuite.ItemSequence(_cues(words))


def _cues(words: Sentence) -> list[list[str]]:
    lower = ["<s>", *(word.lower() for word in words), "</s>"]
    shapes = ["<s>", *map(_shape, words), "</s>"]
    return [
        [
            *("bias", f"word={word}", f"start={word[:3]}", f"end={word[-3:]}", f"tip={word[-2:]}"),
            *(f"before={lower[at - 1]}", f"after={lower[at + 1]}", f"shape={shapes[at]}"),
            *(f"shape before={shapes[at - 1]}", f"shape after={shapes[at + 1]}"),
            f"shapes={shapes[at - 1]} {shapes[at]}",
        ]
        for at, word in enumerate(lower[1:-1], start=1)
    ]


@lru_cache(maxsize=65536)
def _shape(word: str) -> str:
    """Turn "McCoy-3" into "XxXx-0"."""
    kinds = (
        "X" if c.isupper() else "x" if c.isalpha() else "0" if c.isdigit() else c for c in word
    )
    return re.sub(r"(.)\1+", r"\1", "".join(kinds))
