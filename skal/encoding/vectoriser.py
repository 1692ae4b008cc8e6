"""Turn rows of numbers, categories, dates and text into numbers, with no configuration."""

import re
from datetime import date, datetime, timedelta
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, StandardScaler

from skal._arrays import Floats
from skal._checks import require
from skal.encoding.compaction import keep_columns
from skal.encoding.scaling import ColumnScale
from skal.inputs.labels import is_missing
from skal.inputs.rows import NUMBER, as_rows, cells, check_alike, declared_categories, take

# Chinese and Japanese have no spaces, so each of their characters is a word.
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
_PLAIN_NUMBER = re.compile(r" *[+-]?(?!0\d)(\d+\.?\d*|\.\d+)([eE][+-]?\d+)? *", re.ASCII)  # not 007
SHORT_VALUE = 30
SYMBOL = 3  # characters, up to which letter case counts, as in mW and MW
TEXT_WEIGHT = 3.0  # rows of unit length would be regularised much harder than standardised columns


class Vectoriser(TransformerMixin, BaseEstimator):
    """Standardises numbers and dates, and gives text and categories TF-IDF columns."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's kind, scale and vocabulary."""
        X = as_rows(X, "X")
        self.example_ = take(X, np.arange(1))
        self.whole_: Any = None
        if sparse.issparse(X):
            # A hashed vocabulary has a million columns, and a model would have weights for each.
            used = FunctionTransformer(keep_columns, kw_args={"columns": np.unique(X.indices)})
            self.whole_ = make_pipeline(used, MaxAbsScaler()).fit(X)
        elif len(X.shape) == 1 and isinstance(cells(self.example_)[0, 0], dict):
            self.whole_ = DictVectorizer().fit(X)
        else:
            self._fit_cells(cells(X), declared_categories(X))
        return self

    def transform(self, X: Any) -> Any:
        """Return a dense array for a table of numbers, and a sparse matrix otherwise."""
        parts = self.parts(X)
        return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr")

    def parts(self, X: Any) -> list[Any]:
        """Return a block for each column of words, then one for the numbers if there are any."""
        X = as_rows(X, "X")
        check_alike(X, "X", self.example_, "the rows it was fitted on")
        if self.whole_ is not None:
            block = sparse.csr_array(self.whole_.transform(X))
            np.nan_to_num(block.data, copy=False)
            return [block]
        values = cells(X.toarray() if sparse.issparse(X) else X)
        blocks = [
            TEXT_WEIGHT * vocabulary.transform(as_texts(values[:, column]))
            for column, vocabulary in self.vocabularies_.items()
        ]
        if self.widths_.any():
            blocks.append(self.scaler_.transform(self.range_.transform(self.numbers(values))))
        return blocks

    def _fit_cells(self, values: NDArray[Any], categories: list[int]) -> None:
        self.widths_ = np.ones(values.shape[1], dtype=np.intp)  # numbers that each column gives
        self.vocabularies_ = {}
        for column in range(values.shape[1]) if values.dtype == object else ():
            kind = (0, True) if column in categories else _read_as(values[:, column])
            self.widths_[column], has_words = kind
            if has_words:
                vocabulary = TfidfVectorizer(analyzer=words)
                self.vocabularies_[column] = vocabulary.fit(as_texts(values[:, column]))
        if self.widths_.any():
            numbers = self.numbers(values)
            self.range_ = ColumnScale.fit(numbers)
            self.scaler_ = StandardScaler().fit(self.range_.transform(numbers))

    def numbers(self, values: NDArray[Any]) -> Floats:
        """Return the numbers in ``(rows, columns)`` cells, in their own units."""
        if values.dtype != object and self.widths_.max() == 1:
            return values if self.widths_.all() else values[:, self.widths_ == 1]
        return np.column_stack(
            [
                as_numbers(column) if width == 1 else as_vectors(column, int(width))
                for column, width in zip(values.T, self.widths_, strict=True)
                if width
            ]
        )


def as_numbers(values: NDArray[Any]) -> Floats:
    """Read cells as numbers and dates. Any other cell is a gap."""
    if values.dtype != object:
        return values
    return np.array([_number(cell) for cell in values.flat]).reshape(values.shape)


def words(text: str) -> list[str]:
    """Split text into words. A short value is also a word itself, so that "A+" is not "A-"."""
    found, whole = WORD.findall(text.lower()), text.strip()
    whole = whole if len(whole) <= SYMBOL else whole.lower()
    is_enough = found == [whole] or (found and len(whole) > SHORT_VALUE)
    return found if is_enough else [*found, f"={whole}"]


def _read_as(column: NDArray[np.object_]) -> tuple[int, bool]:
    """Say how many numbers each cell gives, and whether the cells are read as words too."""
    present = column[~is_missing(column)]
    if all(isinstance(cell, (*NUMBER, date, timedelta)) for cell in present):
        return 1, False
    if width := _vector_width(present):
        return width, False
    is_number = ~np.isnan(as_numbers(present))
    # One other value, such as "?", is a mark for a blank, however often it comes.
    marks = set(map(str, present[~is_number]))
    if not is_number.any() or (len(marks) > 1 and is_number.mean() <= 0.5):
        return 0, True
    codes = [cell for cell in present[is_number] if isinstance(cell, str | int)]
    return 1, 0 < len(set(codes)) <= len(codes) / 2  # digits that repeat may be categories


def _vector_width(present: NDArray[np.object_]) -> int:
    """Return the length of the cells if all are vectors of numbers of one length, and else 0."""
    if not all(isinstance(cell, list | tuple | np.ndarray) for cell in present):
        return 0
    lengths = {len(cell) for cell in present}
    numeric = all(isinstance(value, NUMBER) for value in present[0])
    return len(present[0]) if numeric and lengths == {len(present[0])} and 1 not in lengths else 0


def as_vectors(column: NDArray[Any], width: int) -> Floats:
    """Spread a column of vectors over ``width`` columns. A blank cell gives NaN."""
    vectors, present = np.full((len(column), width), np.nan), ~is_missing(column)
    if present.any():
        require(
            _vector_width(column[present]) == width,
            f"A column of vectors must hold {width} numbers in each row",
        )
        vectors[present] = column[present].tolist()
    return vectors


def as_texts(column: NDArray[Any]) -> list[str]:
    """Spell cells out. A blank turns whole numbers into floats, which must not rename them."""
    return [
        "" if blank else str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
        for cell, blank in zip(column, is_missing(column), strict=True)
    ]


def _number(cell: Any) -> float:
    if isinstance(cell, NUMBER):
        return float(cell)
    if isinstance(cell, str):
        return float(cell) if _PLAIN_NUMBER.fullmatch(cell) else np.nan
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, datetime):  # pandas' NaT is one, and differs from itself
        return _number(cell.replace(tzinfo=None) - datetime(1970, 1, 1)) if cell == cell else np.nan
    return _number(cell - date(1970, 1, 1)) if isinstance(cell, date) else np.nan
