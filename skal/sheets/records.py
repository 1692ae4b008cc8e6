"""Read the formats whose columns have names and whose cells have types: JSON Lines and Parquet."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from skal._checks import require, require_extra
from skal.sheets.grid import Grid, check_size

PART_CELLS = 500_000
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


def read_json(text: str, names: Sequence[str] = (), before: int = 0) -> Grid:
    """Read an object from each line, or an array of them. Each key is a column.

    If the text is a part of a file, ``names`` are that file's columns, and ``before`` counts the
    lines ahead of it.
    """
    if text.lstrip().startswith("[") and not before:
        records = _parse(text, 1)
    else:
        lines = enumerate(re.split(r"\r*\n|\r", text), before + 1)
        records = [_parse(line, number) if line.strip() else {} for number, line in lines]
    for number, record in enumerate(records, before + 1):
        require(isinstance(record, dict), f'row {number} is no JSON object, as in {{"text": "a"}}')
    header = list(dict.fromkeys(chain(names, *records)))
    check_size(len(header) * len(records))
    return Grid([list(map(record.get, header)) if record else [] for record in records], [], header)


def _parse(text: str, line: int) -> Any:
    try:
        value = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"line {line + error.lineno - 1} is not JSON ({error.msg}); each line needs one object."
        ) from error
    except RecursionError as error:
        raise ValueError(f"line {line} is nested too deeply.") from error
    if _SURROGATE.search(text):  # half of an emoji, where a text was cut, could never be written
        return json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    return value


def require_parquet() -> None:
    """Name the extra that Parquet needs, if it is missing."""
    require_extra("Parquet", "parquet", "pyarrow")


def read_parquet(path: Path) -> Grid:
    """Read a Parquet file, and keep its own table for an export to start from."""
    with _parquet_file(path) as file:
        check_size(file.metadata.num_rows * file.metadata.num_columns)
        return _grid(file.read())


def read_parquet_parts(path: Path) -> Iterator[tuple[Grid, float]]:
    """Yield runs of a Parquet file's rows, each with the share of them that is then read."""
    with _parquet_file(path) as file:
        import pyarrow

        done, size = 0, PART_CELLS // max(file.metadata.num_columns, 1) + 1
        for batch in file.iter_batches(size):
            done += len(batch)
            table = pyarrow.Table.from_batches([batch], file.schema_arrow)
            yield _grid(table), done / file.metadata.num_rows


@contextmanager
def _parquet_file(path: Path) -> Iterator[Any]:
    require_parquet()
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            yield file
    except (OSError, OverflowError, pyarrow.ArrowException) as error:
        raise ValueError(f"it is damaged, or is not Parquet ({error}).") from error


def _grid(table: Any) -> Grid:
    rows = zip(*map(_cells, table.columns), strict=True)
    return Grid(list(map(list, rows)), [], table.column_names, stored=table)


def _cells(column: Any) -> list[Any]:
    is_list = hasattr(column.type, "value_field")
    if is_list and column.type.value_type in ("float32", "float64"):  # embeddings stay arrays
        return list(column.to_numpy())
    if column.type == "float32":  # 0.1, and not 0.10000000149
        column = column.cast("string").cast("float64")
    try:
        return column.to_pylist()
    except OverflowError, ValueError:
        return list(map(_cell, column))


def _cell(scalar: Any) -> Any:
    try:
        return scalar.as_py()
    except OverflowError, ValueError:  # Python's years run from 1 to 9999
        if isinstance(scalar, Mapping):
            return {name: _cell(part) for name, part in scalar.items()}
        nested = isinstance(scalar, Iterable)
        return list(map(_cell, scalar)) if nested else scalar.cast("string").as_py()
