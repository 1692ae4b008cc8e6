"""Let a large pool's rows wait their turn, so that no pick waits for all to be embedded."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Positions
from skal.encoding.pool import FIRST_ROWS, MAX_ROWS

Keys = NDArray[np.uint64]
MAX_PENDING = 64


def content_keys(columns: NDArray[Any]) -> Keys:
    """Hash ``(rows, columns)`` of text, alike in every process."""
    from pandas.util import hash_array

    keys = np.zeros(len(columns), np.uint64)
    for column in columns.T:
        try:
            hashes = hash_array(np.fromiter(map(str, column), object), categorize=False)
        except UnicodeError:  # half a character
            hashes = hash_array(np.fromiter(map(ascii, column), object), categorize=False)
        keys = keys * np.uint64(31) + hashes
    return keys


def rows_in_turn(
    keys: Keys, sample: Keys, taught: Keys, excluded: Positions, n_later: int, least: int
) -> Positions:
    """Return the rows in a window that moves along a random queue, and wraps round at its end.

    The queue is ordered by content, so it survives a pool being sorted or losing rows.

    Parameters
    ----------
    keys : (rows,)
    sample
        The keys of the `Pool`, which head the queue as they are embedded anyway.
    taught
        The keys of the labelled rows, which cost nothing more and never wait.
    excluded : positions
        A few may be out for labelling, so they stay in view. More are only a filter.
    n_later
        How many keys have had their turn, after the sample's first rows.
    least
        The fewest keys that the window may hold.
    """
    from pandas import Index

    pending = np.setdiff1d(keys[excluded], taught)
    known = np.r_[taught, pending] if len(pending) <= MAX_PENDING else taught
    waiting = Index(np.delete(keys, excluded)).unique().difference(known, sort=False)
    front = Index(sample).unique()
    front = front[waiting.get_indexer(front) >= 0]
    queue = np.r_[front, np.sort(waiting.difference(front, sort=False))]
    end = max(int(front.isin(sample[:FIRST_ROWS]).sum()) + n_later, least)
    size = min(end, max(MAX_ROWS, least), len(queue))
    window = queue[np.arange(end - size, end) % max(len(queue), 1)]
    return np.flatnonzero(Index(keys).isin(np.r_[window, known]))
