"""Set the policy beside the classic strategies for regression, with the regressor fixed.

    python examples/benchmarks/regression_picks.py FOLDER --trials 8 --seed 0

The folder holds numeric CSV files with the target in the last column. A trial starts cold, on a
pool of two thirds of the rows, or 1,333 at most.
"""

import argparse
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from folders import Table, read_folder
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import RidgeCV
from sklearn.preprocessing import StandardScaler

from skal import MetaRLQueryStrategy, compare
from skal.baselines import LCMD, GreedySampling, Herding, RandomSampling

LABELS = np.array([10, 15, 20, 30, 40, 55, 75, 100, 140, 200])
LEAST_R2 = -0.5  # or one wild extrapolation would decide the mean
REGRESSORS = {
    "ridge": RidgeCV(np.logspace(-2, 3, 11)),
    "forest": RandomForestRegressor(30),
    "boosting": GradientBoostingRegressor(n_estimators=40, learning_rate=0.2),
}
RIVALS = {
    "random": RandomSampling(),
    "greedy": GreedySampling(),
    "greedy, inputs": GreedySampling("inputs"),
    "LCMD": LCMD(),
    "herding": Herding(),
}


def floored_r2(model: Any, X: np.ndarray, y: np.ndarray) -> float:
    return 100 * max(1 - np.mean((model.predict(X) - y) ** 2) / y.var(), LEAST_R2)


def curves(table: Table, regressor: Any, strategies: dict[str, Any], **options: Any) -> np.ndarray:
    """Return ``(strategies, trials, LABELS)`` scores."""
    result = compare(
        *table,
        regressor,
        strategies,
        budget=int(LABELS[-1]),
        batch_size=np.diff(LABELS, prepend=0).tolist(),
        scoring=floored_r2,
        n_initial=0,
        test_size=1 / 3,
        pool_size=1333,
        transformer=StandardScaler(),
        verbose=False,
        **options,
    )
    return result.scores["score"]


def leads(scores: np.ndarray) -> list[str]:
    """Sum up ``(data sets, strategies, trials, LABELS)``: the policy's lead over each rival."""
    lead = (scores[:, :1] - scores[:, 1:]).mean(axis=3)
    errors = np.sqrt(lead.var(axis=2, ddof=1).mean(axis=0) / lead[:, 0].size)
    wins = (lead.mean(axis=2) > 0).sum(axis=0)
    figures = zip(lead.mean(axis=(0, 2)), errors, wins, strict=True)
    return [f"{scores[:, 0].mean():.1f}", *(f"{a:+.1f} ± {b:.1f} ({c})" for a, b, c in figures)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--policy", help="a policy file, in place of the shipped one")
    parser.add_argument("--regressors", nargs="+", choices=REGRESSORS, default=list(REGRESSORS))
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    tables, strategies = (
        read_folder(args.folder),
        {"skal": MetaRLQueryStrategy(args.policy)} | RIVALS,
    )
    summary = {}
    for regressor in args.regressors:
        scores = np.array(
            [
                curves(
                    table,
                    REGRESSORS[regressor],
                    strategies,
                    n_trials=args.trials,
                    random_state=zlib.crc32(name.encode()) + args.seed,
                    n_jobs=args.jobs,
                )
                for name, table in tables.items()
            ]
        )
        by_table = pd.DataFrame(scores.mean(axis=(2, 3)), list(tables), list(strategies))
        by_labels = pd.DataFrame(scores.mean(axis=(0, 2)).T, LABELS, list(strategies))
        print(
            regressor, pd.concat([by_table, by_labels]).round(1).to_string(), sep="\n", flush=True
        )
        summary[regressor] = leads(scores)
    print("\nThe policy's mean R², its leads, and the data sets on which it is ahead")
    print(pd.DataFrame(summary, list(strategies)).T.to_string())


if __name__ == "__main__":
    main()
