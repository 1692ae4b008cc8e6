"""Stand in for a large pool with a bounded number of its rows."""

from collections.abc import Callable

import numpy as np

from skal._arrays import Floats, Positions


def shortlist_and_sample(
    margins: Floats,
    size: int,
    rng: np.random.Generator,
    worth_asking: Callable[[Positions], Positions] = np.asarray,
) -> tuple[Positions, Floats]:
    """Choose up to ``size`` rows: a third are the closest calls, and the rest are random.

    Parameters
    ----------
    margins : (pool rows,)
    size : int
    rng : Generator
    worth_asking : callable
        Keeps, in order, the positions that may go on the shortlist. It is called on growing runs
        of close calls, so a pool in which most rows are worth asking is never read whole.

    Returns
    -------
    positions : (chosen,)
        The random rows come first.
    mass : (chosen,)
        How many of the pool's rows each one stands for, so that the shortlist biases no average.
    """
    n_pool, wanted = len(margins), size // 3
    if n_pool <= size:
        return rng.permutation(n_pool), np.ones(n_pool, dtype=np.float32)

    tied = margins.min() == margins.max()
    count = wanted + wanted // 4 + 1
    while True:
        count = min(count, n_pool)
        closest = rng.choice(n_pool, count, replace=False) if tied else lowest(margins, count, rng)
        shortlist = worth_asking(closest)[:wanted]
        if len(shortlist) == wanted or count == n_pool:
            break
        count *= 4

    sample = np.setdiff1d(rng.choice(n_pool, size, replace=False), shortlist, assume_unique=True)
    sample = sample[: size - len(shortlist)]
    stands_for = (n_pool - len(shortlist)) / len(sample)
    mass = np.r_[np.full(len(sample), stands_for), np.ones(len(shortlist))]
    return np.r_[sample, shortlist], mass.astype(np.float32)


def lowest(values: Floats, count: int, rng: np.random.Generator) -> Positions:
    """Return the positions of the lowest values in order. Ties are random, as pools come sorted."""
    cutoff = np.partition(values, count - 1)[count - 1]
    below, level = np.flatnonzero(values < cutoff), np.flatnonzero(values == cutoff)
    below = rng.permutation(below)
    below = below[np.argsort(values[below], kind="stable")]
    return np.concatenate([below, rng.choice(level, count - len(below), replace=False)])
