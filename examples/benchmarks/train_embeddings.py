"""The recipe of the shipped "embeddings" policy.

    python examples/benchmarks/train_embeddings.py DATA skal/policy/shipped/embeddings.safetensors

It reads only the ``train`` folders under DATA's embeddings, documents and tabular. A second run
picks up after the last stage saved under ``--stages``.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from folders import Table, read_embeddings, read_folder
from sklearn.preprocessing import normalize
from train_default import train

from skal import FewLabelClassifier, method_settings


def stage(budget: int, n_iter: int, n_warm_iter: int = 0, **changes: Any) -> dict[str, Any]:
    settings = replace(method_settings("embeddings"), **changes)
    schedule = {"budget": budget, "n_iter": n_iter, "n_warm_iter": n_warm_iter}
    return {"method": "embeddings", "settings": settings, **schedule}


STAGES = {
    "warm-start": stage(60, 0, n_warm_iter=30),
    "evolution": stage(90, 350),
    "more-evolution": stage(100, 900, learning_rate=0.01),
}


def read_training_data(data: Path) -> dict[str, Table]:
    datasets = read_embeddings(data / "embeddings/train")
    # What the policy is shown beside the default classifier: smoothed embeddings, or words' topics.
    raw = {f"{name}, encoded": table for name, table in datasets.items()}
    for file in sorted((data / "documents/train").glob("*.csv*")):
        texts = pd.read_csv(file)
        raw[f"{file.name.split('.')[0]}, words"] = texts["text"], texts["label"].to_numpy()
    for name, (X, y) in raw.items():
        datasets[name] = FewLabelClassifier("words").encode(X, X_pool=X), y
    for name, (X, y) in read_folder(data / "tabular/train").items():
        if X.shape[1] >= 64 and len(y) >= 1500 and len(np.unique(y)) >= 10:
            datasets[name] = normalize(X - X.mean(axis=0)), y
    return datasets


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of data folders")
    parser.add_argument("out", type=Path, help="policy file to write")
    parser.add_argument("--stages", type=Path, default=Path("build/embeddings"))
    args = parser.parse_args()
    train(read_training_data(args.data), STAGES, args.stages).save(args.out)


if __name__ == "__main__":
    main()
