"""Write Parquet, in which all of a column's cells have one type."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, datetime, time
from itertools import chain, islice
from typing import Any, BinaryIO

from skal.sheets.cells import TagList, as_cell, as_text
from skal.sheets.sheet import Sheet

Columns = dict[str, Any]
Part = tuple[Sheet, Columns, set[str]]  # all the columns, and the names of the new or changed ones


def write_parquet(file: BinaryIO, parts: Iterator[Part]) -> None:
    """Write runs of a table's rows.

    The first of several cannot vouch for the types of later ones. So unless they come from Parquet,
    the sheet's own columns are then written as text.
    """
    import pyarrow.parquet

    start = list(islice(parts, 2))
    tables = (_table(*part, is_part=len(start) > 1) for part in chain(start, parts))
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _table(sheet: Sheet, columns: Columns, changed: set[str], is_part: bool) -> Any:
    import pyarrow

    stored, from_text = sheet.origin.stored, bool(sheet.origin.delimiter)
    if stored is None:
        table = pyarrow.table(
            {
                name: _texts(cells)
                if is_part and name not in changed
                else _array(cells, from_text and not is_part)
                for name, cells in columns.items()
            }
        )
    else:
        table = stored
        for index, name in enumerate(columns):
            if index >= stored.num_columns:
                table = table.append_column(name, _array(columns[name]))
            elif name in changed:
                array = _array(columns[name])
                with suppress(pyarrow.ArrowException):
                    as_before = array.cast(stored.field(index).type)
                    is_same = not is_part and as_before.to_pylist() == array.to_pylist()
                    array = as_before if is_same else array
                table = table.set_column(index, stored.field(index).name, array)
        if described := stored.schema.pandas_metadata:  # it holds the index, and pandas' dtypes
            retyped = {old.name for old in stored.schema if old.type != table.field(old.name).type}
            described["columns"] = [c for c in described["columns"] if c["name"] not in retyped]
            metadata = stored.schema.metadata | {b"pandas": json.dumps(described)}
            table = table.replace_schema_metadata(metadata)
    return table


def _array(cells: Sequence[Any], from_text: bool = False) -> Any:
    """Give a column the type that its cells share. If they share none, it is text."""
    import pyarrow

    typed = [as_cell(cell) if from_text and isinstance(cell, str) else cell for cell in cells]
    typed = [None if isinstance(cell, str) and not cell else cell for cell in typed]
    kinds = set(map(type, typed)) - {type(None)}
    if kinds == {TagList} and not any(typed):  # nothing shows what the lists would hold
        return pyarrow.array(typed, pyarrow.list_(pyarrow.string()))
    if kinds == {date, datetime}:
        typed = [datetime.combine(c, time()) if type(c) is date else c for c in typed]
    if kinds and (len(kinds) == 1 or kinds in ({int, float}, {date, datetime})):
        with suppress(pyarrow.ArrowException, OverflowError):
            array = pyarrow.array(typed)
            if "struct<>" not in str(array.type):  # Parquet has no place for {}
                return array
    return _texts(cells)


def _texts(cells: Sequence[Any]) -> Any:
    import pyarrow

    return pyarrow.array([as_text(cell) or None for cell in cells], pyarrow.string())
