"""Histogram embeddings: 120 numbers for each column, whatever the data set (Pang et al.)."""

from skal._arrays import Array, as_float, namespace, normalise, one_hot, positions

BINS = 10
EMBEDDING_SIZE = 2 * BINS + BINS * BINS


def most_varying_columns(columns: Array, count: int) -> Array:
    """Keep the ``count`` of ``(episodes, rows, columns)`` that vary most."""
    if count == 0 or columns.shape[-1] <= count:
        return columns[..., :count]
    xp = namespace(columns)
    # Indicator columns often tie. Where their ones lie settles it, so column order does not.
    ramp = xp.sin(as_float(positions(columns.shape[1], columns)))
    variance = xp.var(columns, axis=1) + 1e-4 * xp.mean(columns * ramp[:, None], axis=1)
    keep = xp.argsort(-variance, axis=-1)[:, None, :count]
    return xp.take_along_axis(columns, keep, axis=-1)


def bin_membership(values: Array) -> Array:
    """Turn ``(..., rows)`` values in [0, 1] into ``(..., BINS, rows)`` indicators."""
    xp = namespace(values)
    # The nudge keeps values such as 0.3 and 0.7 in their own bin despite rounding.
    return one_hot(xp.floor(values * BINS + 1e-4).clip(0, BINS - 1), BINS)


def embed(bins: Array, unlabelled: Array, labelled: Array, posterior: Array) -> Array:
    """Describe each column by three histograms, each summing to one (or zero, with no rows).

    Parameters
    ----------
    bins : (tasks, columns, BINS, rows)
        From `bin_membership`. Consecutive episodes may share a task's.
    unlabelled, labelled : (episodes, rows)
        How many unlabelled, and labelled, rows of the data each row stands for.
    posterior : (episodes, rows)

    Returns
    -------
    (episodes, columns, EMBEDDING_SIZE)
        The pool's histogram, the labelled rows' histogram, then the grid of column value by
        posterior over both.
    """
    xp = namespace(bins)
    episodes, (tasks, width, _, rows) = len(posterior), bins.shape
    joint = bin_membership(posterior) * normalise(unlabelled + labelled)[:, None]
    weights = xp.concat(
        [normalise(unlabelled)[:, None], normalise(labelled)[:, None], joint], axis=1
    )
    counts = xp.reshape(weights, (tasks, -1, rows)) @ xp.reshape(bins, (tasks, -1, rows)).mT
    counts = xp.moveaxis(xp.reshape(counts, (episodes, 2 + BINS, width, BINS)), 1, -1)
    grid = xp.reshape(counts[..., 2:], (episodes, width, BINS * BINS))
    return xp.concat([counts[..., 0], counts[..., 1], grid], axis=-1)
