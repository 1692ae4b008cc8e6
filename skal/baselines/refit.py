"""Fit the user's classifier again, on some of the labelled rows."""

from typing import Any

from skal.inputs.categories import tolerate_new_categories
from skal.inputs.committee import Consensus
from skal.inputs.estimator import TooFewLabelsError, fit_clone
from skal.inputs.rows import take
from skal.state.sample import Positions
from skal.strategy.request import Request


def refit(request: Request, rows: Positions) -> Any:
    """Return a fitted clone that can score any pool row, or `None` if the rows are too few."""
    estimator = request.estimator
    template = estimator.members[0] if isinstance(estimator, Consensus) else estimator
    try:
        model = fit_clone(template, take(request.labelled, rows), request.labels[rows])
    except TooFewLabelsError:
        return None
    return tolerate_new_categories(model)
