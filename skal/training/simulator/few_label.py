"""`FewLabelClassifier`, with each task's rows placed in their pool's space only once."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.encoding.pool import Pool
from skal.models.architecture import softmax
from skal.models.blend import fit_placed
from skal.models.encoding import Encoding
from skal.models.experts import Placed
from skal.models.weights import ClassifierWeights
from skal.training.simulator.base import Simulator, logits_from_posteriors


class FewLabelSimulator(Simulator):
    """Runs the classifier's own network. A task's trainable rows are its pool."""

    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        self._trained = ClassifierWeights.resolve(self.estimator.weights)
        encodings = [Encoding.of(self.estimator.encoder, Pool(rows)) for rows in self._trainable]
        self._spaces = [encoding.space for encoding in encodings]
        self._rows = [encoding.read(rows) for encoding, rows in zip(encodings, X, strict=True)]
        self._placed = [one.place(rows) for one, rows in zip(self._spaces, self._rows, strict=True)]

    def vectors(self) -> list[Floats]:
        """Return each task's trainable rows, as the classifier encodes them."""
        tasks = zip(self._spaces, self._rows, self._trainable, strict=True)
        return [space.geometry.encode(rows[: len(pool)]) for space, rows, pool in tasks]

    def _solve(
        self,
        task: Positions,
        train: Positions,
        labels: Positions,
        n_classes: int,
        start: int,
        stop: int,
    ) -> Floats:
        logits = []
        for t, rows, codes in zip(task, train, labels, strict=True):
            space, placed = self._spaces[t], self._placed[t][None]
            labelled, sample = Placed(placed[:, rows], None), Placed(space.sample[None], None)
            model = fit_placed(self._trained, space, labelled, codes, np.ones(len(rows)), sample)
            logits.append(model.logits(Placed(placed[:, start:stop], None)))
        return logits_from_posteriors(softmax(np.concatenate(logits), axis=1))
