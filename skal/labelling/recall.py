"""Bound how many rows of a class a search has missed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.stats import hypergeom

from skal._checks import require_count

RISK = 0.05
STARTS = np.array([1 / 8, 1 / 4, 1 / 2, 3 / 4])  # of the stretches that are tested


@dataclass(frozen=True)
class RecallBound:
    """What can be said, with 95% confidence, of a search for one class.

    Attributes
    ----------
    found : int
    most_missed : int
        Among the rows that nobody has read.
    """

    found: int
    most_missed: int

    @property
    def recall(self) -> float:
        """The lowest share of the class that can have been found."""
        return self.found / max(self.found + self.most_missed, 1)


def recall_bound(hits: Any, n_unread: int, n_found_before: int = 0) -> RecallBound:
    """Bound the recall of a search that reads the likeliest rows first.

    The latest rows read were at least as likely to be of the class as the unread ones are. So
    they are taken for a random sample, and any count of missed rows that would make their hits
    too few is ruled out, by the hypergeometric distribution. Four stretches share the risk.

    Parameters
    ----------
    hits : array of bool
        Whether each row that the search asked for was of the class, in order.
    n_unread : int
    n_found_before : int
        Rows of the class that were found in other ways.

    Examples
    --------
    >>> from skal import recall_bound
    >>> bound = recall_bound([True] * 45 + [False] * 1455, n_unread=500)
    >>> bound.most_missed, round(bound.recall, 2)
    (3, 0.94)
    """
    require_count("n_unread", n_unread, 0)
    require_count("n_found_before", n_found_before, 0)
    hits = np.asarray(hits, dtype=bool)
    starts = (STARTS * len(hits)).astype(int)
    read, found = len(hits) - starts, np.array([hits[start:].sum() for start in starts])
    possible, ruled_out = 0, n_unread + 1
    while ruled_out - possible > 1:
        missed = (possible + ruled_out) // 2
        chances = hypergeom.cdf(found, read + n_unread, found + missed, read)
        if chances.min() < RISK / len(STARTS):
            ruled_out = missed
        else:
            possible = missed
    return RecallBound(int(hits.sum()) + n_found_before, int(possible))
