"""The regressor's learned blend of experts, fitted to one set of labels."""

import numpy as np

from skal._arrays import Floats
from skal.models.blend import Placer
from skal.models.numbers.round import NumberRound
from skal.models.numbers.task import NumberTask, Unit
from skal.models.reader import Blocks
from skal.models.space import Space
from skal.models.weights import RegressorWeights

RUN = 256  # rows at a time, whose kernels stay in the processor's cache


class NumberBlend:
    """Runs the regressor's network on NumPy. The labels must be of about unit size."""

    def __init__(
        self,
        trained: RegressorWeights,
        space: Space,
        rows: Blocks,
        y: Floats,
        weights: Floats,
        is_local: bool = False,
    ) -> None:
        self._place, self._unit = Placer(space, rows), Unit.of(y[None], weights / weights.mean())
        labelled, labels = self._place(rows), self._unit.standardise(y[None])[0]
        sample = self._place.sample(labelled, is_local)
        task = NumberTask.single(space, labelled, labels, weights, sample)
        self._round = NumberRound.fit_all(trained.architecture, trained.weights, task)[-1]

    def estimates(self, rows: Blocks) -> Floats:
        """Return ``(rows, 3)``: the mean, and the spreads below and above it."""
        # In float32, BLAS's rounding would make a prediction depend on the rows beside it.
        runs = (self._place(rows[at : at + RUN], np.float64) for at in range(0, len(rows), RUN))
        return self._unit.restore(np.concatenate([*map(self._round.estimates, runs)], axis=-1))[0].T

    def held_out(self) -> Floats:
        """Return what the other labels predict for each label."""
        return np.asarray(self._unit.centre + self._unit.size * self._round.held_out.mean(axis=1))[
            0
        ]
