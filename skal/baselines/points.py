"""Labelled and pool rows as points, for the baselines that measure distances."""

from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal.encoding.encoders import check_encoder
from skal.features.units import are_embeddings
from skal.inputs.rows import join, take
from skal.strategy.request import Request

MAX_ROWS = 2000  # pool rows that are placed together, and labelled rows that are placed at all


class Points:
    """Places pool rows beside the labelled ones, in the policy's numeric view.

    Without ``rescale``, embeddings and vectors from ``features`` or the estimator keep their scale.

    Attributes
    ----------
    kept : positions
        The labelled rows in use, in order: all of them or, past the limit, the latest and a sample.
    sample : positions
        The pool rows that, with those, set the scale: all of a small pool.
    """

    def __init__(
        self, request: Request, features: Any, rng: np.random.Generator, rescale: bool = True
    ) -> None:
        check_encoder(features, "features")
        self._request, self._features = request, features
        self._rescale, self._is_encoded = rescale, not (features is None and request.encode is None)
        self.kept = np.arange(len(request.labels))
        if len(self.kept) > MAX_ROWS:
            older, latest = np.split(self.kept, [-MAX_ROWS // 4])
            sample = rng.choice(older, MAX_ROWS - len(latest), replace=False)
            self.kept = np.r_[np.sort(sample), latest]
        self.sample = np.arange(request.n_pool)
        if request.n_pool > MAX_ROWS:
            self.sample = rng.choice(request.n_pool, MAX_ROWS // 4, replace=False)

    def place(self, positions: Positions) -> tuple[Floats, Floats]:
        """Return the labelled rows, and the pool's rows at ``positions``."""
        request, n = self._request, len(self.kept)
        whole = len(self.sample) == request.n_pool
        rows = request.pool if whole else take(request.pool, np.r_[self.sample, positions])
        rows = join(take(request.labelled, self.kept), rows) if n else rows
        measured = n + len(self.sample)
        view = request.view(rows, self._features, measured)
        as_given = not self._rescale and (
            self._is_encoded or are_embeddings(view.vectors[:measured])
        )
        points = np.nan_to_num(view.vectors) if as_given else view.columns.astype(float)
        return points[:n], points[n + positions] if whole else points[measured:]

    def groups(self) -> list[Positions]:
        """Split the whole pool into runs that can each be placed at once."""
        n_pool = self._request.n_pool
        return np.array_split(np.arange(n_pool), -(-n_pool // MAX_ROWS))


def squared_distances(some: Floats, others: Floats) -> Floats:
    """Return ``(some, others)`` squared Euclidean distances."""
    norms = [np.einsum("ij,ij->i", points, points) for points in (some, others)]
    return np.asarray((norms[0][:, None] + norms[1] - 2 * some @ others.T).clip(0))
