"""What a row's label would do for a linear classifier, if the forecast is right."""

from skal._arrays import TINY, Array, namespace, spread, standardise
from skal.features.forecast import Forecast, ridge_inverse
from skal.features.state import Features
from skal.features.top_two import softmax

NOISE = 0.5
REACH = 0.4  # how close a call counts, in typical margins


def linear_features(
    points: Array,
    labelled: Array,
    weights: Array,
    forecast: Forecast,
    logits: Array,
    posterior: Array,
) -> Features:
    """Return each row's ``centrality`` in its forecast class, and its ``linear_pull``.

    The first is its projection on the class's mean. The second is
    ``sum_j cov(i, j) slope_j · (forecast_i - posterior_i)``, where cov is that of ridge regression,
    and slope_j is how the forecast accuracy on row j rises with its logits.

    Parameters
    ----------
    points : (starts, rows, columns)
        Consecutive episodes share a start's.
    labelled : (episodes, labelled rows, columns)
    weights : (episodes, rows)
    forecast : Forecast
    logits, posterior : (episodes, classes, rows)
        The classifier's. The logits are in typical margins.
    """
    xp, leaning = namespace(points), forecast.leaning
    # The centre of a class that is the whole pool is zero, and has no direction.
    centres = _product(leaning * weights[:, None], points)
    squares = xp.sum(centres * centres, axis=-1, keepdims=True) + (forecast.shares / 100) ** 2
    centrality = (_product(centres / xp.sqrt(squares + TINY**2), points.mT) * leaning).sum(1)

    calls = softmax(logits / REACH)
    slopes = calls * (forecast.chances - (calls * forecast.chances).sum(1)[:, None])
    turns = _product(slopes * weights[:, None], points)
    turns -= turns @ labelled.mT @ ridge_inverse(labelled @ labelled.mT, NOISE) @ labelled
    pull = (_product(turns, points.mT) * (leaning - posterior)).sum(1)
    return {
        "centrality": standardise(centrality, weights),
        "linear_pull": (pull / spread(pull, weights)).clip(-4, 4),
    }


def _product(by_episode: Array, by_start: Array) -> Array:
    """Multiply each episode's matrix by its start's, without copying the latter."""
    xp = namespace(by_start)
    joined = xp.reshape(by_episode, (len(by_start), -1, by_episode.shape[-1])) @ by_start
    return xp.reshape(joined, (*by_episode.shape[:2], -1))
