"""The training loop: one gradient step for each refit in a simulated run of active learning."""

import warnings
from collections.abc import Generator
from functools import lru_cache
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np
import torch
from tqdm.auto import tqdm

from skal._jobs import job, run_jobs
from skal.models.weights import ClassifierWeights
from skal.policy.layers import Weights
from skal.training.checkpoint import Checkpoint
from skal.training.classifier.episodes import Episodes
from skal.training.classifier.tasks import Batch, Source, draw_batch
from skal.training.optimiser import Optimiser

N_LIVE = 12  # batches in play at once, so that steps in a row differ in kind and in labels
GROUP = 24  # batches that are prepared together
WARM_UP = 0.03
WEIGHT_DECAY = 0.03
REPORT_EVERY = 50


def train(
    start: ClassifierWeights,
    sources: list[Source],
    record: dict[str, Any],
    n_jobs: int | None,
    checkpoint: Checkpoint | None,
    verbose: bool,
    device: str,
) -> tuple[Weights, list[dict[str, Any]]]:
    """Train with the settings in ``record``. Return the weights and the new history."""
    optimiser, n_iter = Optimiser(start.weights, WEIGHT_DECAY, device), record["n_iter"]
    saved = checkpoint.load() if checkpoint else None
    first, history = (saved["step"], saved["history"]) if saved else (0, [])
    if saved:
        optimiser.restore(saved["optimiser"])
    rng = np.random.default_rng([record["seed"], first])
    batches = _batches(sources, record, first, n_jobs)
    live: dict[int, Episodes] = {}
    recent = []
    bar = tqdm(range(first, n_iter), "classifier", n_iter, initial=first, disable=not verbose)
    for step in bar:
        slot = int(rng.integers(N_LIVE))
        if slot not in live or live[slot].is_over:
            live[slot] = Episodes(next(batches), rng, device)
        loss, accuracy = live[slot].step(start.architecture, optimiser.weights)
        optimiser.descend(loss, record["learning_rate"] * _pace((step + 0.5) / n_iter))
        recent.append((loss.item(), accuracy))
        if (step + 1) % REPORT_EVERY == 0 or step + 1 == n_iter:
            mean_loss, accuracy = np.mean(recent, axis=0).round(4).tolist()
            history.append({"step": step + 1, "loss": mean_loss, "accuracy": accuracy})
            bar.set_postfix_str(f"loss {mean_loss:.3f}", refresh=False)
            recent = []
            if checkpoint and (checkpoint.due or step + 1 == n_iter):
                state = optimiser.snapshot()
                checkpoint.save({"step": step + 1, "history": history, "optimiser": state})
    batches.close()
    return {name: _as_array(tensor) for name, tensor in optimiser.weights.items()}, history


def _batches(
    sources: list[Source], record: dict[str, Any], first: int, n_jobs: int | None
) -> Generator[Batch, None, None]:
    """Yield batches without end. Workers make the next group while this one is played."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        # Sending the data sets with every job would take longer than the job.
        joblib.dump(sources, path := Path(folder) / "sources")
        settings = path, record["batch_size"], record["synthetic_share"]
        jobs = (job(_draw, *settings, [record["seed"], first, index]) for index in count())
        size = min(GROUP, 1 + record["n_iter"] // 4)
        coming = run_jobs(list(islice(jobs, size)), n_jobs)
        try:
            while True:
                ready = list(coming)
                coming = run_jobs(list(islice(jobs, size)), n_jobs)
                yield from ready
        finally:
            with warnings.catch_warnings(action="ignore"):  # that unused jobs are cancelled
                del coming


def _draw(path: Path, *settings: Any) -> Batch:
    return draw_batch(_load(path), *settings)


_load = lru_cache(maxsize=1)(joblib.load)


def _pace(done: float) -> float:
    """Rise quickly, then fall to zero."""
    return min(done / WARM_UP, 1.0, 1.3 * (1 - done))


def _as_array(tensor: torch.Tensor) -> Any:
    return tensor.detach().cpu().numpy()
