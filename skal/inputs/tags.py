"""Several tags for a row, given as 0/1 columns or as a set for each row."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skal._checks import require
from skal.inputs.labels import MAX_CLASSES, is_missing
from skal.inputs.rows import NUMBER, Rows, aligned, column_names

TagSets = NDArray[np.object_]
"""A frozenset for each row. It is empty if the row has no tags, and `None` if it has no answer."""
Marks = NDArray[np.bool_]
"""``(rows, tags)``: which rows have which tags."""

_COLLECTIONS = (set, frozenset, list, tuple, np.ndarray)


def are_tags(y: Any) -> bool:
    """Tell tags from classes. A single column of numbers is classes, as in scikit-learn."""
    if sparse.issparse(y) or isinstance(y, set | frozenset) or _width(y) > 1:
        return True
    if getattr(y, "dtype", None) is not None and getattr(y.dtype, "kind", "O") != "O":
        return False
    held = [one for one in _items(y) if isinstance(one, _COLLECTIONS)]
    if isinstance(y, list | tuple) and all(_is_one_number(one) for one in held):
        return False
    return bool(held)


@dataclass(frozen=True, eq=False)
class TagForm:
    """How a user writes tags, so that they are given back in the same way.

    Attributes
    ----------
    columns : tuple or None
        The tag of each 0/1 column: a frame's names, or else 0, 1, ... `None` for sets.
    container : type
        That of the columns, or that of one row's tags.
    dtype : dtype
        That of the columns.
    """

    columns: tuple[Any, ...] | None
    container: Any
    dtype: Any = int

    @classmethod
    def of(cls, y: Any) -> Self:
        """Find the form of some tags."""
        values = _as_table(y)
        if values is None:
            first = next((one for one in _items(y) if isinstance(one, _COLLECTIONS)), set())
            return cls(None, list if isinstance(first, np.ndarray) else type(first))
        names = column_names(y) or range(values.shape[1])
        container = type(y) if sparse.issparse(y) or column_names(y) else np.ndarray
        return cls(tuple(names), container, values.dtype if values.dtype.kind in "biuf" else int)

    @classmethod
    def of_width(cls, count: int) -> Self:
        """Return the form of a plain array."""
        return cls(tuple(range(count)), np.ndarray)

    @property
    def has_names(self) -> bool:
        """Whether tags are known by name, and not by position."""
        return self.columns is None or hasattr(self.container, "columns")

    def including(self, labels: TagSets, y: Any) -> Self:
        """Give a frame a column for each new tag of ``y``, which was read as ``labels``."""
        if self.columns is None or not self.has_names:
            return self
        new = (column_names(y) if _width(y) > 1 else None) or _sorted_tags(labels)
        return replace(self, columns=tuple(dict.fromkeys([*self.columns, *new])))

    def read(self, y: Any, X: Rows) -> TagSets:
        """Return the tags of each row of ``X``. A row that is None or all NaN has no answer."""
        require(y is not None, "Rows were given without their labels")
        y = aligned(y, X, "labels")
        is_list = self.columns is None and isinstance(y, list | tuple)
        values = None if is_list else _as_table(y)
        labels = self._read_sets(y) if values is None else self._read_columns(values, y)
        n_rows = X.shape[0]
        require(
            len(labels) == n_rows, f"The lengths differ: {n_rows} rows and {len(labels)} labels"
        )
        return labels

    def names(self, labels: TagSets) -> list[Any]:
        """List the tags: the columns, or else those that any row has, sorted."""
        names = _sorted_tags(labels) if self.columns is None else list(self.columns)
        require(
            len(names) <= MAX_CLASSES,
            f"There are {len(names):,} tags, and the limit is {MAX_CLASSES:,}",
        )
        return names

    def write(self, marks: Marks, names: list[Any], X: Any = None) -> Any:
        """Put marks in this form. A pandas frame gets the index of the rows ``X``."""
        if self.columns is None:
            rows = (self.container([names[at] for at in np.flatnonzero(row)]) for row in marks)
            return np.fromiter(rows, dtype=object, count=len(marks))
        values = marks.astype(self.dtype)
        if hasattr(self.container, "iloc"):
            return self.container(values, X.index if hasattr(X, "iloc") else None, names)
        if self.has_names:
            return self.container(values, names, orient="row")
        return values if self.container is np.ndarray else self.container(values)

    def _read_sets(self, y: Any) -> TagSets:
        items = _items(y)
        require(
            self.has_names or is_missing(items).all(),
            f"The earlier labels are {len(self.columns or ())} columns of 0 and 1, and these, "
            f"such as {items[:1].tolist()}, are not",
        )
        answered = np.flatnonzero(~is_missing(items))
        labels = np.full(len(items), None)
        labels[answered] = np.fromiter(map(_as_set, items[answered]), dtype=object)
        return labels

    def _read_columns(self, values: NDArray[Any], y: Any) -> TagSets:
        names: Any = column_names(y) if self.has_names else None
        if names is None:
            require(self.columns is not None, _UNNAMED)
            names = self.columns
            require(len(names) == values.shape[1], _WIDTHS.format(values.shape[1], len(names)))
        require(len(set(names)) == len(names), "Two columns of tags have the same name")
        blank = is_missing(values.ravel()).reshape(values.shape)
        values = np.where(blank, 0, values) if values.dtype == object else values
        require((blank | (values == 0) | (values == 1)).all(), _NOT_MARKS)
        partly = np.flatnonzero(blank.any(axis=1) & ~blank.all(axis=1))
        require(not len(partly), f"The rows at {partly[:5].tolist()} have NaN for some tags only")
        labels = as_sets(values == 1, list(names))
        labels[blank.all(axis=1)] = None
        return labels


def as_marks(labels: Iterable[Iterable[Any]], names: list[Any]) -> Marks:
    """Turn sets into columns. Tags that are not among ``names`` are left out."""
    column, rows = {name: at for at, name in enumerate(names)}, list(labels)
    marks = np.zeros((len(rows), len(names) + 1), dtype=bool)
    found = [(row, column.get(tag, -1)) for row, tags in enumerate(rows) for tag in tags]
    marks[tuple(np.array(found, dtype=np.intp).reshape(-1, 2).T)] = True
    return marks[:, :-1]


def as_sets(marks: Marks, names: list[Any]) -> TagSets:
    """Undo `as_marks`."""
    tags = [names[at] for at in np.nonzero(marks)[1].tolist()]
    ends = marks.sum(axis=1).cumsum().tolist()
    rows = (frozenset(tags[start:end]) for start, end in zip([0, *ends], ends, strict=False))
    return np.fromiter(rows, dtype=object, count=len(marks))


def as_names(names: list[Any]) -> NDArray[Any]:
    """Return tags as an array for ``classes_``. A frame's names may be of several types."""
    is_plain = {type(name) for name in names} in ({str}, {int})
    return np.array(names) if is_plain else np.fromiter(names, dtype=object, count=len(names))


def _as_set(tags: Any) -> frozenset[Any]:
    require(
        isinstance(tags, _COLLECTIONS),
        f"The labels mix tags with single classes, such as {tags!r}. Give every row a set of "
        f"tags, even if it has one: {{{tags!r}}}",
    )
    plain = [tag.item() if isinstance(tag, np.generic) else tag for tag in tags]
    require(
        all(isinstance(tag, str | int) for tag in plain),
        f"A tag is text or a whole number, and one row has {plain[:5]}",
    )
    is_numbered = not any(isinstance(tag, str) for tag in plain)
    require(not is_numbered or len(set(plain)) == len(plain), _NOT_MARKS)
    return frozenset(plain)


def _sorted_tags(labels: TagSets) -> list[Any]:
    tags = set().union(*(one for one in labels if one))
    kinds = {isinstance(tag, str): tag for tag in tags}
    require(len(kinds) < 2, f"The tags mix text with numbers, such as {list(kinds.values())}")
    return sorted(tags)


def _as_table(y: Any) -> NDArray[Any] | None:
    """Return tags that are given as columns, and `None` for sets."""
    if sparse.issparse(y):
        return np.asarray(y.toarray())
    if isinstance(y, list | tuple):
        if len({len(row) if isinstance(row, _COLLECTIONS[2:]) else 0 for row in y}) != 1:
            return None
        values = np.array(y, dtype=object)
        is_marked = values.ndim == 2 and values.size and all(map(_is_mark, values.flat))
        return np.array(y) if is_marked else None
    if not _width(y):
        return None
    values = np.asarray(y)
    holds_sets = values.shape[1] == 1 and any(isinstance(one, _COLLECTIONS) for one in values.flat)
    return None if holds_sets else values


def _items(y: Any) -> NDArray[np.object_]:
    """Return what is given for each row. A bare set is the tags of one row."""
    if isinstance(y, set | frozenset) or not (hasattr(y, "__len__") or hasattr(y, "__array__")):
        y = [y]
    elif hasattr(y, "to_list"):
        y = y.to_list()
    elif not isinstance(y, list | tuple):
        y = np.asarray(y).ravel()
    return np.fromiter(y, dtype=object, count=len(y))


def _width(y: Any) -> int:
    shape: Any = getattr(y, "shape", ())
    return int(shape[1]) if len(shape) == 2 else 0


def _is_mark(value: Any) -> bool:
    return value is None or (isinstance(value, NUMBER) and (value in (0, 1) or value != value))


def _is_one_number(row: Any) -> bool:
    return isinstance(row, _COLLECTIONS[2:]) and len(row) == 1 and isinstance(row[0], NUMBER)


_NOT_MARKS = (
    "Columns of tags hold only 0 and 1, and a list of numbered tags names each once. "
    "Several classes or numbers for a row (multi-output targets) are not supported"
)
_UNNAMED = "The earlier labels are sets of tags, and these are columns with no names"
_WIDTHS = (
    "The labels have {} columns, and the earlier ones {}. To add tags in mid-run, give them names, "
    "with a data frame or a set for each row"
)
