"""The recipes of the shipped stream policies.

    python examples/benchmarks/train_stream.py rows TRAIN_FOLDER rows.safetensors
    python examples/benchmarks/train_stream.py sentences UNER_FOLDER sentences.safetensors

A second run picks up from ``--checkpoint``.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from folders import read_folder

from skal.stream import StreamPolicy, fit_stream_policy, read_conll

UNER = ("da", "en", "hr", "pt", "sk")
ROW_EPISODES, SENTENCE_EPISODES = 30_000, 40
HISTORY_STEP = 20  # the whole history would be ten times the size of the weights


def train_rows(folder: Path, **options: Any) -> StreamPolicy:
    policy = fit_stream_policy(read_folder(folder), rate=0.12, n_episodes=ROW_EPISODES, **options)
    return replace(policy, history=policy.history[::HISTORY_STEP])


def train_sentences(
    folder: Path,
    languages: tuple[str, ...] = UNER,
    n_episodes: int = SENTENCE_EPISODES,
    **options: Any,
) -> StreamPolicy:
    sources = {name: read_conll(folder / f"{name}-train.conll.gz") for name in languages}
    return fit_stream_policy(sources, n_episodes=n_episodes, **options)


def main() -> None:
    recipes = {"rows": train_rows, "sentences": train_sentences}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("items", choices=recipes)
    parser.add_argument("data", type=Path, help="folder of tables, or of Universal NER files")
    parser.add_argument("out", type=Path, help="policy file to write")
    parser.add_argument("--checkpoint", type=Path)
    args = parser.parse_args()
    checkpoint = args.checkpoint or Path(f"build/{args.items}.checkpoint")
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # the thread count changes rounding, and so the result
    recipes[args.items](args.data, checkpoint=checkpoint).save(args.out)


if __name__ == "__main__":
    main()
