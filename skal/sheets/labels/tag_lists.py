"""Go between a list of tags and its text."""

import ast
import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from skal._checks import require
from skal.sheets.cells import TagList, as_text
from skal.sheets.labels.columns import LISTS
from skal.sheets.text import key, unguarded

NO_TAGS = "(none)"
MEANS_NO_TAGS = {NO_TAGS, "none", "no tags", "-", "--", "\N{EM DASH}", "set()", "frozenset()"}
_PIECE = re.compile(r'\s*(?:"((?:[^"]|"")+)"\s*(?=[,;|\n]|$)|((?:(?!,\s*")[^;|\n])+))')
_NEEDS_QUOTES = re.compile(r"""[,;|"]|^[\[({']""")
_STRING = r"""(?:'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*")"""
_STRINGS = re.compile(rf"[\[({{]\s*(?:{_STRING}\s*(?:,\s*)?)*[\])}}]")
_BRACKETED = re.compile(r"\[([^\[\]]*)\]|\{([^{}]*)\}")


def join_tags(names: Iterable[str], separator: str = ", ") -> str:
    """List tags, with quotation marks around any that could be misread."""
    return separator.join(map(_quoted, names)) or NO_TAGS


def tag_list(tags: list[Any], separator: str) -> TagList:
    """Return a cell with some tags in alphabetical order."""
    tags = sorted(tags, key=lambda tag: as_text(tag).casefold())
    return TagList(tags, join_tags(map(as_text, tags), separator))


def split_tags(cell: Any, split: Callable[[str], list[str]]) -> tuple[Any, ...]:
    """Return the tags in a list, in a list that is spelt out, or in text.

    Semicolons, bars and line breaks always part tags. What lies between them goes to ``split``,
    unless it is in quotation marks.
    """
    if (items := as_list(cell)) is None:
        if not isinstance(cell, str):
            items = [cell]
        elif key(cell) in MEANS_NO_TAGS:
            items = []
        else:
            items = []
            for quoted, bare in _PIECE.findall(unguarded(cell)):
                items += [quoted.replace('""', '"')] if quoted else split(bare.strip(", "))
            require(any(map(key, items)), f"{cell[:40]!r} holds no tag; {NO_TAGS} means no tags")
    items = [item.item() if isinstance(item, np.generic) else item for item in items]
    is_flat = not any(isinstance(item, (*LISTS, dict)) or "\0" in as_text(item) for item in items)
    require(is_flat, f"{as_text(cell)[:60]!r} is no plain list of tags")
    return tuple(item for item in items if key(as_text(item)) not in ("", NO_TAGS))


def as_list(cell: Any) -> list[Any] | None:
    """Return the items of a list, or of one that Python, NumPy, JSON or Label Studio spelt out."""
    text = cell.strip() if isinstance(cell, str) else ""
    if text.startswith(("[", "{")) and text != "{}":
        with suppress(ValueError, RecursionError):
            cell = json.loads(text)
    if isinstance(cell, dict):
        cell = cell.get("choices", [cell])
    if isinstance(cell, LISTS):
        return list(cell)
    if _STRINGS.fullmatch(text):
        with suppress(SyntaxError, ValueError):
            return [ast.literal_eval(item) for item in re.findall(_STRING, text)]
    if (found := _BRACKETED.fullmatch(text)) is None:
        return None
    inside = found[1] or found[2] or ""
    return inside.split() if "".join(inside.split()).isdecimal() else inside.split(",")


def separator_in(text: str) -> str:
    """Return the semicolon, bar or line break that parts a text's tags, if one does."""
    bare = re.sub(r'"[^"]*"', "", text.strip())
    return next((mark for mark in ";|\n" if mark in bare), "")


def at_commas(text: str) -> list[str]:
    """Split a text at each comma."""
    return text.split(",")


def _quoted(name: str) -> str:
    is_plain = not _NEEDS_QUOTES.search(name) and key(name) not in MEANS_NO_TAGS
    return name if is_plain else '"{}"'.format(name.replace('"', '""'))
