"""Kernel regressions on weighted columns, solved in closed form. The targets may be any numbers.

Each expert has a view, a weight w_c for each of its columns, and a smooth kernel of
D = scale * sum_c w_c (x_c - x'_c)^2. Its covariance is a blend of every expert's smooth kernel,
every expert's linear kernel sum_c w_c x_c x'_c, the cosine of words, and a constant.

All arrays have a leading axis of tasks, which shapes here leave out. They are NumPy arrays in a
fit, and torch tensors in training.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky

from skal._arrays import Array, as_float, invert_lower, namespace, positions

ROUNDING = 0.05  # keeps the tip of the sharp kernel smooth, where rounding errors would show


@dataclass(frozen=True)
class Placed:
    """Rows in a space: ``(rows, columns)``, and the ``(labelled, rows)`` cosines of their words."""

    columns: Array
    words: Array | None = None

    def __getitem__(self, rows: slice) -> Placed:
        return Placed(self.columns[:, rows], None if self.words is None else self.words[..., rows])


@dataclass(frozen=True)
class Kernels:
    """The experts' kernels between some labelled rows, ``(labelled, columns)``, and any others."""

    labelled: Array
    spans: list[slice]  # each expert's columns
    is_sharp: list[bool]  # exp(-sqrt D), and not exp(-D)
    weights: Array  # (experts, columns); zero outside the expert's span
    scales: Array  # (experts,)

    def smooth(self, columns: Array) -> Iterator[Array]:
        """Yield each expert's smooth kernel, ``(labelled, rows)``."""
        xp = namespace(columns)
        norms = (columns * columns) @ self._metrics.mT
        ones = xp.ones_like(norms[..., :1])
        for expert, (span, left) in enumerate(zip(self.spans, self._left_factors, strict=True)):
            right = xp.concat([columns[..., span], ones, norms[..., expert, None]], axis=-1)
            yield _decay(left @ right.mT, self.is_sharp[expert])

    @cached_property
    def _metrics(self) -> Array:
        return self.weights * self.scales[..., None]

    @cached_property
    def _left_factors(self) -> list[Array]:
        """With the norms as two more columns, one product gives the argument of `_decay`."""
        xp, factors = namespace(self.labelled), []
        norms = (self.labelled * self.labelled) @ self._metrics.mT
        ones = xp.ones_like(norms[..., :1])
        for expert, (span, is_sharp) in enumerate(zip(self.spans, self.is_sharp, strict=True)):
            cross = self.labelled[..., span] * (-2 * self._metrics[:, expert, None, span])
            left = xp.concat([cross, norms[..., expert, None] + ROUNDING * is_sharp, ones], axis=-1)
            factors.append(left if is_sharp else -left)
        return factors

    def linear(self) -> Iterator[Array]:
        """Yield each expert's linear kernel among the labelled rows."""
        for expert, span in enumerate(self.spans):
            ours = self.labelled[..., span]
            yield (ours * self.weights[:, expert, None, span]) @ ours.mT


@dataclass(frozen=True)
class Solution:
    """The experts' fits to ``(labelled, outputs)`` targets. Each array's first axis is experts."""

    smooth: Array  # (labelled, labelled)
    root: Array  # (labelled, labelled): the inverse covariance is root' root
    duals: Array  # (labelled, outputs): the inverse covariance times the targets
    precision: Array  # (labelled,): the diagonal of the inverse covariance
    held_out: Array  # (labelled, outputs): each row's prediction from the other rows
    energy: Array  # (): the mean over rows of targets . duals
    log_determinant: Array  # (): for each row


def solve(
    kernels: Kernels, words: Array | None, blend: Array, noise: Array, targets: Array
) -> Solution:
    """Fit every expert. ``noise`` is ``(experts, labelled)``.

    ``blend`` is ``(experts, 2 * experts + 2)``: smooth kernels, linear ones, words, the constant.
    """
    xp, (n_tasks, n_experts, size) = namespace(targets), noise.shape
    grams = [*kernels.smooth(kernels.labelled), *kernels.linear()]
    stacked = xp.stack(grams if words is None else [*grams, words], axis=1)
    flat = blend[..., : stacked.shape[1]] @ xp.reshape(stacked, (n_tasks, -1, size * size))
    flat += blend[..., -1:]
    flat[..., :: size + 1] += noise
    root = _inverse_root(xp.reshape(flat, (n_tasks, n_experts, size, size)))
    whitened = root @ targets[:, None]
    duals, precision = root.mT @ whitened, xp.sum(root * root, axis=-2)
    return Solution(
        smooth=stacked[:, :n_experts],
        root=root,
        duals=duals,
        precision=precision,
        held_out=targets[:, None] - duals / precision[..., None],
        energy=xp.sum(whitened * whitened, axis=(-2, -1)) / size + 1e-4,
        log_determinant=-2 * xp.mean(xp.log(xp.linalg.diagonal(root)), axis=-1),
    )


def column_evidence(kernels: Kernels, fit: Solution, n_outputs: Array) -> Array:
    """Say how each column's weight would change its expert's marginal likelihood.

    The derivative is tr((a a' / s - C^-1) dC) / 2, for duals a, signal variance s and covariance C.
    Returns ``(columns, 5)``, from its two terms for the smooth and for the linear kernel. Each
    column must belong to one expert, in order.
    """
    xp, found = namespace(fit.duals), []
    duals = fit.duals / xp.sqrt(fit.energy)[..., None, None]
    inverses, outers = fit.root.mT @ fit.root, duals @ duals.mT
    pulls, pushes = outers * fit.smooth, inverses * fit.smooth
    for expert, span in enumerate(kernels.spans):
        columns = kernels.labelled[..., span]
        terms = [
            _spread_under(pulls[:, expert], columns) * kernels.scales[:, expert, None],
            _spread_under(pushes[:, expert], columns) * kernels.scales[:, expert, None],
            xp.sum((duals[:, expert].mT @ columns) ** 2, axis=-2),
            xp.sum((fit.root[:, expert] @ columns) ** 2, axis=-2),
            kernels.weights[:, expert, span],
        ]
        found.append(xp.stack(terms, axis=1))
    pull, push, signal, cost, weight = xp.unstack(xp.concat(found, axis=-1), axis=1)
    boost = xp.sqrt(n_outputs)
    features = [
        (pull - push) * weight * boost,
        (pull - push) / (xp.abs(push) + 0.1) * boost,
        (signal - cost) * weight * boost,
        xp.log((signal + 0.1) / (cost + 0.1)),
        cost * weight,
    ]
    return xp.asinh(xp.stack(features, axis=-1))


@dataclass(frozen=True)
class Predictor:
    """Several linear functions of the kernels at once, each with one value for every output."""

    kernels: Kernels
    on_smooth: Array  # (experts, functions, labelled)
    on_words: Array  # (functions, labelled)
    on_columns: Array  # (functions, columns)
    offset: Array  # (functions, 1)

    @classmethod
    def mixing(cls, kernels: Kernels, blend: Array, duals: Array, gates: Array) -> Predictor:
        """Fold ``(heads, experts)`` mixtures of the experts into ``outputs * heads`` functions."""
        xp, (n_tasks, n_experts, size, n_outputs) = namespace(duals), duals.shape
        shares = blend.mT[:, :, None] * gates[:, None]  # (kernels, heads, experts)
        by_output = xp.permute_dims(duals, (0, 3, 1, 2))
        mixed = shares[:, :, None] @ by_output[:, None]
        mixed = xp.reshape(mixed, (n_tasks, -1, n_outputs * gates.shape[1], size))
        by_view: dict[int, Array] = {}
        for expert, span in enumerate(kernels.spans):
            slopes = mixed[:, n_experts + expert] @ kernels.labelled[..., span]
            slopes = slopes * kernels.weights[:, expert, None, span]
            by_view[span.start] = by_view.get(span.start, 0) + slopes
        on_columns = xp.concat([by_view[start] for start in sorted(by_view)], axis=-1)
        offset = xp.sum(mixed[:, -1], axis=-1, keepdims=True)
        # Copies, so that the rest of the large array can go.
        return cls(kernels, 1 * mixed[:, :n_experts], 1 * mixed[:, -2], on_columns, offset)

    def __call__(self, rows: Placed, tallies: Array | None = None) -> tuple[Array, Array]:
        """Return ``(functions, rows)``, and ``(experts, tallies, rows)`` totals.

        Each smooth kernel adds up the ``(tallies, labelled)`` values, or by default a row of ones.
        """
        xp, totals = namespace(rows.columns), []
        values = self.on_columns @ rows.columns.mT + self.offset
        if rows.words is not None:
            values = values + self.on_words @ rows.words[:, : self.on_words.shape[-1]]
        tallies = xp.ones_like(self.on_words[:, :1]) if tallies is None else tallies
        for expert, kernel in enumerate(self.kernels.smooth(rows.columns)):
            both = xp.concat([self.on_smooth[:, expert], tallies], axis=1) @ kernel
            values = values + both[:, : values.shape[1]]
            totals.append(both[:, values.shape[1] :])
        return values, xp.stack(totals, axis=1)


def _decay(values: Array, is_sharp: bool) -> Array:
    """Turn D + ROUNDING, or -D, into a kernel. Its floor keeps slow subnormal floats away."""
    if not isinstance(values, np.ndarray):
        xp = namespace(values)
        exponent = ROUNDING**0.5 - xp.sqrt(values.clip(1e-3, None)) if is_sharp else values
        return xp.exp(exponent.clip(-30, None))
    if is_sharp:  # in place, this takes half the time
        np.sqrt(values.clip(1e-3, 900, out=values), out=values)
        return np.exp(np.subtract(ROUNDING**0.5, values, out=values), out=values)
    return np.exp(values.clip(-30, 1, out=values), out=values)


def _inverse_root(covariances: Array) -> Array:
    """Invert Cholesky factors, adding noise if rounding has left a matrix short of having one."""
    xp, index = namespace(covariances), positions(covariances.shape[-1], covariances)
    factor = _lapack_cholesky if isinstance(covariances, np.ndarray) else xp.linalg.cholesky
    for jitter in (1e-2, 1e-1, 1.0):
        try:
            return invert_lower(factor(covariances))
        except np.linalg.LinAlgError, RuntimeError:
            covariances = covariances + jitter * as_float(index[:, None] == index)
    return invert_lower(factor(covariances))


def _lapack_cholesky(covariances: Array) -> Array:
    """NumPy's own works in double precision, and takes four times as long."""
    factors = np.empty_like(covariances)
    for index in np.ndindex(covariances.shape[:-2]):
        factors[index] = cholesky(covariances[index].T, check_finite=False).T
    return factors


def _spread_under(pairs: Array, columns: Array) -> Array:
    """Return -sum_ij pairs_ij (x_ic - x_jc)^2 / 2 for each column c."""
    xp = namespace(pairs)
    totals = xp.sum(pairs, axis=-1, keepdims=True)
    return xp.sum(columns * (pairs @ columns - totals * columns), axis=-2)
