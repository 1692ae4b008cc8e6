"""Cells that are made only when they are asked for. Millions of strings take seconds to make."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray


class LazyCells:
    """Stands in for a ``(rows, columns)`` array of objects, and becomes one if it must.

    Parameters
    ----------
    shape : (rows, columns)
    row : callable
        From a position to the row's cells.
    column : callable
        From some rows, and a column's index, to those cells.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        row: Callable[[int], list[Any]],
        column: Callable[[Any, int], list[Any]],
    ) -> None:
        self.shape, self._row, self._column = shape, row, column

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        if isinstance(rows, int | np.integer):
            return objects(self._row(int(rows)))[columns]
        if isinstance(columns, int | np.integer):
            return objects(self._column(rows, int(columns)))
        return self._whole[key]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._whole, name)

    @cached_property
    def _whole(self) -> NDArray[np.object_]:
        whole = np.empty(self.shape, dtype=object)
        for position in range(len(self)):
            whole[position] = objects(self._row(position))
        return whole


def objects(cells: list[Any]) -> NDArray[np.object_]:
    """Return a vector of cells, even if those are lists themselves."""
    return np.fromiter(cells, dtype=object, count=len(cells))
