"""The classifier's episodes: its loss is the cross-entropy, and its doubt the margin."""

from typing import Any, ClassVar

import torch

from skal.models.architecture import Architecture
from skal.models.classes.round import ClassRound
from skal.models.classes.task import ClassTask
from skal.models.experts import Placed
from skal.policy.layers import Weights
from skal.training.classifier.batches import N_TEST
from skal.training.classifier.episodes import Episodes
from skal.training.classifier.tasks import ClassTaskMaker

BALANCE = 0.06  # the share of the loss in which every class counts the same


class ClassEpisodes(Episodes):
    """Their score is the accuracy."""

    name, maker, fewest_labels = "classifier", ClassTaskMaker, 4
    style_shares: ClassVar = {
        "random": 0.2,
        "doubtful": 0.15,
        "herding": 0.25,
        "doubtful herding": 0.4,
    }

    def _read_labels(self, y: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.one_hot(y).float()

    def _fit(
        self, architecture: Architecture, weights: Weights, known: Any, y: Any, sample: Placed
    ) -> list[ClassRound]:
        self._task = ClassTask(**known, y=y, sample=sample)
        return ClassRound.fit_all(architecture, weights, self._task)

    def _loss(self, model: ClassRound, test: Placed) -> tuple[torch.Tensor, torch.Tensor]:
        """Cross-entropy, over sqrt(log2 classes). A class with no label asks for an even guess."""
        log_chances = torch.as_tensor(model.logits(test)).log_softmax(1).mT
        truth, n_classes = self._y[:, -N_TEST:], torch.as_tensor(self._task.n_classes)
        present = self._task.present[:, None]
        is_known = (truth * present).sum(-1, keepdim=True)
        target = present * (truth + (1 - is_known) / n_classes[:, None])
        commonness = (truth * self._y.mean(1, keepdim=True)).sum(-1)
        rarity = 1 / (commonness + 0.02)
        weights = 1 - BALANCE + BALANCE * rarity / rarity.mean(1, keepdim=True)
        losses = -(weights * (target * log_chances).sum(-1)).mean(1)
        is_right = log_chances.argmax(-1) == truth.argmax(-1)
        scale = n_classes[:, 0].log2().clamp(min=1).sqrt()
        return (losses / scale).mean(), is_right.float().mean()

    def _doubt(self, model: ClassRound, rows: Placed) -> torch.Tensor:
        best = torch.as_tensor(model.logits(rows)).softmax(1).topk(2, dim=1).values
        return 1 - best[:, 0] + best[:, 1]
