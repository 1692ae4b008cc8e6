"""The recipes of the shipped stream policies.

    python examples/benchmarks/train_stream.py rows DATA rows.safetensors
    python examples/benchmarks/train_stream.py sentences UNER_FOLDER sentences.safetensors
    python examples/benchmarks/train_stream.py words UNER_FOLDER words.safetensors

For rows it reads the ``train`` folders under DATA's tabular and embeddings. A second run picks up
from ``--checkpoint``.
"""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch
from folders import read_embeddings, read_folder

from skal.stream import StreamPolicy, fit_stream_policy, read_conll, stream_settings
from skal.training.methods import find_method

UNER = ("da", "en", "hr", "pt", "sk")
TABLE_EPISODES, MIXED_EPISODES, SENTENCE_EPISODES = 30_000, 3500, 40
HISTORY_STEP = 20  # the whole history would be ten times the size of the weights


def train_rows(data: Path, checkpoint: Path) -> StreamPolicy:
    """Learn on tables with the quickest estimators, then add embeddings and skal's classifier."""
    tables = read_folder(data / "tabular/train")
    policy = fit_stream_policy(
        tables,
        find_method("default").estimators,
        rate=0.12,
        n_episodes=TABLE_EPISODES,
        checkpoint=checkpoint.with_suffix(".tables"),
    )
    policy = fit_stream_policy(
        tables | read_embeddings(data / "embeddings/train"),
        rate=0.12,
        n_episodes=MIXED_EPISODES,
        random_state=1,
        policy=policy,
        settings=replace(stream_settings("rows"), learning_rate=3e-4, updates=2),
        checkpoint=checkpoint,
    )
    return replace(policy, history=policy.history[::HISTORY_STEP])


def train_sentences(folder: Path, **options: Any) -> StreamPolicy:
    corpora = {name: read_conll(folder / f"{name}-train.conll.gz") for name in UNER}
    return fit_stream_policy(corpora, n_episodes=SENTENCE_EPISODES, **options)


def main() -> None:
    recipes = {
        "rows": train_rows,
        "sentences": train_sentences,
        "words": partial(train_sentences, unit="words"),
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("items", choices=recipes)
    parser.add_argument("data", type=Path, help="folder of data folders, or of Universal NER files")
    parser.add_argument("out", type=Path, help="policy file to write")
    parser.add_argument("--checkpoint", type=Path)
    args = parser.parse_args()
    checkpoint = args.checkpoint or Path(f"build/{args.items}.checkpoint")
    checkpoint.parent.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(1)  # the thread count changes rounding, and so the result
    recipes[args.items](args.data, checkpoint=checkpoint).save(args.out)


if __name__ == "__main__":
    main()
