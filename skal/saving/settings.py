"""Estimators and strategies, stored as the name of a class and the arguments that build it."""

import os
from dataclasses import is_dataclass
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_selector
from sklearn.model_selection import BaseCrossValidator

from skal._checks import parameters_of
from skal.saving.values import Values

# Loading builds only skal's weights, and subclasses of these from these libraries.
_LIBRARIES = ("sklearn", "skal")
_BUILT = (BaseEstimator, BaseCrossValidator, make_column_selector)


class Unsaved(str):
    """Describes a setting that a file cannot hold, such as a function."""


class Settings(Values):
    """Also packs scikit-learn's and skal's estimators, without what they have learned."""

    def pack_setting(self, value: Any) -> Any:
        """Like `pack`, but what cannot be saved is described instead."""
        try:
            return self.pack(value)
        except TypeError, AttributeError:
            return self.pack(Unsaved(repr(value)[:200]))

    def unpack_setting(self, packed: Any) -> Any:
        """Like `unpack`, but a class that has since changed does not keep the labels shut in."""
        try:
            return self.unpack(packed)
        except (AttributeError, ImportError, TypeError) as error:
            return Unsaved(f"a setting that can be built ({error})")

    def pack_other(self, value: Any) -> Any:
        """Pack an object by its constructor's arguments."""
        kind = type(value)
        if isinstance(value, Unsaved):
            return {"type": "unsaved", "text": str(value)}
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, type) and issubclass(value, np.number):
            return {"type": "dtype", "text": value.__name__}
        if not _may_build(kind) or kind.__name__ == "FrozenEstimator":
            return super().pack_other(value)
        arguments = {
            name: getattr(value, name)
            for name, parameter in parameters_of(kind).items()
            # Defaults are left out, so that arguments which a library drops later do no harm.
            if not _is_default(getattr(value, name), parameter.default)
        }
        return {"type": "object", "class": _public_name(kind), "arguments": self.pack(arguments)}

    def unpack_other(self, fields: dict[str, Any]) -> Any:
        """Undo `pack_other`."""
        if fields["type"] == "unsaved":
            return Unsaved(fields["text"])
        if fields["type"] == "dtype":
            return np.dtype(fields["text"]).type
        module, _, name = fields["class"].rpartition(".")
        is_ours = module.partition(".")[0] in _LIBRARIES and "._" not in module
        kind = getattr(import_module(module), name) if is_ours else None
        if not (isinstance(kind, type) and _may_build(kind)):
            raise TypeError(f"{fields['class']} is not an estimator")
        fields["arguments"].pop("memory", None)  # a pipeline's cache is a folder of pickles
        return kind(**fields["arguments"])


def _may_build(kind: type) -> bool:
    is_weights = is_dataclass(kind) and kind.__module__.startswith(("skal.policy.", "skal.models."))
    return is_weights or (
        kind.__module__.partition(".")[0] in _LIBRARIES and issubclass(kind, _BUILT)
    )


def _is_default(value: Any, default: Any) -> bool:
    is_plain = type(value) is type(default) and isinstance(value, str | int | float)
    return value is default or (is_plain and value == default)


def _public_name(kind: type) -> str:
    """Return the shortest path to a class, which is the one that later releases keep."""
    parts = kind.__module__.split(".")
    homes = (".".join(parts[:end]) for end in range(1, len(parts) + 1))
    home = next(name for name in homes if getattr(import_module(name), kind.__name__, 0) is kind)
    return f"{home}.{kind.__name__}"
