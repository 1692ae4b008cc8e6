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

N_ITER = 12_000
CUTS = 4  # of each table
WIDTHS, MAX_ROWS, MAX_ODDS = (4, 34), 1000, 7  # about the range of the paper's tables
MIN_ROWS, MIN_CLASS = 100, 8
HISTORY_STEP = 25  # the whole history would be several times the size of the weights


def two_classes(y: np.ndarray) -> np.ndarray:
    """Group the classes into two that are as even as they can be."""
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    sides, sizes = np.zeros(len(counts), dtype=int), np.zeros(2)
    for code in np.argsort(-counts, kind="stable"):
        sides[code] = sizes.argmin()
        sizes[sides[code]] += counts[code]
    return sides[codes]


def like_the_papers(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Table:
    """Cut out a small, narrow table of two classes, neither of them rare, scaled to [0, 1]."""
    y = two_classes(y)
    fewer, more = sorted((np.flatnonzero(y == side) for side in (0, 1)), key=len)
    if len(more) > MAX_ODDS * len(fewer):
        more = rng.permutation(more)[: max(int(rng.uniform(2, MAX_ODDS) * len(fewer)), MIN_ROWS)]
    rows = rng.permutation(np.r_[fewer, more])[:MAX_ROWS]
    varying = np.flatnonzero(np.ptp(X[rows], axis=0))
    width = round(np.exp(rng.uniform(*np.log(WIDTHS))))
    return minmax_scale(X[rows][:, rng.permutation(varying)[:width]]), y[rows]


def read_sources(folder: Path) -> dict[str, Table]:
    rng = np.random.default_rng(0)
    cuts = {
        f"{name}/{cut}": like_the_papers(*table, rng)
        for name, table in read_folder(folder).items()
        for cut in range(CUTS)
    }
    return {name: (X, y) for name, (X, y) in cuts.items() if np.bincount(y).min() >= MIN_CLASS}


def set_up_torch() -> None:
    torch.set_flush_denormal(True)  # subnormal floats are slow
    torch.set_num_threads(1)  # the thread count changes rounding, and so the result
    torch.set_float32_matmul_precision("medium")  # bfloat16 products, where the processor has them


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of training tables")
    parser.add_argument("out", type=Path, help="policy file to write")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--checkpoint", type=Path, default=Path("build/mlp-gal.checkpoint"))
    args = parser.parse_args()
    args.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    set_up_torch()

    datasets = read_sources(args.data)
    policy = fit_policy(
        datasets, method="mlp-gal", n_iter=N_ITER, device=args.device, checkpoint=args.checkpoint
    )
    replace(policy, history=policy.history[::HISTORY_STEP]).save(args.out)


if __name__ == "__main__":
    main()
