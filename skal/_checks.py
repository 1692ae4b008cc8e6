"""Checks on plain arguments."""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping
from importlib.util import find_spec
from numbers import Integral
from typing import Any

import numpy as np


class ModelError(ValueError):
    """A pretrained model cannot be found, fetched or run."""


def require(condition: object, message: str) -> None:
    """Raise `ValueError` unless ``condition`` holds."""
    if not condition:
        raise ValueError(f"{message}.")


def require_count(name: str, value: object, minimum: int) -> None:
    """Insist on a whole number of at least ``minimum``."""
    whole = isinstance(value, Integral) and not isinstance(value, bool)
    require(
        whole and value >= minimum,  # type: ignore[operator]
        f"{name} must be a whole number of at least {minimum}, not {value!r}",
    )


def require_extra(purpose: str, extra: str, *modules: str) -> None:
    """Name the extra to install if any of its ``modules`` is missing."""
    if missing := [name for name in modules if find_spec(name) is None]:
        raise ImportError(
            f"{purpose} needs {' and '.join(missing)}, from skal's '{extra}' extra. "
            f"In your clone of skal, run: pip install '.[{extra}]'"
        )


def parameters_of(function: Callable[..., Any]) -> Mapping[str, inspect.Parameter]:
    """Return the parameters, also if their annotations name what only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF).parameters


def resolve_seed(random_state: int | None) -> int:
    """Return the seed, or a fresh one for `None`. Global random state is never used."""
    if random_state is None:
        return int(np.random.default_rng().integers(2**32))
    require_count("random_state", random_state, 0)
    return int(random_state)
