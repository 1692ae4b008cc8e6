"""Read tagged sentences from a file with a word on each line."""

import gzip
import os
import re
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path

from skal._checks import require
from skal.stream.sentences.tags import MAX_WORDS, OUTSIDE, is_tag, to_iob2

MAX_BYTES = 500_000_000
_Line = tuple[int, str, str]  # its number, word and tag


def read_conll(
    path: str | os.PathLike[str],
    word_column: int = 0,
    tag_column: int = -1,
    encoding: str = "utf-8-sig",
) -> tuple[list[list[str]], list[list[str]]]:
    """Read a CoNLL file, or a gzipped one.

    Columns are split at tabs or, on a line with none, at spaces. A blank line ends a sentence.
    ``-DOCSTART-`` lines and ``# comments`` above a sentence are skipped. Tags may be IO (with or
    without "I-"), IOB1, IOB2, BIOES or BILOU.

    Parameters
    ----------
    path : path
    word_column, tag_column : int
        Counted from 0, or backwards from -1. Other columns are ignored.
    encoding : str

    Returns
    -------
    sentences, tags : list of list of str
        The tags are IOB2.

    Raises
    ------
    ValueError
        Naming the line, if one is malformed.
    """
    path = Path(path)
    blocks = list(_blocks(path, _read_text(path, encoding), word_column, tag_column))
    require(blocks, f"{path} holds no sentences")
    seen = {tag for block in blocks for _, _, tag in block}
    bare = OUTSIDE in seen and not any(map(is_tag, seen - {OUTSIDE}))
    wrong = {tag for tag in seen if not (is_tag(tag) or (bare and re.fullmatch(r"[^\W\d]+", tag)))}
    for number, _, tag in (line for block in blocks for line in block if line[2] in wrong):
        raise ValueError(
            f"{path}, line {number}: {tag!r:.40} is not a tag such as O or B-PER. "
            "If the tags are in another column, set tag_column."
        )
    full = {tag: tag if is_tag(tag) else f"I-{tag}" for tag in seen}
    tags = [list(to_iob2([full[tag] for _, _, tag in block])) for block in blocks]
    return [[word for _, word, _ in block] for block in blocks], tags


def _read_text(path: Path, encoding: str) -> str:
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
        require(len(content) <= MAX_BYTES, f"{path} holds more than {MAX_BYTES:,} bytes")
        return unicodedata.normalize("NFC", content.decode(encoding))
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{path} is truncated, or is not a gzip file.") from error
    except UnicodeDecodeError as error:
        number = error.object[: error.start].count(b"\n") + 1
        raise ValueError(
            f"{path}, line {number}: the text is not {error.encoding}. "
            'Name its encoding, such as encoding="latin-1" or "utf-16".'
        ) from error


def _blocks(path: Path, text: str, word_column: int, tag_column: int) -> Iterator[list[_Line]]:
    block: list[_Line] = []
    width = 0
    # Not splitlines, which also splits at characters that words may hold.
    for number, line in enumerate(re.split(r"\r*\n|\r", text + "\n"), start=1):
        if not line.strip() or line.lstrip().startswith("-DOCSTART-"):
            if block:
                yield block
            block = []
            continue
        line = line.strip(" \t")
        cells = [cell.strip(" ") for cell in re.split(r"\t+" if "\t" in line else " +", line)]
        fits = len(cells) > 1 and all(
            -len(cells) <= at < len(cells) for at in (word_column, tag_column)
        )
        is_word = fits and is_tag(cells[tag_column]) and not re.match(r"# \S+ = ", line)
        if line.startswith("# ") and not block and not is_word:  # "#" can be a word too
            continue
        width = width or len(cells)
        if not fits or len(cells) != width:
            needed = "the word and the tag need one each, split by tabs or spaces"
            expected = f"earlier lines have {width}" if len(cells) != width else needed
            raise ValueError(
                f"{path}, line {number}: {line!r:.60} has {len(cells)} column(s), and {expected}."
            )
        if len(block) == MAX_WORDS:
            raise ValueError(
                f"{path}, line {number}: a sentence has more than {MAX_WORDS:,} words. "
                "Put a blank line after each one."
            )
        block.append((number, cells[word_column], cells[tag_column]))
