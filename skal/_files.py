"""Read a file's text, and write a file whole or not at all."""

import gzip
import os
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from skal._checks import require

BLOCK = 4_000_000
# What Excel and Notepad write. With more to choose from, a few accents are often misread.
ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")


def read_blocks(path: Path, limit: int) -> Iterator[bytes]:
    """Yield the bytes of a file, which is unzipped if its name ends in .gz."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            while block := file.read(BLOCK):
                require(file.tell() <= limit, f"it holds more than {limit:,} bytes, the limit")
                yield block
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"it is truncated, damaged or not gzipped ({error}).") from error


def decode(content: bytes, encoding: str | None, option: str) -> tuple[str, str]:
    """Return the text and its encoding. ``option`` is how the user names another."""
    import chardet

    advice = f"save it as UTF-8, or name its encoding with {option}"
    if encoding is None:
        found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=ENCODINGS)
        encoding = found["encoding"] or "utf-8"
    try:
        text = content.decode(encoding)
    except LookupError as error:
        raise ValueError(f"{error}.") from error
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not {encoding} text; {advice}.") from error
    require("\0" not in text, f"it holds NUL characters; remove them, or {advice}")
    return text, encoding


def check_destination(path: Path, *inputs: Path | None) -> None:
    """Insist, before the work is done, that ``path`` can be written and is none of ``inputs``."""
    require(path.parent.is_dir(), f"The folder {path.parent} does not exist")
    require(not path.is_dir(), f"{path} is a folder, not a file")
    require(os.access(path.parent, os.W_OK), f"The folder {path.parent} cannot be written to")
    for other in filter(None, inputs):
        both = path.exists() and other.exists()
        same = path.samefile(other) if both else path.resolve() == other.resolve()
        require(not same, f"Writing {path} would destroy {other}; choose another name")


def create(path: Path, *sources: Path) -> BinaryIO:
    """Open a new file that nobody can read who cannot read ``sources``, even for a moment."""
    mode = 0o666
    for source in sources:
        mode &= _allowed(source, os.getegid() if os.name == "posix" else 0)
    file = open(path, "x+b", opener=lambda name, flags: os.open(name, flags, mode))  # noqa: SIM115
    restrict(path, *sources)  # the folder may have given it another group
    return file


def restrict(path: Path, *sources: Path) -> None:
    """Close ``path`` to those who cannot read ``sources``."""
    for source in sources:
        status = path.stat()
        with suppress(PermissionError):  # a colleague's file, or a disk that has no modes
            path.chmod(status.st_mode & _allowed(source, status.st_gid))


def _allowed(source: Path, group: int) -> int:
    """Return the permissions that a file of ``group`` may have, if it holds data of ``source``."""
    status = source.stat()
    group_reads = status.st_mode & (0o040 if status.st_gid == group else 0o004)
    return 0o700 | (0o070 if group_reads else 0) | (0o007 if status.st_mode & 0o004 else 0)


@contextmanager
def write_atomically(path: Path, *sources: Path) -> Iterator[BinaryIO]:
    """Open a draft that replaces ``path`` once it is complete and on disk.

    It is no more readable than ``sources``, nor than the file that it replaces.
    """
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with create(draft, *filter(Path.exists, (path, *sources))) as file:
            if path.exists():
                with suppress(PermissionError):
                    draft.chmod(draft.stat().st_mode & (path.stat().st_mode | 0o600))
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        if error.errno:  # a full disk names no file, and nobody knows the draft
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)
