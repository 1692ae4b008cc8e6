"""Tell a column that only names its rows from one that measures them."""

import re

SAVED_INDEX = re.compile(r"column 1|unnamed: 0|__index_level_\d+__|\.\.\.1")
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|[#№°]")
_ID_WORDS = {"id", "uid", "uuid", "guid", "pk", "key", "ref", "reference", "serial", "code", "row"}
_ID_WORDS |= {"no", "nr", "nbr", "num", "number", "#", "№", "index", "idx", "identifier"}
_JOINED = re.compile(r".+id|(?:ticket|order|invoice|case|serial|account|customer|row)(?:no|num|nr)")
_ORDINARY_WORD = re.compile(
    r".*(?:(?<!vide|phot)oid|paid|acid|lipid|fluid|liquid|valid|solid|humid|hybrid|morbid|turbid)"
    r"|(?:max|min|top)?(?:a|b|k|l|m|ar|gr|cov|rap|rig|tim|viv|orch|pyram|plasm)id"
)
_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*(?:[eE][+-]?\d+)?%?")


def is_id(name: str, distinct: list[str], rows: int) -> bool:
    """Say whether a column is named like an id, and its cells are codes that hardly repeat."""
    if rows < 3 or len(distinct) < 0.9 * rows:
        return False
    sample = distinct[:200]
    if SAVED_INDEX.fullmatch(name.lower()):
        return name.startswith("__") or "".join(sample).isdigit()
    if not is_named_like_id(name):
        return False
    unlike = sum(bool(_FRACTION.fullmatch(text)) or text.count(" ") > 1 for text in sample)
    return _words(name)[-1] == "id" or unlike < len(sample) / 2


def is_named_like_id(name: str) -> bool:
    """Say whether a column's name is that of an id or of a saved index."""
    words = _words(name)
    joined = _JOINED.fullmatch(words[-1]) and not _ORDINARY_WORD.fullmatch(words[-1])
    named = joined or words[-1] in _ID_WORDS or words[0] == "id"
    return bool(named or SAVED_INDEX.fullmatch(name.lower()))


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)] or [""]
