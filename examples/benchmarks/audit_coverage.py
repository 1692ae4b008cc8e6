"""Count how often the interval of an audit that came first holds the accuracy of the export.

    python examples/benchmarks/audit_coverage.py [--runs 100]

Each run makes a new table, audits 50 rows and labels those that skal picks, 25 at a time. A row
has five numbers, and its class is the sign of their sum plus noise. Where rows repeat, they are
drawn with replacement from fewer distinct ones, whose copies share a label.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from skal import Labeler

AUDIT, BATCH = 50, 25
# Rows, distinct rows, and labels.
SETTINGS = [(2000, 2000, 100), (2000, 400, 100), (500, 500, 150)]


def run(rows: int, distinct: int, labels: int, seed: int) -> tuple[float, ...]:
    """Return the true accuracy, and the audit's estimate and interval."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((distinct, 5)).round(3)
    y = np.where(X.sum(axis=1) + rng.standard_normal(distinct) > 0, "yes", "no")
    drawn = rng.choice(distinct, rows, replace=distinct < rows)
    frame, truth = pd.DataFrame(X[drawn]).add_prefix("x"), y[drawn]
    with Labeler(frame, "label", answers=False, audit=AUDIT, seed=seed) as labeler:
        for _ in range(AUDIT):
            question = labeler.next()
            labeler.answer(question, truth[question.position])
        for _ in range(labels // BATCH):
            for position in labeler.pick(BATCH):
                labeler.answer(position, truth[position])
        predictions = labeler.results().skal_prediction.to_numpy()
        actual = np.mean((predictions == truth)[predictions.astype(bool)])
        return actual, *labeler.progress().audit.accuracy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Rows | Distinct | Labels | Covered, in 100 | True accuracy | Audit's | Width |")
    print("|---" * 7 + "|")
    for setting in SETTINGS:
        jobs = (delayed(run)(*setting, n) for n in range(options.runs))
        results = Parallel(options.jobs)(jobs)
        actual, estimate, low, high = np.transpose(results)
        covered = 100 * np.mean((low <= actual) & (actual <= high))
        sizes = " | ".join(f"{size:,}" for size in setting)
        means = f"{actual.mean():.1%} | {estimate.mean():.1%} | {(high - low).mean():.0%}"
        print(f"| {sizes} | {covered:.1f} | {means} |", flush=True)


if __name__ == "__main__":
    main()
