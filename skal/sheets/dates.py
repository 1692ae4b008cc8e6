"""Read dates and times, as seconds."""

import re
import warnings

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats

_DATED = re.compile(r"\d[-/. ,]+\w+\.?[-/. ,]+\d|^\w{3,9}\.? \d{1,2}\w{0,2},? \d{4}")
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_NAMED = ("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y", "%Y/%m/%d")
_ORDERS = {
    "day-first": ("%d/%m/%Y", "%d/%m/%y", "%d-%m-%Y", "%d-%m-%y"),
    "month-first": ("%m/%d/%Y", "%m/%d/%y", "%m-%d-%Y", "%m-%d-%y"),
}
ORDERS = tuple(_ORDERS)


def read_dates(texts: list[str], order: str) -> Floats:
    """Read tidy texts, with 01/02/2024 in the given order. What is no date becomes NaN."""
    import pandas as pd

    seconds = np.full(len(texts), np.nan)
    left = np.flatnonzero([len(text) < 40 and _DATED.search(text) is not None for text in texts])
    days = (*_ORDERS[order], "%d.%m.%Y", "%d.%m.%y", *_NAMED)
    values = np.array(texts, dtype=object)

    def parse(some: NDArray[np.object_], form: str) -> Floats:
        with warnings.catch_warnings(action="ignore"):
            times = pd.to_datetime(some, format=form, errors="coerce", utc=True)
        # In nanoseconds, placeholders such as 9999-12-31 would overflow.
        moments = times.tz_localize(None).to_numpy().astype("datetime64[ms]")
        return np.asarray((moments - np.datetime64(0, "ms")) / np.timedelta64(1, "s"))

    for form in ("ISO8601", *(day + clock for clock in _CLOCKS for day in days)):
        # A look at a few saves parsing all with each of the many forms that fit none.
        if len(left) and np.isfinite(parse(values[left[:: len(left) // 50 + 1]], form)).any():
            seconds[left] = parse(values[left], form)
            left = left[np.isnan(seconds[left])]
    return seconds
