"""Print users' text so that it can never steer the terminal."""

import re
import sys
from collections.abc import Iterable

# Control characters, marks that reorder text, and the stand-ins for bytes that were not text.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out control characters, line breaks included."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def say(text: str = "") -> None:
    """Print one line, in whatever encoding the terminal has."""
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def note(lines: Iterable[str]) -> None:
    """Print remarks where they stay out of a redirected result."""
    for line in lines:
        print(printable(line), file=sys.stderr)


def complain(error: Exception) -> None:
    """Print an error as one line."""
    message = str(error) or type(error).__name__
    if isinstance(error, OSError) and error.filename:
        message = f"{error.filename2 or error.filename}: {error.strerror}."
    note([f"skal: {' '.join(message.splitlines())}"])
