"""Ask what a forecaster, or a metric written by the meta-network, would add to the policy's picks.

    python examples/benchmarks/second_opinions.py TRAIN_FOLDER VALIDATION_FOLDER

The shipped policy plays episodes. At some of their states, the classifier is refitted with each of
24 candidates' true labels. A small network then learns to correct the policy's scores from further
features, and is judged on other tables by the test score that its favourite candidate brings.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from folders import read_folder
from joblib import Memory
from scipy.stats import sem
from torch import Tensor, nn

from skal import FewLabelClassifier, Policy, TrainingSettings
from skal.encoding.scaling import unit_columns
from skal.features import RichState
from skal.features.histograms import EMBEDDING_SIZE
from skal.features.surrogates import NOISE
from skal.features.top_two import softmax
from skal.training.episodes import Episodes
from skal.training.methods import find_method
from skal.training.settings import MANY, Situation
from skal.training.simulator import simulator_for
from skal.training.simulator.base import pad_columns
from skal.training.tables import read_tables
from skal.training.tasks import Tasks, TaskSampler

BUDGET, TASKS, CANDIDATES, STATES = 20, 16, 24, 5
SITUATIONS = (
    Situation(5),
    Situation(2, head_start=(8, 60)),
    Situation(2, classes=MANY, head_start=(0, 60)),
)
Batch = dict[str, Tensor]


def collect(folder: Path, n_batches: int, seed: int) -> list[list[Batch]]:
    """Return `STATES` states of each of so many batches of episodes."""
    rng, policy = np.random.default_rng(seed), Policy.load("default")
    tables = read_tables(read_folder(folder), 2 * (BUDGET + 4))
    settings = replace(TrainingSettings(), situations=SITUATIONS)
    sampler = TaskSampler(tables, list(find_method("default").estimators), BUDGET, settings, rng)
    return [play(policy, sampler.draw(TASKS), rng) for _ in range(n_batches)]


def play(policy: Policy, tasks: Tasks, rng: np.random.Generator) -> list[Batch]:
    episodes = Episodes(policy.architecture.state, tasks, 1, BUDGET, "blend")
    (count, seen), n = tasks.mass.shape, tasks.n_labelled
    forecaster = FewLabelClassifier()
    forecaster = simulator_for(forecaster)(forecaster, tasks.X, tasks.y, tasks.n_classes, seen)
    columns = pad_columns([unit_columns(X[:seen]) for X in tasks.X])
    columns = (columns - columns.mean(1, keepdims=True)) / (columns.std(1, keepdims=True) + 0.05)
    each, train = np.arange(count), np.tile(np.arange(n), (count, 1))
    kept, batches = rng.choice(BUDGET, STATES, replace=False), []
    for step in range(BUDGET):
        state = episodes.state
        inputs = policy.architecture.read(observed := state.observe())
        scores = np.where(episodes.available, policy.score(observed), -np.inf)
        if step in kept:
            keys = scores / 2 + rng.gumbel(size=scores.shape)
            margins = np.where(episodes.available, observed.row_features["margin"], np.inf)
            keys[each, scores.argmax(1)], keys[each, margins.argmin(1)] = 1e3, 1e4
            tried = np.argsort(-keys, axis=1)[:, : min(CANDIDATES, episodes.available.sum(1).min())]
            gains = 100 * episodes.look_ahead(tried)
            members = np.eye(tasks.n_classes, dtype=np.float32)[tasks.y[:, :seen]]
            chances = softmax(forecaster.logits(each, train, n, seen))
            at = each[:, None], tried
            calls = state._calls
            batch = {
                "gains": gains - gains[:, :1],  # over margin sampling's pick, which is first
                "scores": scores[at],
                "rows": inputs.rows.mT[at],
                "pool": inputs.pool,
                "forecast": forecast_features(state, chances)[at],
                "truth": forecast_features(state, members[:, n:].mT)[at],
                "tried": tried,
                "columns": columns[:, n:],
                "embeddings": inputs.embeddings,
                "varying": inputs.varying[..., 0],
                "labelled": columns[each[:, None], train],
                "members": members[each[:, None], train],
                "contrast": calls.top.contrast.mT,
                "boundary": calls.boundary,
            }
            batches.append({name: torch.tensor(np.array(one)) for name, one in batch.items()})
        picks = scores.argmax(axis=1)
        train = np.c_[train, picks + n]
        episodes.step(picks)
    return batches


def forecast_features(state: RichState, chances: np.ndarray) -> np.ndarray:
    """Compare ``(episodes, classes, rows)`` chances with the classifier's calls.

    A pull says how far a row's label would move the close calls that the forecast disputes.
    """
    calls, covariance = state._calls, state._surrogates.covariance
    top, weights = calls.top, calls.weights[..., None]
    neglect = np.log((chances @ weights + 0.02) / (top.first @ weights + 0.02))
    support = (chances * top.contrast).sum(1)
    features = [2 * support, 2 * (chances * top.first).sum(1) - 1, 2 * chances.max(1) - 1]
    features += [(neglect * one).sum(1) for one in (chances, top.contrast, chances - top.first)]
    gain = 1 / (np.einsum("ekii->eki", covariance) + NOISE)
    for near in calls.boundary, calls.weights:
        moved = (top.contrast * (support * near)[:, None])[:, None] @ covariance
        for push in chances - (top.first + top.second) / 2, chances - top.first, top.contrast:
            pull = (moved * push[:, None]).sum(2) * gain
            features += list((pull / (pull.std(-1, keepdims=True) + 1e-3)).swapaxes(0, 1))
    return np.stack(features, axis=-1).clip(-4, 4)


class Metric(nn.Module):
    """Gaussian processes whose column weights are written from each column's histograms."""

    def __init__(self) -> None:
        super().__init__()
        self.write = nn.Sequential(nn.Linear(EMBEDDING_SIZE, 32), nn.ReLU(), nn.Linear(32, 2))

    def forward(self, batch: Batch, is_flat: bool) -> Tensor:
        """Return each process's support, variance, reduction and pull, for the candidates."""
        written = self.write(batch["embeddings"] * (not is_flat)).mT
        weights = (3 * written - 1e4 * (1 - batch["varying"][:, None])).softmax(-1)
        n, each = batch["labelled"].shape[1], torch.arange(len(weights))[:, None]
        rows = torch.cat([batch["labelled"], batch["columns"]], 1)[:, None]
        rows = rows * (weights[:, :, None] + 1e-8).sqrt()
        own = torch.cat([rows[:, :, :n], rows[each, :, n + batch["tried"]].transpose(1, 2)], 2)
        products, norms = own @ rows.mT, (rows**2).sum(-1)
        smooth = (
            2 * products[:, 1] - norms[:, 1, None] - (own[:, 1] ** 2).sum(-1)[..., None]
        ).exp()
        prior = torch.stack([products[:, 0], smooth], 1) + 0.3
        solved = torch.linalg.solve(prior[:, :, :n, :n] + NOISE * torch.eye(n), prior[:, :, :n, n:])
        support = (solved.mT @ batch["members"][:, None] * batch["contrast"][:, None]).sum(-1)
        covariance = prior[:, :, n:, n:] - prior[:, :, n:, :n] @ solved
        index = batch["tried"][:, None].expand(-1, 2, -1)
        gain = 1 / (covariance.gather(3, index[..., None])[..., 0] + NOISE)
        doubt = (1 - torch.tanh(4 * support)) * batch["boundary"][:, None]
        pull = covariance @ (doubt[..., None] * batch["contrast"][:, None])
        pull = (pull * batch["contrast"][each, batch["tried"]][:, None]).sum(-1) * gain
        reduction = (covariance**2 @ batch["boundary"][:, None, :, None])[..., 0] * gain
        found = 2 * support.gather(2, index), -gain.log(), (reduction + 1e-4).log() / 2 + 2
        return torch.cat([*found, torch.asinh(20 * pull)], 1).mT


class Corrector(nn.Module):
    """Adds to the policy's scores. ``source`` names the further features that it reads."""

    def __init__(self, source: str, example: Batch) -> None:
        super().__init__()
        self.source, self.metric = source, Metric()
        width = self._read(example).shape[-1]
        self.linear, self.scale = nn.Linear(width, 1), nn.Parameter(torch.zeros(()))
        self.hidden = nn.Linear(width + example["pool"].shape[-1], 24)
        self.output = nn.Linear(24, 1)
        for layer in self.linear, self.output:
            nn.init.zeros_(layer.weight)

    def forward(self, batch: Batch) -> Tensor:
        """Return ``(states, candidates)`` scores."""
        rows = self._read(batch)
        both = torch.cat([rows, batch["pool"][:, None].expand(-1, rows.shape[1], -1) / 2], -1)
        change = self.linear(rows) + self.output(self.hidden(both).relu())
        return self.scale.exp() * batch["scores"] + change[..., 0]

    def _read(self, batch: Batch) -> Tensor:
        parts = [batch["rows"][..., :7]]  # the margins and posteriors
        if self.source.endswith("metric"):
            parts.append(self.metric(batch, is_flat=self.source.startswith("flat")))
        elif self.source in batch:
            parts.append(batch[self.source])
        return torch.cat(parts, -1).float()


def fit_corrector(source: str, batches: list[Batch], n_steps: int) -> Corrector:
    """Maximise the softmax-weighted gain, as the warm start does."""
    torch.manual_seed(0)
    model = Corrector(source, batches[0])
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    for step, at in enumerate(torch.randint(len(batches), (n_steps,))):
        optimiser.param_groups[0]["lr"] = 3e-3 * (1 - step / n_steps)
        gains = batches[at]["gains"] - batches[at]["gains"].mean(1, keepdim=True)
        log_policy = model(batches[at]).log_softmax(1)
        value = gains / (gains.std() + 1e-6) - 0.06 * log_policy
        optimiser.zero_grad()
        (-(log_policy.exp() * value).sum(1).mean()).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimiser.step()
    return model


@torch.no_grad()
def mean_gains(score: Callable[[Batch], Tensor], played: list[list[Batch]]) -> np.ndarray:
    """Return the favourites' mean gain in each batch of episodes."""

    def gain(batch: Batch) -> float:
        return batch["gains"].gather(1, score(batch).argmax(1, keepdim=True)).mean().item()

    return np.array([np.mean([gain(batch) for batch in batches]) for batches in played])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path)
    parser.add_argument("validation", type=Path)
    parser.add_argument("--batches", type=int, default=240, help="of episodes, to train on")
    parser.add_argument("--cache", default="build/second-opinions")
    args = parser.parse_args()
    torch.set_num_threads(1)
    cached = Memory(args.cache, verbose=0).cache(collect)
    training = [one for batches in cached(args.train, args.batches, 0) for one in batches]
    held_out = cached(args.validation, args.batches // 2, 1)
    base = mean_gains(lambda batch: batch["scores"], held_out)
    print(f"The policy's pick gains {base.mean():.2f} ± {sem(base):.2f} more than margin's.")
    print("| Further features | Gain beyond the policy's |")
    for source in "none", "flat metric", "written metric", "forecast", "truth":
        lead = mean_gains(fit_corrector(source, training, 4 * len(training)), held_out) - base
        print(f"| {source} | {lead.mean():+.2f} ± {sem(lead):.2f} |", flush=True)


if __name__ == "__main__":
    main()
