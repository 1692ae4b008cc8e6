"""Sentences, as a kind of item."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from skal._arrays import Floats
from skal.encoding.word_vectors import SHAPE_SIZE, WordVectors, embed_words
from skal.features.sentences import CONTEXT, MEASURES, SentenceFeatures
from skal.inputs.rows import Rows
from skal.inputs.sentences import OUTSIDE, Tags, as_sentences, as_tags
from skal.inputs.tagger import Tagger
from skal.stream.kinds import WindowFeatures
from skal.stream.tagging.learner import TaggingLearner


@dataclass(frozen=True)
class SentenceKind:
    """Reads lists of words. ``features`` adds word vectors to each word's shape."""

    name: ClassVar[str] = "sentences"
    measures: ClassVar[tuple[str, ...]] = MEASURES
    context: ClassVar[tuple[str, ...]] = CONTEXT
    max_pending: ClassVar[int] = 256

    features: WordVectors | None = None

    def __post_init__(self) -> None:
        if not (self.features is None or callable(self.features)):
            raise TypeError(
                "For sentences, features must be a callable from sentences to word vectors, "
                f"such as TransformerVectors(), not {self.features!r}."
            )

    @property
    def word_size(self) -> int:
        """Numbers in a word's vector."""
        if self.features is None:
            return SHAPE_SIZE
        return SHAPE_SIZE + embed_words(self.features, [("a",)])[0].shape[1]

    def read_one(self, item: Any) -> Rows:
        """Check a sentence, or a chunk that should hold one, and return a chunk."""
        is_chunk = isinstance(item, list | tuple | np.ndarray) and any(
            isinstance(part, list | tuple | np.ndarray) for part in item
        )
        return self.read(item if is_chunk else [item])

    def read(self, items: Any) -> Rows:
        """Check a chunk of sentences."""
        return as_sentences(items, "items")

    def opinion(self, learner: TaggingLearner, items: Rows) -> Floats | None:
        """Return every word's marginals, if the tagger is fitted."""
        if not hasattr(learner.estimator, "classes_"):
            return None
        return np.concatenate([one.marginals for one in learner.tag(list(items))])

    def measure_window(
        self, learner: TaggingLearner, recent: Rows, pending: Rows
    ) -> WindowFeatures:
        """Take stock of the learner, the recent sentences, and those whose tags are awaited."""
        taught: Any = (
            ((), ()) if learner.y_training is None else (learner.X_training, learner.y_training)
        )
        classes = getattr(learner.estimator, "classes_", None)
        features = SentenceFeatures(learner.tag, classes, taught, pending, self.features)
        return WindowFeatures(features.measure(recent), features.context, features.measure)

    def score(self, learner: TaggingLearner, items: Rows, labels: Any) -> float:
        """Return the tagger's `expected_f1`."""
        tags = as_tags(labels, items)
        fitted = hasattr(learner.estimator, "classes_")
        return expected_f1(learner.estimator, items, tags) if fitted else 0.0


def expected_f1(tagger: Tagger, sentences: Rows, tags: Sequence[Tags]) -> float:
    """Return the F1 of entity words, crediting each tag with its probability.

    One sentence moves span F1 by little more than its noise. This moves smoothly.
    """
    marginals = np.concatenate([one.marginals for one in tagger.tag(list(sentences))])
    truth, classes = np.array([tag for one in tags for tag in one]), np.array(tagger.classes_)
    claimed = marginals * (classes != OUTSIDE)
    right = claimed[truth[:, None] == classes].sum()
    return float(2 * right / (claimed.sum() + (truth != OUTSIDE).sum() + 1e-9))
