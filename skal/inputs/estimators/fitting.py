"""Fit a copy of an estimator from any library, on however few labels there are."""

import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline

from skal._arrays import Floats
from skal._checks import ModelError, parameters_of, require
from skal._threads import Lock
from skal.inputs.estimators.adapter import NumberAdapter, unwrapped
from skal.inputs.estimators.checks import is_regressor
from skal.inputs.estimators.classes import ClassAdapter, as_codes, declared_classes
from skal.inputs.estimators.parts import accept_new_categories, is_foreign, is_from, parts, rebuilt
from skal.inputs.estimators.stand_ins import stand_ins
from skal.inputs.estimators.tags import TagAdapter, for_columns, takes_columns
from skal.inputs.rows import Rows, take
from skal.inputs.tags import TagForm, are_tags, as_marks

Params = dict[str, Any]
_torch_seed_lock = Lock()


class TooFewLabelsError(ValueError):
    """The estimator would take these rows, but needs more of them first."""


def fit_clone(
    estimator: Any,
    X: Rows,
    y: Any,
    seed: int = 0,
    weights: Mapping[str, Floats] | None = None,
    **fit_params: Any,
) -> Any:
    """Fit a clone of ``estimator`` on classes, numbers, or tags in any form.

    If it cannot take the labels as they are, it comes in an `Adapter`. ``weights`` holds the fit
    parameters that have a value for each row.

    Raises
    ------
    TooFewLabelsError
    """
    estimator, weights = unwrapped(estimator), weights or {}
    if is_regressor(estimator):
        _require_variety(y, "two different numbers")
        fit = partial(_fit_numbers, estimator, seed)
        return _patiently(fit, X, y, np.zeros(len(y)), weights, fit_params)
    if are_tags(y):
        return _fit_tags(estimator, X, y, seed, weights, fit_params)
    _require_variety(y, "two classes, and the labels hold only one class")
    return _patiently(partial(_fit_classes, estimator, seed), X, y, y, weights, fit_params)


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
        takes = parameters_of(model.fit).values()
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


def _require_variety(y: NDArray[Any], needs: str) -> None:
    if not (y != y[:1]).any():
        raise TooFewLabelsError(f"it needs {needs}")


def _patiently(
    fit: Callable[[Rows, Any, Params], Any],
    X: Rows,
    y: NDArray[Any],
    groups: NDArray[Any],
    weights: Mapping[str, Floats],
    fit_params: Params,
) -> Any:
    """Fit, and tell a lack of labels in any of the rows' ``groups`` from a real fault.

    Nearest neighbours, calibration and grid searches all fail on very few labels, which is no
    fault in the input. A failure is put down to that if the estimator fits any of the `stand_ins`.
    """
    try:
        return fit(X, y, {**fit_params, **weights})
    except ImportError, ModelError:  # more labels would not help
        raise
    except Exception as error:
        for rows, labels in stand_ins(X, y, groups):
            equal_weights = dict.fromkeys(weights, np.ones(len(labels)))
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                fit(rows, labels, {**fit_params, **equal_weights})
                break
        else:
            raise
        raise TooFewLabelsError(str(error)) from error


def _fitted(estimator: Any, seed: int, X: Rows, y: Any, fit_params: Params) -> Any:
    model = rebuilt(seeded_clone(estimator, seed), _open_to_new_categories)
    with _seeded_torch(seed) if _uses_torch(estimator) else nullcontext():
        model.fit(X, y, **fit_params)
    return model


def _fit_numbers(estimator: Any, seed: int, X: Rows, y: NDArray[Any], fit_params: Params) -> Any:
    targets = y.astype(np.float32)[:, None] if _uses_torch(estimator) else y
    model = _fitted(estimator, seed, X, targets, fit_params)
    NumberAdapter(model).predict(take(X, slice(1)))
    return model


def _fit_tags(
    estimator: Any, X: Rows, y: Any, seed: int, weights: Mapping[str, Floats], fit_params: Params
) -> Any:
    """Fit the tags that vary, as most classifiers refuse others: together, or one at a time."""
    if getattr(estimator, "reads_tags", False):
        return _fitted(estimator, seed, X, y, {**fit_params, **weights})
    form = TagForm.of(y)
    labels = form.read(y, X)
    _require_variety(labels, "two rows whose tags differ")
    marks = as_marks(labels, names := form.names(labels))
    shares = marks.mean(axis=0)
    varied = np.flatnonzero((shares > 0) & (shares < 1))
    # One-versus-rest would pass weights on only with metadata routing.
    member = estimator.estimator if weights and type(estimator) is OneVsRestClassifier else None
    if member is not None or not takes_columns(estimator):
        member, columns = estimator if member is None else member, marks.T[varied].astype(int)
        members = [fit_clone(member, X, one, seed, weights, **fit_params) for one in columns]
        return TagAdapter(blank_clone(estimator), form, names, shares, varied, members)
    varied = np.resize(varied, max(len(varied), 2))  # a single column would be read as classes

    def fit_together(rows: Rows, columns: NDArray[Any], params: Params) -> Any:
        model = _fitted(for_columns(estimator, varied), seed, rows, columns, params)
        adapter = TagAdapter(model, form, names, shares, varied, template=blank_clone(estimator))
        adapter.logits(take(rows, slice(1)))
        return adapter

    groups = np.unique(marks, axis=0, return_inverse=True)[1].ravel()
    return _patiently(fit_together, X, marks[:, varied].astype(int), groups, weights, fit_params)


def _fit_classes(estimator: Any, seed: int, X: Rows, y: NDArray[Any], fit_params: Params) -> Any:
    """Fit on the labels as they are or, if another library refuses those, on codes for them."""

    def attempt(targets: NDArray[Any], classes: NDArray[Any] | None) -> Any:
        model = _fitted(estimator, seed, X, targets, fit_params)
        adapter = ClassAdapter(model, classes)
        with _seeded_torch(seed) if _uses_torch(estimator) else nullcontext():
            adapter.logits(take(X, slice(1)))
        return model if classes is None else adapter

    if not any(map(is_foreign, parts(estimator))):
        return attempt(y, None)
    if declared_classes(estimator) is None:
        with suppress(Exception):
            model = attempt(y, None)
            if _same_labels(np.asarray(model.classes_), y):
                return model
    codes, classes = as_codes(estimator, y)
    if _uses_torch(estimator) and len(classes) == 2:
        with suppress(Exception):  # torch's losses for one output want floats
            return attempt(codes.astype(np.float32), classes)
    return attempt(codes, classes)


def _uses_torch(estimator: Any) -> bool:
    return "skorch" in sys.modules and any(is_from(part, "skorch") for part in parts(estimator))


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
