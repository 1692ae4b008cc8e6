"""Set the shipped sentence policies beside random, longest-first and uncertainty sampling.

    python examples/benchmarks/stream_sentences.py NER_FOLDER PART...

The parts are tune, sentences, words, cold, vectors and cold-vectors.
The folder holds uner/ and wikineural/, each with files such as da-train.conll.gz, -dev and -test.
``tune`` ranks the thresholds on the policies' training languages. The other parts run on languages
that they never met. Finished trials are kept in ``--cache``.

Every strategy meets the same sentences in the same order, under the same pacing. The tagger is
refitted after every ten labels. Test files serve only for the scores reported.
"""

import argparse
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Memory
from threadpoolctl import threadpool_limits
from train_stream import UNER

from skal.stream import (
    CRFTagger,
    DQNStreamStrategy,
    QArchitecture,
    StreamPolicy,
    TaggingLearner,
    TransformerVectors,
    read_conll,
)

BATCH, N_TEST, N_HELD_OUT, N_SOURCE = 10, 1000, 100, 400
WIKINEURAL = ("de", "es", "nl")
MULTILINGUAL = TransformerVectors()


class Job(NamedTuple):
    """What is spent, on how many sentences, and what else the annotator has."""

    budget: int = 200
    n_items: int = 2000
    unit: str = "items"
    transfer: bool = False
    cold: bool = False
    vectors: bool = False


BY_WORDS = Job(3000, unit="words")


@cache
def corpus(folder: Path, language: str, part: str) -> tuple[np.ndarray, np.ndarray]:
    source = "wikineural" if language in WIKINEURAL else "uner"
    lists = read_conll(folder / source / f"{language}-{part}.conll.gz")
    return tuple(np.fromiter(map(tuple, one), object) for one in lists)


def by_hand(**weights: float) -> StreamPolicy:
    """Write a network that is all prior. Until a tagger exists, it favours long sentences."""
    weights = {"length": 1e-4} | weights
    network = QArchitecture("sentences", tuple(weights), (1,), prior=tuple(weights.values()))
    zeros = {name: np.zeros(shape, np.float32) for name, shape in network.shapes().items()}
    return StreamPolicy(network, zeros)


THRESHOLDS = {
    "path probability": by_hand(surprise=1),
    "probability per word": by_hand(confidence=-1),
    "total entropy": by_hand(entropy=1),
    "highest entropy": by_hand(highest_entropy=1),
}


def trial(folder: Path, language: str, part: str, policy: Any, job: Job, seed: int) -> list[float]:
    """Label one stream. Return F1 on ``part``, and the sentences and words labelled."""
    rng = np.random.default_rng([seed, *language.encode()])
    sentences, tags = corpus(folder, language, "train")
    order = rng.permutation(len(tags))[: job.n_items]
    sentences, tags = sentences[order], tags[order]
    test = [one[:N_TEST] for one in corpus(folder, language, part)]
    held_out = [one[:N_HELD_OUT] for one in corpus(folder, language, "dev")]
    learner = TaggingLearner(CRFTagger(MULTILINGUAL if job.vectors else None))
    if job.cold:
        source = [corpus(folder, other, "train") for other in UNER if other != language]
        learner.teach(*(np.concatenate([one[i][:N_SOURCE] for one in source]) for i in (0, 1)))

    if policy is None:  # the stream is shuffled, so its start is a random sample
        costs = [len(words) if job.unit == "words" else 1 for words in sentences]
        asked = waiting = list(np.flatnonzero(np.cumsum(costs) <= job.budget))
    else:
        strategy = DQNStreamStrategy(None, job.budget, len(tags), policy, unit=job.unit)
        strategy.set_params(held_out=held_out if job.transfer else None)
        asked, waiting = [], []
        if job.vectors:
            MULTILINGUAL(sentences)  # in batches, which is quicker
        for at in range(0, len(tags), BATCH):
            picks = at + np.flatnonzero(strategy.decide_many(learner, sentences[at : at + BATCH]))
            asked, waiting = [*asked, *picks], [*waiting, *picks]
            if len(waiting) >= BATCH and not job.cold:
                learner.teach(sentences[waiting], tags[waiting])
                waiting = []
    learner.teach(sentences[waiting], [tags[at] for at in waiting])
    return [100 * learner.score(*test), len(asked), sum(map(len, sentences[asked]))]


def contenders(sentences: StreamPolicy, words: StreamPolicy) -> dict[str, dict[str, Any]]:
    """Return each part's policies and jobs. Leads are over a part's first."""
    plain, cold, few = Job(), Job(cold=True), Job(50, 500, vectors=True)
    few_cold = few._replace(cold=True)
    threshold, by_word = THRESHOLDS["total entropy"], THRESHOLDS["probability per word"]
    return {
        "tune": {
            f"{name}, {job.unit}": (policy, job)
            for job in (plain, BY_WORDS)
            for name, policy in THRESHOLDS.items()
        },
        "sentences": {
            "total entropy": (threshold, plain),
            "policy": (sentences, plain),
            "policy, transfer": (sentences, Job(transfer=True)),
            "longest first": (by_hand(length=1), plain),
            "random": (None, plain),
        },
        "words": {
            "probability per word": (by_word, BY_WORDS),
            "policy": (words, BY_WORDS),
            "random": (None, BY_WORDS),
        },
        "cold": {
            "total entropy": (threshold, cold),
            "policy": (sentences, cold),
            "random": (None, cold),
        },
        "vectors": {
            "random, 200, no vectors": (None, plain),
            "random": (None, few),
            "total entropy": (threshold, few),
            "policy": (sentences, few),
            "policy, transfer": (sentences, few._replace(transfer=True)),
        },
        "cold-vectors": {
            "total entropy": (threshold, few_cold),
            "policy": (sentences, few_cold),
            "random": (None, few_cold),
        },
    }


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """Give means, and the lead in F1 over the first strategy, with its standard error."""
    scores = results.pivot_table("F1", ["language", "trial"], "strategy", sort=False)
    leads = scores.sub(scores.iloc[:, 0], axis=0)
    error = np.sqrt(leads.groupby("language").var().mean() / len(leads))
    means = results.groupby("strategy")[["F1", "sentences", "words"]].mean()
    table = scores.groupby("language").mean().T.join(means)
    return table.assign(lead=leads.mean(), se=error).round(2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="+", choices=contenders(None, None))
    parser.add_argument("--policies", nargs=2, default=["sentences", "words"])
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument("--cache", type=Path, default=Path("build/stream-sentences"))
    args = parser.parse_args()
    threadpool_limits(1)
    run = Memory(args.cache, verbose=0).cache(trial)
    parts = contenders(*(replace(StreamPolicy.load(one), history=[]) for one in args.policies))
    for part in args.parts:
        languages, scored_on = (UNER, "dev") if part == "tune" else (WIKINEURAL, "test")
        records = [
            [name, language, seed, *run(args.data, language, scored_on, *contender, seed)]
            for language in languages
            for seed in range(args.first_seed, args.first_seed + args.trials)
            for name, contender in parts[part].items()
        ]
        columns = ["strategy", "language", "trial", "F1", "sentences", "words"]
        print(part, summarise(pd.DataFrame(records, columns=columns)).to_string(), sep="\n")


if __name__ == "__main__":
    main()
