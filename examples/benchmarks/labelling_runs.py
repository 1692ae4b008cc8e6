"""Label data sets with skal's defaults, and keep the predictions along the way.

The benchmarks of the audit and of the stopping signal replay these runs.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from skal import ActiveLearner

COUNTS = [round(10 * 2 ** (step / 3)) for step in range(22)]  # to 1,280; three steps double it
POOL, TEST, WATCHED = 3000, 1000, 1500
Run = dict[str, np.ndarray]


def read(path: Path) -> tuple[pd.DataFrame, np.ndarray]:
    """Read a CSV file whose last column is the class, or an archive with X and y."""
    if path.suffix == ".npz":
        with np.load(path) as file:
            return pd.DataFrame(file["X"].astype(np.float32)), pd.factorize(file["y"])[0]
    table = pd.read_csv(path)
    return table.iloc[:, :-1], pd.factorize(table.iloc[:, -1])[0]


def label(path: Path, seed: int) -> Run:
    """Record the probabilities of the first `WATCHED` pool rows, and the score on unseen rows."""
    X, y = read(path)
    order = np.random.default_rng(seed).permutation(len(y))[: POOL + TEST]
    test, pool = np.split(order, [min(len(y) // 3, TEST)])
    rows, learner, asked = X.iloc[pool], ActiveLearner(random_state=seed), np.arange(0)
    counts = [count for count in COUNTS if count <= len(pool)]
    chances = np.zeros((len(counts), min(len(pool), WATCHED), y.max() + 1), np.float16)
    predicted = np.zeros((len(counts), len(test)), np.int16)
    for step, count in enumerate(counts):
        picks, picked = learner.query(rows, count - len(asked), asked)
        asked = np.r_[asked, picks]
        learner.teach(picked, y[pool][picks])
        chances[step][:, learner.classes_] = learner.predict_proba(rows.iloc[:WATCHED])
        predicted[step] = learner.predict(X.iloc[test])
    return {
        "counts": np.array(counts),
        "chances": chances,
        "asked": asked,
        "truth": y[pool],
        "predicted": predicted,
        "test_truth": y[test],
    }


def runs(sources: list[Path], seeds: int, cache: Path) -> Iterator[tuple[str, Run]]:
    """Yield a run for each seed and each file, or each file of a folder."""
    cache.mkdir(parents=True, exist_ok=True)
    files = [file for one in sources for file in (sorted(one.iterdir()) if one.is_dir() else [one])]
    for seed in range(seeds):
        for path in files:
            name = path.name.split(".")[0]
            if not (kept := cache / f"{name}-{seed}.npz").exists():
                with warnings.catch_warnings(action="ignore"):
                    np.savez_compressed(kept, **label(path, seed))
            with np.load(kept) as file:
                yield name, dict(file)
