"""Measure how well `FewLabelClassifier`'s confidence matches its accuracy, on picked labels.

    python examples/benchmarks/classifier_calibration.py FOLDER

FOLDER holds numeric tables. The default policy picks 100 labels from two thirds of up to 2,000
rows, and the other third is the test. Expected calibration error has ten bins of equal width, and
pools a table's trials. "Floor" is the error that chance alone gives to perfect probabilities.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from folders import read_folder

from skal import ActiveLearner

BATCHES = (10, 10, 10, 20, 25, 25)


def trial(X: np.ndarray, y: np.ndarray, seed: int) -> np.ndarray:
    """Return each test row's confidence, and whether its prediction is right."""
    order = np.random.default_rng(seed).permutation(len(y))[:2000]
    rows, test = np.split(order, [2 * len(order) // 3])
    model, pool = ActiveLearner(), X[rows]
    for size in BATCHES:
        picks, asked = model.query(pool, size)
        model.teach(asked, y[rows[picks]])
    chances = model.predict_proba(X[test])
    return np.array([chances.max(axis=1), model.classes_[chances.argmax(axis=1)] == y[test]])


def calibration_error(confidence: np.ndarray, is_right: np.ndarray) -> float:
    bins = np.minimum(confidence * 10, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - is_right)).sum() / len(bins)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of tables")
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng, lines = np.random.default_rng(args.seed), {}
    for name, (X, y) in read_folder(args.data).items():
        if 2 * len(y) // 3 > sum(BATCHES):
            runs = [trial(X, y, seed) for seed in rng.integers(2**32, size=args.trials)]
            confidence, is_right = np.hstack(runs)
            lines[name] = {
                "error": calibration_error(confidence, is_right),
                "error of one trial": np.mean([calibration_error(*run) for run in runs]),
                "floor": calibration_error(confidence, rng.random(len(is_right)) < confidence),
                "overconfidence": np.mean(confidence - is_right),
            }
    table = pd.DataFrame(lines).T
    print(pd.concat([table, table.agg(["mean", "sem", "max"])]).round(3).to_string())


if __name__ == "__main__":
    main()
