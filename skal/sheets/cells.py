"""A cell is text, a number, a date, a boolean, a list or a blank. Spell it, and read it back."""

import re
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

import numpy as np

_NUMBER = re.compile(r"-?(?:\d{1,15}|(\d+\.\d+|\d(?:\.\d+)?e-\d+))")
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?")


class Formula(str):
    """A workbook's formula that was saved without its value."""


class TagList(list[Any]):
    """A row's tags: a list where the format has lists, and elsewhere its ``text``."""

    def __init__(self, tags: list[Any], text: str) -> None:
        super().__init__(tags)
        self.text = text

    def __str__(self) -> str:
        return self.text


def as_text(cell: Any) -> str:
    """Spell a cell as a clean CSV file would."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float):
        return "" if cell != cell else repr(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime) and cell.time() == time() and cell.tzinfo is None:
        return str(cell.date())
    return "" if cell is None else str(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def as_cell(text: str) -> Any:
    """Return the number or date that is spelt exactly so, or else the text, such as 007 or 1.10."""
    cell: Any = text
    if number := _NUMBER.fullmatch(text):
        cell = float(text) if number[1] else int(text)
    elif day := _ISO_DATE.fullmatch(text):
        with suppress(ValueError):
            cell = (datetime if day[1] else date).fromisoformat(text)
    return cell if str(cell) == text else text
