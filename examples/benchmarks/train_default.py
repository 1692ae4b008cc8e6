"""The recipe of the shipped "default" policy.

    python examples/benchmarks/train_default.py TRAIN_FOLDER skal/policy/shipped/default.safetensors

Each stage is saved under ``--stages``, and a second run picks up after the last one saved.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from folders import Table, read_folder
from threadpoolctl import threadpool_limits

from skal import Policy, TrainingSettings, fit_policy

# Looking ahead is dear with many labels or classes, and tells little there: REINFORCE covers them.
WARM_SITUATIONS = tuple(
    replace(one, share=one.share / 3) if one.head_start[1] >= 100 else one
    for one in TrainingSettings().situations
)
STAGES = {
    "warm-start": {
        "n_warm_iter": 2500,
        "n_iter": 0,
        "settings": TrainingSettings(situations=WARM_SITUATIONS),
    },
    "reinforce": {"n_iter": 1300, "budget": 24},
}


def train(datasets: dict[str, Table], stages: dict[str, Any], folder: Path) -> Policy:
    folder.mkdir(parents=True, exist_ok=True)
    # The thread count changes rounding, and so the result.
    torch.set_num_threads(1)
    threadpool_limits(1)
    policy = None
    for seed, (name, options) in enumerate(stages.items()):
        saved = folder / f"{name}.safetensors"
        if not saved.exists():
            fit_policy(datasets, policy=policy, random_state=seed, **options).save(saved)
        policy = Policy.load(saved)
    return policy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of training tables")
    parser.add_argument("out", type=Path, help="policy file to write")
    parser.add_argument("--stages", type=Path, default=Path("build/stages"))
    args = parser.parse_args()
    train(read_folder(args.data), STAGES, args.stages).save(args.out)


if __name__ == "__main__":
    main()
