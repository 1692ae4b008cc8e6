"""The recipe of `FewLabelRegressor`'s shipped weights.

    python examples/benchmarks/train_regressor.py DATA default.safetensors

It starts from the classifier's weights, and reads only the ``train`` folders under DATA's
regression, tabular, embeddings and documents. A second run resumes from ``--checkpoint``.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from folders import read_embeddings, read_folder

from skal import ClassifierWeights, fit_regressor

SETTINGS = {"n_iter": 7000, "batch_size": 10, "learning_rate": 1.5e-3, "synthetic_share": 0.35}
HISTORY_STEP = 25
MIN_VALUES = 20  # of a column that is borrowed as a target


def read_training_data(data: Path) -> dict[str, tuple[Any, Any]]:
    """Read the regression tables, and give numeric targets to the classification data."""
    rng = np.random.default_rng(0)
    datasets: dict[str, tuple[Any, Any]] = dict(read_folder(data / "regression/train"))
    for name, (X, _) in read_folder(data / "tabular/train").items():
        varied = [at for at, column in enumerate(X.T) if len(np.unique(column)) >= MIN_VALUES]
        if varied and X.shape[1] > 2:
            target = rng.choice(varied)
            datasets[f"tabular/{name}"] = np.delete(X, target, axis=1), X[:, target]
    classified = {
        f"embeddings/{n}": t for n, t in read_embeddings(data / "embeddings/train").items()
    }
    for file in sorted((data / "documents/train").glob("*.csv*")):
        table = pd.read_csv(file)
        classified[f"documents/{file.name.split('.')[0]}"] = table["text"], table["label"]
    for name, (X, y) in classified.items():
        classes, codes = np.unique(y, return_inverse=True)
        datasets[name] = X, rng.normal(size=len(classes))[codes] + rng.normal(0, 0.3, len(codes))
    return {name: (X, y) for name, (X, y) in datasets.items() if len(y) >= 100}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of data folders")
    parser.add_argument("out", type=Path, help="file to write")
    parser.add_argument("--classifier", default="default", help="weights to start from")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--checkpoint", type=Path, default=Path("build/regressor"))
    args = parser.parse_args()
    # Subnormal floats are slow, and the thread count changes rounding.
    torch.set_flush_denormal(True)
    torch.set_num_threads(1)
    args.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    weights = fit_regressor(
        read_training_data(args.data),
        weights=ClassifierWeights.load(args.classifier),
        device=args.device,
        n_jobs=args.jobs,
        checkpoint=args.checkpoint,
        **SETTINGS,
    )
    replace(weights, history=weights.history[::HISTORY_STEP]).save(args.out)


if __name__ == "__main__":
    main()
