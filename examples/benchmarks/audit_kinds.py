"""Count how often the intervals of an audit of numbers or tags hold the true figure.

    python examples/benchmarks/audit_kinds.py FOLDER... [--audits 200]

A table's labels are its 0/1 columns named ``label:NAME``, or else the numbers in its last column.
The model learns 100 random rows. Audits are drawn from up to 5,000 others, which give the truth.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from skal import FewLabelClassifier, FewLabelRegressor
from skal.labelling import NumberAudit, TagAudit

LABELS, REST, SIZES = 100, 5000, (50, 150)
FIGURES = {NumberAudit: ("error", "coverage"), TagAudit: ("f1", "accuracy")}


def auditor(frame: pd.DataFrame) -> Any:
    """Fit a model, and return the function that audits some of the other rows."""
    tags = [name for name in frame if name.startswith("label:")]
    X, y = (
        frame.drop(columns=tags or frame.columns[-1]),
        frame[tags or frame.columns[-1]].to_numpy(),
    )
    model = (FewLabelClassifier if tags else FewLabelRegressor)("words")
    model.fit(X[:LABELS], y[:LABELS], X_pool=X)
    predicted, y = model.predict(X[LABELS:]), y[LABELS:]
    if tags:
        return lambda rows: TagAudit.of(predicted[rows] == 1, y[rows] == 1, [], np.ones(len(rows)))
    estimates = np.c_[predicted, model.predict_interval(X[LABELS:])]
    return lambda rows: NumberAudit.of(estimates[rows], y[rows], np.ones(len(rows)))


def coverages(path: Path, audits: int) -> Iterator[dict[str, Any]]:
    frame = pd.read_csv(path).sample(frac=1, random_state=0)[: LABELS + REST]
    audit, rest, rng = auditor(frame), len(frame) - LABELS, np.random.default_rng(0)
    whole = audit(np.arange(rest))
    for size in SIZES:
        reports = [audit(rng.integers(rest, size=size)) for _ in range(audits)]
        for figure in FIGURES[type(whole)]:
            truth, found = getattr(whole, figure).value, [getattr(one, figure) for one in reports]
            covered = 100 * np.mean([one.low <= truth <= one.high for one in found])
            yield {"figure": figure, "rows": size, "data": path.name, "covered": covered}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--audits", type=int, default=200)
    options = parser.parse_args()
    paths = [path for folder in options.folders for path in sorted(folder.glob("*.csv*"))]
    table = pd.DataFrame(row for path in paths for row in coverages(path, options.audits))
    grouped = table.groupby(["figure", "rows"], sort=False).covered
    print(grouped.agg(["count", "mean", "sem", "min", "max"]).round(1))


if __name__ == "__main__":
    main()
