"""What a kind of item must provide for a policy to decide on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Array
from skal.inputs.rows import Rows

Floats = NDArray[np.float32]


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
    def wordless(cls, features: Floats) -> "States":
        """Describe items that have features alone."""
        return cls(features, np.empty((len(features), 0, 0), dtype=np.float32))

    def __len__(self) -> int:
        return len(self.features)

    def __getitem__(self, items: Any) -> "States":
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


class WindowFeatures(Protocol):
    """What is worked out once for a learner as it stands, so that each item is quick to measure.

    Attributes
    ----------
    window : States
        The measures of the recent items.
    context : (context features,)
    """

    window: States
    context: Floats

    def measure(self, items: Rows) -> States:
        """Return the measures of new items."""


class ItemKind(Protocol):
    """Rows, or sentences."""

    name: ClassVar[str]
    measures: ClassVar[tuple[str, ...]]
    context: ClassVar[tuple[str, ...]]
    max_pending: ClassVar[int]  # the most unanswered items that decisions keep away from

    @property
    def word_size(self) -> int:
        """Numbers in a word's vector; 0 for items that have no words."""

    def read_one(self, item: Any) -> Rows:
        """Check an item, or a chunk that should hold one, and return a chunk."""

    def read(self, items: Any) -> Rows:
        """Check a chunk of items."""

    def check(self, learner: Any, items: Rows) -> None:
        """Raise the error that measuring these items would."""

    def labelled(self, learner: Any) -> Rows:
        """Return the items that a learner with labels has been taught."""

    def survey(self, learner: Any, window: Rows, pending: Rows) -> WindowFeatures:
        """Take stock of the learner, the recent items, and those whose labels are awaited."""

    def score(self, learner: Any, items: Rows, labels: Any) -> float:
        """Say how good the learner is on held-out items. Rewards are changes in this."""
