"""Read tagged sentences from a file with a word on each line."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from skal._checks import require
from skal._files import decode, read_blocks
from skal.inputs.sentences import MAX_WORDS, OUTSIDE, is_tag, to_iob2

MAX_BYTES = 500_000_000
_BARE_TYPE = re.compile(r"[^\W\d]+(?: [^\W\d]+)*")
_INDEX = re.compile(r"\d{1,9}(?:[-.]\d{1,9})?")
_Line = tuple[int, list[str]]  # its number and columns


def read_conll(
    path: str | os.PathLike[str],
    word_column: int | None = None,
    tag_column: int = -1,
    encoding: str | None = None,
) -> tuple[list[list[str]], list[list[str]]]:
    """Read a CoNLL file, or a gzipped one.

    Columns are split at tabs or, on a line with none, at spaces. A blank line ends a sentence.
    ``-DOCSTART-`` lines and ``# comments`` above a sentence are skipped. Tags may be IO (with or
    without "I-"), IOB1, IOB2, BIOES or BILOU, and an entity type may hold spaces.

    Parameters
    ----------
    path : path
    word_column, tag_column : int
        Counted from 0, or backwards from -1. Other columns are ignored. By default the word is in
        the first column, or in the second if the first only counts the words.
    encoding : str, optional
        By default UTF-8, UTF-16 or Windows-1252, whichever fits.

    Returns
    -------
    sentences, tags : list of list of str
        The tags are IOB2.

    Raises
    ------
    ValueError
        Naming the line, if one is malformed.
    """
    try:
        text = decode(b"".join(read_blocks(Path(path), MAX_BYTES)), encoding, "encoding=")[0]
        text = unicodedata.normalize("NFC", text.removeprefix("\ufeff"))
        blocks = list(_blocks(text, word_column or 0, tag_column))
        require(blocks, "it holds no sentences")
        tags = _tags(blocks, tag_column)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error
    if word_column is None:
        word_column = int(_is_numbered(blocks))
    return [[cells[word_column] for _, cells in block] for block in blocks], tags


def _tags(blocks: list[list[_Line]], column: int) -> list[list[str]]:
    seen = {cells[column] for block in blocks for _, cells in block}
    bare = OUTSIDE in seen and not any(map(is_tag, seen - {OUTSIDE}))
    wrong = {tag for tag in seen if not (is_tag(tag) or (bare and _BARE_TYPE.fullmatch(tag)))}
    for number, cells in (line for block in blocks for line in block if line[1][column] in wrong):
        raise ValueError(
            f"line {number}: {cells[column]!r:.40} is not a tag such as O or B-PER. "
            "If the tags are in another column, set tag_column."
        )
    full = {tag: tag if is_tag(tag) else f"I-{tag}" for tag in seen}
    return [list(to_iob2([full[cells[column]] for _, cells in block])) for block in blocks]


def _is_numbered(blocks: list[list[_Line]]) -> bool:
    """Say whether the first column counts the words, as in 1, 2, 3 or 7-1, 7-2, 7-3."""
    if len(blocks[0][0][1]) < 3:
        return False
    if not all(_INDEX.fullmatch(cells[0]) for block in blocks for _, cells in block):
        return False
    counts = [[int(re.split("[-.]", cells[0])[-1]) for _, cells in block] for block in blocks]
    steps = [after - before for block in counts for before, after in pairwise(block)]
    return steps.count(1) > len(steps) / 2 if steps else all(one[0] < 2 for one in counts)


def _split(line: str) -> list[str]:
    line = line.strip(" \t")
    return [cell.strip(" ") for cell in re.split(r"\t+" if "\t" in line else " +", line)]


def _join_type(cells: list[str], width: int, tag_column: int) -> list[str]:
    """Put a tag such as B-Job Title together again, on a line that was split at spaces."""
    start = tag_column % width
    stop = start + len(cells) - width + 1
    tag = " ".join(cells[start:stop])
    if is_tag(tag) and not any(map(is_tag, cells[start + 1 : stop])):
        return [*cells[:start], tag, *cells[stop:]]
    return cells


def _usual_width(lines: list[str]) -> int:
    """Return the commonest number of columns where no entity type adds to it."""
    rows = [_split(line) for line in lines[:10_000] if not line.startswith(("#", "-DOCSTART-"))]
    widths = Counter(len(cells) for cells in rows if OUTSIDE in cells[1:])
    if not widths:
        widths.update(n for cells in rows for n, tag in enumerate(cells[1:], 2) if is_tag(tag))
    return max(widths, key=widths.__getitem__, default=2)


def _blocks(text: str, word_column: int, tag_column: int) -> Iterator[list[_Line]]:
    # Not splitlines, which also splits at characters that words may hold.
    lines = re.split(r"\r*\n|\r", text + "\n")
    block: list[_Line] = []
    width, usual = 0, _usual_width(lines)
    for number, line in enumerate(lines, start=1):
        if not line.strip() or line.lstrip().startswith("-DOCSTART-"):
            if block:
                yield block
            block = []
            continue
        line, cells = line.strip(" \t"), _split(line)
        if len(cells) > usual and "\t" not in line:
            cells = _join_type(cells, usual, tag_column)
        fits = len(cells) > 1 and all(
            -len(cells) <= at < len(cells) for at in (word_column, tag_column)
        )
        if not block and line.startswith(("# ", "#\t")):  # a comment, unless "#" is a word
            tagged = fits and is_tag(cells[tag_column]) and not re.match(r"# \S+ = ", line)
            if not (tagged or (line[1] == "\t" and len(cells) == 2 and usual == 2)):
                continue
        width = width or len(cells)
        if not fits or len(cells) != width:
            needed = "the word and the tag need one each, split by tabs or spaces"
            expected = f"earlier lines have {width}" if len(cells) != width else needed
            raise ValueError(
                f"line {number}: {line!r:.60} has {len(cells)} column(s), and {expected}."
            )
        if len(block) == MAX_WORDS:
            raise ValueError(
                f"line {number}: a sentence has more than {MAX_WORDS:,} words. "
                "Put a blank line after each one."
            )
        block.append((number, cells))
