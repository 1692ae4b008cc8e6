"""Tell slips, such as a price in cents or 9999 for a blank, from large values that are real.

The network learns to doubt labels that are some way off. One that is off a thousandfold would
leave the others no digits, so it is dealt with first.
"""

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats
from skal.models.blend import MAX_LABELS
from skal.models.numbers.blend import NumberBlend
from skal.models.reader import Blocks
from skal.models.space import Space
from skal.models.weights import RegressorWeights

GAP = 6.0  # a wild label is this many times as far from the median as any of the ordinary ones
MOST_WILD = 0.2  # of the labels
FORESEEN = 0.35  # the other labels must give wild ones this chance of being wild


def tame(trained: RegressorWeights, space: Space, rows: Blocks, y: Floats) -> Floats:
    """Pull wild labels in, unless their rows explain them. The wilder, the further."""
    middle = np.quantile(y, 0.5, method="lower")
    distances = np.abs(y - middle)
    fence = _fence(distances)
    is_wild = distances > fence
    if not is_wild.any() or _are_foreseen(trained, space, rows, is_wild):
        return y
    pulled = fence * (fence / distances.clip(fence)) ** 2
    return np.where(is_wild, middle + np.sign(y - middle) * pulled, y)


def _fence(distances: Floats) -> float:
    """Return the distance past which labels are wild. Where most are tied, none is."""
    ordered = np.sort(distances)
    outer = ordered[len(ordered) - 1 - int(MOST_WILD * len(ordered)) :]
    gaps = np.flatnonzero(outer[1:] / GAP > outer[:-1])
    return float(GAP * outer[gaps[0]]) if len(gaps) and ordered[len(ordered) // 2] else np.inf


def _are_foreseen(
    trained: RegressorWeights, space: Space, rows: Blocks, is_wild: NDArray[np.bool_]
) -> bool:
    wild = np.flatnonzero(is_wild)[: MAX_LABELS // 4]
    if len(wild) < 2:
        return False
    kept = np.r_[wild, np.flatnonzero(~is_wild)][:MAX_LABELS]
    kept = np.random.default_rng(0).permutation(kept)
    model = NumberBlend(trained, space, rows[kept], 1.0 * is_wild[kept], np.ones(len(kept)))
    return bool(model.held_out()[is_wild[kept]].mean() > FORESEEN)
