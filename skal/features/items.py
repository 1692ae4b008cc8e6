"""Items of a stream, as a Q-network sees them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from skal._arrays import Array, Floats


@dataclass(frozen=True)
class States:
    """Some items as numbers.

    Attributes
    ----------
    features : (items, features)
    words : (items, words, channels)
        For each word a one, its marginals and its vector; padding is zeros. Rows have no words.
    """

    features: Array
    words: Array

    @classmethod
    def wordless(cls, features: Floats) -> States:
        """Describe items that have features alone."""
        return cls(features, np.empty((len(features), 0, 0), dtype=np.float32))

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, items: Any) -> States:
        return States(self.features[items], self.words[items])


def join_states(parts: Sequence[States]) -> States:
    """Make one batch of several, padding their sentences to the longest."""
    features = np.concatenate([part.features for part in parts])
    length = max(part.words.shape[1] for part in parts)
    words = np.zeros((len(features), length, parts[0].words.shape[2]), dtype=np.float32)
    start = 0
    for part in parts if length else ():
        words[start : start + len(part), : part.words.shape[1]] = part.words
        start += len(part)
    return States(features, words)


@dataclass(frozen=True)
class Step:
    """What came of offering some items of a stream to a policy."""

    n_passed: int  # items dealt with
    asked: bool  # for the last of them
    states: States | None  # of all the items offered; None if no choice arose
