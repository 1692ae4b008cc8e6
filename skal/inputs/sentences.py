"""Sentences and their entity tags: checks, tagging schemes and scores."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._checks import require

Sentence = tuple[str, ...]
Tags = tuple[str, ...]
OUTSIDE = "O"
MAX_WORDS = 2000
_TAG = re.compile(r"O|[BIESLU]-\S+(?: \S+)*")


def is_tag(text: str) -> bool:
    """Say whether ``text`` is "O", or a prefix and an entity type."""
    return _TAG.fullmatch(text) is not None


def as_sentences(sentences: Any, name: str) -> NDArray[np.object_]:
    """Check lists of words. Return them as a vector of tuples, which slices as rows do."""
    require(_is_list(sentences), f"{name} must be a list of sentences, each a list of words")
    checked = [_as_words(words, f"Sentence {index}") for index, words in enumerate(sentences)]
    return np.fromiter(checked, dtype=object, count=len(checked))


def as_tags(tags: Any, sentences: Sequence[Sentence] | NDArray[np.object_]) -> list[Tags]:
    """Check that each word has a tag, and convert the tags to IOB2."""
    require(_is_list(tags), "tags must hold a list of tags for each sentence")
    lists = [_as_words(one, f"The tags of sentence {index}") for index, one in enumerate(tags)]
    require(
        len(lists) == len(sentences),
        f"The lengths differ: {len(sentences)} sentences and {len(lists)} lists of tags",
    )
    for index, (words, one) in enumerate(zip(sentences, lists, strict=True)):
        require(
            len(words) == len(one), f"Sentence {index} has {len(words)} words and {len(one)} tags"
        )
        for tag in set(one):
            require(is_tag(tag), f"Sentence {index} has {tag!r}, not a tag such as O or B-PER")
    return [to_iob2(one) for one in lists]


def to_iob2(tags: Sequence[str]) -> Tags:
    """Rewrite IO, IOB1, IOB2, BIOES or BILOU tags so that each entity begins with a B."""
    result = [OUTSIDE] * len(tags)
    for start, stop, kind in spans(tags):
        result[start:stop] = [f"B-{kind}", *[f"I-{kind}"] * (stop - start - 1)]
    return tuple(result)


def spans(tags: Sequence[str]) -> set[tuple[int, int, str]]:
    """Return each entity's start, stop and type."""
    found, start, previous = set(), 0, OUTSIDE
    for index, tag in enumerate((*tags, OUTSIDE)):
        if tag[0] not in "IEL" or previous[0] not in "BI" or tag[2:] != previous[2:]:
            if previous != OUTSIDE:
                found.add((start, index, previous[2:]))
            start = index
        previous = tag
    return found


def span_f1(true: Iterable[Sequence[str]], predicted: Iterable[Sequence[str]]) -> float:
    """Return the F1 of entities, which count only if their span and type are both right.

    Examples
    --------
    >>> from skal.stream import span_f1
    >>> span_f1([["B-PER", "I-PER", "O", "B-LOC"]], [["B-PER", "O", "O", "B-LOC"]])
    0.5
    """
    right = total = 0
    for truth, guess in zip(true, predicted, strict=True):
        require(len(truth) == len(guess), "A sentence has more true tags than predicted, or fewer")
        wanted, found = spans(truth), spans(guess)
        right, total = right + len(wanted & found), total + len(wanted) + len(found)
    return 2 * right / total if total else 0.0


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | dict | set)


def _as_words(words: Any, name: str) -> Sentence:
    if not _is_list(words):
        raise ValueError(f"{name} must be a list with a string for each word, not {words!r:.60}.")
    words = tuple(words)
    if not all(isinstance(word, str) for word in words):
        raise ValueError(f"{name} must be a list with a string for each word, not {words!r:.60}.")
    require(0 < len(words) <= MAX_WORDS, f"{name} must have from 1 to {MAX_WORDS:,} words")
    return tuple(map(str, words))
