"""The regressor's episodes: its loss is on means and intervals, and its doubt is their width."""

from typing import Any, ClassVar

import numpy as np
import torch

from skal.models.architecture import Architecture
from skal.models.experts import Placed
from skal.models.numbers.intervals import reach
from skal.models.numbers.round import NumberRound
from skal.models.numbers.task import NumberTask, Unit
from skal.policy.layers import Weights
from skal.training.classifier.batches import N_TEST
from skal.training.classifier.episodes import Episodes
from skal.training.classifier.number_tasks import NumberTaskMaker

COVERAGES = np.array([0.6, 0.8, 0.9, 0.95], np.float32)  # of the intervals that are trained
INTERVAL_SHARE = 0.3
EASE = 0.25  # log(error + EASE) lets easy tasks count, and keeps hopeless ones from taking over


class NumberEpisodes(Episodes):
    """Their score is R². Each task's true targets have a variance of one."""

    name, maker, fewest_labels = "regressor", NumberTaskMaker, 2
    style_shares: ClassVar = {
        "random": 0.2,
        "doubtful": 0.05,
        "herding": 0.25,
        "doubtful herding": 0.25,
        "remote": 0.25,
    }

    def _read_labels(self, y: torch.Tensor) -> torch.Tensor:
        return y.float()[..., None]

    def _fit(
        self, architecture: Architecture, weights: Weights, known: Any, y: Any, sample: Placed
    ) -> list[NumberRound]:
        self._unit = Unit.of(y[..., 0], known["weights"])
        task = NumberTask(**known, y=self._unit.standardise(y[..., 0]), sample=sample)
        return NumberRound.fit_all(architecture, weights, task)

    def _loss(self, model: NumberRound, test: Placed) -> tuple[torch.Tensor, torch.Tensor]:
        """log(mean squared error + EASE), plus the intervals' pinball loss over their width."""
        mean, below, above = self._estimates(model, test).unbind(1)
        errors = self._y[:, -N_TEST:, 0] - mean
        squared = (errors * errors).mean(1)
        reaches = errors.new_tensor(reach(COVERAGES))[:, None, None, None]
        tails = errors.new_tensor((1 - COVERAGES) / 2)[:, None, None, None]
        ends = reaches * torch.stack([below, above])
        beyond = torch.stack([-errors, errors]).detach() - ends
        pinball = (beyond.relu() + tails * ends) / (below + above + 1e-3).detach()
        loss = (squared + EASE).log().mean() + INTERVAL_SHARE * pinball.sum((0, 1)).mean()
        return loss, (1 - squared.detach()).clamp(min=-0.5).mean()

    def _doubt(self, model: NumberRound, rows: Placed) -> torch.Tensor:
        variance = self._estimates(model, rows)[:, 1:].square().sum(1)
        return variance / variance.amax(1, keepdim=True)

    def _estimates(self, model: NumberRound, rows: Placed) -> torch.Tensor:
        return torch.as_tensor(self._unit.restore(model.estimates(rows)))
