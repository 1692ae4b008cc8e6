"""Read a reply, with line editing and completion where a person is typing."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from prompt_toolkit import PromptSession
from prompt_toolkit.completion import Completer, Completion
from prompt_toolkit.document import Document

from skal.cli.terminal import printable


class Prompt:
    """Unless ``is_live``, replies are plain lines of standard input.

    If ``takes_several``, completion starts anew after each comma.
    """

    def __init__(
        self,
        classes: Callable[[], list[str]],
        commands: dict[str, str],
        is_live: bool,
        takes_several: bool,
    ) -> None:
        self._labels: Any = None
        if is_live:
            completer = _Completer(classes, commands, takes_several)
            self._labels = PromptSession(completer=completer, reserve_space_for_menu=5)
            self._brief: Any = PromptSession()

    def ask(self, text: str) -> str | None:
        """Return a reply, or `None` at the end of the input."""
        try:
            return (self._labels.prompt(text) if self._labels else input(text)).strip()
        except EOFError:
            return None

    def ask_briefly(self, text: str) -> str | None:
        """Return a word in lower case, which stays out of the history."""
        try:
            return self._brief.prompt(text).strip().lower()
        except EOFError:
            return None


class _Completer(Completer):
    """Offers the classes that hold each word typed, those that start so first, and commands."""

    def __init__(
        self,
        classes: Callable[[], list[str]],
        commands: dict[str, str],
        takes_several: bool = False,
    ) -> None:
        self._classes, self._commands, self._takes_several = classes, commands, takes_several

    def get_completions(self, document: Document, complete_event: Any) -> Iterator[Completion]:
        typed = document.text_before_cursor
        typed = re.split(r"[,;|]\s*", typed)[-1] if self._takes_several else typed
        lower, start = typed.casefold(), -len(typed)
        if typed.startswith("/"):
            for name, text in self._commands.items():
                if name.startswith(lower[1:]):
                    yield Completion(f"/{name}", start, display_meta=text)
            return
        found = [n for n in self._classes() if all(word in n.casefold() for word in lower.split())]
        for name in sorted(found, key=lambda n: (not n.casefold().startswith(lower), n.casefold())):
            yield Completion(name, start, display=printable(name))
