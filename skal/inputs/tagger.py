"""What a tagger must do."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from skal._arrays import Floats
from skal.inputs.sentences import Sentence, Tags


class Tagging(NamedTuple):
    """A tagger's opinion of one sentence."""

    tags: Sequence[str]
    """The best sequence of tags."""
    probability: float
    """That of the whole sequence."""
    marginals: Floats
    """``(words, classes)``: each tag's probability, in the order of the tagger's ``classes_``."""


class Tagger(Protocol):
    """Any object with these members can stand in for `CRFTagger`.

    Attributes
    ----------
    classes_ : sequence of str
        The tags that it knows, once it is fitted.
    """

    classes_: Sequence[str]

    def fit(self, sentences: Sequence[Sentence], tags: Sequence[Tags]) -> Any:
        """Learn from tuples of words and their IOB2 tags. It is called on a fresh copy."""

    def tag(self, sentences: Sequence[Sentence]) -> Sequence[Tagging]:
        """Return a `Tagging` for each sentence."""
