"""A pandas or polars data frame as a sheet."""

from pathlib import Path
from typing import Any

import numpy as np

from skal._checks import require
from skal.sheets.cells import as_text
from skal.sheets.grid import Grid
from skal.sheets.lazy import LazyCells, objects
from skal.sheets.sheet import Sheet, checked


def sheet_of(frame: Any) -> Sheet:
    """Copy a frame's or a series' cells. Its rows are numbered from 1, whatever its index."""
    frame = frame.to_frame() if hasattr(frame, "to_frame") else frame
    if not hasattr(frame, "columns"):
        raise TypeError(f"A table must be a path or a data frame, not {type(frame).__name__}.")
    require(min(frame.shape), "The data frame is empty")
    is_pandas = hasattr(frame, "iloc")
    series = [one for _, one in frame.items()] if is_pandas else frame.get_columns()
    columns = list(map(_values, series))

    def column(rows: Any, index: int) -> list[Any]:
        return list(map(_plain, columns[index][rows]))

    def row(position: int) -> list[Any]:
        return [_plain(values[position]) for values in columns]

    cells: Any = LazyCells(frame.shape, row, column)
    texts: Any = LazyCells(
        frame.shape,
        lambda position: list(map(as_text, row(position))),
        lambda rows, index: list(map(as_text, column(rows, index))),
    )
    numbers = {
        index: np.where(np.isfinite(values), values, np.nan).astype(float)
        for index, values in enumerate(columns)
        if values.dtype.kind in "iuf" and np.isfinite(values).any()
    }
    header, origin = list(map(str, frame.columns)), Grid([], numbers=numbers, is_file=False)
    row_numbers = np.arange(1, len(frame) + 1)
    return checked(Sheet(Path("The data frame"), header, cells, texts, row_numbers, origin, []))


def _values(series: Any) -> Any:
    """Return a column as an array of numbers, or of objects with `None` for a blank."""
    import pandas as pd

    if hasattr(series, "iloc") and isinstance(series.dtype, np.dtype):
        if series.dtype.kind in "iuf":
            return series.to_numpy(copy=True)
    elif not hasattr(series, "iloc") and series.dtype.is_float():
        return series.to_numpy().copy()
    elif not hasattr(series, "iloc") and getattr(series.dtype, "inner", series.dtype).is_float():
        return objects([None if cell is None else cell.to_numpy() for cell in series])
    values = objects(series.to_list())
    return np.where(pd.isna(values), np.array(None), values)


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.float32):  # 0.1, and not 0.10000000149
        return float(str(cell))
    if isinstance(cell, np.ndarray) and cell.ndim == 1 and cell.dtype.kind == "f":
        return cell  # as a list, an embedding takes eight times the memory
    if isinstance(cell, np.generic | np.ndarray):
        return cell.tolist()
    return cell.to_pydatetime(warn=False) if hasattr(cell, "to_pydatetime") else cell
