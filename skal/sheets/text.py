"""When two pieces of typed text are the same, and when a spreadsheet would run one."""

import re
import unicodedata

# What programs and people put for a missing value.
BLANKS = {"", "-", "--", "\N{EM DASH}", ".", "?", "na", "n/a", "n.a.", "nan", "nat", "null", "none"}
BLANKS |= {"<na>", "inf", "-inf", "#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"}
BLANKS |= {"\\n"}
_INVISIBLE = re.compile("[\u200b\ufeff]")
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].", re.DOTALL)  # noqa: RUF001
_SIGNED_NUMBER = re.compile(r"\s*[+-][\d.,]+(?:[eE][+-]?\d+)?%?\s*")


def tidy(text: str) -> str:
    """Remove the spacing and the differences of encoding that nobody can see."""
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFC", text))
    return " ".join(text.split())


def plain(text: str) -> str:
    """Return a cell as a model should read it, with no guard and no full-width forms."""
    return tidy(unicodedata.normalize("NFKC", unguarded(text)))


def key(text: str) -> str:
    """Return what names and labels are compared by."""
    return plain(text).casefold()


def guarded(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def unguarded(text: str) -> str:
    """Undo `guarded`."""
    return text[1:] if text.startswith("'") and guarded(text[1:]) == text else text
