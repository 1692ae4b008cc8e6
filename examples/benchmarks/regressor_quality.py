"""Measure `FewLabelRegressor`'s intervals, what slips cost it, and how it grows with the labels.

    python examples/benchmarks/regressor_quality.py FOLDER intervals slips growth

FOLDER holds numeric tables, with the target last. Of up to 2,000 rows (growth: of all), two thirds
are the pool and the rest is the test. Figures are in points, with standard errors across tables.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from folders import read_folder
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skal import ActiveLearner, FewLabelRegressor

COUNTS = (10, 20, 30, 50, 75, 100, 150, 200)
Figures = dict[str, float]


def split(n_rows: int, rng: np.random.Generator, most: int = 2000) -> list[np.ndarray]:
    order = rng.permutation(n_rows)[:most]
    return np.split(order, [2 * len(order) // 3])


def covered(model: FewLabelRegressor, X: np.ndarray, y: np.ndarray, coverage: float) -> float:
    low, high = model.predict_interval(X, coverage).T
    return 100 * np.mean((low <= y) & (y <= high))


def intervals(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Figures:
    """Return the share of test rows inside the intervals, as the default strategy picks labels."""
    rows, test = split(len(y), rng)
    learner, pool, shares = ActiveLearner(FewLabelRegressor()), X[rows], {}
    for count, size in zip(COUNTS, np.diff([0, *COUNTS]), strict=True):
        picks, asked = learner.query(pool, int(size))
        model = learner.teach(asked, y[rows[picks]]).estimator
        shares[count] = {c: covered(model, X[test], y[test], c / 100) for c in (50, 80, 90, 95, 99)}
    table = pd.DataFrame(shares)
    alone = FewLabelRegressor().fit(X[rows[:50]], y[rows[:50]])
    return {
        **{f"90% at {count}": table.loc[90, count] for count in (10, 20, 50, 100, 200)},
        **{f"{coverage}% overall": share for coverage, share in table.mean(axis=1).items()},
        "90%, 50 random, no pool": covered(alone, X[test], y[test], 0.9),
    }


def slips(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Figures:
    """Return R² from 100 random labels, clean and with three that are off by many deviations."""
    rows, test = split(len(y), rng)
    known, scores = rows[:100], {}
    for size in (0, 5, 20, 1000):
        labels = y[known] + size * y.std() * (np.arange(100) < 3)
        ours = FewLabelRegressor().fit(X[known], labels, X_pool=X[rows])
        forest = RandomForestRegressor(30, random_state=0).fit(X[known], labels)
        for name, model in (("few-label", ours), ("forest", forest)):
            scores[f"{name}, off by {size}"] = 100 * max(model.score(X[test], y[test]), -0.5)
    return scores


def growth(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Figures:
    """Return the lead in R² over the better of ridge and boosting, from many random labels."""
    rows, test = split(len(y), rng, len(y))
    ridge, leads = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 3, 11))), {}
    for count in (count for count in (1000, 1500, 10_000) if count <= len(rows)):
        data, tested = (X[rows[:count]], y[rows[:count]]), (X[test], y[test])
        rivals = ridge, HistGradientBoostingRegressor(random_state=0)
        best = max(model.fit(*data).score(*tested) for model in rivals)
        ours = FewLabelRegressor().fit(*data, X_pool=X[rows])
        leads[f"lead at {count}"] = 100 * (ours.score(*tested) - best)
        leads[f"90% at {count}"] = covered(ours, *tested, 0.9)
    return leads


def main() -> None:
    measures = {measure.__name__: measure for measure in (intervals, slips, growth)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of tables")
    parser.add_argument("measures", nargs="+", choices=measures)
    parser.add_argument("--trials", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for measure in map(measures.get, args.measures):
        rng, lines = np.random.default_rng(args.seed), {}
        for name, (X, y) in read_folder(args.data).items():
            lines[name] = pd.DataFrame([measure(X, y, rng) for _ in range(args.trials)]).mean()
        table = pd.DataFrame(lines).T.dropna(how="all")
        summary = table.agg(["mean", "sem", "min", "max"])
        print(pd.concat([table, summary]).round(1).to_string(), "\n")


if __name__ == "__main__":
    main()
