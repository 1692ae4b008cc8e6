"""The recipe of the shipped "mlp-gal" policy: the paper's method, on other tables than its own.

    python examples/benchmarks/train_mlp_gal.py TRAIN_FOLDER skal/policy/shipped/mlp-gal.safetensors

A second run picks up from ``--checkpoint``.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from folders import Table, read_folder
from sklearn.preprocessing import minmax_scale

from skal import fit_policy

N_ITER = 50_000
MAX_WIDTH = 34  # the paper's widest table
HISTORY_STEP = 25  # the whole history would be ten times the size of the weights


def like_the_papers(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Table:
    """Make a table narrow, scaled to [0, 1], and of two classes as even as they can be grouped."""
    varying = np.flatnonzero(np.ptp(X, axis=0))
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    sides, sizes = np.zeros(len(counts), dtype=int), np.zeros(2)
    for code in np.argsort(-counts, kind="stable"):
        sides[code] = sizes.argmin()
        sizes[sides[code]] += counts[code]
    return minmax_scale(X[:, rng.permutation(varying)[:MAX_WIDTH]]), sides[codes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of training tables")
    parser.add_argument("out", type=Path, help="policy file to write")
    parser.add_argument("--checkpoint", type=Path, default=Path("build/mlp-gal.checkpoint"))
    args = parser.parse_args()
    args.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # the thread count changes rounding, and so the result
    torch.set_float32_matmul_precision("medium")  # bfloat16 products, where the processor has them

    rng = np.random.default_rng(0)
    datasets = {name: like_the_papers(*pair, rng) for name, pair in read_folder(args.data).items()}
    policy = fit_policy(datasets, method="mlp-gal", n_iter=N_ITER, checkpoint=args.checkpoint)
    replace(policy, history=policy.history[::HISTORY_STEP]).save(args.out)


if __name__ == "__main__":
    main()
