"""The pool policy's expert features: of each row, and of the pool as a whole.

A policy file lists the features that it reads by name. A released feature never changes its
meaning: add a new name instead. `skal.features.quantities` has the notation.
"""

from skal._arrays import Array, as_float, is_below, namespace, normalise, spread, total
from skal.features import quantities
from skal.features.geometry import FAR
from skal.features.quantities import Influence, SecondOpinions, by_kernel, for_each_kernel
from skal.features.state import Features
from skal.features.top_two import CloseCalls, relative_logits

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


def classifier_features(calls: CloseCalls, posterior: Array) -> Features:
    """Say how sure the classifier is of each row, and which way it leans over the pool.

    A row's rank is the share of the pool with a lower margin. ``pool_lean`` is twice the pool's
    mean of posterior(first) - posterior(second).
    """
    xp, top, weights = namespace(posterior), calls.top, calls.weights[:, None]
    rank = (weights @ is_below(top.margin[:, :, None], top.margin[:, None, :]))[:, 0]
    return quantities.confidence(top, top.margin, posterior) | {
        "relative_margin": (top.margin / calls.scale).clip(0, 4) - 1,
        "margin_rank": 2 * rank - 1,
        "log_margin_rank": xp.log(rank + 0.005) / 2 + 0.5,
        "pool_lean": 2 * (total(posterior, weights) * top.contrast).sum(1),
        **top.of_both("share", quantities.log_predicted_shares(calls)),
    }


def label_features(
    calls: CloseCalls, logits: Array, posterior: Array, targets: Array, to_class: Array
) -> Features:
    """Say how many labels each class has, and where they and the pool lie.

    A row's axis is (logit(first) - logit(second)) / typical margin. ``relative_lean`` is the pool's
    mean on it, and an anchor that of a class's labels: a pool that sits nearer one class's labels
    hints that this class is the larger. ``residual_lean`` is three times the labels' mean of
    (label - posterior), for first less second. ``to_class`` is each pool row's distance to each
    class's nearest label; the other arrays are ``(episodes, classes, all rows)``.
    """
    xp, top = namespace(logits), calls.top
    labelled = normalise(xp.sum(targets, axis=1, keepdims=True))
    logits = relative_logits(logits) / (calls.scale[..., None] + 0.01)
    of_pool = total(logits[..., -top.first.shape[-1] :], calls.weights[:, None])
    return {
        "relative_lean": (of_pool * top.contrast).sum(1).clip(-3, 3),
        "residual_lean": 3 * (total(targets - posterior, labelled) * top.contrast).sum(1),
        **top.of_both("anchor", ((normalise(targets) @ logits.mT) @ top.contrast).clip(-4, 4)),
        **top.of_both("labels", quantities.log_label_counts(targets)),
        **top.of_both("distance", xp.log(to_class + 0.1)),
    }


def opinion_features(calls: CloseCalls, opinions: SecondOpinions, mean: Array) -> Features:
    """Scale the second opinions. ``lean`` is the pool's mean of mean(first) - mean(second)."""
    lean = (total(mean, calls.weights[:, None, None]) * calls.top.contrast[:, None]).sum(2)
    return by_kernel(
        support=2 * opinions.support.clip(-2, 2),
        relative_support=(opinions.support / opinions.scale).clip(-4, 4),
        rival=(opinions.rival / opinions.scale).clip(-4, 4),
        lean=lean / opinions.scale,
    )


def influence_features(influence: Influence, weights: Array) -> tuple[Features, Features]:
    """Centre the reductions on the pool's mean, and divide the pulls by their root mean square."""
    xp, weights = namespace(weights), weights[:, None]
    reduction, near = influence.log_reduction, influence.log_boundary_reduction
    mean_reduction = total(reduction, weights)
    pull_scale = spread(influence.pull, weights[:, None]) + 1e-5
    pull = (influence.pull / pull_scale).clip(-4, 4)
    rows = by_kernel(
        variance=influence.log_variance,
        reduction=reduction - mean_reduction,
        boundary_reduction=near - total(near, weights),
        pull=pull[:, :, 0],
        consensus_pull=pull[:, :, 1],
    )
    pool = by_kernel(
        mean_reduction=mean_reduction / 2 + 3, pull_scale=xp.log(pull_scale[:, :, 1]) / 2 + 2.5
    )
    return rows, pool


def batch_features(
    weights: Array, to_labelled: Array, to_pending: Array, n_pending: int
) -> tuple[Features, Features]:
    """Say how far each row is from those asked for, in units of the pool's mean, the ``reach``."""
    xp = namespace(weights)
    to_asked = xp.minimum(to_labelled, to_pending)
    reach = total(to_asked, weights) + 0.01
    rows = {
        "asked_distance": 2 * (to_asked / reach).clip(0, 4) - 2,
        "pending_closeness": 2 * xp.exp(-to_pending / reach) * as_float(to_pending < FAR),
    }
    pending = xp.log(xp.ones_like(reach) + min(n_pending, 16)) / 2
    return rows, {"asked_reach": xp.log(reach) + 0.5, "pending": pending}
