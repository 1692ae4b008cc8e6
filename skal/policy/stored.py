"""Weights with their record, and the file format that pool and stream policies share."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from skal._files import write_atomically
from skal.policy.layers import Weights
from skal.policy.migrations import from_format_1

FORMAT_VERSION = 2


class PolicyFileError(ValueError):
    """A file is not a policy that this version of skal can read."""


@dataclass(frozen=True, eq=False, repr=False)
class StoredPolicy:
    """A network's weights, and a record of how they were trained."""

    _kind: ClassVar[str]
    _networks: ClassVar[tuple[type, ...]]
    _shipped: ClassVar[Path]

    architecture: Any
    weights: Weights
    training: list[dict[str, Any]] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        shapes = {name: array.shape for name, array in self.weights.items()}
        if shapes != self.architecture.shapes():
            raise ValueError("its weights do not match its architecture")
        if not all(np.isfinite(array).all() for array in self.weights.values()):
            raise ValueError("its weights are not all finite")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the policy to ``path``. If that fails, a file already there is left as it was."""
        description = {
            "format_version": FORMAT_VERSION,
            "kind": self._kind,
            "network": type(self.architecture).__name__,
            "architecture": asdict(self.architecture),
            "training": self.training,
            "history": self.history,
            "sha256": digest(self.weights),
        }
        metadata = {"skal": json.dumps(description, separators=(",", ":"))}
        weights = {name: np.ascontiguousarray(array) for name, array in self.weights.items()}
        with write_atomically(Path(path)) as file:
            file.write(safetensors.numpy.save(weights, metadata))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a policy file, or the shipped policy of that name. No code in the file is run.

        Raises
        ------
        FileNotFoundError
            If there is no such file or shipped policy.
        PolicyFileError
            If the file is truncated or damaged, is not a skal policy, or needs a newer skal.
        """
        shipped = _files_in(cls._shipped)
        file = shipped.get(path, Path(path)) if isinstance(path, str) else Path(path)
        if not file.is_file():
            raise FileNotFoundError(
                f"{str(path)!r} is neither a file nor a shipped policy {list(shipped)}."
            )
        try:
            with safe_open(file, framework="numpy") as opened:
                description = _describe(file, opened.metadata(), cls._kind)
                weights = {name: opened.get_tensor(name) for name in opened.keys()}  # noqa: SIM118
            _check_intact(file, weights, description.get("sha256"))
            return cls.from_description(description, weights)
        except PolicyFileError:
            raise
        except SafetensorError as error:
            message = f"{file} is truncated, or is not a skal policy file ({error})."
            raise PolicyFileError(message) from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            message = f"{file} is damaged, or was written by a newer skal: {error}"
            raise PolicyFileError(message) from error

    @classmethod
    def from_description(cls, description: dict[str, Any], weights: Weights) -> Self:
        """Build a policy from what a file of any format holds."""
        if description["format_version"] == 1:
            from_format_1(description, weights)
        network = {kind.__name__: kind for kind in cls._networks}[description["network"]]
        sizes = {
            name: tuple(value) if isinstance(value, list) else value
            for name, value in description["architecture"].items()
        }
        return cls(network(**sizes), weights, description["training"], description["history"])

    @classmethod
    def resolve(cls, policy: Self | str | os.PathLike[str]) -> Self:
        """Accept a policy, a path or a shipped name. Shipped policies are read once and shared."""
        if isinstance(policy, cls):
            return policy
        if not isinstance(policy, str | os.PathLike):
            raise TypeError(
                f"policy must be a shipped name, a path or a {cls.__name__}, not {policy!r}."
            )
        return (
            _load_once(cls.load, policy) if policy in _files_in(cls._shipped) else cls.load(policy)
        )


def digest(weights: Weights) -> str:
    """Return the SHA-256 of the arrays' bytes, in the order of their names."""
    result = hashlib.sha256()
    for name in sorted(weights):
        result.update(np.ascontiguousarray(weights[name]).data)
    return result.hexdigest()


def _check_intact(file: Path, weights: Weights, expected: str | None) -> None:
    """Not every file has a digest, but training never leaves a run of zeros, and a crash does."""
    matrices = [array.tobytes() for array in weights.values() if array.ndim > 1]
    is_blank = not any(array.any() for array in weights.values() if array.ndim > 1)
    if expected is None:
        is_changed = any(bytes(min(64, len(one))) in one for one in matrices if one)
    else:
        is_changed = digest(weights) != expected
    if is_blank or is_changed:
        raise PolicyFileError(f"{file} is damaged: its weights were zeroed or changed.")


@cache
def _files_in(folder: Path) -> dict[str, Path]:
    return {file.stem: file for file in sorted(folder.glob("*.safetensors"))}


@cache
def _load_once(load: Any, name: str) -> Any:
    return load(name)


def _describe(file: Path, metadata: dict[str, str] | None, kind: str) -> dict[str, Any]:
    if not metadata or "skal" not in metadata:
        raise PolicyFileError(f"{file} is a safetensors file, but not a skal policy.")
    description: dict[str, Any] = json.loads(metadata["skal"])
    if description["format_version"] > FORMAT_VERSION:
        raise PolicyFileError(
            f"{file} has the newer format {description['format_version']}, and this skal reads "
            f"up to format {FORMAT_VERSION}. Upgrade skal."
        )
    if description["kind"] != kind:
        raise PolicyFileError(f"{file} holds a {description['kind']} policy, not a {kind} policy.")
    return description
