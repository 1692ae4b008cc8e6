"""Count how often the audit's 95% interval holds the accuracy of the exported predictions.

    python examples/benchmarks/audit_coverage.py [--runs 300]

Each run makes a new table, audits 50 rows and labels those that skal picks, ten at a time. A row
has five numbers, and its class is the sign of their sum plus noise. Where rows repeat, they are
drawn with replacement from fewer distinct ones, whose copies share a label.
"""

import argparse
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from skal.labelling import Labeler, Question, Store
from skal.sheets import Reading, read_sheet, read_table

AUDIT, BATCH = 50, 10
# Rows, distinct rows, and labels.
SETTINGS = [(2000, 2000, 100), (2000, 400, 100), (2000, 100, 100), (500, 500, 150), (500, 200, 100)]


def run(path: Path, rows: int, distinct: int, labels: int, seed: int) -> tuple[float, ...]:
    """Return the true accuracy, and the audit's estimate and interval."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((distinct, 5)).round(3)
    y = np.where(X.sum(axis=1) + rng.standard_normal(distinct) > 0, "yes", "no")
    drawn = rng.choice(distinct, rows, replace=distinct < rows)
    pd.DataFrame(X[drawn]).add_prefix("x").to_csv(path, index=False)
    truth, table = y[drawn], read_table(read_sheet(path), Reading("label"), to_label=True)
    with Store.open(None, table) as store:
        labeler = Labeler(table, store, AUDIT, seed=seed)
        for _ in range(AUDIT):
            question = labeler.next()
            labeler.answer(question, truth[question.position])
        for _ in range(labels // BATCH):
            for position in labeler.pick(BATCH):
                labeler.answer(Question(int(position), audit=False), truth[position])
        predictions = labeler.results()["skal_prediction"]
        actual = np.mean((predictions == truth)[predictions.astype(bool)])
        return actual, *labeler.progress().accuracy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=300)
    runs = parser.parse_args().runs
    warnings.simplefilter("ignore")
    print("| Rows | Distinct | Labels | Covered, in 100 | True accuracy | Audit's | Width |")
    print("|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for setting in SETTINGS:
            jobs = (delayed(run)(Path(folder, f"{n}.csv"), *setting, n) for n in range(runs))
            results = Parallel(-1)(jobs)
            actual, estimate, low, high = np.transpose(results)
            covered = 100 * np.mean((low <= actual) & (actual <= high))
            sizes = " | ".join(f"{size:,}" for size in setting)
            means = f"{actual.mean():.1%} | {estimate.mean():.1%} | {(high - low).mean():.0%}"
            print(f"| {sizes} | {covered:.1f} | {means} |", flush=True)


if __name__ == "__main__":
    main()
