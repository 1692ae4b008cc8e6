"""Print a row, and the classes on offer, to fit the terminal."""

import shutil
import textwrap

import numpy as np
from PIL import Image

from skal.cli.terminal import printable, say
from skal.labelling.display import Choice, Layout

MAX_LINES = 20  # with more cells than this, the short ones share lines
SHORT = 24
PICTURE_SIDE = 48  # in characters across, and in half lines down


def show_row(layout: Layout, position: int, is_live: bool, is_whole: bool = False) -> None:
    """Print a row's cells. The text to read comes last, where it cannot scroll away."""
    fields = layout.fields(position, layout.shown + layout.folded * is_whole)
    if len(fields) > MAX_LINES:
        _say_in_columns([f"{name} {text}" for name, text in fields if len(text) <= SHORT])
        fields = [(name, text) for name, text in fields if len(text) > SHORT]
    if layout.folded and not is_whole:
        say("  (More numbers are folded away; /full shows them)")
    width = min(max((len(name) for name, _ in fields), default=0), 30)
    room = max(shutil.get_terminal_size().columns - width - 6, 20)
    for name, text in fields:
        lines = text.split("\n")
        if is_live:
            lines = [
                part for line in lines for part in textwrap.wrap(printable(line), room) or [""]
            ]
        for turn, line in enumerate(lines):
            say(f"  {'' if turn else name:<{width}} | {line}")
    for picture in layout.open_pictures(position, PICTURE_SIDE) if is_live else ():
        say(f"  {picture}") if isinstance(picture, str) else _draw(picture)


def show_choices(offered: list[Choice]) -> None:
    """Print classes with their keys and probabilities."""
    _say_in_columns(
        [
            f"[{choice.key}] " * (choice.key not in ("", choice.name))
            + choice.name
            + ("" if choice.chance is None else f" {choice.chance:.0%}")
            for choice in offered
        ]
    )


def _say_in_columns(items: list[str]) -> None:
    width = max(map(len, items), default=0) + 3
    across = max((shutil.get_terminal_size().columns - 2) // width, 1)
    for start in range(0, len(items), across):
        say("  " + "".join(item.ljust(width) for item in items[start : start + across]).rstrip())


def _draw(picture: Image.Image) -> None:
    """Draw two pixels to a character, as its colour and its background."""
    pixels = np.asarray(picture)
    for upper, lower in zip(pixels[::2].tolist(), pixels[1::2].tolist(), strict=False):
        pairs = zip(upper, lower, strict=True)
        line = "".join("\x1b[38;2;{};{};{};48;2;{};{};{}m▀".format(*a, *b) for a, b in pairs)
        print(f"  {line}\x1b[0m")
