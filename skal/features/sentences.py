"""What the policy sees of a sentence, in terms that hold for any language and entity types."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain

import numpy as np

from skal._arrays import Floats
from skal.encoding.word_vectors import WordVectors, embed_words, shape_vectors
from skal.features.items import States
from skal.inputs.rows import Rows
from skal.inputs.sentences import OUTSIDE, Sentence, Tags
from skal.inputs.tagger import Tagging

ENCODED_WORDS = 120  # the encoders read this far; the measures read all
MAX_LABELLED = 2000
MEASURES = (
    *("length", "entropy", "entity_words", "entities", "rare_entities", "names", "missed_names"),
    *("new_words", "new_names", "new_entities", "new_word_entropy", "new_ending_entropy"),
    *("surprise", "highest_entropy", "confidence"),
)
CONTEXT = ("labels", "cold")


class SentenceFeatures:
    """Measures sentences against a tagger, and the words that are labelled or ``pending``.

    The first twelve `MEASURES` are log(1 + a sum over the words) - 1. They add up ones, entropies,
    the chances of being in an entity, of beginning one and of a rare one, capitalised words, those
    that the tagger misses, and the same for words or endings that no label has. ``surprise`` is
    log(1 - log p) - 0.5 for the best path's probability p, and ``confidence`` is
    4 p^(1 / words) - 3.5. ``classes`` is `None` until the tagger is fitted.
    """

    def __init__(
        self,
        tag: Callable[[list[Sentence]], Sequence[Tagging]],
        classes: Sequence[str] | None,
        taught: tuple[Sequence[Sentence], Sequence[Tags]],
        pending: Rows,
        vectors: WordVectors | None,
    ) -> None:
        self._tag, self._vectors = _no_opinion if classes is None else tag, vectors
        labelled, labels = (part[-MAX_LABELLED:] for part in taught)
        self._words = set().union(*map(_lower, labelled), *map(_lower, pending))
        self._endings = {word[-3:] for word in self._words}

        is_cold, classes = classes is None, classes if classes is not None else [OUTSIDE]
        counts = Counter(chain.from_iterable(labels))
        entity = np.array([tag != OUTSIDE for tag in classes])
        seen = np.array([counts[tag] + 1 for tag in classes])
        rarity = np.sqrt((seen @ entity + 1) / (entity.sum() + 1) / seen)
        begins = [tag[0] in "BSU" for tag in classes]
        self._roles = np.stack([entity, begins, entity * rarity], axis=1)

        n_labels = np.log(np.clip(len(labelled), 1, 200)) - 4
        self.context = np.array([n_labels, 2 * is_cold], dtype=np.float32)

    def measure(self, items: Rows) -> States:
        """Return the measures of sentences, with their words' marginals and vectors."""
        sentences = list(items)
        lengths = np.array([len(words) for words in sentences])
        starts = lengths.cumsum() - lengths
        taggings = self._tag(sentences)
        marginals = np.nan_to_num(np.concatenate([one.marginals for one in taggings])).clip(0, 1)
        probability = np.nan_to_num([one.probability for one in taggings]).clip(1e-300, 1)
        vectors = np.concatenate([shape_vectors(words) for words in sentences])
        lower = [word for words in sentences for word in _lower(words)]

        entity, begin, rare = (marginals @ self._roles).T
        entropy = -np.vecdot(marginals, np.log(marginals.clip(1e-9)))
        name, new = vectors[:, 0], _unknown(lower, self._words)
        new_ending = _unknown((word[-3:] for word in lower), self._endings)
        by_word = [
            *(np.ones(len(lower)), entropy, entity, begin, rare, name, name * (1 - entity)),
            *(new, new * name, new * begin, new * entropy, new_ending * entropy),
        ]
        measures = [
            *np.log1p(np.add.reduceat(by_word, starts, axis=1).clip(0)) - 1,
            np.log1p(-np.log(probability)) - 0.5,
            np.maximum.reduceat(entropy, starts) - 0.5,
            4 * probability ** (1 / lengths) - 3.5,
        ]

        if self._vectors is not None:
            vectors = np.c_[vectors, np.concatenate(embed_words(self._vectors, sentences))]
        highest = np.sort(np.pad(marginals, ((0, 0), (2, 0))), axis=1)[:, -3:]
        channels = np.c_[np.ones(len(lower)), entity, begin, highest, new, vectors]
        return States(np.array(measures, dtype=np.float32).T, _pad(channels, lengths))


def _no_opinion(sentences: list[Sentence]) -> Sequence[Tagging]:
    return [Tagging([], 1.0, np.ones((len(words), 1))) for words in sentences]


@lru_cache(maxsize=4096)
def _lower(words: Sentence) -> Sentence:
    return tuple(word.lower() for word in words)


def _unknown(words: Iterable[str], known: set[str]) -> Floats:
    return np.array([word not in known for word in words], dtype=np.float32)


def _pad(channels: Floats, lengths: Rows) -> Floats:
    """Turn ``(all words, channels)`` into ``(sentences, words, channels)``."""
    owners = np.arange(len(lengths)).repeat(lengths)
    places = np.arange(len(owners)) - (lengths.cumsum() - lengths)[owners]
    kept = places < ENCODED_WORDS
    padded = np.zeros((len(lengths), places[kept].max() + 1, channels.shape[1]), dtype=np.float32)
    padded[owners[kept], places[kept]] = channels[kept]
    return padded
