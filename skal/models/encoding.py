"""All that a model fits on a pool, once: its encoder, the kinds of its columns, and its space."""

import os
from collections.abc import Hashable
from pickle import PicklingError
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skal._checks import require
from skal.encoding.encoders import fit_encoder
from skal.encoding.pool import Pool
from skal.inputs.rows import Rows, take, width
from skal.models.reader import Blocks, Reader
from skal.models.space import Space

NAMED_ENCODERS = ("auto", "words")
MAX_POOL_CELLS = 20_000_000


class Encoding:
    """Reads raw rows as a pool's rows were read.

    Attributes
    ----------
    space : Space
    """

    def __init__(self, encoder: Any, pool: Rows) -> None:
        if not sparse.issparse(pool):
            pool = take(pool, slice(max(MAX_POOL_CELLS // width(pool), 100)))
        self._encoder = None if isinstance(encoder, str) else fit_encoder(encoder, pool, "encoder")
        encoded = self._encoded(pool)
        self._reader = Reader(encoded)
        rows = self._reader.read(encoded)
        self.space = Space(rows)
        self._wide_rows = rows[:1000] if self.space.is_partial else None

    @classmethod
    def of(cls, encoder: Any, pool: Pool) -> Self:
        """Return the pool's encoding, which is fitted only the first time."""
        _check_encoder(encoder)
        return pool.fit_once((cls.__name__, _key(encoder)), lambda rows: cls(encoder, rows))

    def read(self, X: Rows) -> Blocks:
        """Return the rows' numbers, embeddings and words."""
        return self._reader.read(self._encoded(X))

    def space_for(self, rows: Blocks, targets: NDArray[Any]) -> Space:
        """Return the space or, for a very wide table, one that views its most telling columns.

        A column moves up only if chance could not explain its link to the ``(rows, outputs)``
        targets. Choosing among the others would make noise look like signal.
        """
        if self._wide_rows is None:
            return self.space
        numbers = self.space.geometry.numbers.transform(rows.numbers)
        numbers, targets = numbers - numbers.mean(axis=0), targets - targets.mean(axis=0)
        lengths = np.outer(np.linalg.norm(targets, axis=0), np.linalg.norm(numbers, axis=0))
        surprise = len(rows) * (targets.T @ numbers / (lengths + 1e-9)) ** 2
        strength = surprise.max(axis=0) * (surprise.max(axis=0) > 2 * np.log(surprise.size))
        if not strength.any():
            return self.space
        return Space(self._wide_rows, self.space.geometry, np.argsort(-strength, kind="stable"))

    def _encoded(self, X: Rows) -> Rows:
        return X if self._encoder is None else self._encoder(X)


def _check_encoder(encoder: Any) -> None:
    message = (
        f"encoder must be one of {NAMED_ENCODERS}, a transformer, or a callable from rows to "
        f"vectors, not {encoder!r}"
    )
    if isinstance(encoder, str | os.PathLike):
        require(encoder in NAMED_ENCODERS, message)
    elif not (hasattr(encoder, "transform") or callable(encoder)):
        raise TypeError(f"{message}.")


def _key(encoder: Any) -> Hashable:
    """Name an encoder so that its clones have the same name."""
    try:
        return encoder if isinstance(encoder, str) else str(joblib.hash(encoder))
    except (AttributeError, PicklingError, TypeError):  # a lambda, whose address clones share
        return repr(encoder)
