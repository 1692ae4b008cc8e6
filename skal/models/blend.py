"""The learned blend of experts, fitted to one set of labels."""

from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal.models.classes.round import ClassRound
from skal.models.classes.task import ClassTask
from skal.models.experts import Placed
from skal.models.reader import Blocks
from skal.models.space import Space, WordKernel
from skal.models.weights import ClassifierWeights

MAX_LABELS = 1024  # the experts' solves are cubic in them


class Placer:
    """Places rows in a space, and compares their words with those of the labelled ``rows``."""

    def __init__(self, space: Space, rows: Blocks) -> None:
        self._space, words = space, space.geometry.words.weigh(rows.words)
        self._word_kernel = WordKernel(words) if words.nnz else None

    def __call__(self, rows: Blocks, precision: type = np.float32) -> Placed:
        """Place some rows."""
        return self.with_words(self._space.place(rows, precision), self.weigh(rows))

    def weigh(self, rows: Blocks) -> Any:
        """Return the weighted words of rows, if any labelled row has words."""
        return self._space.geometry.words.weigh(rows.words) if self._word_kernel else None

    def sample(self, labelled: Placed, is_local: bool) -> Placed:
        """Return the pool's sample. Local labels cover only a part of it, so they stand in."""
        space = self._space
        return labelled[:256] if is_local else self.with_words(space.sample, space.sample_words)

    def with_words(self, columns: Floats, words: Any) -> Placed:
        """Join placed columns and weighted words, as a batch of one task."""
        return Placed(columns[None], self._word_kernel(words)[None] if self._word_kernel else None)


class Blend:
    """Runs the classifier's network on NumPy. ``codes`` must hold all of 0, 1, ..."""

    def __init__(
        self,
        trained: ClassifierWeights,
        space: Space,
        rows: Blocks,
        codes: Positions,
        weights: Floats,
        is_local: bool = False,
    ) -> None:
        self._space, self._place, self._n_classes = space, Placer(space, rows), int(codes.max()) + 1
        labelled = self._place(rows)
        sample = self._place.sample(labelled, is_local)
        self._round = fit_placed(trained, space, labelled, codes, weights, sample)
        # Rows go through in runs whose kernels and hidden units stay in the processor's cache.
        self._step = int(np.clip(2**17 // max(len(rows), 24 * self._n_classes), 128, 1024))

    def logits(self, rows: Blocks) -> Floats:
        """Return ``(rows, classes)``."""
        # BLAS rounds a row's products by its position, so the given order must not set that.
        keys = np.c_[np.zeros(len(rows)), rows.numbers[:, :3], rows.vectors[:, :1]]
        rows = rows[order := np.lexsort(keys.T)]
        columns, words = self._space.place(rows), self._place.weigh(rows)
        logits = np.empty((len(rows), self._n_classes), np.float32)
        for start in range(0, len(rows), self._step):
            run = slice(start, start + self._step)
            placed = self._place.with_words(columns[run], None if words is None else words[run])
            logits[order[run]] = self._round.logits(placed)[0].T
        return logits


def fit_placed(
    trained: ClassifierWeights,
    space: Space,
    labelled: Placed,
    codes: Positions,
    weights: Floats,
    sample: Placed,
) -> ClassRound:
    """Fit the classifier's network to labelled rows that are already placed in ``space``."""
    members = np.eye(codes.max() + 1, dtype=np.float32)[codes]
    task = ClassTask.single(space, labelled, members, weights, sample)
    return ClassRound.fit_all(trained.architecture, trained.weights, task)[-1]
