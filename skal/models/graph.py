"""The pool's nearest-neighbour graph, which shows the clusters and curves that its rows lie on."""

import numpy as np
from scipy import linalg, sparse

from skal._arrays import Floats

NEIGHBOURS = 14
PULL = 0.7


class Neighbours:
    """Links any row to its nearest anchors, which are ``(anchors, columns)`` rows of the pool.

    In many dimensions a few central rows are near to everything. So the squared distance to an
    anchor is lessened by half of that anchor's mean squared distance to its own neighbours.

    Attributes
    ----------
    links : sparse (anchors, anchors)
        Each anchor's own `link`.
    """

    def __init__(self, anchors: Floats) -> None:
        half_norms = (anchors**2).sum(axis=1) / 2
        self._probes = np.vstack([-anchors.T, half_norms])
        remoteness = self._nearest(self._distances(anchors)).mean(axis=1) + half_norms
        self._probes[-1] -= remoteness / 2
        self.links = sparse.csr_array(self.link(anchors))

    def link(self, rows: Floats) -> Floats:
        """Weigh anchor j by d_k - max(d_j, d_2), where d_k is the k-th least distance.

        Weights fade to zero, so ties do not matter. The nearest anchor counts no more than the
        second, so a row that is itself an anchor is treated much like any other.
        """
        distances = self._distances(rows)
        nearest = self._nearest(distances)
        edge = nearest[:, -1:] + 1e-3  # copies of one row may fill the neighbourhood
        most = edge - nearest[:, min(1, nearest.shape[1] - 1), None]
        weights = np.subtract(edge, distances, out=distances).clip(0, np.inf, out=distances)
        np.minimum(weights, most, out=weights)
        weights *= 1 / (weights @ np.ones(weights.shape[1], np.float32))[:, None]
        return np.asarray(weights)

    def _distances(self, rows: Floats) -> Floats:
        """Return half the squared distances, less a constant for each row."""
        return np.c_[rows, np.ones(len(rows), np.float32)] @ self._probes

    def _nearest(self, distances: Floats) -> Floats:
        last = min(NEIGHBOURS, distances.shape[1] - 1)
        return np.sort(np.partition(distances, last, axis=1)[:, : last + 1], axis=1)


class Smoother:
    """Pulls the leading ``width`` columns of a row towards those of its neighbours, twice."""

    def __init__(self, anchors: Floats, width: int) -> None:
        self._neighbours, start = Neighbours(anchors), anchors[:, :width]
        self._once = (1 - PULL) * start + PULL * (self._neighbours.links @ start)
        self.metric = _local_metric(start - self._neighbours.links @ start)

    def __call__(self, rows: Floats) -> Floats:
        """Return ``(rows, width)``."""
        near = self._neighbours.link(rows) @ self._once
        return (1 - PULL) * rows[:, : near.shape[1]] + PULL * near


class Diffusion:
    """Gives a row its neighbours' mean of the slowest modes of a random walk on the graph."""

    def __init__(self, anchors: Floats, n_modes: int) -> None:
        self._neighbours = Neighbours(anchors)
        self._modes = _slow_modes(self._neighbours.links, n_modes)

    def __call__(self, rows: Floats) -> Floats:
        """Return ``(rows, modes)``."""
        return self._neighbours.link(rows) @ self._modes


def _local_metric(steps: Floats) -> Floats:
    """Return a linear map that shrinks the directions in which neighbours differ most."""
    variances, axes = np.linalg.eigh(steps.T @ steps)
    return np.asarray(axes / np.sqrt(variances.clip(0) / (variances.mean() + 1e-12) + 0.5))


def _slow_modes(links: sparse.csr_array, count: int) -> Floats:
    """Approximate the walk's leading eigenvectors, each scaled by its eigenvalue to the fourth."""
    symmetric = links + links.T
    root_degree = np.sqrt(symmetric.sum(axis=1))[:, None]
    walk = sparse.csr_array(symmetric / root_degree / root_degree.T)
    size = links.shape[0]
    basis = np.random.default_rng(0).standard_normal((size, min(count + 16, size)), np.float32)
    for _ in range(3):
        for _ in range(8):
            basis = (walk @ basis + 0.3 * basis) / 1.3  # the shift damps negative eigenvalues
        basis = linalg.qr(basis, mode="economic", check_finite=False)[0]
    values, rotation = np.linalg.eigh(basis.T @ (walk @ basis))
    modes = basis @ rotation * values.clip(0) ** 4 / root_degree
    return np.ascontiguousarray(modes[:, ::-1][:, :count], np.float32)
