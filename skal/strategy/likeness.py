"""Rank text and pictures by their likeness to a few rows that were found."""

from itertools import pairwise
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize, scale

from skal._arrays import Floats, Positions
from skal.encoding.pool import Pool
from skal.encoding.vectoriser import WORD, as_texts
from skal.inputs.estimators import unwrapped
from skal.inputs.identity import fingerprints
from skal.inputs.pictures import names_pictures
from skal.inputs.rows import Rows, chunks, column_cells, join, take
from skal.models import FewLabelClassifier
from skal.models.encoding import Encoding
from skal.models.reader import Reader
from skal.strategy.request import Request

WORDS, EMBEDDINGS = 0.75, 0.25  # their shares of a likeness, where rows have both
NOISE_FOUND, NOISE_OTHER = 1.0, 3.0  # a miss says less about the class than a find does
TYPICAL = 0.6  # what usual wording adds, in standard deviations, while one row is found
STEM = 5  # letters
MAX_FOUND = MAX_OTHERS = 1500  # the latest labels of each kind that count
_known: WeakKeyDictionary[Encoding, _Index] = WeakKeyDictionary()


def broad_encoding(request: Request) -> Encoding | None:
    """Return the default estimator's encoding, if the rows are prose, embeddings or very wide."""
    estimator = unwrapped(request.estimator)
    if not (isinstance(estimator, FewLabelClassifier) and request.encode):
        return None
    encoding = Encoding.of(estimator.encoder, request.sample or Pool(request.pool))
    return encoding if encoding.space.geometry.is_broad else None


def likeness(request: Request, is_found: Any) -> tuple[Floats, bool] | None:
    """Score the pool, if the default estimator finds prose or embeddings in it.

    The score is a kernel ridge regression on cosines. It has no intercept, so it starts from the
    belief that a row is not of the class. Also say whether the rows have numbers, which it omits.
    """
    if (encoding := broad_encoding(request)) is None:
        return None
    rows = join(request.pool, request.labelled)
    hashes = fingerprints(rows, np.arange(rows.shape[0]))
    if encoding not in _known or (_known[encoding].find(hashes) < 0).any():
        _known[encoding] = _Index(encoding, rows, hashes)
    index = _known[encoding]
    if not index.views:
        return None
    pool, labelled = np.split(index.find(hashes), [request.n_pool])
    kept = np.r_[np.flatnonzero(is_found)[-MAX_FOUND:], np.flatnonzero(~is_found)[-MAX_OTHERS:]]
    return index.scores(labelled[kept], is_found[kept])[pool], encoding.space.geometry.has_numbers


class _Index:
    """The words and embeddings of distinct rows, which are read only once for a whole search."""

    def __init__(self, encoding: Encoding, rows: Rows, hashes: Any) -> None:
        firsts = np.sort(np.unique(hashes, return_index=True)[1])
        rows, self._order = take(rows, firsts), np.argsort(hashes[firsts])
        self._hashes = hashes[firsts][self._order]
        self.views: list[_Cosines] = []
        self._typical = np.zeros(len(firsts))
        if (words := _words(rows)) is not None:
            self.views.append(_Cosines(words, WORDS))
            self._typical = scale(self.views[0].along_mean.astype(float))
        if (geometry := encoding.space.geometry).has_vectors:
            encoding.embedder.fill_cache(rows)
            parts = (take(rows, part) for part in chunks(rows, len(firsts), min_width=488))
            vectors = np.vstack([geometry.unit_vectors(encoding.read(part)) for part in parts])
            self.views.append(_Cosines(vectors, EMBEDDINGS))

    def find(self, hashes: Any) -> Positions:
        """Return where rows are in the index, or -1."""
        at = self._hashes.searchsorted(hashes).clip(max=len(self._hashes) - 1)
        return np.where(self._hashes[at] == hashes, self._order[at], -1)

    def scores(self, labelled: Positions, is_found: Any) -> Floats:
        """Return a standardised score for each row of the index."""
        total = sum(view.share for view in self.views)
        kernel = sum(view.share / total * view.among(labelled) for view in self.views)
        noise = np.diag(np.where(is_found, NOISE_FOUND, NOISE_OTHER))
        weights = np.linalg.solve(kernel + noise, is_found.astype(float))
        scores = sum(view.share * view.weighted_sum(labelled, weights) for view in self.views)
        return scale(scores) + TYPICAL / np.sqrt(is_found.sum()) * self._typical


class _Cosines:
    """Cosines between rows less their mean, which is never taken from a sparse matrix itself."""

    def __init__(self, rows: Any, share: float) -> None:
        self._rows, self.share = rows, share
        self._mean = np.asarray(rows.mean(axis=0), np.float32).ravel()
        self.along_mean, self._square = rows @ self._mean, float(self._mean @ self._mean)
        squares = np.asarray((rows * rows).sum(axis=1)).ravel()
        self._lengths = np.sqrt((squares - 2 * self.along_mean + self._square).clip(1e-3))

    def among(self, some: Positions) -> Floats:
        products, along = self._rows[some] @ self._rows[some].T, self.along_mean[some]
        products = products.toarray() if sparse.issparse(products) else products
        centred = products - along[:, None] - along + self._square
        return centred / np.outer(self._lengths[some], self._lengths[some])

    def weighted_sum(self, some: Positions, weights: Floats) -> Floats:
        weights = (weights / self._lengths[some]).astype(np.float32)
        direction = self._rows[some].T @ weights - weights.sum() * self._mean
        return ((self._rows @ direction - self._mean @ direction) / self._lengths).astype(float)


def _words(rows: Rows) -> Any:
    """Return TF-IDF of the prose, with the terms that two rows or more share, or `None`."""
    sample = take(rows, slice(None, None, rows.shape[0] // 1000 + 1))
    prose = [
        at for at in Reader(sample).prose if not names_pictures(column_cells(sample, [at])[:, 0])
    ]
    texts = (
        list(map(" ".join, zip(*map(as_texts, column_cells(rows, prose).T), strict=True)))
        if prose
        else []
    )
    if not any(map(WORD.search, texts)):
        return None
    words = TfidfVectorizer(analyzer=_terms, sublinear_tf=True, dtype=np.float32).fit_transform(
        texts
    )
    is_shared = np.bincount(words.indices) > 1
    return sparse.csr_array(normalize(words[:, is_shared])) if is_shared.any() else None


def _terms(text: str) -> list[str]:
    """Return the words, their first letters, and each pair of those that are neighbours."""
    words = WORD.findall(text.lower())
    stems = [f"{word[:STEM]}-" for word in words]
    return [*words, *stems, *map("".join, pairwise(stems))]
