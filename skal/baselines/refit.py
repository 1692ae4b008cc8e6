"""Fit the user's estimator again, on some of the labelled rows."""

from skal._arrays import Positions
from skal.inputs.estimators import Adapter, TooFewLabelsError, adapt, blank_clone, fit_clone
from skal.inputs.rows import take
from skal.strategy.request import Request


def refit(request: Request, rows: Positions) -> Adapter | None:
    """Return a fitted clone that can score any pool row, or `None` if the rows are too few."""
    template, labels = blank_clone(request.estimator), request.target.write(request.labels[rows])
    try:
        return adapt(fit_clone(template, take(request.labelled, rows), labels))
    except TooFewLabelsError:
        return None
