"""Play out active learning on a batch of tasks, with picks that follow the model being trained."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.random import Generator

from skal.models.architecture import Architecture
from skal.models.experts import Placed
from skal.models.space import spans_of
from skal.policy.layers import Weights
from skal.training.classifier.batches import N_TEST, Batch, TaskMaker

SHORTLIST = 128  # rows to choose among, beyond those wanted
MAX_PICKS = 160
SCOUT_SHARE = 0.2  # of each scouting round's loss, beside the last round's
# Each style of picking weighs a row's doubt for the shortlist; and then the doubt that it would
# newly cover, its own doubt, luck, and its distance from the labels.
STYLES = {
    "random": [0, 0, 0, 1, 0],
    "doubtful": [50, 0, 1, 0.01, 0],
    "herding": [0, 1, 0, 0.01, 0],
    "doubtful herding": [3, 1, 1.5, 0.1, 0],
    "remote": [2, 0.3, 0.5, 0.05, 1],
}


class Episodes(ABC):
    """A batch of tasks that all gain labels at the same pace."""

    name: ClassVar[str]
    maker: ClassVar[type[TaskMaker]]
    fewest_labels: ClassVar[int]
    style_shares: ClassVar[dict[str, float]]

    def __init__(self, batch: Batch, rng: Generator, device: str) -> None:
        self._rng, self._widths, self._n_sample = rng, batch.widths, batch.n_sample
        self._columns: Any = torch.tensor(batch.columns, device=device).float()
        self._words: Any = None if batch.words is None else torch.tensor(batch.words, device=device)
        self._traits: Any = torch.tensor(batch.traits, device=device)
        self._facts: Any = torch.tensor(batch.facts, device=device)
        self._y: Any = self._read_labels(torch.tensor(batch.y, device=device))
        self._size, n_rows, n_classes = self._y.shape
        self._n_candidates = n_rows - N_TEST
        styles = rng.choice(list(self.style_shares), self._size, p=list(self.style_shares.values()))
        self._style = torch.tensor([STYLES[name] for name in styles], device=device).float()
        self._full_until = max(80, 3 * n_classes)
        is_long = n_classes > 30 or rng.random() < 0.2
        self._budget = min(700 if is_long else 240, int(0.85 * self._n_candidates))
        self._asked = torch.zeros((self._size, 0), dtype=torch.long, device=device)
        n_first = int(rng.integers(self.fewest_labels, 13)) + n_classes // 5
        self._pick(torch.ones((self._size, self._n_candidates), device=device), n_first)
        self.is_over = False

    def step(self, architecture: Architecture, weights: Weights) -> tuple[torch.Tensor, float]:
        """Fit to the labels so far, and pick more. Return the test rows' loss and score."""
        n_labels = self._asked.shape[1]
        self._keep_first(round(self._size * min(1, (self._full_until / n_labels) ** 1.3) + 0.5))
        asked = self._asked[:, torch.as_tensor(self._rng.permutation(n_labels))]
        tasks = torch.arange(len(asked), device=asked.device)[:, None]
        words = None if self._words is None else self._words[tasks, asked].float()
        rows = Placed(self._columns, words)
        among = None if words is None else words.gather(2, asked[:, None].expand(-1, n_labels, -1))
        labelled = Placed(self._columns[tasks, asked], among)
        known = {"widths": self._widths, "traits": self._traits, "facts": self._facts}
        known |= {"labelled": labelled, "weights": self._y.new_ones(asked.shape)}
        *scouts, model = self._fit(
            architecture, weights, known, self._y[tasks, asked], rows[: self._n_sample]
        )
        loss, score = self._loss(model, rows[-N_TEST:])
        for scout in scouts:
            loss = loss + SCOUT_SHARE * self._loss(scout, rows[-N_TEST:])[0]

        count = min(int(n_labels * self._rng.uniform(0.3, 0.8)) + 1, MAX_PICKS)
        self.is_over = n_labels + count > self._budget
        if not self.is_over:
            with torch.no_grad():
                self._pick(self._doubt(model, rows[: self._n_candidates]), count)
        return loss, float(score)

    @abstractmethod
    def _read_labels(self, y: torch.Tensor) -> torch.Tensor:
        """Turn ``(tasks, rows)`` labels into ``(tasks, rows, outputs)`` floats."""

    @abstractmethod
    def _fit(
        self, architecture: Architecture, weights: Weights, known: Any, y: Any, sample: Placed
    ) -> list[Any]:
        """Return every round. ``known`` holds the fields of a `Task` other than the two given."""

    @abstractmethod
    def _loss(self, model: Any, test: Placed) -> tuple[torch.Tensor, torch.Tensor]:
        """Return a round's loss and score on the test rows."""

    @abstractmethod
    def _doubt(self, model: Any, rows: Placed) -> torch.Tensor:
        """Return ``(tasks, rows)``, from 0 for a row that the model is sure of, up to 1."""

    def _keep_first(self, count: int) -> None:
        """Drop tasks as labels grow, so that steps cost about the same."""
        for name in ("_columns", "_words", "_traits", "_facts", "_y", "_style", "_asked"):
            if getattr(self, name) is not None:
                setattr(self, name, getattr(self, name)[:count])

    def _pick(self, doubt: torch.Tensor, count: int) -> None:
        """Pick from a shortlist, by the doubt that a row would newly cover, and by its own."""
        focus, by_cover, by_doubt, by_luck, by_distance = self._style.T[..., None]
        log_doubt = (doubt + 1e-4).log().nan_to_num()
        merit = (focus * log_doubt + self._luck(doubt)).scatter(1, self._asked, -torch.inf)
        n_left = self._n_candidates - self._asked.shape[1]
        listed = merit.topk(min(SHORTLIST + count, n_left)).indices
        tasks = torch.arange(len(listed), device=listed.device)[:, None]
        span = spans_of(self._widths)["components"]
        known = self._columns[..., span][tasks, torch.cat([listed, self._asked], dim=1)]
        known = known * self._traits[:, None, span, 0].sqrt()
        likeness = (-(torch.cdist(known, known[:, : listed.shape[1]]) ** 2)).clamp(min=-30).exp()
        likeness, of_asked = likeness[:, : listed.shape[1]], likeness[:, listed.shape[1] :]
        covered = of_asked.amax(1, keepdim=True) if of_asked.numel() else 0 * likeness[:, :1]
        doubt, log_doubt = doubt.gather(1, listed)[:, None], log_doubt.gather(1, listed)
        merit, picks = by_doubt * log_doubt + by_luck * self._luck(log_doubt), []
        for _ in range(count):
            gain = (doubt @ (likeness - covered).relu_().mT)[:, 0].add_(1e-6).log_().nan_to_num_()
            distance = (1.001 - covered[:, 0]).log_().nan_to_num_()
            picks.append((merit + by_cover * gain + by_distance * distance).argmax(1, keepdim=True))
            merit.scatter_(1, picks[-1], -torch.inf)
            covered = torch.maximum(covered, likeness[tasks, picks[-1]])
        self._asked = torch.cat([self._asked, listed.gather(1, torch.cat(picks, dim=1))], dim=1)

    def _luck(self, like: torch.Tensor) -> torch.Tensor:
        return torch.tensor(
            self._rng.gumbel(size=like.shape).astype(np.float32), device=like.device
        )
