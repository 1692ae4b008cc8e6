"""Compare `FewLabelClassifier` with logistic regression and boosted trees as labels grow.

    python examples/benchmarks/classifier_growth.py FOLDER

FOLDER holds numeric tables. Labels are drawn at random, and up to 2,000 other rows are the test.
A table takes part at a size if it has half that many rows and 900 more; it gives what it can.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from folders import read_folder
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skal.models import FewLabelClassifier

MIN_TEST = 900


def accuracies(X: np.ndarray, y: np.ndarray, size: int, seed: int) -> dict[str, float]:
    order = np.random.default_rng(seed).permutation(len(y))
    labelled, rest = np.split(order, [min(size, len(y) - MIN_TEST)])
    test, pool = rest[:2000], np.r_[labelled, rest[2000:]]
    data = X[labelled], y[labelled]
    models = {
        "few-label": FewLabelClassifier().fit(*data, X_pool=X[pool]),
        "logistic": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(*data),
        "boosting": HistGradientBoostingClassifier(random_state=0).fit(*data),
    }
    scores = {name: 100 * model.score(X[test], y[test]) for name, model in models.items()}
    return {"labels": len(labelled)} | scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of tables")
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    tables = read_folder(args.data)
    for size in args.sizes:
        lines = {
            name: accuracies(X, y, size, args.seed)
            for name, (X, y) in tables.items()
            if len(y) >= size / 2 + MIN_TEST
        }
        table = pd.DataFrame(lines).T
        table["lead"] = lead = table["few-label"] - table[["logistic", "boosting"]].max(axis=1)
        print(table.round(1).to_string())
        print(f"Lead over each table's better rival: {lead.mean():+.2f} ± {lead.sem():.2f}\n")


if __name__ == "__main__":
    main()
