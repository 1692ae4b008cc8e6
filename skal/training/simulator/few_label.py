"""The few-label models, with each task's rows placed in their pool's space only once."""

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
from skal.models.numbers.round import NumberRound
from skal.models.numbers.task import NumberTask, Unit
from skal.models.weights import ClassifierWeights, RegressorWeights
from skal.training.simulator.base import Simulator, logits_from_posteriors


class FewLabelSimulator(Simulator):
    """Runs the classifier's own network. A task's trainable rows are its pool."""

    _weights: Any = ClassifierWeights

    def _prepare(self, X: Sequence[NDArray[Any]], n_trainable: int) -> None:
        self._trained = self._weights.resolve(self.estimator.weights)
        encodings = [Encoding.of(self.estimator.encoder, Pool(rows)) for rows in self._trainable]
        self._spaces = [encoding.space for encoding in encodings]
        self._rows = [encoding.read(rows) for encoding, rows in zip(encodings, X, strict=True)]
        self._placed = [one.place(rows) for one, rows in zip(self._spaces, self._rows, strict=True)]

    def vectors(self) -> list[Floats]:
        """Return each task's trainable rows, as the model encodes them."""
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


class FewLabelNumberSimulator(FewLabelSimulator):
    """Runs the regressor's network, without the step that pulls in wild labels."""

    _weights = RegressorWeights

    def _solve(
        self,
        task: Positions,
        train: Positions,
        labels: NDArray[Any],
        n_classes: int,
        start: int,
        stop: int,
    ) -> Floats:
        means, weights, trained = [], np.ones(train.shape[1]), self._trained
        for t, rows, y in zip(task, train, labels[:, None], strict=True):
            space, placed, unit = self._spaces[t], self._placed[t][None], Unit.of(y, weights)
            labelled, sample = Placed(placed[:, rows], None), Placed(space.sample[None], None)
            problem = NumberTask.single(space, labelled, unit.standardise(y)[0], weights, sample)
            model = NumberRound.fit_all(trained.architecture, trained.weights, problem)[-1]
            means.append(unit.restore(model.estimates(Placed(placed[:, start:stop], None)))[:, :1])
        return np.concatenate(means, dtype=np.float32)
