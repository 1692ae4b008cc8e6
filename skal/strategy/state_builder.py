"""Build the policy's state from a user's rows and estimator."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.encoding.encoders import check_encoder
from skal.encoding.view import NumericView
from skal.features import PoolState
from skal.features.top_two import ABSENT
from skal.inputs.labels import encode
from skal.inputs.rows import Rows, chunks, join, take
from skal.strategy.request import Request

MAX_LABELLED = 512
SCREENED_ROWS = (1500, 5000)  # the fewest and the most
SCREENING_COST = 1_000_000  # rows times labels
STAND_INS = 8  # with many more, the policy takes the model for settled and picks worse


class StateBuilder:
    """The classifier and the labelled rows, against which any few pool rows can be judged.

    Attributes
    ----------
    request : Request
    codes, mass : (labelled rows kept,)
        Each one's class code, and how many labelled rows it stands for.
    n_classes : int
        Those that the labels or the classifier know, and at least two.
    """

    n_classes = 2

    def __init__(
        self, request: Request, features: Any, rng: np.random.Generator, limit: int = MAX_LABELLED
    ) -> None:
        check_encoder(features, "features")
        self.request, self._features, self._rng = request, features, rng
        rows, labels = request.labelled, request.labels
        if request.has_opinion and len(labels) == 0:
            rows, labels = self._stand_ins()
        codes, kept = self._encode(labels, limit)
        self._rows, self.codes = take(rows, kept), codes[kept]
        self.mass = np.full(len(kept), len(codes) / max(len(kept), 1), dtype=np.float32)

    def margins(self) -> Floats:
        """Pass the pool through the estimator, a chunk at a time.

        One that encodes rows is dear, so it sees a sample. The other rows count as sure.
        """
        request, rng = self.request, self._rng
        gaps = np.zeros(request.n_pool, dtype=np.float32)
        if not request.has_opinion:
            return gaps
        size = int(np.clip(SCREENING_COST // max(len(request.labels), 1), *SCREENED_ROWS))
        parts: Iterable[Any] = chunks(request.pool, request.n_pool, min_width=self.n_classes)
        if request.encode and request.n_pool > size:
            gaps[:], parts = np.inf, [np.sort(rng.choice(request.n_pool, size, replace=False))]
        for part in parts:
            rows = take(request.pool, part)
            gaps[part] = request.target.certainty(request.estimator, rows).clip(None, 1e30)
        return gaps

    def state[Kind: PoolState](
        self, kind: type[Kind], view: NumericView, logits: Floats, mass: Floats
    ) -> Kind:
        """Return a one-episode state of what `describe` gave. Rows beyond ``mass`` have none."""
        mass = np.r_[self.mass, mass]
        mass = np.pad(mass, (0, logits.shape[1] - len(mass)))
        columns = kind.scale_columns(view.vectors)
        return kind(columns[None], mass[None], self.codes[None], logits[None])

    def describe(self, rows: Rows) -> tuple[NumericView, Floats]:
        """Return the numeric view and the logits of the labelled rows, followed by ``rows``."""
        rows = join(self._rows, rows) if len(self.codes) else rows
        return self.request.view(rows, self._features), self.logits(rows)

    def logits(self, rows: Rows) -> Floats:
        """Return ``(classes, rows)`` logits, in the order of the codes."""
        logits = np.full((self.n_classes, rows.shape[0]), ABSENT, dtype=np.float32)
        if self.request.has_opinion:
            scores = self.request.estimator.logits(rows).T
            logits[self._slots] = np.maximum(scores - scores.max(axis=0), -100)
        return logits

    def _stand_ins(self) -> tuple[Rows, NDArray[Any]]:
        """Label a few rows by prediction: no policy has met a fitted model without labels."""
        request, classes = self.request, np.asarray(self.request.estimator.classes_)
        rows = take(request.pool, self._rng.choice(request.n_pool, max(STAND_INS, len(classes))))
        return rows, classes[request.estimator.logits(rows).argmax(axis=1)]

    def _encode(self, labels: NDArray[Any], limit: int) -> tuple[NDArray[Any], Positions]:
        """Return the labels as the state takes them, and which of them to keep."""
        request, (codes, classes) = self.request, encode(labels)
        slots = {label: slot for slot, label in enumerate(classes.tolist())}
        known = np.asarray(request.estimator.classes_).tolist() if request.has_opinion else []
        self._slots = [slots.setdefault(label, len(slots)) for label in known]
        self.n_classes = max(len(slots), 2)
        return codes, _representatives(codes, limit, self._rng)


def _representatives(codes: Positions, limit: int, rng: np.random.Generator) -> Positions:
    """Keep all labelled rows or, past the limit, a sample with every class in it."""
    if len(codes) <= limit:
        return np.arange(len(codes))
    firsts = np.unique(codes, return_index=True)[1]
    return np.union1d(firsts, rng.choice(len(codes), max(limit - len(firsts), 0), replace=False))
