"""What a kind of item, rows or sentences, must provide for a policy to decide on it."""

from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol

from skal._arrays import Floats
from skal.features.items import States
from skal.inputs.rows import Rows


class WindowFeatures(NamedTuple):
    """A learner as it stands, measured against the recent items."""

    recent: States
    context: Floats  # (context features,)
    measure: Callable[[Rows], States]  # for new items


class ItemKind(Protocol):
    """Rows, or sentences."""

    name: ClassVar[str]
    measures: ClassVar[tuple[str, ...]]  # the names of each item's features
    context: ClassVar[tuple[str, ...]]  # and of the learner's
    max_pending: ClassVar[int]  # the most unanswered items that decisions keep away from

    @property
    def word_size(self) -> int:
        """Numbers in a word's vector; 0 for items that have no words."""

    def read_one(self, item: Any) -> Rows:
        """Check an item, or a chunk that should hold one, and return a chunk."""

    def read(self, items: Any) -> Rows:
        """Check a chunk of items."""

    def opinion(self, learner: Any, items: Rows) -> Floats | None:
        """Return the model's scores, if it is fitted. Items that it cannot take are an error."""

    def measure_window(self, learner: Any, recent: Rows, pending: Rows) -> WindowFeatures:
        """Take stock of the learner, the recent items, and those whose labels are awaited."""

    def score(self, learner: Any, items: Rows, labels: Any) -> float:
        """Say how good the learner is on held-out items. Rewards are changes in this."""
