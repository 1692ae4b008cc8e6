"""What the pool policy and the stream policy both measure of a row, each on its own scale.

In the formulas, i is the row, j runs over the pool, and "first" and "second" are row i's two
likeliest classes. ``mean`` and ``cov`` are a Gaussian process's, fitted to the one-hot labels.
"""

from dataclasses import dataclass
from typing import Self

from skal._arrays import Array, as_float, namespace, normalise, spread, total
from skal.features.geometry import FAR, KERNELS
from skal.features.state import Features
from skal.features.surrogates import NOISE
from skal.features.top_two import CloseCalls, TopTwoClasses


def for_each_kernel(*names: str) -> tuple[str, ...]:
    """Name the features that each Gaussian process gives its own version of."""
    return tuple(f"{kernel}_{name}" for name in names for kernel in KERNELS)


def by_kernel(**features: Array) -> Features:
    """Split ``(episodes, kernels, ...)`` arrays into features named by `for_each_kernel`."""
    columns = [values[:, index] for values in features.values() for index in range(len(KERNELS))]
    return dict(zip(for_each_kernel(*features), columns, strict=True))


def confidence(top: TopTwoClasses, margin: Array, posterior: Array) -> Features:
    """Return log(margin + 0.2), 3 posterior(first) - 2 and 4 posterior(second) - 1."""
    return {
        "margin": namespace(margin).log(margin + 0.2),
        "first_posterior": 3 * (posterior * top.first).sum(1) - 2,
        "second_posterior": 4 * (posterior * top.second).sum(1) - 1,
    }


def log_label_counts(targets: Array) -> Array:
    """Return 2 log((labels + 0.5) / (mean labels + 0.5)), ``(episodes, classes, 1)``."""
    xp = namespace(targets)
    counts = xp.sum(targets, axis=-1, keepdims=True)
    n_classes = xp.sum(as_float(counts > 0), axis=1, keepdims=True).clip(1, None)
    return 2 * xp.log((counts + 0.5) / (xp.sum(counts, axis=1, keepdims=True) / n_classes + 0.5))


def log_predicted_shares(calls: CloseCalls) -> Array:
    """Return each class's log(share of the pool that is predicted as it + 0.02) + 1."""
    return namespace(calls.weights).log(total(calls.top.first, calls.weights[:, None]) + 0.02) + 1


def nearest(distance: Array, counted: Array) -> Array:
    """Reduce ``(episodes, labels, rows)`` to the nearest ``counted`` label, or `FAR` with none."""
    if distance.shape[1] == 0:
        return FAR + (distance * counted).sum(1)
    return FAR - namespace(distance).max((FAR - distance).clip(0, None) * counted, axis=1)


def label_summary(posterior: Array, targets: Array) -> Features:
    """Count the labels and say how well they are fitted; both are ``(episodes, classes, rows)``.

    ``balance`` is 3 log(classes * sum of squared class shares). The training error and margin
    compare the posterior of each label's own class with that of its best rival.
    """
    xp = namespace(targets)
    counts = xp.sum(targets, axis=-1)
    n_labels = xp.sum(counts, axis=-1, keepdims=True)
    n_classes = xp.sum(as_float(counts > 0), axis=-1, keepdims=True)
    shares, labelled = normalise(counts), normalise(xp.sum(targets, axis=1))
    own = xp.sum(posterior * targets, axis=1)
    rival = xp.max(posterior * (1 - targets), axis=1)
    return {
        "labels": xp.log(n_labels.clip(1, 1000)) - 3,
        "few_labels": 4 / (n_labels + 2),
        "classes": xp.log(n_classes.clip(2, 32) / 2),
        "cold": 2 * as_float(n_classes < 2),
        "balance": xp.log((total(shares, shares) * n_classes).clip(1, None)) * 3,
        "training_error": 4 * total(as_float(own <= rival), labelled),
        "training_margin": 3 * total(own - rival, labelled) - 1,
    }


def support_and_rival(mean: Array, top: TopTwoClasses, rivals: Array) -> tuple[Array, Array]:
    """Return mean(first) - mean(second), and the highest mean of the ``rivals`` less mean(first).

    ``mean`` is ``(episodes, kernels, classes, rows)``, and the results lack the classes.
    """
    best_rival = namespace(mean).max(mean - 100 * (1 - rivals[:, None]), axis=2)
    return (mean * top.contrast[:, None]).sum(2), best_rival - (mean * top.first[:, None]).sum(2)


@dataclass
class SecondOpinions:
    """Whether each Gaussian process backs the classifier's calls on a pool."""

    support: Array  # (episodes, kernels, rows), from `support_and_rival`
    rival: Array
    scale: Array  # (episodes, kernels, 1): the root mean square support
    pool_features: Features  # the share of calls backed, and each kernel's misfit against the mean
    # (episodes, kernels, 2, classes, rows): boundary_j * (1 - tanh(2 support_j / scale)), with the
    # sign of row j's contrast. The two are the kernel's own, and the mean weighted by fit.
    doubt: Array
    # (episodes, 1 + classes, rows): each row's weight, then its boundary weight in its two classes
    importance: Array

    @classmethod
    def gather(cls, calls: CloseCalls, known: Array, mean: Array, misfit: Array) -> Self:
        """Compare each process's ``mean`` with the calls. ``misfit`` is ``(episodes, kernels)``."""
        xp, top, weights = namespace(mean), calls.top, calls.weights[:, None]
        support, rival = support_and_rival(mean, top, xp.maximum(known - top.first, top.second))
        scale = spread(support, weights) + 0.01
        doubt = (1 - xp.tanh(2 * support / scale)) * calls.boundary[:, None]
        trust = normalise(xp.exp(-8 * (misfit - xp.min(misfit, axis=1, keepdims=True))))
        doubt = xp.stack([doubt, xp.broadcast_to(trust[:, None] @ doubt, doubt.shape)], axis=2)
        pool = by_kernel(
            agreement=4 * total((-1000 * rival).clip(0, 1), weights) - 3,
            misfit=(4 * (misfit - xp.mean(misfit, axis=1, keepdims=True)) + misfit)[..., None],
        )
        importance = xp.concat(
            [weights, (top.first + top.second) * calls.boundary[:, None]], axis=1
        )
        signed = doubt[:, :, :, None] * top.contrast[:, None, None]
        return cls(support, rival, scale, pool, signed, importance)


@dataclass
class Influence:
    """What a label on each row would do to the pool. All are ``(episodes, kernels, rows)``."""

    log_variance: Array  # log(var_i + 0.02) / 2 + 0.5
    log_reduction: Array  # log(sum_j weight_j * cov(i, j)² / (var_i + noise) + 1e-5)
    log_boundary_reduction: Array  # the same over the close calls that involve first or second
    pull: Array  # sum_j cov(i, j) * doubt_j / (var_i + noise); (episodes, kernels, 2, rows)

    @classmethod
    def of(
        cls, top: TopTwoClasses, variance: Array, covariance: Array, opinions: SecondOpinions
    ) -> Self:
        """Measure rows, given their ``(episodes, kernels, pool rows, rows)`` covariance."""
        xp, doubt = namespace(covariance), opinions.doubt
        variance = variance.clip(0, None)
        gain = 1 / (variance + NOISE)
        # One episode's covariance stays in the processor's cache for both products.
        flat = doubt.reshape(*doubt.shape[:2], -1, doubt.shape[-1])
        each = zip(opinions.importance, flat, covariance, strict=True)
        products = [(weights @ (one * one), doubts @ one) for weights, doubts, one in each]
        explained, moved = (xp.stack(part) for part in zip(*products, strict=True))
        near = (explained[:, :, 1:] * (top.first + top.second)[:, None]).sum(2)
        pull = (moved.reshape(*doubt.shape[:-1], -1) * top.contrast[:, None, None]).sum(3)
        return cls(
            xp.log(variance + 0.02) / 2 + 0.5,
            xp.log(explained[:, :, 0] * gain + 1e-5),
            xp.log(near * gain + 1e-5),
            pull * gain[:, :, None],
        )
