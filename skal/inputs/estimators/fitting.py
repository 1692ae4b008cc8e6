"""Fit a copy of a classifier from any library, on however few labels there are."""

import inspect
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from skal._arrays import Floats
from skal._checks import ModelError, require
from skal._threads import Lock
from skal.inputs.estimators.adapter import Adapter, as_codes, declared_classes, unwrapped
from skal.inputs.estimators.parts import accept_new_categories, is_foreign, is_from, parts, rebuilt
from skal.inputs.estimators.stand_ins import COMFORTABLE, stand_ins
from skal.inputs.rows import Rows, take

Params = dict[str, Any]
_torch_seed_lock = Lock()


class TooFewLabelsError(ValueError):
    """The estimator would take these rows, but needs more of them first."""


def fit_clone(
    estimator: Any,
    X: Rows,
    y: NDArray[Any],
    seed: int = 0,
    weights: Mapping[str, Floats] | None = None,
    **fit_params: Any,
) -> Any:
    """Fit a clone of ``estimator``. If it takes only codes for labels, it comes in an `Adapter`.

    Nearest neighbours, calibration and grid searches all fail on very few labels, which is no
    fault in the input. A failure is put down to that if the estimator fits any of the `stand_ins`.
    ``weights`` holds the fit parameters that have a value for each row.

    Raises
    ------
    TooFewLabelsError
    """
    weights = weights or {}
    counts = np.unique(y, return_counts=True)[1]
    if len(counts) < 2:
        raise TooFewLabelsError("it needs two classes, and the labels hold only one class")
    try:
        return _fit(estimator, X, y, seed, {**fit_params, **weights})
    except (ImportError, ModelError):  # more labels would not help
        raise
    except Exception as error:
        for rows, labels in stand_ins(X, y) if counts.min() < COMFORTABLE else ():
            equal_weights = dict.fromkeys(weights, np.ones(len(labels)))
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                _fit(estimator, rows, labels, seed, {**fit_params, **equal_weights})
                break
        else:
            raise
        raise TooFewLabelsError(str(error)) from error


def split_weights(estimator: Any, fit_params: Params) -> tuple[Params, Params]:
    """Part the rows' weights from the other fit parameters. A pipeline's go to its last step."""
    weights = {
        name: values
        for name, values in fit_params.items()
        if name.rpartition("__")[2] == "sample_weight" and values is not None
    }
    others = {name: value for name, value in fit_params.items() if "sample_weight" not in name}
    if "sample_weight" in weights and not get_config()["enable_metadata_routing"]:
        prefix, model = "", unwrapped(estimator)
        while isinstance(model, Pipeline):
            prefix, model = f"{prefix}{model.steps[-1][0]}__", model.steps[-1][1]
        takes = inspect.signature(model.fit).parameters.values()
        require(
            any(one.name == "sample_weight" or one.kind is one.VAR_KEYWORD for one in takes),
            f"{type(model).__name__} takes no sample_weight",
        )
        weights[f"{prefix}sample_weight"] = weights.pop("sample_weight")
    return weights, others


def seeded_clone(estimator: Any, seed: int) -> Any:
    """Clone ``estimator``, giving ``seed`` to every part of it that has none."""
    model = blank_clone(estimator)
    if not hasattr(model, "get_params") or model is estimator:  # a frozen one is its own clone
        return model
    unseeded = {}
    for name, value in model.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            unseeded[name] = seed
        elif not hasattr(value, "get_params") and getattr(value, "random_state", 0) is None:
            # A splitter, of which the clone has its own copy.
            value.random_state = seed if getattr(value, "shuffle", True) else None
    return model.set_params(**unseeded) if unseeded else model


def blank_clone(estimator: Any) -> Any:
    """Return an unfitted copy, even if its constructor copies its arguments, as CatBoost's does."""
    estimator = unwrapped(estimator)
    try:
        return clone(estimator, safe=False)
    except RuntimeError:
        if isinstance(estimator, list | tuple):
            return type(estimator)(map(blank_clone, estimator))
        params = estimator.get_params(deep=False)
        return type(estimator)(**{name: blank_clone(value) for name, value in params.items()})


def _fit(estimator: Any, X: Rows, y: NDArray[Any], seed: int, fit_params: Params) -> Any:
    """Fit on the labels as they are or, if another library refuses those, on codes for them."""
    estimator = unwrapped(estimator)
    inside = parts(estimator)
    uses_torch = any(is_from(part, "skorch") for part in inside)

    def attempt(targets: NDArray[Any], classes: NDArray[Any] | None) -> Any:
        model = rebuilt(seeded_clone(estimator, seed), _open_to_new_categories)
        with _seeded_torch(seed) if uses_torch else nullcontext():
            model.fit(X, targets, **fit_params)
            adapter = Adapter(model, classes)
            adapter.logits(take(X, slice(1)))
        return model if classes is None else adapter

    if not any(map(is_foreign, inside)):
        return attempt(y, None)
    if declared_classes(estimator) is None:
        with suppress(Exception):
            model = attempt(y, None)
            if _same_labels(np.asarray(model.classes_), y):
                return model
    codes, classes = as_codes(estimator, y)
    if uses_torch and len(classes) == 2:
        with suppress(Exception):  # torch's losses for one output want floats
            return attempt(codes.astype(np.float32), classes)
    return attempt(codes, classes)


def _same_labels(classes: NDArray[Any], y: NDArray[Any]) -> bool:
    """Say whether ``classes`` holds every label, as the same type: not 1 for True."""
    return {(type(label), label) for label in y.tolist()} <= {
        (type(label), label) for label in classes.tolist()
    }


def _open_to_new_categories(part: Any, is_output: bool) -> Any:
    """Leave an encoder alone if it was told its categories: then another really is an error."""
    is_told = not isinstance(getattr(part, "categories", "auto"), str)
    return part if is_told else accept_new_categories(part)


@contextmanager
def _seeded_torch(seed: int) -> Iterator[None]:
    """Networks draw from torch's global generator. Seed it, and put it back afterwards."""
    torch = sys.modules["torch"]
    with _torch_seed_lock, torch.random.fork_rng():
        torch.manual_seed(seed)
        yield
