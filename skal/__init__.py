"""Active learning for scikit-learn and modAL: a good model from few labels."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from skal._public import *  # noqa: F403

__version__ = "0.4.0"


def __getattr__(name: str) -> Any:
    # Names are imported at first use, so that `skal --help` need not wait for scikit-learn.
    if name != "__all__" and find_spec(f"skal.{name}"):
        return import_module(f"skal.{name}")
    public = import_module("skal._public")
    if name not in ("__all__", *public.__all__):
        raise AttributeError(f"module 'skal' has no attribute {name!r}")
    return getattr(public, name)


def __dir__() -> list[str]:
    return [*globals(), *__getattr__("__all__")]
