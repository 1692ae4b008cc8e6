"""Read numbers written with a decimal point or a decimal comma."""

import re
from contextlib import suppress

import numpy as np

from skal._arrays import Floats

_UNIT = r"(?:[$€£¥₹%]|EUR|USD|GBP|CHF)"
_UNITS = re.compile(rf"^([+-]?) ?{_UNIT} ?| ?{_UNIT}$")
_GROUPS = {".": ", '’", ",": ". '’"}  # noqa: RUF001
_FORMS = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(?:[1-9]\d{{0,2}}(?:[{groups}]\d{{2,3}})*[{groups}]\d{{3}}|\d*)"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
    )
    for mark, groups in _GROUPS.items()
}
_PLAIN = {mark: str.maketrans(mark, ".", groups) for mark, groups in _GROUPS.items()}
_BARE = {mark: re.compile(rf"[\d{mark}eE+-]*") for mark in _GROUPS}


def read_numbers(texts: list[str], mark: str) -> Floats:
    """Read tidy texts with ``mark`` as the decimal mark. What is no number becomes NaN."""
    if _BARE[mark].fullmatch("".join(texts)):
        with suppress(ValueError):  # the usual column, twenty times faster
            return np.array([text.replace(mark, ".") for text in texts], dtype=float)
    return np.array([read_number(text, mark) for text in texts], dtype=float)


def is_number(text: str) -> bool:
    """Say whether a cell is a number, with either mark."""
    return any(np.isfinite(read_number(text.strip(), mark)) for mark in _FORMS)


def is_fraction(text: str) -> bool:
    """Say whether a cell is a number with a mark in it, and a digit other than 0 after that."""
    return bool(re.search(r"[.,]\d*[1-9]", text)) and is_number(text)


def read_number(text: str, mark: str) -> float:
    """Read one text, as `read_numbers` does."""
    text = text.replace("\N{MINUS SIGN}", "-")
    if text.startswith("(") and text.endswith(")"):  # an accountant's negative
        text = f"-{text[1:-1]}"
    elif text.endswith("-"):
        text = f"-{text[:-1]}"
    scale = 0.01 if text.endswith("%") else 1.0
    text = _UNITS.sub(r"\1", text)
    return scale * float(text.translate(_PLAIN[mark])) if _FORMS[mark].fullmatch(text) else np.nan
