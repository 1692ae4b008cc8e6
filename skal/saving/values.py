"""Rows and other values as JSON, in which ``{"type": ...}`` tags whatever JSON lacks."""

import sys
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image, fromarray
from scipy import sparse

from skal.inputs.pictures import open_picture

# Types that are stored as text, with the functions that spell them and read them.
_SPELT: dict[type, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    datetime: (datetime.isoformat, datetime.fromisoformat),
    date: (date.isoformat, date.fromisoformat),
    time: (time.isoformat, time.fromisoformat),
    timedelta: (lambda span: [span.days, span.seconds, span.microseconds], lambda n: timedelta(*n)),
    Decimal: (str, Decimal),
    bytes: (bytes.hex, bytes.fromhex),
}
_COLLECTIONS = {kind.__name__: kind for kind in (tuple, set, frozenset)}


class Values:
    """Packs and unpacks values. Their numbers go to ``arrays``, to be stored in binary."""

    def __init__(self, arrays: Any = None) -> None:
        self.arrays = {} if arrays is None else arrays

    def pack(self, value: Any) -> Any:
        """Return what JSON can hold, or raise `TypeError`."""
        kind, pack = type(value), self.pack
        if value is None or kind in (bool, int, float, str):
            return value
        if isinstance(value, np.generic):
            return {"type": "scalar", "array": pack(np.asarray(value))}
        if isinstance(value, np.ndarray) and value.dtype.kind not in "OT":
            self.arrays[name := f"array{len(self.arrays)}"] = value
            return {"type": "array", "name": name}
        if isinstance(value, np.ndarray):
            return {"type": "objects", "shape": value.shape, "items": pack(list(value.flat))}
        if isinstance(value, Image):
            return {"type": "picture", "pixels": pack(np.asarray(open_picture(value)))}
        if kind is list:
            return [pack(item) for item in value]
        if kind in _COLLECTIONS.values():
            return {"type": kind.__name__, "items": pack(list(value))}
        if isinstance(value, dict):
            return {"type": "dict", "items": [[pack(k), pack(v)] for k, v in value.items()]}
        if sparse.issparse(value):
            parts = [value.data, value.indices, value.indptr]
            return {"type": kind.__name__, "shape": value.shape, "parts": pack(parts)}
        library = kind.__module__.partition(".")[0]
        if library == "polars" and kind.__name__ in ("DataFrame", "Series"):
            file = BytesIO()
            (value.to_frame() if kind.__name__ == "Series" else value).write_ipc(file)
            arrow = pack(np.frombuffer(file.getvalue(), np.uint8))
            return {"type": f"polars.{kind.__name__}", "arrow": arrow}
        if hasattr(value, "iloc"):
            return self._pack_pandas(value)
        if library == "pandas" and sys.modules["pandas"].isna(value) is True:
            return None
        for spelt, (spell, _) in _SPELT.items():
            if isinstance(value, spelt):
                return {"type": spelt.__name__, "text": spell(value)}
        return self.pack_other(value)

    def unpack(self, packed: Any) -> Any:
        """Undo `pack`."""
        if isinstance(packed, list):
            return [self.unpack(item) for item in packed]
        if not isinstance(packed, dict):
            return packed
        kind = packed["type"]
        if kind == "array":
            return self.arrays[packed["name"]]
        fields = {name: self.unpack(value) for name, value in packed.items()}
        match kind:
            case "scalar":
                return fields["array"][()]
            case "picture":
                return fromarray(fields["pixels"])
            case "objects":
                return _objects(fields["items"]).reshape(fields["shape"])
            case "tuple" | "set" | "frozenset" | "dict":
                return _COLLECTIONS.get(kind, dict)(fields["items"])
            case "csr_array" | "csr_matrix":
                matrix = getattr(sparse, kind)(tuple(fields["parts"]), shape=fields["shape"])
                matrix.check_format()
                return matrix
            case "polars.DataFrame" | "polars.Series":
                import polars

                frame = polars.read_ipc(fields["arrow"].tobytes())
                return frame.to_series() if kind == "polars.Series" else frame
            case "pandas.DataFrame" | "pandas.Series":
                return _unpack_pandas(fields)
        readers = {spelt.__name__: read for spelt, (_, read) in _SPELT.items()}
        return readers[kind](fields["text"]) if kind in readers else self.unpack_other(fields)

    def pack_other(self, value: Any) -> Any:
        """Pack what is none of the types above."""
        raise TypeError(f"A value of type {type(value).__name__} cannot be saved.")

    def unpack_other(self, fields: dict[str, Any]) -> Any:
        """Undo `pack_other`."""
        raise ValueError(f"it holds a value of the unknown type {fields['type']!r}")

    def _pack_pandas(self, rows: Any) -> dict[str, Any]:
        frame = rows.to_frame() if rows.ndim == 1 else rows
        levels = [rows.index.get_level_values(level) for level in range(rows.index.nlevels)]
        return {
            "type": f"pandas.{'Series' if rows.ndim == 1 else 'DataFrame'}",
            "names": self.pack([rows.name] if rows.ndim == 1 else list(rows.columns)),
            "columns": self.pack([_split_column(column) for _, column in frame.items()]),
            "index_names": self.pack(list(rows.index.names)),
            "index": self.pack([_split_column(level) for level in levels]),
        }


def _objects(items: list[Any]) -> NDArray[np.object_]:
    return np.fromiter(items, dtype=object, count=len(items))


def _split_column(column: Any) -> list[Any]:
    """Return a pandas column's dtype and values, and its categories or time zone if it has any."""
    if (dtype := column.dtype).name == "category":
        return ["category", column.array.codes, _split_column(dtype.categories), dtype.ordered]
    if getattr(dtype, "tz", None) and hasattr(column.array, "tz_convert"):
        return ["zoned", column.array.tz_convert(None).to_numpy(), str(dtype.tz)]
    return [str(dtype), column.to_numpy(None if isinstance(dtype, np.dtype) else object)]


def _join_column(dtype: str, values: NDArray[Any], *details: Any) -> Any:
    import pandas as pd

    if dtype == "category":
        return pd.Categorical.from_codes(values, _join_column(*details[0]), details[1])
    if dtype == "zoned":
        return pd.Index(values).tz_localize("UTC").tz_convert(details[0])
    return pd.Series(values, dtype=dtype)


def _unpack_pandas(fields: dict[str, Any]) -> Any:
    import pandas as pd

    columns = (_join_column(*column) for column in fields["columns"])
    frame = pd.concat([pd.Series(column) for column in columns], axis=1)
    frame.columns = pd.Index(fields["names"])
    levels, names = [_join_column(*level) for level in fields["index"]], fields["index_names"]
    frame.index = pd.MultiIndex.from_arrays(levels) if len(levels) > 1 else pd.Index(levels[0])
    frame.index.names = names
    is_series = fields["type"] == "pandas.Series"
    return frame.iloc[:, 0].rename(fields["names"][0]) if is_series else frame
