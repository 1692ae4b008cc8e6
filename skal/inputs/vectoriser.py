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
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from skal.inputs.labels import is_missing
from skal.inputs.rows import NUMBER, Rows, as_rows, cells, check_alike, take
from skal.inputs.scaling import ColumnScale

# Chinese and Japanese have no spaces, so each of their characters is a word.
WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")
SHORT_VALUE = 30
TEXT_WEIGHT = 3.0  # rows of unit length would be regularised much harder than standardised columns


class Vectoriser(TransformerMixin, BaseEstimator):
    """Standardises numbers and dates, and gives text and categories TF-IDF columns."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn each column's kind, scale and vocabulary."""
        X = as_rows(X, "X")
        self.example_ = take(X, np.arange(1))
        self.whole_: Any = None
        if sparse.issparse(X):
            self.whole_ = MaxAbsScaler().fit(X)
        elif len(X.shape) == 1 and isinstance(cells(self.example_)[0, 0], dict):
            self.whole_ = DictVectorizer().fit(X)
        else:
            values = cells(X)
            self.vocabularies_ = {
                column: TfidfVectorizer(analyzer=words).fit(_blanks_as_text(values[:, column]))
                for column in range(values.shape[1])
                if values.dtype == object and _holds_text(values[:, column])
            }
            numbers = self._numbers(values)
            self.range_ = ColumnScale.fit(numbers)
            self.scaler_ = StandardScaler().fit(self.range_.transform(numbers))
        return self

    def transform(self, X: Any) -> Any:
        """Return a dense array for a table of numbers, and a sparse matrix otherwise."""
        parts = self.parts(X)
        return parts[0] if len(parts) == 1 else sparse.hstack(parts, format="csr")

    def parts(self, X: Any) -> list[Any]:
        """Return a block for the numeric columns, if there are any, and one for each other."""
        X = as_rows(X, "X")
        check_alike(X, "X", self.example_, "the rows it was fitted on")
        if self.whole_ is not None:
            block = sparse.csr_array(self.whole_.transform(X))
            np.nan_to_num(block.data, copy=False)
            return [block]
        values = cells(X.toarray() if sparse.issparse(X) else X)
        blocks = [
            TEXT_WEIGHT * vocabulary.transform(_blanks_as_text(values[:, column]))
            for column, vocabulary in self.vocabularies_.items()
        ]
        if len(blocks) < values.shape[1]:
            numbers = self.range_.transform(self._numbers(values))
            blocks.append(
                np.delete(self.scaler_.transform(numbers), list(self.vocabularies_), axis=1)
            )
        return blocks

    def _numbers(self, values: Rows) -> NDArray[np.float64]:
        if values.dtype != object:
            return np.asarray(values)
        numbers = np.full(values.shape, np.nan)
        for column in set(range(values.shape[1])) - set(self.vocabularies_):
            numbers[:, column] = as_numbers(values[:, column])
        return numbers


def as_numbers(values: NDArray[Any]) -> NDArray[np.float64]:
    """Read cells as numbers and dates. Any other cell is a gap."""
    if values.dtype != object:
        return values
    return np.array([_number(cell) for cell in values.flat]).reshape(values.shape)


def words(text: str) -> list[str]:
    """Split text into words. A short value is also a word itself, so that "A+" is not "A-"."""
    found = WORD.findall(text.lower())
    whole = text.strip().lower()
    return (
        found if found == [whole] or (found and len(whole) > SHORT_VALUE) else [*found, f"={whole}"]
    )


def _holds_text(column: NDArray[np.object_]) -> bool:
    present = column[~is_missing(column)]
    return not all(isinstance(cell, (*NUMBER, date, timedelta)) for cell in present)


def _blanks_as_text(column: NDArray[Any]) -> list[str]:
    return [
        "" if blank else str(cell) for cell, blank in zip(column, is_missing(column), strict=True)
    ]


def _number(cell: Any) -> float:
    if isinstance(cell, NUMBER):
        return float(cell)
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, datetime):  # pandas' NaT is one, and differs from itself
        return _number(cell.replace(tzinfo=None) - datetime(1970, 1, 1)) if cell == cell else np.nan
    return _number(cell - date(1970, 1, 1)) if isinstance(cell, date) else np.nan
