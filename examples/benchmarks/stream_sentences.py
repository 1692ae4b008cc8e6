"""Set the sentence policies beside random, longest-first and uncertainty sampling.

    python examples/benchmarks/stream_sentences.py NER_FOLDER

The folder holds uner/ and wikineural/, each with files such as da-train.conll.gz, -dev and -test.
Policies and finished trials are kept in ``--cache``, so a second run picks up from the first.

Every strategy meets the same 2,000 sentences in the same order and labels 200, under the same
pacing. The tagger is refitted after every ten. Test files serve only for the scores reported.
"""

import argparse
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory
from threadpoolctl import threadpool_limits
from train_stream import UNER, train_sentences

from skal.stream import (
    CRFTagger,
    DQNStreamStrategy,
    QArchitecture,
    StreamPolicy,
    TaggingLearner,
    TransformerVectors,
    read_conll,
)

BUDGET, N_ITEMS, BATCH, N_TEST, N_HELD_OUT, N_SOURCE = 200, 2000, 10, 1000, 100, 400
WIKINEURAL = ("de", "es", "nl")
EPISODES = 20  # for each policy but the shipped one
WORDS = 3000  # what the curves are compared at, by words labelled
MULTILINGUAL = TransformerVectors()


@cache
def corpus(folder: Path, language: str, part: str) -> tuple[np.ndarray, np.ndarray]:
    source = "wikineural" if language in WIKINEURAL else "uner"
    lists = read_conll(folder / source / f"{language}-{part}.conll.gz")
    return tuple(np.fromiter(map(tuple, one), object) for one in lists)


def by_hand(measure: str, sign: int) -> StreamPolicy:
    """Write a network that ranks by one measure. Until a tagger exists, it favours long ones."""
    weights = {
        "hidden.0.weight": [[sign, 1e-4]],
        "hidden.0.bias": [7],
        "output.weight": [[0], [1]],
        "output.bias": [0, 0],
    }
    architecture = QArchitecture("sentences", (measure, "length"), (1,))
    return StreamPolicy(architecture, {k: np.array(v, np.float32) for k, v in weights.items()})


THRESHOLDS = {
    "path probability": by_hand("surprise", 1),
    "probability per word": by_hand("confidence", -1),
    "total entropy": by_hand("entropy", 1),
    "highest entropy": by_hand("highest_entropy", 1),
}


def trial(
    folder: Path, language: str, part: str, policy: Any, mode: str, seed: int
) -> list[dict[str, float]]:
    """Label one stream, and score on ``part``. Without a ``policy``, every tenth is labelled."""
    rng = np.random.default_rng([seed, *language.encode()])
    sentences, tags = corpus(folder, language, "train")
    order = rng.permutation(len(tags))[:N_ITEMS]
    sentences, tags = sentences[order], tags[order]
    test = [one[:N_TEST] for one in corpus(folder, language, part)]
    options: dict[str, Any] = {"features": MULTILINGUAL} if "vectors" in mode else {}
    if mode == "transfer":
        options["held_out"] = [one[:N_HELD_OUT] for one in corpus(folder, language, "dev")]
    learner = TaggingLearner(CRFTagger())
    if mode == "cold":
        source = [corpus(folder, other, "train") for other in UNER if other != language]
        learner.teach(*(np.concatenate([one[i][:N_SOURCE] for one in source]) for i in (0, 1)))

    strategy = DQNStreamStrategy(budget=BUDGET, n_items=N_ITEMS, policy=policy, **options)
    batch = BUDGET if mode == "cold" else BATCH
    if "vectors" in mode:
        MULTILINGUAL(sentences)  # in batches, which is quicker
    asked, curve = [], []
    for at, sentence in enumerate(sentences):
        if not (strategy.decide(learner, sentence) if policy else at % 10 == 9):
            continue
        asked.append(at)
        if len(asked) % batch == 0:
            learner.teach(sentences[asked[-batch:]], tags[asked[-batch:]])
            if len(asked) % 20 == 0:
                words = sum(map(len, sentences[asked]))
                curve.append({"n": len(asked), "words": words, "F1": 100 * learner.score(*test)})
    assert len(asked) == BUDGET
    return curve


def describe(curve: list[dict[str, float]]) -> dict[str, float]:
    words, scores = ([point[key] for point in curve] for key in ("words", "F1"))
    record = {"F1": scores[-1], "words": words[-1]}
    if len(curve) > 1:
        record["F1 at 100"] = next(point["F1"] for point in curve if point["n"] == 100)
        record["F1 by words"] = np.interp(WORDS, words, scores)
    return record


def table(records: list[dict[str, Any]], rival: str) -> pd.DataFrame:
    """Give means, and the lead in F1 over ``rival`` with one standard error over trials."""
    results = pd.DataFrame(records)
    trials = results.drop(columns="language").groupby(["strategy", "trial"], sort=False).mean()
    lead = (trials["F1"] - trials.loc[rival, "F1"]).groupby("strategy")
    means = trials.groupby("strategy", sort=False).mean().assign(lead=lead.mean(), se=lead.sem())
    return results.pivot_table("F1", "strategy", "language", sort=False).join(means).round(1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--cache", type=Path, default=Path("build/stream-sentences"))
    args = parser.parse_args()
    threadpool_limits(1)
    memory = Memory(args.cache, verbose=0)
    run, train = memory.cache(trial), partial(memory.cache(train_sentences), args.data / "uner")

    def measure(language: str, part: str, entries: dict[str, Any], seeds: range) -> list[Any]:
        return [
            {"language": language, "strategy": name, "trial": seed}
            | describe(run(args.data, language, part, *entry, seed))
            for name, entry in entries.items()
            for seed in seeds
        ]

    candidates = {name: (policy, "") for name, policy in THRESHOLDS.items()}
    tuning = [one for name in UNER for one in measure(name, "dev", candidates, range(3))]
    tuned = table(tuning, "path probability")
    print("Thresholds, on the development sets", tuned.to_string(), sep="\n", flush=True)
    rivals = {
        "random": None,
        "longest first": by_hand("length", 1),
        "tuned threshold": THRESHOLDS[tuned["F1"].idxmax()],
    }

    seeds, warm, cold = range(100, 100 + args.trials), [], []
    for group in WIKINEURAL, UNER:
        first = len(warm)
        for language in group:
            others = tuple(name for name in UNER if name != language)
            policy = StreamPolicy.load("sentences") if others == UNER else train(others, EPISODES)
            contenders = rivals | {"multilingual": policy}
            entries = {name: (one, "") for name, one in contenders.items()}
            entries["slides' threshold"] = THRESHOLDS["probability per word"], ""
            entries["multilingual, transfer"] = policy, "transfer"
            if group is WIKINEURAL:
                entries["bilingual"] = train(("en",), EPISODES), ""
                with_vectors = train(("en",), EPISODES, features=MULTILINGUAL)
                entries["bilingual, MiniLM"] = with_vectors, "vectors"
            warm += measure(language, "test", entries, seeds)
            entries = {name: (one, "cold") for name, one in contenders.items()}
            cold += measure(language, "test", entries, seeds)
        print(table(warm[first:], "tuned threshold").to_string(), flush=True)
    everywhere = [one for one in warm if not one["strategy"].startswith("bilingual")]
    print("All", table(everywhere, "tuned threshold").to_string(), sep="\n")
    print("Cold start", table(cold, "tuned threshold").to_string(), sep="\n")


if __name__ == "__main__":
    main()
