"""Rows in any container: arrays, lists, sparse matrices, pandas and polars frames and series."""

import copy
import math
import os
import sys
from collections.abc import Iterator
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image
from scipy import sparse

from skal._arrays import Positions
from skal._checks import require

if TYPE_CHECKING:
    from pandas import DataFrame

type Rows = NDArray[Any] | sparse.csr_array | DataFrame
"""What `as_rows` returns, or else a series or a polars frame. Estimators take it as it is."""

NUMBER = (int, float, Decimal, np.integer, np.floating, np.bool_)
MAX_DENSE_WIDTH = 200_000
MAX_SPARSE_WIDTH = 2**25
CHUNK_CELLS = 1_000_000


def as_rows(X: Any, name: str) -> Rows:
    """Check a container of rows. Arrays, memory maps, frames and CSR matrices are not copied."""
    if isinstance(X, list | tuple):
        X = _from_list(X, name)
    elif sparse.issparse(X):
        require(X.ndim == 2, f"{name} must have two dimensions")
        X = X.tocsr()
    elif _library(X) is None and not isinstance(X, np.memmap) and hasattr(X, "__array__"):
        X = np.asarray(X)
    if len(getattr(X, "shape", ())) == 0:
        raise TypeError(
            f"{name} must be an array, a list, a sparse matrix or a data frame of rows, "
            f"not {type(X).__name__}."
        )
    require(
        not (isinstance(X, np.ndarray) and X.dtype.names),
        f"{name} is a structured array; convert it with pandas.DataFrame({name})",
    )
    if len(X.shape) == 1 and X.shape[0] > 0:
        require(
            cells(take(X, slice(1))).dtype.kind != "f",
            f"{name} is a vector of numbers, not a table. Reshape your data: "
            "X.reshape(1, -1) for one row, or X.reshape(-1, 1) for one column",
        )
    limit = MAX_SPARSE_WIDTH if sparse.issparse(X) else MAX_DENSE_WIDTH
    require(width(X) <= limit, f"{name} has {width(X):,} columns, and the limit is {limit:,}")
    require(
        width(X) > 0,
        f"{name} has 0 feature(s) (shape={X.shape}) while a minimum of 1 is required",
    )
    return X


def width(X: Rows) -> int:
    """Count the values in one row."""
    return math.prod(X.shape[1:])


def column_names(X: Rows) -> list[Any] | None:
    """Return a frame's column names, and `None` for other containers."""
    return list(X.columns) if hasattr(X, "columns") and len(X.shape) == 2 else None


def declared_categories(X: Any) -> list[int]:
    """List the columns of a pandas frame or series whose dtype is category."""
    dtypes = (X.dtypes.tolist() if X.ndim == 2 else [X.dtype]) if hasattr(X, "iloc") else []
    return [column for column, dtype in enumerate(dtypes) if hasattr(dtype, "categories")]


def take(X: Rows, positions: Positions | slice) -> Rows:
    """Select rows by position, whatever the index. They keep their index and their container."""
    if isinstance(X, list | tuple):
        return [X[position] for position in np.arange(len(X))[positions]]
    return X.iloc[positions] if hasattr(X, "iloc") else X[positions]


def keys(X: Any) -> Any:
    """Return a pandas index that names its rows. A plain 0, 1, ... only counts them: `None`."""
    if _library(X) != "pandas" or X.index.equals(sys.modules["pandas"].RangeIndex(len(X))):
        return None
    return X.index


def aligned(values: Any, X: Rows, name: str) -> Any:
    """Put a value for each row in the rows' order, if both have `keys`."""
    ours, theirs = keys(values), keys(X)
    if ours is None or theirs is None or len(ours) != len(theirs) or ours.equals(theirs):
        return values
    require(
        ours.is_unique and theirs.is_unique and ours.isin(theirs).all(),
        f"The index of the {name}, {ours[:5].tolist()}, does not match that of the rows, "
        f"{theirs[:5].tolist()}. In pandas, select by position with y.iloc[positions], as "
        "y[positions] selects by key. To pair them in order whatever the keys, pass an array",
    )
    return values.iloc[ours.get_indexer(theirs)]


def copy_rows(X: Rows) -> Rows:
    """Copy, so that a caller who reuses a buffer cannot change the rows kept."""
    return np.array(X) if isinstance(X, np.ndarray) else copy.deepcopy(X)


def compacted(X: Rows) -> Rows:
    """Copy a wide pandas frame of modest size, before rows are taken from it many times.

    ``read_csv`` stores each column apart, and a copy stores those of one type together.
    """
    is_wide = hasattr(X, "iloc") and width(X) > 32 and X.size <= 5 * CHUNK_CELLS
    return X.copy() if is_wide else X


def take_columns(X: Rows, positions: list[int]) -> Rows:
    """Select columns by position."""
    return X.iloc[:, positions] if hasattr(X, "iloc") else X[:, positions]


def column_cells(X: Rows, positions: list[int]) -> NDArray[Any]:
    """Return the `cells` of some columns. Selecting first keeps numbers from being objects."""
    if not (positions and X.shape[0]):
        return np.empty((X.shape[0], len(positions)))
    if len(X.shape) == 2 and len(positions) < X.shape[1]:
        return cells(take_columns(X, positions))
    values = cells(X)
    return values if len(positions) == values.shape[1] else values[:, positions]


def chunks(X: Any, count: int, min_width: int = 1) -> Iterator[slice]:
    """Cut ``count`` rows like those of ``X`` into runs that fit the processor's cache."""
    filled = X.nnz // max(X.shape[0], 1) if sparse.issparse(X) else width(X)
    step = min(max(CHUNK_CELLS // max(filled, min_width), 64), 32_768)
    return (slice(start, start + step) for start in range(0, count, step))


def check_alike(X: Rows, name: str, other: Rows, other_name: str) -> None:
    """Insist that two sets of rows have the same columns."""
    if X.shape[1:] != other.shape[1:]:
        raise ValueError(
            f"The widths differ: {name} has {_describe(X)}, and {other_name} {_describe(other)}."
        )
    names, others = column_names(X), column_names(other)
    if names is not None and others is not None and names != others:
        raise ValueError(
            f"The column names or their order differ: {name} has {names[:20]}, "
            f"and {other_name} {others[:20]}."
        )


def join(first: Rows, second: Rows) -> Rows:
    """Stack rows with the same columns. If either is a frame or sparse, so is the result."""
    model: Any = first if _library(first) or sparse.issparse(first) else second
    parts: list[Any] = [convert(first, model), convert(second, model)]
    if sparse.issparse(model):
        return sparse.vstack(parts, format="csr")
    if _library(model) == "polars":
        frames = [part.to_frame("") if len(part.shape) == 1 else part for part in parts]
        joined = sys.modules["polars"].concat(_shared_enums(*frames), how="vertical_relaxed")
        return joined.to_series().rename(model.name) if len(model.shape) == 1 else joined
    if _library(model) == "pandas":
        return sys.modules["pandas"].concat(_shared_categories(*parts))
    # Without this, NumPy would join numbers to text by turning them into text.
    mixed = (first.dtype.kind == "U") != (second.dtype.kind == "U")
    return np.concatenate(parts, dtype=object if mixed else None)


def convert(X: Any, like: Any) -> Rows:
    """Put a few rows in the kind of container that ``like`` is."""
    if type(X) is type(like):
        return X
    library = _library(like)
    if sparse.issparse(like):
        return X if sparse.issparse(X) else type(like)(cells(X))
    if library == _library(X) and not sparse.issparse(X):
        return X
    values = X.toarray() if sparse.issparse(X) else np.asarray(X)
    if library is None:
        return values
    if values.ndim == 1:
        return type(like)(values.tolist())
    if library == "polars":
        return type(like)(values.tolist(), like.columns, orient="row", infer_schema_length=None)
    return type(like)(values, columns=like.columns).infer_objects()


def cells(X: Any) -> NDArray[Any]:
    """Return dense rows as ``(rows, columns)``: floats if all are numbers, and objects if not."""
    # Beside whole numbers, pandas would cast a blank among whole categories to one too.
    values = np.asarray(X.astype(object) if declared_categories(X) else X)
    if values.dtype.kind in "mM":
        values = values.astype(values.dtype.str[:3] + "[us]").astype(object)
    elif _library(X) == "polars" and values.dtype != object and not _plain_numbers(X):
        values = np.array(X.rows() if values.ndim == 2 else X.to_list(), dtype=object)
    require(values.dtype.kind != "c", "Complex data not supported")
    values = values.reshape(len(values), -1)
    return values.astype(float if values.dtype.kind in "biuf" else object, copy=False)


def _shared_categories(first: Any, second: Any) -> list[Any]:
    """Give pandas columns the categories of both, or joining them would make objects."""
    pandas = sys.modules["pandas"]
    if first.ndim == 1:
        frames = _shared_categories(first.to_frame(), second.to_frame(first.to_frame().columns[0]))
        return [frame.iloc[:, 0].rename(first.name) for frame in frames]
    shared = {}
    for name, ours, theirs in zip(first.columns, first.dtypes, second.dtypes, strict=True):
        kinds = [kind for kind in (ours, theirs) if isinstance(kind, pandas.CategoricalDtype)]
        if kinds and ours != theirs:
            named = [value for kind in kinds for value in kind.categories]
            values = dict.fromkeys([*named, *first[name].dropna(), *second[name].dropna()])
            shared[name] = pandas.CategoricalDtype(list(values), kinds[0].ordered)
    return [first.astype(shared), second.astype(shared)] if shared else [first, second]


def _shared_enums(first: Any, second: Any) -> list[Any]:
    """Do the same for polars, which refuses to join different enumerations."""
    enum = sys.modules["polars"].Enum
    shared = {
        name: enum(list(dict.fromkeys([*ours.categories, *theirs.categories])))
        for name, ours, theirs in zip(first.columns, first.dtypes, second.dtypes, strict=True)
        if isinstance(ours, enum) and isinstance(theirs, enum)
    }
    return [first.cast(shared), second.cast(shared)] if shared else [first, second]


def _plain_numbers(X: Any) -> bool:
    # polars hands a date beside numbers to NumPy as a count of days.
    return not any(dtype.is_temporal() for dtype in (X.dtypes if len(X.shape) == 2 else [X.dtype]))


def _from_list(X: list[Any] | tuple[Any, ...], name: str) -> NDArray[Any]:
    if len(X) and isinstance(X[0], str | dict | os.PathLike | Image):
        return np.fromiter(X, dtype=object, count=len(X))
    try:
        array = np.array(X)
    except ValueError as error:
        raise ValueError(f"The rows of {name} have different lengths.") from error
    return array if array.dtype.kind in "biufc" else np.array(X, dtype=object)


def _library(X: Any) -> str | None:
    if hasattr(X, "iloc"):
        return "pandas"
    return "polars" if type(X).__module__.startswith("polars") else None


def _describe(X: Rows) -> str:
    return f"{width(X):,} columns" if len(X.shape) > 1 else "one item in each row"
