"""The recipe of the shipped "regression" policy.

    python examples/benchmarks/train_regression.py TRAIN_FOLDER OUT

OUT is ``skal/policy/shipped/regression.safetensors``. A second run picks up after the last stage
saved under ``--stages``.
"""

import argparse
from pathlib import Path

from folders import read_folder
from train_default import train

STAGES = {
    "warm-start": {"method": "regression", "budget": 30, "n_iter": 0, "n_warm_iter": 120},
    "evolution": {"method": "regression", "budget": 40, "n_iter": 500},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of training tables")
    parser.add_argument("out", type=Path, help="policy file to write")
    parser.add_argument("--stages", type=Path, default=Path("build/regression"))
    args = parser.parse_args()
    train(read_folder(args.data), STAGES, args.stages).save(args.out)


if __name__ == "__main__":
    main()
