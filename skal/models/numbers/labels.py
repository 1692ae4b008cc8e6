"""Numeric labels."""

from typing import Any

import numpy as np

from skal._arrays import Floats
from skal._checks import require
from skal.inputs.labels import as_partial_labels
from skal.inputs.rows import Rows


def as_numbers(y: Any, X: Rows) -> Floats:
    """Return a checked copy of ``y``, with one finite number for each row of ``X``."""
    labels = as_partial_labels(y, X)
    require(labels.dtype.kind != "c", "Complex data not supported")
    numbers = labels.astype(float)
    require(np.isfinite(numbers).all(), "The labels hold NaN or infinity")
    return numbers
