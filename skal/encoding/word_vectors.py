"""Word vectors that mean the same in every language."""

import math
import os
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any, Self

import numpy as np

from skal._arrays import Floats
from skal._checks import require, require_count, require_extra
from skal.encoding.memo import Memo
from skal.encoding.pretrained.runtimes import load_network, load_tokenizer
from skal.inputs.sentences import Sentence

WordVectors = Callable[[Sequence[Sentence]], Sequence[Any]]
"""Returns a ``(words, size)`` array for each sentence."""

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
SHAPE_SIZE = 6
BATCH = 32
HALF_MAX = float(np.finfo(np.float16).max)

Layers = tuple[Floats, Floats]
"""A sentence's last layer, cut short, and its middle layer in half precision."""


@lru_cache(maxsize=4096)
def shape_vectors(words: Sentence) -> Floats:
    """Describe each word by its looks, which needs no download. Column 0 marks likely names."""
    looks = [
        (
            word[:1].isupper() and index > 0,
            word.isupper(),
            any(map(str.isdigit, word)),
            not any(map(str.isalnum, word)),
            index == 0,
            math.log1p(len(word)) - 1.5,
        )
        for index, word in enumerate(words)
    ]
    return np.array(looks, dtype=np.float32)


def embed_words(vectors: WordVectors, sentences: Sequence[Sentence]) -> list[Floats]:
    """Call a user's word vectors, and check what they return."""
    arrays = [np.asarray(one, dtype=np.float32) for one in vectors(sentences)]
    require(
        [one.shape[:-1] for one in arrays] == [(len(words),) for words in sentences]
        and all(np.isfinite(one).all() for one in arrays),
        "Word vectors must be a finite (words, size) array for each sentence",
    )
    return arrays


class TransformerVectors:
    """Each word's vector in its context, from a Hugging Face encoder. Needs the ``vectors`` extra.

    Call it on a list of sentences. It remembers the latest 20,000, as the encoder is slow.

    Parameters
    ----------
    model : str or path
        A name on the Hugging Face hub, which is downloaded once, or a folder.
    size : int
        How many of its last layer's numbers a call returns: a policy can learn from only a few.
        `CRFTagger` reads the whole `middle_layer`. Words past the longest input get zeros.
    """

    def __init__(self, model: str | os.PathLike[str] = MULTILINGUAL, size: int = 40) -> None:
        require_count("size", size, 1)
        self.model, self.size = os.fspath(model), size
        self._memo = Memo(20_000)

    def __repr__(self) -> str:
        return f"TransformerVectors({self.model!r}, size={self.size})"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # each refit copies the tagger, and must not lose what is remembered

    def __call__(self, sentences: Sequence[Sequence[str]]) -> list[Floats]:
        """Return a ``(words, size)`` array for each sentence."""
        return [last for last, _ in self._layers(sentences)]

    def middle_layer(self, sentences: Sequence[Sequence[str]]) -> list[Floats]:
        """Return the layer two thirds of the way up, which knows more of names than the last."""
        return [middle.astype(np.float32) for _, middle in self._layers(sentences)]

    def _layers(self, sentences: Sequence[Sequence[str]]) -> list[Layers]:
        return self._memo(self._embed, [tuple(words) for words in sentences])

    def _embed(self, sentences: list[Sentence]) -> list[Layers]:
        ordered = sorted(sentences, key=len)  # so that little is padding
        vectors: dict[Sentence, Layers] = {}
        for start in range(0, len(ordered), BATCH):
            batch = ordered[start : start + BATCH]
            vectors.update(zip(batch, self._embed_batch(batch), strict=True))
        return [vectors[words] for words in sentences]

    def _embed_batch(self, batch: list[Sentence]) -> list[Layers]:
        tokenizer, encoder = _load(self.model)
        limit = min(tokenizer.model_max_length, 512)
        pieces = tokenizer(
            [list(words) for words in batch],
            is_split_into_words=True,
            padding=True,
            truncation=True,
            max_length=limit,
            return_tensors="pt",
        )
        output = encoder(**pieces, output_hidden_states=True)
        last = output.last_hidden_state.float().numpy()
        middle = output.hidden_states[2 * len(output.hidden_states) // 3].float().numpy()
        require(self.size <= last.shape[-1], f"{self.model} has only {last.shape[-1]} numbers")
        vectors = []
        for index, words in enumerate(batch):
            owners = np.array(pieces.word_ids(index), dtype=float)  # NaN for special pieces
            shares = (owners == np.arange(len(words))[:, None]).astype(np.float32)
            shares /= shares.sum(1)[:, None].clip(1)
            halved = (shares @ middle[index]).clip(-HALF_MAX, HALF_MAX).astype(np.float16)
            vectors.append((shares @ last[index, :, : self.size], halved))
        return vectors


@cache
def _load(model: str) -> tuple[Any, Any]:
    require_extra("TransformerVectors", "vectors", "torch", "transformers")
    # Without the space, RoBERTa and its kin take each word for the tail of another.
    return load_tokenizer(model, add_prefix_space=True), load_network(model)
