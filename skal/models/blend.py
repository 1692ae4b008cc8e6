"""The learned blend of experts, fitted to one set of labels."""

import numpy as np

from skal._arrays import Floats, Positions
from skal.models.experts import Placed
from skal.models.network import Round, fit_rounds
from skal.models.reader import Blocks
from skal.models.space import Space, WordKernel
from skal.models.task import Task
from skal.models.weights import ClassifierWeights

MAX_LABELS = 1024  # the experts' solves are cubic in them


class Blend:
    """Runs the network on NumPy for a single task. ``codes`` must hold all of 0, 1, ...

    Local labels cover only a part of the pool, so they stand in for its sample themselves.
    """

    def __init__(
        self,
        trained: ClassifierWeights,
        space: Space,
        rows: Blocks,
        codes: Positions,
        weights: Floats,
        is_local: bool = False,
    ) -> None:
        self._space, self._n_classes = space, int(codes.max()) + 1
        words = space.geometry.words.weigh(rows.words)
        self._word_kernel = WordKernel(words) if words.nnz else None
        labelled = self._with_words(space.place(rows), words)
        sample = labelled[:256] if is_local else self._with_words(space.sample, space.sample_words)
        self._round = fit_placed(trained, space, labelled, codes, weights, sample)
        # Rows go through in runs whose kernels and hidden units stay in the processor's cache.
        self._step = int(np.clip(2**17 // max(len(rows), 24 * self._n_classes), 128, 1024))

    def logits(self, rows: Blocks) -> Floats:
        """Return ``(rows, classes)``."""
        # BLAS rounds a row's products by its position, so the given order must not set that.
        keys = np.c_[np.zeros(len(rows)), rows.numbers[:, :3], rows.vectors[:, :1]]
        rows = rows[order := np.lexsort(keys.T)]
        columns, words = self._space.place(rows), self._space.geometry.words.weigh(rows.words)
        logits = np.empty((len(rows), self._n_classes), np.float32)
        for start in range(0, len(rows), self._step):
            run = slice(start, start + self._step)
            placed = self._with_words(columns[run], words[run] if self._word_kernel else None)
            logits[order[run]] = self._round.logits(placed)[0].T
        return logits

    def _with_words(self, columns: Floats, words: object) -> Placed:
        return Placed(columns[None], self._word_kernel(words)[None] if self._word_kernel else None)


def fit_placed(
    trained: ClassifierWeights,
    space: Space,
    labelled: Placed,
    codes: Positions,
    weights: Floats,
    sample: Placed,
) -> Round:
    """Fit the network to labelled rows that are already placed in ``space``."""
    task = Task(
        space.widths,
        space.traits[None],
        space.facts[None],
        labelled=labelled,
        members=np.eye(codes.max() + 1, dtype=np.float32)[None, codes],
        weights=(weights / weights.mean()).clip(1e-4).astype(np.float32)[None],
        sample=sample,
    )
    return fit_rounds(trained.architecture, trained.weights, task)[-1]
