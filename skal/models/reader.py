"""Sort the columns of any rows into numbers, embeddings and words."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher

from skal._arrays import Floats
from skal.encoding.compaction import keep_columns
from skal.encoding.grams import HASHED_WIDTH, count_grams
from skal.encoding.vectoriser import Vectoriser, as_numbers, as_texts, as_vectors, words
from skal.inputs.rows import Rows, cells, check_alike, column_cells, take

MAX_CATEGORIES = 24  # of one column; its rarer values are read as words
MAX_SPARSE_NUMBERS = 256
MIN_EMBEDDING = 32
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d)?)?")


@dataclass(frozen=True)
class Blocks:
    """Rows as three blocks of columns, any of which may be empty.

    Attributes
    ----------
    numbers : (rows, columns)
        In their own units, with NaN for a blank. Common categories are columns of 0 and 1.
    vectors : (rows, columns)
        Embeddings, side by side.
    words : sparse (rows, columns)
        Counts of words, or marks for rare categories.
    is_prose : bool
        Whether rows that share many words resemble each other.
    word_weight : float
        Where whole rows are compared, the length of the words' topics beside embeddings of one.
    full_width : int
        There, fewer columns of numbers than this get only their share of a length of one.
    """

    numbers: Floats
    vectors: Floats
    words: Any
    is_prose: bool = False
    word_weight: float = 1.0
    full_width: int = 0

    @classmethod
    def of(
        cls, numbers: Any = None, vectors: Any = None, words: Any = None, is_prose: bool = False
    ) -> Blocks:
        """Fill in the blocks that are not given."""
        n_rows = next(block.shape[0] for block in (numbers, vectors, words) if block is not None)
        return cls(
            np.empty((n_rows, 0)) if numbers is None else numbers,
            np.empty((n_rows, 0), np.float32) if vectors is None else vectors,
            sparse.csr_array((n_rows, 0) if words is None else words),
            is_prose,
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: Any) -> Blocks:
        return replace(
            self, numbers=self.numbers[rows], vectors=self.vectors[rows], words=self.words[rows]
        )


class Reader:
    """Decides from a sample of rows what each column is, and reads all later rows that way.

    Attributes
    ----------
    prose : list of int
        The columns of running text.
    """

    def __init__(self, sample: Rows, ignored: Collection[int] = ()) -> None:
        self._example = take(sample, np.arange(1))
        sample = _hash_dicts(sample)
        self._kinds = (
            _SparseColumns(sample) if sparse.issparse(sample) else _DenseColumns(sample, ignored)
        )
        self.prose: list[int] = getattr(self._kinds, "prose", [])

    def read(self, X: Rows) -> Blocks:
        """Read rows that have the sample's columns."""
        check_alike(X, "X", self._example, "the rows it was fitted on")
        return self._kinds.read(_hash_dicts(X))


class _SparseColumns:
    """A narrow or well-filled matrix is a table. Otherwise only its full columns are numbers."""

    def __init__(self, sample: Any) -> None:
        used, counts = np.unique(sample.indices[sample.data != 0], return_counts=True)
        is_table = counts.sum() > sample.shape[0] * len(used) / 10
        self._is_prose = not (is_table or len(used) <= MAX_SPARSE_NUMBERS)
        self._numeric = used[counts >= 0.9 * sample.shape[0]] if self._is_prose else used

    def read(self, X: Any) -> Blocks:
        rest = sparse.csr_array(X if sparse.issparse(X) else as_numbers(cells(X)), dtype=float)
        numbers = keep_columns(rest, self._numeric).toarray()[:, : len(self._numeric)]
        rest = rest.copy()
        rest.data[np.isin(rest.indices, self._numeric) | ~np.isfinite(rest.data)] = 0
        rest.eliminate_zeros()
        return Blocks.of(numbers, words=rest, is_prose=self._is_prose)


class _DenseColumns:
    """Columns of numbers, dates, vectors, categories and prose."""

    def __init__(self, sample: Rows, ignored: Collection[int]) -> None:
        values = cells(sample)
        self._is_embedding = values.dtype != object and is_embedding(values)
        self._numeric = list(range(values.shape[1]))
        self._dates: list[int] = []
        self.prose: list[int] = []
        self._vector_widths: dict[int, int] = {}
        self._categories: dict[int, dict[str, int]] = {}
        if values.dtype == object:
            self._sort_columns(Vectoriser().fit(sample), values, ignored)
        numbers = as_numbers(column_cells(sample, self._numeric))
        self._often_blank = np.isnan(numbers).mean(axis=0) >= 0.02

    def _sort_columns(
        self, kinds: Vectoriser, values: NDArray[Any], ignored: Collection[int]
    ) -> None:
        self._numeric = np.flatnonzero(kinds.widths_ == 1).tolist()
        self._vector_widths = {at: int(size) for at, size in enumerate(kinds.widths_) if size > 1}
        for column in (column for column in kinds.vocabularies_ if column not in ignored):
            texts = as_texts(values[:, column])
            counts = Counter(texts)
            written = [text for text in counts if text]
            if written and all(_ISO_DATE.match(text) for text in written):
                self._dates.append(column)
            elif _is_prose(written, len(texts), is_alone=values.shape[1] == 1):
                self.prose.append(column)
            else:
                enough = max(2, len(texts) / 100)
                common = [text for text, n in counts.most_common(MAX_CATEGORIES) if n >= enough]
                self._categories[column] = {text: code for code, text in enumerate(common)}

    def read(self, X: Any) -> Blocks:
        X = X.toarray() if sparse.issparse(X) else X
        numbers = as_numbers(column_cells(X, self._numeric))
        if self._is_embedding:
            return Blocks.of(vectors=_finite(numbers))
        others = sorted({*self._dates, *self.prose, *self._vector_widths, *self._categories})
        column = dict(zip(others, column_cells(X, others).T, strict=True))
        parts = [numbers, np.isnan(numbers[:, self._often_blank])]
        parts += [_seconds(as_texts(column[at])) for at in self._dates]
        tokens = [count_grams(as_texts(column[at]), at) for at in self.prose]
        for at, codes in self._categories.items():
            marks, rare = _categories(as_texts(column[at]), codes, at)
            parts.append(marks)
            tokens.append(rare)
        vectors = []
        for at, size in self._vector_widths.items():
            block = as_vectors(column[at], size)
            vectors.append(_finite(block)) if size >= MIN_EMBEDDING else parts.append(block)
        return Blocks.of(
            np.hstack(parts),
            np.hstack(vectors) if vectors else None,
            sum(tokens[1:], tokens[0]) if tokens else None,
            is_prose=bool(self.prose),
        )


def is_embedding(X: Floats) -> bool:
    """Say whether rows are long, mostly filled, signed and all of one length, as embeddings are."""
    if X.shape[1] < MIN_EMBEDDING or not np.abs(X).max() < 1e6:
        return False
    lengths = np.linalg.norm(X, axis=1)
    is_continuous = len(np.unique(X[0])) > X.shape[1] / 2
    is_even = lengths.std() < min(0.01 * lengths.mean(), 0.03 * np.linalg.norm(X.std(axis=0)))
    return bool(is_continuous and is_even and (X < 0).mean() > 0.2)


def _is_prose(distinct: list[str], n_rows: int, is_alone: bool) -> bool:
    """Prose has many values of several words. With no other column, any words are worth reading."""
    n_words = np.mean([len(words(text)) for text in distinct[:200]] or [0])
    is_varied = len(distinct) > min(2 * MAX_CATEGORIES, n_rows / 2)
    return bool(is_varied and (is_alone or n_words >= 4))


def _hash_dicts(X: Rows) -> Rows:
    if len(X.shape) == 1 and isinstance(cells(take(X, slice(1)))[0, 0], dict):
        return FeatureHasher(HASHED_WIDTH, alternate_sign=False).transform(X)
    return X


def _hash(tokens: Any) -> Any:
    """Count tokens by their hashes, so that those which the sample lacks are kept too."""
    return FeatureHasher(HASHED_WIDTH, input_type="string", alternate_sign=False).transform(tokens)


def _categories(texts: list[str], codes: dict[str, int], column: int) -> tuple[Any, Any]:
    """Return a 0/1 column for each common value, and the other values with their words, hashed."""
    distinct: dict[str, int] = {}
    kinds = np.array([distinct.setdefault(text, len(distinct)) for text in texts])
    found = np.array([codes.get(text, -1) for text in distinct])
    rare = _hash([] if t in codes else [f"{column} {w}" for w in words(t)] for t in distinct)
    return found[kinds, None] == np.arange(len(codes)), rare[kinds]


def _seconds(texts: list[str]) -> Floats:
    """Read ISO 8601 dates as ``(rows, 1)`` seconds since 1970. Any other text is a blank."""
    import pandas as pd

    times = pd.to_datetime(pd.Series(texts), format="ISO8601", errors="coerce", utc=True)
    return np.asarray((times - pd.Timestamp(0, tz="UTC")).dt.total_seconds())[:, None]


def _finite(vectors: Floats) -> Floats:
    return np.nan_to_num(vectors.clip(-1e9, 1e9).astype(np.float32))
