"""What the text and image encoders share: each distinct item is embedded once, and cached."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin, clone

from skal._arrays import Floats
from skal._checks import ModelError, require
from skal._jobs import job, run_jobs
from skal._progress import ProgressBar
from skal.encoding.pretrained.cache import VectorCache
from skal.encoding.pretrained.hub import Model, find_model
from skal.encoding.pretrained.runtimes import named_errors
from skal.inputs.rows import as_rows, take, width

CHUNK = 4096  # items whose keys and vectors are held at once
STORED = np.dtype("<f2")


class PretrainedEncoder(TransformerMixin, BaseEstimator, ABC):
    """Base class of `TextEncoder` and `ImageEncoder`."""

    default_model: ClassVar[str]
    reads: ClassVar[str]  # "texts" or "pictures"
    _batch: ClassVar[int]  # items in one job, and in one write to the cache
    _recipe: ClassVar[int]  # raise it when vectors change, so that cached ones are not reused
    _example: ClassVar[Any]

    def __init__(
        self,
        model: str | os.PathLike[str] | None = None,
        revision: str | None = None,
        n_jobs: int | None = None,
        verbose: bool = True,
    ) -> None:
        self.model = model
        self.revision = revision
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any = None, y: Any = None) -> Self:
        """Fetch the model if need be. Nothing is learned, so `transform` works without this."""
        self._find()
        return self

    def transform(self, X: Any) -> Floats:
        """Return ``(rows, numbers)`` in float32. A row has unit length, or is zero if blank."""
        model, rows = self._find(), self._rows(X)
        vectors = np.empty((len(rows), size := self._width(model)), np.float32)
        for start, stored in zip(range(0, len(rows), CHUNK), self._stored(rows), strict=True):
            content = b"".join(one or bytes(size * STORED.itemsize) for one in stored)
            vectors[start : start + CHUNK] = np.frombuffer(content, STORED).reshape(-1, size)
        return vectors

    def fill_cache(self, X: Any) -> Self:
        """Embed rows ahead of their use, without holding their vectors in memory."""
        for _ in self._stored(self._rows(X)):
            pass
        return self

    def pinned(self) -> Self:
        """Return a copy that names its exact model, and refuses any other."""
        model = self._find()
        return clone(self).set_params(model=model.name, revision=model.revision)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """Name the columns of the result."""
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{at}" for at in range(self._width(self._find()))], dtype=object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.input_tags.string, tags.input_tags.allow_nan = False, True, True
        return tags

    def _find(self) -> Model:
        model = find_model(self.default_model if self.model is None else self.model, self.revision)
        if model.is_for_pictures != (self.reads == "pictures"):
            raise ModelError(f"The model {model.name!r} is not one for {self.reads}.")
        return model

    def _width(self, model: Model) -> int:
        (vector,) = self._look_up(model, [self._example], ProgressBar(disable=True), n_jobs=1)
        return len(vector) // STORED.itemsize

    def _stored(self, rows: Any) -> Iterator[list[bytes]]:
        """Yield the rows' vectors, a chunk at a time. One that cannot be read has no bytes."""
        model, options = self._find(), {"delay": 2, "leave": False, "disable": not self.verbose}
        with ProgressBar(
            desc=f"Embedding {self.reads}", total=len(rows), unit="", **options
        ) as bar:
            for start in range(0, len(rows), CHUNK):
                items = self._items(take(rows, slice(start, start + CHUNK)))
                yield self._look_up(model, items, bar, self.n_jobs)

    def _look_up(
        self, model: Model, items: Sequence[Any], bar: Any, n_jobs: int | None
    ) -> list[bytes]:
        cache = VectorCache(f"{model.digest}-{self._recipe}")
        keys = [self._key(item) for item in items]
        distinct = {key: item for key, item in zip(keys, items, strict=True) if key}
        found = cache.get(distinct)
        new = sorted(distinct.keys() - found.keys(), key=lambda k: (self._length(distinct[k]), k))
        bar.update(len(items) - len(new))
        batches = [new[start : start + self._batch] for start in range(0, len(new), self._batch)]
        encoder = type(self)(model.name, model.revision)  # a worker finds its own copy
        inputs = ({key: self._prepare(model, distinct[key]) for key in one} for one in batches)
        jobs = (job(encoder._embed_batch, batch) for batch in inputs)
        for batch, vectors in zip(batches, run_jobs(jobs, n_jobs) if new else (), strict=True):
            cache.put(vectors)
            found |= vectors
            bar.update(len(batch))
        return [found.get(key, b"") for key in keys]

    def _embed_batch(self, inputs: dict[bytes, Any]) -> dict[bytes, bytes]:
        model, inputs = self._find(), {key: one for key, one in inputs.items() if one is not None}
        if not inputs:
            return {}
        with named_errors(model.name):
            vectors = self._embed(model, list(inputs.values()))
            require(np.isfinite(vectors).all(), "it returns numbers that are not finite")
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)
        return {key: one.tobytes() for key, one in zip(inputs, vectors.astype(STORED), strict=True)}

    def _rows(self, X: Any) -> Any:
        """Insist on a list, a series or a table of one column."""
        rows = as_rows(X, "X")
        require(
            width(rows) == 1,
            f"{type(self).__name__} takes one column of {self.reads}, and X has {width(rows):,}",
        )
        return rows

    def _length(self, item: Any) -> int:
        """Return what batches are sorted by, so that little of them is padding."""
        return 0

    def _prepare(self, model: Model, item: Any) -> Any:
        """Return what is sent to `_embed`, or `None` if the item cannot be read."""
        return item

    @abstractmethod
    def _items(self, rows: Any) -> Sequence[Any]:
        """Return an item for each row."""

    @abstractmethod
    def _key(self, item: Any) -> bytes:
        """Hash an item's content, or return no bytes if it is blank or cannot be read."""

    @abstractmethod
    def _embed(self, model: Model, inputs: list[Any]) -> Floats:
        """Return ``(inputs, numbers)``."""
