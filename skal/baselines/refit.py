"""Fit the user's classifier again, on some of the labelled rows."""

from skal._arrays import Positions
from skal.inputs.estimators import Adapter, TooFewLabelsError, adapt, blank_clone, fit_clone
from skal.inputs.rows import take
from skal.strategy.request import Request


def refit(request: Request, rows: Positions) -> Adapter | None:
    """Return a fitted clone that can score any pool row, or `None` if the rows are too few."""
    template = blank_clone(request.estimator)
    try:
        return adapt(fit_clone(template, take(request.labelled, rows), request.labels[rows]))
    except TooFewLabelsError:
        return None
