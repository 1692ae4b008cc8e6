"""The algorithm: one gradient step for each refit in a simulated run of active learning."""

import warnings
from collections.abc import Generator
from functools import lru_cache, partial
from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import joblib
import numpy as np

from skal._jobs import job, run_jobs
from skal.models import Architecture
from skal.policy.layers import Weights
from skal.training.classifier.batches import Batch, Source, TaskMaker
from skal.training.classifier.episodes import Episodes
from skal.training.optimiser import Optimiser

N_LIVE = 12  # batches in play at once, so that steps in a row differ in kind and in labels
GROUP = 24  # batches that are prepared together
WARM_UP = 0.03
WEIGHT_DECAY = 0.03


class Descent:
    """Lowers the test rows' loss, with the settings of `fit_classifier` in ``record``."""

    def __init__(
        self,
        episodes: type[Episodes],
        network: Architecture,
        sources: list[Source],
        record: dict[str, Any],
        rng: np.random.Generator,
        n_jobs: int | None,
        device: str,
        weights: Weights,
    ) -> None:
        self.name, self._episodes = episodes.name, episodes
        self._network, self._record, self._rng, self._device = network, record, rng, device
        self._optimiser, self._step = Optimiser(weights, WEIGHT_DECAY, device), 0
        self._batches_from = partial(_batches, episodes.maker, sources, record, n_jobs=n_jobs)
        self._batches = self._batches_from(0)
        self._live: dict[int, Episodes] = {}

    def iterate(self, remaining: float) -> dict[str, Any]:
        """Refit one batch of episodes on its labels so far, and take a step."""
        slot, live = int(self._rng.integers(N_LIVE)), self._live
        if slot not in live or live[slot].is_over:
            live[slot] = self._episodes(next(self._batches), self._rng, self._device)
        loss, score = live[slot].step(self._network, self._optimiser.weights)
        pace = _pace((self._step + 0.5) / self._record["n_iter"])
        self._optimiser.descend(loss, self._record["learning_rate"] * pace)
        self._step += 1
        return {"score": round(score, 4), "loss": round(loss.item(), 4)}

    def weights(self) -> Weights:
        """Return a copy of the weights so far."""
        return self._optimiser.arrays()

    def snapshot(self) -> dict[str, Any]:
        """Return all that `restore` needs."""
        return self._optimiser.snapshot() | {"step": self._step}

    def restore(self, snapshot: dict[str, Any]) -> None:
        """Go back to a `snapshot`, and go on with fresh tasks."""
        self._optimiser.restore(snapshot)
        self._step, self._batches = snapshot["step"], self._batches_from(snapshot["step"])


def _batches(
    maker: type[TaskMaker],
    sources: list[Source],
    record: dict[str, Any],
    first: int,
    n_jobs: int | None,
) -> Generator[Batch]:
    """Yield batches without end. Workers make the next group while this one is played."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        # Sending the data sets with every job would take longer than the job.
        joblib.dump(sources, path := Path(folder) / "sources")
        settings = maker, path, record["batch_size"], record["synthetic_share"]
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


def _draw(maker: type[TaskMaker], path: Path, *settings: Any) -> Batch:
    return maker.draw_batch(_load(path), *settings)


_load = lru_cache(maxsize=1)(joblib.load)


def _pace(done: float) -> float:
    """Rise quickly, then fall to zero."""
    return min(done / WARM_UP, 1.0, 1.3 * (1 - done))
