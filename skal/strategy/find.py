"""Search for the rows of one class, as in screening literature or hunting for fraud."""

from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.preprocessing import scale

from skal._arrays import Floats, Positions
from skal._checks import require, resolve_seed
from skal.features.sample import lowest
from skal.inputs.rows import chunks, join, take
from skal.strategy.base import PoolStrategy
from skal.strategy.likeness import broad_encoding, likeness
from skal.strategy.request import Request
from skal.strategy.seen_rows import SeenRows

EXPLORED, REMEMBERED = 1500, 500  # pool rows and labelled rows whose distances are measured


class FindClass(PoolStrategy):
    """Pick the rows likeliest to be of one class, to find as many as possible.

    With the default estimator, text and pictures are ranked by their likeness to the rows found so
    far. Other rows, and all rows of another estimator, are ranked by its probability. Until a
    first one is found, picks are random, and in a table every other one is the row least like any
    label.

    Parameters
    ----------
    label
        The class, as the labels spell it.
    random_state : int or None
        Seeds the exploring, and breaks ties.

    Examples
    --------
    >>> from sklearn.datasets import load_digits
    >>> from skal import ActiveLearner, FindClass
    >>> X, y = load_digits(return_X_y=True)
    >>> learner = ActiveLearner(query_strategy=FindClass(7), X_training=X[:10], y_training=y[:10])
    >>> y[learner.query(X, n_instances=5)[0]].tolist()
    [7, 7, 7, 7, 7]
    """

    serves = ("classes",)
    reads_whole_pool = True  # a sample would hide most of a rare class

    def __init__(self, label: Any, random_state: int | None = 0) -> None:
        self.label = label
        self.random_state = random_state

    def _pick(self, request: Request, count: int, excluded: Positions) -> tuple[Positions, Floats]:
        seen, rng = SeenRows(request, excluded), self._rng(request)
        scores, depth = self._score(request, count, excluded), 2 * count + len(request.labels) + 8
        while True:
            best = lowest(-scores, min(depth, len(scores)), rng)
            picks = best[seen.fresh(best)][:count]
            if len(picks) == count or depth >= len(scores):
                break
            depth *= 8
        seen.add(picks)
        return seen.top_up(picks, scores[picks], count, -scores)

    def _score(self, request: Request, count: int = 1, excluded: Any = ()) -> Floats:
        is_found = self._is_label(request.labels)
        column = self._is_label(request.estimator.classes_) if request.has_opinion else is_found[:0]
        alike, has_numbers = (is_found.any() and likeness(request, is_found)) or (None, True)
        if alike is not None and not (has_numbers and column.any()):
            return alike
        if not column.any():
            return self._explore(request, is_found, count, excluded)
        odds = _log_odds(request, int(column.argmax()))
        return odds if alike is None else scale(odds) + alike

    def _explore(self, request: Request, is_found: Any, count: int, excluded: Any) -> Floats:
        """Rank a sample by distance, with no model. Its rows score above the others."""
        rng = self._rng(request)
        scores = rng.random(request.n_pool)
        sample = np.argsort(-scores)[: EXPLORED + len(excluded)]
        sample = sample[~np.isin(sample, excluded)]
        known = np.argsort(is_found, kind="stable")[-REMEMBERED:]
        # Among texts, the least usual are junk, and finding the first by them takes longer.
        if len(known) + count == 1 or (not is_found.any() and broad_encoding(request)):
            return scores
        rows = take(request.pool, sample)
        rows = join(rows, take(request.labelled, known)) if len(known) else rows
        points, labelled = np.split(request.view(rows, None).vectors, [len(sample)])
        if is_found.any():
            scores[sample] = 1 + 1 / (1 + cdist(points, labelled[is_found[known]]).min(axis=1))
            return scores
        nearest = cdist(points, labelled).min(axis=1, initial=np.inf)
        for turn in range(min(count, len(sample), REMEMBERED)):
            is_far = (len(request.labels) + turn) % 2
            at = nearest.round(6).argmax() if is_far else (nearest > 0).argmax()
            scores[sample[at]] = max(scores[sample[at]], 1 + 1 / (1 + turn))
            nearest = np.minimum(nearest, cdist(points, points[[at]])[:, 0])
        return scores

    def _is_label(self, labels: Any) -> Any:
        labels = np.asarray(labels).tolist()
        require(
            not labels or isinstance(labels[0], str) == isinstance(self.label, str),
            f"FindClass({self.label!r}) can never match labels such as {labels[:1]}",
        )
        return np.array([label == self.label for label in labels], dtype=bool)

    def _rng(self, request: Request) -> np.random.Generator:
        return np.random.default_rng([resolve_seed(self.random_state), len(request.labels)])


def _log_odds(request: Request, column: int) -> Floats:
    odds, model = np.empty(request.n_pool), request.estimator
    for part in chunks(request.pool, request.n_pool, len(model.classes_)):
        rows = take(request.pool, part)
        if model.has_probabilities:
            chances = model.posteriors(rows) + 1e-12
            odds[part] = np.log(chances[:, column] / np.delete(chances, column, 1).sum(axis=1))
        else:
            odds[part] = model.decisions(rows)[:, column]
    return odds
