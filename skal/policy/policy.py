"""A trained policy, and the file that holds one."""

import json
import os
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from skal._arrays import Array
from skal._files import write_atomically
from skal.policy.network import Architecture, Weights, forward, read
from skal.state import Observation

FORMAT_VERSION = 1
SHIPPED = Path(__file__).with_name("shipped")


class PolicyFileError(ValueError):
    """A file is not a policy that this version of skal can read."""


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """A query policy: a network's weights, and a record of how they were trained.

    Get one from `fit_policy` or `Policy.load`, and hand it to `MetaRLQueryStrategy`.

    Attributes
    ----------
    architecture : Architecture
        Layer sizes, and the names of the expert features that the network reads.
    weights : dict of str to ndarray
    training : list of dict
        One record for each `fit_policy` call behind the weights, oldest first: data set names,
        estimators, settings and seed.
    history : list of dict
        One record for each training iteration; ``pandas.DataFrame(policy.history)`` tabulates it.

    Examples
    --------
    >>> from skal import Policy
    >>> policy = Policy.load("default")
    >>> len(policy.training[0]["datasets"])
    128
    """

    architecture: Architecture
    weights: Weights
    training: list[dict[str, Any]] = field(default_factory=list)
    history: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        if {
            name: array.shape for name, array in self.weights.items()
        } != self.architecture.shapes():
            raise ValueError("its weights do not match its architecture")
        if not all(np.isfinite(array).all() for array in self.weights.values()):
            raise ValueError("its weights are not all finite")

    def __repr__(self) -> str:
        size = sum(array.size for array in self.weights.values())
        n_iter = sum(call.get("n_warm_iter", 0) + call.get("n_iter", 0) for call in self.training)
        return f"<Policy: {size:,} weights, {n_iter:,} training iterations>"

    def score(self, seen: Observation) -> Array:
        """Return a score for each pool row, ``(episodes, rows)``; the highest is the pick."""
        return forward(self.architecture, self.weights, read(self.architecture, seen))[0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the policy to ``path``. If that fails, a file already there is left as it was."""
        description = {
            "format_version": FORMAT_VERSION,
            "kind": "pool",
            "architecture": asdict(self.architecture),
            "training": self.training,
            "history": self.history,
        }
        metadata = {"skal": json.dumps(description, separators=(",", ":"))}
        weights = {name: np.ascontiguousarray(array) for name, array in self.weights.items()}
        with write_atomically(Path(path)) as file:
            file.write(safetensors.numpy.save(weights, metadata))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Policy":
        """Read a policy file, or the shipped policy of that name. No code in the file is run.

        Raises
        ------
        FileNotFoundError
            If there is no such file or shipped policy.
        PolicyFileError
            If the file is truncated, is not a skal policy, or needs a newer skal.
        """
        file = _shipped_files().get(path, Path(path)) if isinstance(path, str) else Path(path)
        if not file.is_file():
            raise FileNotFoundError(
                f"{str(path)!r} is neither a file nor a shipped policy {list(_shipped_files())}."
            )
        try:
            with safe_open(file, framework="numpy") as opened:
                description = _describe(file, opened.metadata())
                weights = {name: opened.get_tensor(name) for name in opened.keys()}  # noqa: SIM118
            fields: dict[str, Any] = {
                name: tuple(value) if isinstance(value, list) else value
                for name, value in description["architecture"].items()
            }
            architecture = Architecture(**fields)
            return cls(architecture, weights, description["training"], description["history"])
        except PolicyFileError:
            raise
        except SafetensorError as error:
            message = f"{file} is truncated, or is not a skal policy file ({error})."
            raise PolicyFileError(message) from error
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            message = f"{file} is damaged, or was written by a newer skal: {error}"
            raise PolicyFileError(message) from error


PolicySource = Policy | str | os.PathLike[str]


def resolve_policy(policy: PolicySource) -> Policy:
    """Accept a policy, a path or a shipped name. Shipped policies are read once and shared."""
    if isinstance(policy, Policy):
        return policy
    if not isinstance(policy, str | os.PathLike):
        raise TypeError(f"policy must be a shipped name, a path or a Policy, not {policy!r}.")
    return _load_shipped(policy) if policy in _shipped_files() else Policy.load(policy)


@cache
def _shipped_files() -> dict[str, Path]:
    return {file.stem: file for file in sorted(SHIPPED.glob("*.safetensors"))}


@cache
def _load_shipped(name: str) -> Policy:
    return Policy.load(name)


def _describe(file: Path, metadata: dict[str, str] | None) -> dict[str, Any]:
    if not metadata or "skal" not in metadata:
        raise PolicyFileError(f"{file} is a safetensors file, but not a skal policy.")
    description: dict[str, Any] = json.loads(metadata["skal"])
    if description["format_version"] > FORMAT_VERSION:
        raise PolicyFileError(
            f"{file} has the newer format {description['format_version']}, and this skal reads "
            f"up to format {FORMAT_VERSION}. Upgrade skal."
        )
    if description["kind"] != "pool":
        raise PolicyFileError(f"{file} holds a {description['kind']} policy, not a pool policy.")
    return description
