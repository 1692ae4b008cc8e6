"""Fit any encoder: skal's own, a transformer, or a function from rows to vectors."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from skal._checks import require
from skal.inputs.estimators import seeded_clone
from skal.inputs.rows import Rows, as_rows

Encode = Callable[[Rows], Rows]


def check_encoder(encoder: Any, name: str) -> None:
    """Insist on `None`, a transformer or a callable."""
    if not (encoder is None or hasattr(encoder, "transform") or callable(encoder)):
        raise TypeError(
            f"{name} must be a transformer, or a callable from rows to vectors, "
            f"not {type(encoder).__name__}."
        )


def fit_encoder(encoder: Any, rows: Rows, name: str) -> Encode:
    """Return the function that encodes rows. An unfitted transformer is fitted, as a clone."""
    check_encoder(encoder, name)
    try:
        if hasattr(encoder, "__sklearn_tags__") and hasattr(encoder, "transform"):
            check_is_fitted(encoder)
    except NotFittedError:
        encoder = seeded_clone(encoder, 0).fit(rows)
    return partial(_encode, getattr(encoder, "transform", encoder), name)


def _encode(transform: Encode, name: str, rows: Rows) -> Rows:
    vectors = as_rows(transform(rows), f"The result of {name}")
    require(
        vectors.shape[0] == rows.shape[0],
        f"{name} returned {vectors.shape[0]} vectors for {rows.shape[0]} rows",
    )
    return vectors
