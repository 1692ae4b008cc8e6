"""Train the default policy with one part left out, on a short schedule, and measure it.

    python examples/benchmarks/ablate.py TRAIN_FOLDER VALIDATION_FOLDER

Policies are kept under ``--work``, and a second run picks up from them.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from folders import read_folder
from scipy.stats import sem
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from train_default import train

from skal import MetaRLQueryStrategy, Policy, TrainingSettings, compare
from skal.baselines import UncertaintySampling
from skal.policy import Architecture

BUDGET, TRIALS = 20, 16
LEARNERS = {
    "Linear SVM": (SVC(kernel="linear", class_weight="balanced"), MinMaxScaler()),
    "Logistic regression": (LogisticRegression(), StandardScaler()),
}


def shortened(**changes: Any) -> dict[str, Any]:
    settings = TrainingSettings(architecture=Architecture(**changes))
    return {
        "warm-start": {"n_warm_iter": 200, "n_iter": 0, "settings": settings},
        "reinforce": {"n_iter": 100, "settings": settings},
    }


def train_variants(folder: Path, work: Path) -> dict[str, Policy]:
    # Given about the same time, and a learning rate that suits random weights.
    alone = {"n_iter": 350, "n_warm_iter": 0, "settings": TrainingSettings(learning_rate=1.5e-3)}
    variants = {
        "whole": shortened(),
        "no meta-network": shortened(meta_hidden=0, code=0),
        "no rich features": shortened(
            row_features=("margin", "asked_distance"), pool_features=("labels",)
        ),
        "no warm start": {"reinforce": alone},
    }
    datasets = read_folder(folder)
    policies = {name: train(datasets, stages, work / name) for name, stages in variants.items()}
    return policies | {"no REINFORCE": Policy.load(work / "whole" / "warm-start.safetensors")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path)
    parser.add_argument("validation", type=Path)
    parser.add_argument("--work", type=Path, default=Path("build/ablation"))
    args = parser.parse_args()
    policies = train_variants(args.train, args.work)
    strategies = {name: MetaRLQueryStrategy(policy) for name, policy in policies.items()}
    strategies["margin"] = UncertaintySampling()
    tables = [one for one in read_folder(args.validation).values() if len(set(one[1])) == 2]

    leads = []
    for estimator, scaler in LEARNERS.values():
        options = {"budget": BUDGET, "n_trials": TRIALS, "pool_size": 500, "transformer": scaler}
        areas = [
            compare(
                *table, estimator, strategies, random_state=seed, verbose=False, **options
            ).areas()
            for seed, table in enumerate(tables)
        ]
        means = 100 * np.mean(areas, axis=0)
        leads.append(means[:-1] - means[-1])
    print("| Lead over margin sampling |", " | ".join(LEARNERS), "| Mean |")
    for name, *cells in zip(policies, *leads, np.mean(leads, axis=0), strict=True):
        print(f"| {name} |", *(f"{one.mean():+.1f} ± {sem(one):.1f} |" for one in cells))


if __name__ == "__main__":
    main()
