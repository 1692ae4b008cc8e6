"""Read a column whose cells are lists of numbers, such as embeddings."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats
from skal.sheets.cells import as_text
from skal.sheets.lazy import objects
from skal.sheets.text import BLANKS, key

MOSTLY = 0.8  # the share of a column's filled cells that must be vectors of one length


def vector_width(cells: Iterable[Any]) -> int:
    """Return the length of the vectors that most of some cells are, or else 0."""
    widths = Counter(len(_vector(cell)) for cell in cells if not _is_blank(cell))
    width, count = (widths.most_common(1) or [(0, 0)])[0]
    return width if width > 1 and count >= MOSTLY * widths.total() else 0


def read_vectors(cells: Any, width: int) -> tuple[NDArray[np.object_], NDArray[np.bool_]]:
    """Return an array or `None` for each cell, and mark the cells that are filled but no vector."""
    vectors = [vector if len(vector) == width else None for vector in map(_vector, cells)]
    lost = [v is None and not _is_blank(cell) for v, cell in zip(vectors, cells, strict=True)]
    return objects(vectors), np.array(lost, dtype=bool)


def _vector(cell: Any) -> Floats:
    """Take a list, or one that is spelt as Python, JSON or NumPy do. Any other cell is empty."""
    if isinstance(cell, np.ndarray) and cell.ndim == 1 and cell.dtype.kind == "f":
        return cell
    if isinstance(cell, str) and (text := cell.strip())[:1] + text[-1:] == "[]":
        cell = text[1:-1].replace(",", " ").split()
    elif not isinstance(cell, list | tuple) or any(isinstance(item, str) for item in cell[:1]):
        cell = []
    try:
        return np.fromiter(cell, float, len(cell))
    except OverflowError, TypeError, ValueError:
        return np.empty(0)


def _is_blank(cell: Any) -> bool:
    if isinstance(cell, list | tuple | np.ndarray):
        return len(cell) == 0
    return len(text := as_text(cell)) < 20 and key(text) in {*BLANKS, "[]"}
