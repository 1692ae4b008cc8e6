"""Expert features: what is known about each candidate row, and about the pool as a whole.

A policy file lists the features it reads by name. A released feature never changes its meaning:
add a new name instead. "First" and "second" are a row's two likeliest classes.
"""

from skal._arrays import Array, as_float, is_below, namespace, normalise, spread, total
from skal.features.state import Features
from skal.features.geometry import FAR, KERNELS
from skal.features.surrogates import NOISE, Surrogates
from skal.features.top_two import Verdict


def for_each_kernel(*names: str) -> tuple[str, ...]:
    """Name the features that each surrogate gives its own version of."""
    return tuple(f"{kernel}_{name}" for name in names for kernel in KERNELS)


ROW_FEATURES = (
    *("margin", "relative_margin", "margin_rank", "log_margin_rank"),
    *("first_posterior", "second_posterior", "pool_lean"),
    *("first_labels", "second_labels", "first_share", "second_share"),
    *("relative_lean", "residual_lean", "first_anchor", "second_anchor"),
    *("first_distance", "second_distance", "asked_distance", "pending_closeness"),
    *("smooth_density", "local_density", "radius"),
    *for_each_kernel("support", "relative_support", "rival", "lean"),
    *for_each_kernel("variance", "reduction", "boundary_reduction", "pull", "consensus_pull"),
)
POOL_FEATURES = (
    *("labels", "few_labels", "classes", "cold", "balance", "pending"),
    *("margin_scale", "training_error", "training_margin", "asked_reach"),
    *("concentration", "radius_spread", "sharpness", "width"),
    *for_each_kernel("agreement", "misfit", "mean_reduction", "pull_scale"),
)


def classifier_features(verdict: Verdict, posterior: Array) -> tuple[Features, Features]:
    """Say how sure the classifier is of each row, and which way it leans over the pool."""
    xp = namespace(posterior)
    margin, weights = verdict.margin, verdict.weights
    rank = (weights[:, None] @ is_below(margin[:, :, None], margin[:, None, :]))[:, 0]
    share = xp.log(total(verdict.first, weights[:, None]) + 0.02) + 1
    rows = {
        "margin": xp.log(margin + 0.2),
        "relative_margin": (margin / verdict.scale).clip(0, 4) - 1,
        "margin_rank": 2 * rank - 1,
        "log_margin_rank": xp.log(rank + 0.005) / 2 + 0.5,
        "first_posterior": 3 * xp.sum(posterior * verdict.first, axis=1) - 2,
        "second_posterior": 4 * xp.sum(posterior * verdict.second, axis=1) - 1,
        "pool_lean": 2 * xp.sum(total(posterior, weights[:, None]) * verdict.contrast, axis=1),
        **_of_both_classes("share", share, verdict),
    }
    return rows, {"margin_scale": xp.log(verdict.scale + 0.05)}


def label_features(verdict: Verdict, targets: Array, nearest: Array) -> Features:
    """Say how many labels each class has, and where they lie.

    ``targets`` is ``(episodes, classes, all rows)``; ``nearest`` is each pool row's distance to
    each class's labels.
    """
    xp = namespace(targets)
    return {
        **_of_both_classes("labels", relative_counts(targets), verdict),
        **_of_both_classes("distance", xp.log(nearest + 0.1), verdict),
    }


def relative_counts(targets: Array) -> Array:
    """Compare each class's number of labels with the mean, ``(episodes, classes, 1)``."""
    xp = namespace(targets)
    counts = xp.sum(targets, axis=-1, keepdims=True)
    n_classes = xp.sum(as_float(counts > 0), axis=1, keepdims=True).clip(1, None)
    return 2 * xp.log((counts + 0.5) / (xp.sum(counts, axis=1, keepdims=True) / n_classes + 0.5))


def label_summary(posterior: Array, targets: Array) -> Features:
    """Count the labels and say how well they are fitted; both are ``(episodes, classes, rows)``."""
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


def placement_features(
    verdict: Verdict, logits: Array, posterior: Array, targets: Array
) -> Features:
    """Say where the pool, and each class's labels, lie along the row's own decision axis.

    A pool that sits nearer one class's labels hints that this class is the larger. All three arrays
    are ``(episodes, classes, all rows)``.
    """
    xp = namespace(logits)
    contrast, labelled = verdict.contrast, normalise(xp.sum(targets, axis=1, keepdims=True))
    logits = (logits - xp.max(logits, axis=1, keepdims=True)).clip(-50, None)
    logits = logits / (verdict.scale[..., None] + 0.01)
    of_pool = total(logits[..., -contrast.shape[-1] :], verdict.weights[:, None])
    along = (normalise(targets) @ logits.mT) @ contrast  # each class's labels, on each row's axis
    return {
        "relative_lean": xp.sum(of_pool * contrast, axis=1).clip(-3, 3),
        "residual_lean": 3 * xp.sum(total(targets - posterior, labelled) * contrast, axis=1),
        **_of_both_classes("anchor", along.clip(-4, 4), verdict),
    }


def opinion_features(
    verdict: Verdict, mean: Array, misfit: Array
) -> tuple[Features, Features, Array]:
    """Say whether each surrogate backs the classifier's call.

    Also returns the doubt, ``(episodes, kernels, 2, rows)``: how far each surrogate, and their
    consensus, would move each close call towards its second class.
    """
    xp = namespace(mean)
    first, contrast = verdict.first[:, None], verdict.contrast[:, None]
    weights = verdict.weights[:, None]
    support = xp.sum(mean * contrast, axis=2)
    rival = xp.max(mean - 100 * (1 - verdict.rivals[:, None]), axis=2)
    rival = rival - xp.sum(mean * first, axis=2)
    scale = spread(support, weights) + 0.01
    lean = xp.sum(total(mean, weights[:, None]) * contrast, axis=2)

    doubt = (1 - xp.tanh(2 * support / scale)) * verdict.boundary[:, None]
    trust = normalise(xp.exp(-8 * (misfit - xp.min(misfit, axis=1, keepdims=True))))
    consensus = xp.broadcast_to(trust[:, None] @ doubt, doubt.shape)
    rows = _by_kernel(
        support=2 * support.clip(-2, 2),
        relative_support=(support / scale).clip(-4, 4),
        rival=(rival / scale).clip(-4, 4),
        lean=lean / scale,
    )
    pool = _by_kernel(
        agreement=4 * total((-1000 * rival).clip(0, 1), weights) - 3,
        misfit=(4 * (misfit - xp.mean(misfit, axis=1, keepdims=True)) + misfit)[..., None],
    )
    return rows, pool, xp.stack([doubt, consensus], axis=2)


def influence_features(
    verdict: Verdict, surrogates: Surrogates, doubt: Array
) -> tuple[Features, Features]:
    """Say how much a label on each row would teach, and whether it would fix doubted calls."""
    covariance = surrogates.covariance
    xp = namespace(covariance)
    episodes, kernels, _, n_rows = covariance.shape
    weights, contrast = verdict.weights[:, None], verdict.contrast[:, None, None]
    variance = xp.linalg.diagonal(covariance).clip(0, None)
    gain = 1 / (variance + NOISE)

    # A label mostly teaches about close calls that involve the row's own two classes.
    involved = verdict.first + verdict.second
    targets = xp.concat([weights, involved * verdict.boundary[:, None]], axis=1)
    explained = targets[:, None] @ (covariance * covariance)
    reduction = xp.log(explained[:, :, 0] * gain + 1e-5)
    near = xp.log(xp.sum(explained[:, :, 1:] * involved[:, None], axis=2) * gain + 1e-5)
    mean_reduction = total(reduction, weights)

    wishes = xp.reshape(doubt[:, :, :, None] * contrast, (episodes, kernels, -1, n_rows))
    moved = xp.reshape(wishes @ covariance, (episodes, kernels, 2, -1, n_rows))
    pull = xp.sum(moved * contrast, axis=3) * gain[:, :, None]
    pull_scale = spread(pull, weights[:, None]) + 1e-5
    pull = (pull / pull_scale).clip(-4, 4)
    rows = _by_kernel(
        variance=xp.log(variance + 0.02) / 2 + 0.5,
        reduction=reduction - mean_reduction,
        boundary_reduction=near - total(near, weights),
        pull=pull[:, :, 0],
        consensus_pull=pull[:, :, 1],
    )
    pool = _by_kernel(
        mean_reduction=mean_reduction / 2 + 3, pull_scale=xp.log(pull_scale[:, :, 1]) / 2 + 2.5
    )
    return rows, pool


def batch_features(
    weights: Array, to_labelled: Array, to_pending: Array, n_pending: int
) -> tuple[Features, Features]:
    """Say how far each row is from those already asked for, answered or not."""
    xp = namespace(weights)
    to_asked = xp.minimum(to_labelled, to_pending)
    reach = total(to_asked, weights) + 0.01
    rows = {
        "asked_distance": 2 * (to_asked / reach).clip(0, 4) - 2,
        "pending_closeness": 2 * xp.exp(-to_pending / reach) * as_float(to_pending < FAR),
    }
    pending = xp.log(xp.ones_like(reach) + min(n_pending, 16)) / 2
    return rows, {"asked_reach": xp.log(reach) + 0.5, "pending": pending}


def _of_both_classes(name: str, by_class: Array, verdict: Verdict) -> Features:
    xp = namespace(by_class)
    return {
        f"first_{name}": xp.sum(by_class * verdict.first, axis=1),
        f"second_{name}": xp.sum(by_class * verdict.second, axis=1),
    }


def _by_kernel(**features: Array) -> Features:
    columns = [values[:, index] for values in features.values() for index in range(len(KERNELS))]
    return dict(zip(for_each_kernel(*features), columns, strict=True))
