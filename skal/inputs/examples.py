"""Labelled rows with their weights, which stay together through every change."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal._checks import require
from skal.inputs.identity import fingerprints
from skal.inputs.rows import Rows, aligned, as_rows, check_alike, copy_rows, join, keys, take
from skal.inputs.targets import Target


class RepeatedRowWarning(UserWarning):
    """A row equals one that was taught with another label, and both labels are kept."""


@dataclass(frozen=True)
class Examples:
    """Rows and their labels. ``weights`` has the fit parameters with a value for each row."""

    target: Target
    rows: Rows
    labels: NDArray[Any]
    weights: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def read(cls, target: Target, X: Any, y: Any, weights: Mapping[str, Any] | None = None) -> Self:
        """Check and copy what a user passed."""
        rows = as_rows(X, "X")
        checked = {name: _as_weights(one, rows, name) for name, one in (weights or {}).items()}
        labels = target.read(y, rows)
        return cls(target.including(labels, y), copy_rows(rows), labels, checked)

    @property
    def y(self) -> Any:
        """The labels, in the form in which the user gives them."""
        return self.target.write(self.labels)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, positions: Positions) -> Self:
        """Select examples by position."""
        weights = {name: values[positions] for name, values in self.weights.items()}
        return type(self)(self.target, take(self.rows, positions), self.labels[positions], weights)

    def added(self, new: Self) -> Self:
        """Append examples. One with the index and the values of an earlier one replaces that."""
        check_alike(new.rows, "X", self.rows, "the earlier rows have")
        kept = self
        if self._have_keys(new.rows):
            kept = self.take(np.flatnonzero(self._match(new.rows, by_key=True) < 0))
        labels = self.target.join(self.labels, new.labels)[len(self) :]
        if not self._have_keys(new.rows):
            match = self._match(new.rows, by_key=False)
            if (self.labels != labels[match])[match >= 0].any():
                warnings.warn(_REPEATED, RepeatedRowWarning, stacklevel=4)
        weights = {
            name: np.concatenate([one.weights.get(name, np.ones(len(one))) for one in (kept, new)])
            for name in self.weights | new.weights
        }
        rows, labels = join(kept.rows, new.rows), np.concatenate([kept.labels, labels])
        return type(self)(new.target, rows, labels, weights)

    def relabelled(self, new: Self) -> Self:
        """Give the labels of ``new`` to its rows, which must be among these."""
        match, everyone = self._find(new.rows), np.arange(len(self))
        labels = self.target.join(self.labels, new.labels)
        labels = labels[np.where(match < 0, everyone, len(self) + match)]
        return replace(self, target=new.target, labels=labels)

    def without(self, X: Rows) -> Self:
        """Remove rows, which must be among these."""
        return self.take(np.flatnonzero(self._find(X) < 0))

    def _find(self, X: Rows) -> Positions:
        """Like `_match`, but every row of ``X`` must be found. An index tells copies apart."""
        check_alike(X, "X", self.rows, "the rows taught have")
        ours, theirs = (fingerprints(rows, np.arange(rows.shape[0])) for rows in (self.rows, X))
        unknown = np.flatnonzero(~np.isin(theirs, ours))
        require(not len(unknown), f"The rows at {unknown[:5].tolist()} of X were never taught")
        if hasattr(X, "iloc") and hasattr(self.rows, "iloc"):
            match = self._match(X, by_key=True)
            if np.isin(np.arange(X.shape[0]), match).all():
                return match
        return self._match(X, by_key=False)

    def _match(self, X: Rows, by_key: bool) -> Positions:
        """Return, for each of these rows, the position of an equal one in ``X``, or -1."""

        def identities(rows: Any) -> list[Any]:
            hashes = fingerprints(rows, np.arange(rows.shape[0])).tolist()
            return list(zip(hashes, rows.index, strict=True)) if by_key else hashes

        position = {identity: at for at, identity in enumerate(identities(X))}
        return np.array([position.get(one, -1) for one in identities(self.rows)], dtype=np.intp)

    def _have_keys(self, X: Rows) -> bool:
        return keys(X) is not None and hasattr(self.rows, "iloc")


def _as_weights(values: Any, X: Rows, name: str) -> Floats:
    weights = np.array(aligned(values, X, name), dtype=float)
    weights = np.full(X.shape[0], weights) if weights.ndim == 0 else weights
    require(
        weights.shape == X.shape[:1] and np.isfinite(weights).all() and (weights >= 0).all(),
        f"{name} needs a finite number, 0 or more, for each of the {X.shape[0]} rows taught",
    )
    return weights


_REPEATED = (
    "A row equals one that was taught with another label. Both labels are kept, as equal rows can "
    "be different cases. To replace a label, call correct(rows, labels)."
)
