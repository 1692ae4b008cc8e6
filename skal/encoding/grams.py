"""Count a text's words, pairs of words and runs of letters, with no vocabulary to fit."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skal.encoding.vectoriser import words

HASHED_WIDTH = 2**24
LETTERS = 4  # in a run. Runs are what related words, codes and misspellings share
_ODD = np.uint32(0x9E3779B1)


def count_grams(texts: Iterable[str], salt: int) -> Any:
    """Return sparse ``(texts, HASHED_WIDTH)``, 1 + log(count). ``salt`` tells columns apart."""
    split = [words(text) for text in texts]
    hashed = [_hashes(word) for row in split for word in row]
    sizes = np.fromiter(map(len, hashed), np.intp, len(hashed)) // 4
    grams = np.frombuffer(b"".join(hashed), "<u4")
    whole = grams[sizes.cumsum() - sizes]
    row = np.repeat(np.arange(len(split)), [len(one) for one in split])
    # The first word pairs with the start of the text, where a question shows its kind.
    before = np.where(np.diff(row, prepend=-1) > 0, np.uint32(1), np.roll(whole, 1))
    has_pair = sizes > 1
    pairs = (before * _ODD + whole)[has_pair]
    entries = np.r_[np.repeat(row, sizes), row[has_pair]], _slots(np.r_[grams, pairs], salt)
    counts = sparse.csr_array((np.ones(len(entries[0])), entries), (len(split), HASHED_WIDTH))
    counts.data = 1 + np.log(counts.data)
    return counts


@lru_cache(maxsize=100_000)
def _hashes(word: str) -> bytes:
    """Pack the hash of a word, and then those of its runs. A whole short value has no runs."""
    marked = "" if word.startswith("=") else f"<{word[:40]}>"
    runs = [marked[at : at + LETTERS] for at in range(max(len(marked) - LETTERS + 1, bool(marked)))]
    hashes = [crc32(gram.encode(errors="replace")) for gram in (f" {word}", *runs)]
    return np.array(hashes, "<u4").tobytes()


def _slots(hashes: NDArray[np.uint32], salt: int) -> NDArray[np.int32]:
    return ((hashes + np.uint32(salt)) * _ODD >> np.uint32(8)).astype(np.int32)
