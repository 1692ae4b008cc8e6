"""Streams of sentences, drawn from tagged corpora."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal._checks import require
from skal.inputs.rows import Rows
from skal.inputs.sentences import OUTSIDE, Tags, as_sentences, as_tags
from skal.inputs.tagger import Tagger
from skal.stream.sentences import expected_f1
from skal.stream.tagging.learner import TaggingLearner, fit_copy
from skal.training.stream_settings import StreamSettings
from skal.training.tables import Datasets, read_each

MIN_SENTENCES = 30


class SentenceSources:
    """Starts episodes on users' corpora, with streams of ``length`` items or words."""

    def __init__(
        self,
        datasets: Datasets,
        estimator: Any,
        budget: int,
        length: int,
        settings: StreamSettings,
        rng: np.random.Generator,
        unit: str = "items",
    ) -> None:
        self.names, self._corpora = zip(*read_each(datasets, _read_corpus), strict=True)
        taggers = estimator if isinstance(estimator, list | tuple) else [estimator]
        self.estimators = [TaggingLearner(tagger).estimator for tagger in taggers]
        self.contents = [np.frombuffer(ascii(one).encode(), np.uint8) for one in self._corpora]
        self._length, self._unit, self._settings, self._rng = length, unit, settings, rng
        self._batch_size = min(settings.refit_every, budget)

    def start(self) -> SentenceEnvironment:
        """Shuffle one corpus into a held-out set and a stream."""
        rng = self._rng
        corpus = self._corpora[rng.integers(len(self._corpora))]
        shuffled = [corpus[index] for index in rng.permutation(len(corpus))]
        cut = min(self._settings.held_out_size, len(corpus) // 3)
        tagger = self.estimators[rng.integers(len(self.estimators))]
        costs = [len(words) if self._unit == "words" else 1 for words, _ in shuffled[cut:]]
        stream = shuffled[cut : cut + 1 + int(np.searchsorted(np.cumsum(costs), self._length))]
        return SentenceEnvironment(tagger, stream, shuffled[:cut], self._batch_size)


class SentenceEnvironment:
    """A tagger that starts from nothing, and is refitted for each label tried."""

    n_earlier, try_share = 0, 1.0

    def __init__(
        self, tagger: Tagger, stream: list[Any], held_out: list[Any], batch_size: int
    ) -> None:
        self.learner, self.batch_size = TaggingLearner(tagger), batch_size
        self.stream, self._tags = _unzip(stream)
        self._tagger, self._held_out = tagger, _unzip(held_out)
        self._taught: list[int] = []

    def teach(self, positions: Sequence[int]) -> None:
        """Label these sentences of the stream, and refit."""
        self.learner.teach(*self._examples(positions))
        self._taught.extend(positions)

    def try_labels(self, choices: Positions) -> Floats:
        """Return the held-out score if each line of ``(tries, positions)`` were taught next."""
        return np.array([self._score([*self._taught, *line]) for line in choices])

    def _score(self, positions: Sequence[int]) -> float:
        if not positions:
            return 0.0
        return expected_f1(fit_copy(self._tagger, *self._examples(positions)), *self._held_out)

    def _examples(self, positions: Sequence[int]) -> tuple[Rows, list[Tags]]:
        return self.stream[positions], [self._tags[position] for position in positions]


def holds_sentences(datasets: Datasets) -> bool:
    """Say whether the first data set has lists of words, and not rows of numbers."""
    pairs = datasets.values() if isinstance(datasets, Mapping) else datasets
    try:
        first = next(iter(next(iter(pairs))[0]))
        return not isinstance(first, str) and isinstance(first[0], str)
    except LookupError, StopIteration, TypeError:
        return False  # the reader of tables will say what is wrong


def _read_corpus(name: str, X: Any, y: Any) -> tuple[str, list[Any]]:
    sentences = as_sentences(X, "X")
    # A repeat could land in both the stream and the held-out set.
    corpus = list(dict(zip(sentences, as_tags(y, sentences), strict=True)).items())
    require(len(corpus) >= MIN_SENTENCES, f"it has fewer than {MIN_SENTENCES} distinct sentences")
    require(any(set(tags) != {OUTSIDE} for _, tags in corpus), "it has no entities")
    return name, corpus


def _unzip(examples: list[Any]) -> tuple[Rows, list[Tags]]:
    sentences, tags = zip(*examples, strict=True)
    return np.fromiter(sentences, dtype=object, count=len(sentences)), list(tags)
