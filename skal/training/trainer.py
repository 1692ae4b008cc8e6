"""The one trainer: it runs algorithms in turn, with a progress bar and checkpoints."""

import json
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from skal._progress import ProgressBar
from skal._threads import one_blas_thread
from skal.policy.layers import Weights
from skal.policy.stored import StoredPolicy
from skal.training.checkpoint import Checkpoint, fingerprint_run

Record = dict[str, Any]


class Algorithm(Protocol):
    """A way of improving weights."""

    name: str

    def iterate(self, remaining: float) -> Record:
        """Gather experience and learn, with this share of the run to go. Return a record."""

    def weights(self) -> Weights:
        """Return a copy of the weights so far."""

    def snapshot(self) -> Record:
        """Return all that `restore` needs, as tensors and plain values."""

    def restore(self, snapshot: Record) -> None:
        """Go back to a `snapshot`."""


@one_blas_thread()
def train[Trained: StoredPolicy](
    start: Trained,
    stages: Sequence[tuple[Callable[[Weights], Algorithm], int]],
    rng: np.random.Generator,
    record: Record,
    data: Iterable[NDArray[Any]],
    checkpoint: str | os.PathLike[str] | None = None,
    verbose: bool = False,
) -> Trained:
    """Run each stage's algorithm for its number of iterations, from the weights before it.

    ``rng`` is the one generator that they draw from. ``record`` describes the run, and with the
    ``data`` tells its checkpoint from another's.
    """
    # As it will read back from a file, so that what JSON cannot hold fails now.
    record = json.loads(json.dumps(record, default=lambda number: number.item()))
    store = saved = None
    if checkpoint is not None:
        store = Checkpoint(Path(checkpoint), record | fingerprint_run(data, start.weights))
        saved = store.load()
    history: list[Record] = saved["history"] if saved else []
    weights, before = start.weights, 0
    for make_algorithm, n_iter in stages:
        algorithm = make_algorithm(weights)
        if saved and saved["stage"] == algorithm.name:
            algorithm.restore(saved["algorithm"])
            rng.bit_generator.state = saved["rng"]
        first = min(len(history) - before, n_iter)
        hidden = not verbose or first == n_iter
        bar = ProgressBar(
            range(first, n_iter), algorithm.name, n_iter, initial=first, disable=hidden
        )
        for done in bar:
            history.append(algorithm.iterate(remaining=1 - done / n_iter))
            recent = np.mean([one["score"] for one in history[-100:]])
            bar.set_postfix_str(f"score {recent:.3f}", refresh=False)
            if store and (store.due or done + 1 == n_iter):
                progress = {"stage": algorithm.name, "algorithm": algorithm.snapshot()}
                store.save(progress | {"history": history, "rng": rng.bit_generator.state})
        weights, before = algorithm.weights(), before + n_iter
    training = [*start.training, record]
    return replace(start, weights=weights, training=training, history=start.history + history)
