"""Play out active learning on a batch of tasks, with picks that follow the model being trained."""

from typing import Any

import numpy as np
import torch
from numpy.random import Generator

from skal.models.architecture import Architecture
from skal.models.experts import Placed
from skal.models.network import Round, fit_rounds
from skal.models.space import spans_of
from skal.models.task import Task
from skal.policy.layers import Weights
from skal.training.classifier.tasks import N_TEST, Batch

SHORTLIST = 128  # rows to choose among, beyond those wanted
MAX_PICKS = 160
BALANCE = 0.06  # the share of the loss in which every class counts the same
# Ways to pick. Each weighs a row's doubt for the shortlist, then its coverage, its doubt and luck.
STYLES = torch.tensor([[0, 0, 0, 1], [50, 0, 1, 0.01], [0, 1, 0, 0.01], [3, 1, 1.5, 0.1]])
STYLE_SHARES = [0.2, 0.15, 0.25, 0.4]  # at random, by margin, by herding, and between those two


class Episodes:
    """A batch of tasks that all gain labels at the same pace."""

    def __init__(self, batch: Batch, rng: Generator, device: str) -> None:
        self._rng, self._widths, self._n_sample = rng, batch.widths, batch.n_sample
        self._columns: Any = torch.tensor(batch.columns, device=device).float()
        self._words: Any = None if batch.words is None else torch.tensor(batch.words, device=device)
        self._traits: Any = torch.tensor(batch.traits, device=device)
        self._facts: Any = torch.tensor(batch.facts, device=device)
        self._members: Any = torch.nn.functional.one_hot(
            torch.tensor(batch.y, device=device)
        ).float()
        self._size, n_rows, n_classes = self._members.shape
        self._n_candidates = n_rows - N_TEST
        self._style = STYLES[rng.choice(len(STYLES), self._size, p=STYLE_SHARES)].to(device)
        self._full_until = max(80, 3 * n_classes)
        is_long = n_classes > 30 or rng.random() < 0.2
        self._budget = min(700 if is_long else 240, int(0.85 * self._n_candidates))
        self._asked = torch.zeros((self._size, 0), dtype=torch.long, device=device)
        n_first = int(rng.integers(4, 13)) + n_classes // 5
        self._pick(torch.ones((self._size, self._n_candidates), device=device), n_first)
        self.is_over = False

    def step(self, architecture: Architecture, weights: Weights) -> tuple[torch.Tensor, float]:
        """Fit to the labels so far, and pick more. Return the test rows' loss and accuracy."""
        n_labels = self._asked.shape[1]
        self._keep_first(round(self._size * min(1, (self._full_until / n_labels) ** 1.3) + 0.5))
        asked = self._asked[:, torch.as_tensor(self._rng.permutation(n_labels))]
        tasks = torch.arange(len(asked), device=asked.device)[:, None]
        words = None if self._words is None else self._words[tasks, asked].float()
        rows = Placed(self._columns, words)
        among = None if words is None else words.gather(2, asked[:, None].expand(-1, n_labels, -1))
        labelled, members = Placed(self._columns[tasks, asked], among), self._members[tasks, asked]
        even, sample = members.new_ones(members.shape[:2]), rows[: self._n_sample]
        task = Task(self._widths, self._traits, self._facts, labelled, members, even, sample)
        *scouts, model = fit_rounds(architecture, weights, task)
        loss, accuracy = self._loss(model, task, rows[-N_TEST:])
        for scout in scouts:
            loss = loss + 0.2 * self._loss(scout, task, rows[-N_TEST:])[0]

        count = min(int(n_labels * self._rng.uniform(0.3, 0.8)) + 1, MAX_PICKS)
        self.is_over = n_labels + count > self._budget
        if not self.is_over:
            with torch.no_grad():
                best = (
                    torch.as_tensor(model.logits(rows[: self._n_candidates]))
                    .softmax(1)
                    .topk(2, dim=1)
                    .values
                )
                self._pick(1 - best[:, 0] + best[:, 1], count)
        return loss, float(accuracy)

    def _loss(self, model: Round, task: Task, test: Placed) -> tuple[torch.Tensor, torch.Tensor]:
        """Cross-entropy, over sqrt(log2 classes). A class with no label asks for an even guess."""
        log_chances = torch.as_tensor(model.logits(test)).log_softmax(1).mT
        truth, n_classes = self._members[:, -N_TEST:], torch.as_tensor(task.n_classes)
        present = task.present[:, None]
        is_known = (truth * present).sum(-1, keepdim=True)
        target = present * (truth + (1 - is_known) / n_classes[:, None])
        commonness = (truth * self._members.mean(1, keepdim=True)).sum(-1)
        rarity = 1 / (commonness + 0.02)
        weights = 1 - BALANCE + BALANCE * rarity / rarity.mean(1, keepdim=True)
        losses = -(weights * (target * log_chances).sum(-1)).mean(1)
        is_right = log_chances.argmax(-1) == truth.argmax(-1)
        scale = n_classes[:, 0].log2().clamp(min=1).sqrt()
        return (losses / scale).mean(), is_right.float().mean()

    def _keep_first(self, count: int) -> None:
        """Drop tasks as labels grow, so that steps cost about the same."""
        for name in ("_columns", "_words", "_traits", "_facts", "_members", "_style", "_asked"):
            if getattr(self, name) is not None:
                setattr(self, name, getattr(self, name)[:count])

    def _pick(self, doubt: torch.Tensor, count: int) -> None:
        """Pick from a shortlist, by the doubt that a row would newly cover, and by its own."""
        focus, by_cover, by_doubt, by_luck = self._style.T[..., None]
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
            picks.append(torch.addcmul(merit, by_cover, gain).argmax(1, keepdim=True))
            merit.scatter_(1, picks[-1], -torch.inf)
            covered = torch.maximum(covered, likeness[tasks, picks[-1]])
        self._asked = torch.cat([self._asked, listed.gather(1, torch.cat(picks, dim=1))], dim=1)

    def _luck(self, like: torch.Tensor) -> torch.Tensor:
        return torch.tensor(
            self._rng.gumbel(size=like.shape).astype(np.float32), device=like.device
        )
