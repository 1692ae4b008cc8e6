"""A small table whose labels are numbers or tags."""

from pathlib import Path

import numpy as np
import pandas as pd

_rng = np.random.default_rng(0)
FRAME = pd.DataFrame(_rng.standard_normal((80, 3)).round(2), columns=["x", "y", "z"])
NUMBERS = (50 + 10 * FRAME.x - 5 * FRAME.y + _rng.normal(0, 2, 80)).round(2).to_numpy()
TAGS = [
    {tag for tag, has in zip("abc", row, strict=True) if has}
    for row in FRAME.to_numpy() > [0, 0, 0.6]
]


def table_with(labels=None, name="t.csv"):
    FRAME.assign(label=labels).to_csv(name, index=False)
    return Path(name)
