"""Let a long run survive being killed."""

import pickle
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from skal._checks import require
from skal._files import check_destination, write_atomically
from skal.policy.layers import Weights
from skal.policy.stored import digest

INTERVAL = 120.0  # seconds


class Checkpoint:
    """The file in which one run, described by ``identity``, keeps its progress."""

    def __init__(self, path: Path, identity: dict[str, Any]) -> None:
        check_destination(path)
        self._path, self._identity = path, identity
        self._saved_at = time.monotonic()

    def load(self) -> dict[str, Any] | None:
        """Return the progress last saved, if there is any."""
        if not self._path.exists():
            return None
        try:
            saved = torch.load(self._path, map_location="cpu", weights_only=True)
            identity, progress = saved["identity"], saved["progress"]
        except (EOFError, LookupError, OSError, RuntimeError, pickle.UnpicklingError) as error:
            raise ValueError(f"{self._path} is not a checkpoint of skal's training.") from error
        differences = [key for key, value in self._identity.items() if identity.get(key) != value]
        require(
            not differences,
            f"{self._path} is the checkpoint of another run, which differs in {differences}; "
            "delete it to start afresh",
        )
        return dict(progress)

    @property
    def due(self) -> bool:
        """Whether enough work has been done to be worth saving."""
        return time.monotonic() - self._saved_at >= INTERVAL

    def save(self, progress: dict[str, Any]) -> None:
        """Replace the file. A kill at any moment leaves the old one or the new one."""
        with write_atomically(self._path) as file:
            torch.save({"identity": self._identity, "progress": progress}, file)
        self._saved_at = time.monotonic()


def fingerprint_run(data: Iterable[NDArray[Any]], weights: Weights) -> dict[str, str]:
    """Identify the data that a run learns from, and the weights that it starts from."""
    arrays = {f"{index:09}": array for index, array in enumerate(data)}
    return {"data": digest(arrays), "first weights": digest(weights)}
