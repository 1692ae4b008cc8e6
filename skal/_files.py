"""Write a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from skal._checks import require


def check_destination(path: Path, *inputs: Path | None) -> None:
    """Insist, before the work is done, that ``path`` can be written and is none of ``inputs``."""
    require(path.parent.is_dir(), f"The folder {path.parent} does not exist")
    require(not path.is_dir(), f"{path} is a folder, not a file")
    require(os.access(path.parent, os.W_OK), f"The folder {path.parent} cannot be written to")
    for other in filter(None, inputs):
        both = path.exists() and other.exists()
        same = path.samefile(other) if both else path.resolve() == other.resolve()
        require(not same, f"Writing {path} would destroy {other}; choose another name")


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Open a draft that replaces ``path`` once it is complete and on disk."""
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
