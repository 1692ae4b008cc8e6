"""Count training episodes a second with a random forest, on one Dask worker and on two.

python examples/benchmarks/cluster_speed.py
"""

import time

import torch
from distributed import Client
from joblib import parallel_config
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier

from skal import Situation, TrainingSettings, fit_policy

SETTINGS = TrainingSettings(situations=(Situation(),))
FOREST = RandomForestClassifier(30, max_depth=12)


def train(budget: int) -> None:
    options = {"budget": budget, "n_iter": 1, "policy": "default", "settings": SETTINGS}
    datasets = [load_breast_cancer(return_X_y=True)]
    fit_policy(datasets, FOREST, verbose=False, **options)


def main() -> None:
    torch.set_num_threads(1)
    rates = []
    for workers in 1, 2:
        cluster = Client(n_workers=workers, threads_per_worker=1, dashboard_address=None)
        with cluster, parallel_config(backend="dask"):
            train(budget=1)  # the workers import scikit-learn
            start = time.perf_counter()
            train(budget=20)
            rates.append(SETTINGS.tasks * SETTINGS.rollouts / (time.perf_counter() - start))
        print(f"{workers} workers: {rates[-1]:.2f} episodes a second, {rates[-1] / rates[0]:.2f}x")


if __name__ == "__main__":
    main()
