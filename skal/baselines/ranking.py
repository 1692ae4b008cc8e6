"""Turn a score for each row into picks."""

import numpy as np

from skal._arrays import Floats, Positions
from skal._checks import resolve_seed
from skal.features.sample import lowest
from skal.inputs.rows import take
from skal.strategy.base import PoolStrategy
from skal.strategy.request import Request
from skal.strategy.seen_rows import SeenRows


class RankingStrategy(PoolStrategy):
    """Picks the rows that score highest, passing over copies of rows already asked for."""

    random_state: int | None
    _scores_by_estimator = False

    def _pick(self, request: Request, count: int, excluded: Positions) -> tuple[Positions, Floats]:
        seen = SeenRows(request, excluded)
        picks, scores = self._choose(request, seen, count)
        picks, scores = seen.top_up(picks, scores, count, np.zeros(request.n_pool))
        # Rows that the estimator refuses must fail before they are labelled.
        if request.has_opinion and not self._scores_by_estimator:
            model = request.estimator
            (model.predict if request.target.name == "numbers" else model.logits)(
                take(request.pool, picks)
            )
        return picks, scores

    def _choose(self, request: Request, seen: SeenRows, count: int) -> tuple[Positions, Floats]:
        """Pick ``count`` fresh rows, or all there are. Too few are recorded as seen."""
        scores = self._score(request)
        picks = best_fresh(scores, seen, count, self._rng(request, "ties"))
        if len(picks) < count:
            seen.add(picks)
        return picks, scores[picks]

    def _rng(self, request: Request, purpose: str) -> np.random.Generator:
        """Return draws that change with each new label, and are independent between purposes."""
        seed = resolve_seed(self.random_state)
        return np.random.default_rng([seed, len(request.labels), *purpose.encode()])


def best_fresh(scores: Floats, seen: SeenRows, count: int, rng: np.random.Generator) -> Positions:
    """Return up to ``count`` fresh rows, best first, without reading the whole pool if possible."""
    depth = 2 * count + 8
    while True:
        best = ranked(scores, rng, depth)
        fresh = best[seen.fresh(best)]
        if len(fresh) >= count or depth >= len(scores):
            return fresh[:count]
        depth *= 8


def ranked(scores: Floats, rng: np.random.Generator, count: int) -> Positions:
    """Return the ``count`` highest. Scores equal but for rounding come in random order."""
    return lowest(-scores.round(10), min(count, len(scores)), rng)
