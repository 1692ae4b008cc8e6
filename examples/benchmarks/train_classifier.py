"""The recipe of `FewLabelClassifier`'s shipped weights.

    python examples/benchmarks/train_classifier.py DATA skal/models/shipped/default.safetensors

It reads only the ``train`` folders under DATA's tabular, regression, embeddings and documents.
A second run resumes from the files under ``--checkpoints``.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from folders import read_embeddings, read_folder

from skal.models.architecture import Architecture
from skal.training.classifier import fit_classifier

# Synthetic tasks teach many shapes of boundary. Real ones then teach how noisy labels are.
STAGES = [
    {"n_iter": 5500, "batch_size": 10, "learning_rate": 1.5e-3, "synthetic_share": 0.4},
    {"n_iter": 800, "batch_size": 10, "learning_rate": 4e-4, "synthetic_share": 0.0},
]


def read_training_data(data: Path) -> dict[str, tuple[Any, Any]]:
    datasets: dict[str, tuple[Any, Any]] = dict(read_folder(data / "tabular/train"))
    for name, (X, y) in read_folder(data / "regression/train").items():
        datasets[f"regression/{name}"] = X, np.searchsorted(np.quantile(y, [0.2, 0.5, 0.8]), y)
    for name, table in read_embeddings(data / "embeddings/train").items():
        datasets[f"embeddings/{name}"] = table
    for file in sorted((data / "documents/train").glob("*.csv*")):
        table = pd.read_csv(file)
        datasets[f"documents/{file.name.split('.')[0]}"] = table["text"], table["label"]
    return {name: (X, y) for name, (X, y) in datasets.items() if len(y) >= 100}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of data folders")
    parser.add_argument("out", type=Path, help="file to write")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--checkpoints", type=Path, default=Path("build/classifier"))
    args = parser.parse_args()
    # Subnormal floats are slow, and the thread count changes rounding.
    torch.set_flush_denormal(True)
    torch.set_num_threads(1)
    datasets, weights = read_training_data(args.data), Architecture()
    args.checkpoints.mkdir(parents=True, exist_ok=True)
    for seed, settings in enumerate(STAGES):
        weights = fit_classifier(
            datasets,
            random_state=seed,
            weights=weights,
            device=args.device,
            n_jobs=args.jobs,
            checkpoint=args.checkpoints / f"stage-{seed}",
            **settings,
        )
    weights.save(args.out)


if __name__ == "__main__":
    main()
