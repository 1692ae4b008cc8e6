"""All that a model fits on a pool, once: its encoder, the kinds of its columns, and its space."""

from collections.abc import Hashable
from functools import cached_property
from pickle import PicklingError
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skal.encoding.encoders import fit_encoder
from skal.encoding.pool import FIRST_ROWS, Pool
from skal.encoding.pretrained import ImageEncoder
from skal.inputs.rows import Rows, take, width
from skal.models.choice import ChosenEncoders, given_encoder, is_choice
from skal.models.embedder import Embedder
from skal.models.reader import Blocks
from skal.models.space import Space

MAX_POOL_CELLS = 20_000_000


class Encoding:
    """Reads raw rows as a pool's rows were read.

    Attributes
    ----------
    space : Space
        Where rows are embedded, it is fitted on the pool's first rows alone.
    embedder : Embedder
    """

    def __init__(self, encoder: Any, pool: Rows) -> None:
        if not sparse.issparse(pool):
            pool = take(pool, slice(max(MAX_POOL_CELLS // width(pool), 100)))
        is_pixels = isinstance(encoder := given_encoder(encoder), ImageEncoder) and pool.shape[2:]
        is_for_rows = is_pixels or not is_choice(encoder)
        self._encoder = fit_encoder(encoder, pool, "encoder") if is_for_rows else None
        encoded = self._encoded(pool)
        self.embedder = Embedder("words" if is_for_rows else encoder, encoded)
        self._whole_pool = None
        if self.embedder.columns and pool.shape[0] > FIRST_ROWS:
            self._whole_pool, encoded = pool, take(pool, slice(FIRST_ROWS))
        rows = self.embedder.read(encoded, to_learn=True)
        self.space = Space(rows)
        self._wide_rows = rows[:1000] if self.space.is_partial else None

    @classmethod
    def of(cls, encoder: Any, pool: Pool) -> Self:
        """Return the pool's encoding, which is fitted only the first time."""
        _check_encoder(encoder)
        return pool.fit_once((cls.__name__, _key(encoder)), lambda rows: cls(encoder, rows))

    def read(self, X: Rows, to_learn: bool = False) -> Blocks:
        """Return the rows' numbers, embeddings and words."""
        return self.embedder.read(self._encoded(X), to_learn)

    def space_for(self, rows: Blocks, targets: NDArray[Any]) -> Space:
        """Return the space or, for a very wide table, one that views its most telling columns.

        A column moves up only if chance could not explain its link to the ``(rows, outputs)``
        targets. Choosing among the others would make noise look like signal.
        """
        if self._wide_rows is None:
            n_embedded = FIRST_ROWS + self.embedder.intake * len(rows)
            is_due = self._whole_pool is not None and n_embedded >= self._whole_pool.shape[0]
            return self._whole_space if is_due else self.space
        numbers = self.space.geometry.numbers.transform(rows.numbers)
        numbers, targets = numbers - numbers.mean(axis=0), targets - targets.mean(axis=0)
        lengths = np.outer(np.linalg.norm(targets, axis=0), np.linalg.norm(numbers, axis=0))
        surprise = len(rows) * (targets.T @ numbers / (lengths + 1e-9)) ** 2
        strength = surprise.max(axis=0) * (surprise.max(axis=0) > 2 * np.log(surprise.size))
        if not strength.any():
            return self.space
        return Space(self._wide_rows, self.space.geometry, np.argsort(-strength, kind="stable"))

    @cached_property
    def _whole_space(self) -> Space:
        """The space of the whole pool, for when all its rows have had their turn."""
        return Space(self.read(self._whole_pool, to_learn=True))

    def _encoded(self, X: Rows) -> Rows:
        return X if self._encoder is None else self._encoder(X)


def _check_encoder(encoder: Any) -> None:
    if not (is_choice(encoder) or hasattr(encoder, "transform") or callable(encoder)):
        raise TypeError(
            'encoder must be "auto", "words", a Hugging Face name, a folder, a transformer, or a '
            f"callable from rows to vectors, not {encoder!r}."
        )


def _key(encoder: Any) -> Hashable:
    """Name an encoder so that its clones have the same name."""
    if isinstance(encoder, str | ChosenEncoders):
        return encoder
    try:
        return str(joblib.hash(encoder))
    except AttributeError, PicklingError, TypeError:  # a lambda, whose address clones share
        return repr(encoder)
