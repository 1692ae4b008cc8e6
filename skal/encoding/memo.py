"""Remember the answers of a function that works best on many sentences at once."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any

from skal.inputs.sentences import Sentence


class Memo:
    """Keeps the latest ``size`` answers, and none in a pickle or a copy."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._answers: dict[Sentence, Any] = {}

    def __reduce__(self) -> tuple[type, tuple[int]]:
        return Memo, (self._size,)

    def __call__(
        self, function: Callable[[list[Sentence]], Iterable[Any]], sentences: Sequence[Sentence]
    ) -> list[Any]:
        """Return an answer for each sentence, calling ``function`` on the new ones."""
        answers = self._answers
        if new := list(dict.fromkeys(one for one in sentences if one not in answers)):
            answers.update(zip(new, function(new), strict=True))
        result = [answers[one] for one in sentences]
        for old in list(islice(answers, max(len(answers) - self._size, 0))):
            del answers[old]
        return result
