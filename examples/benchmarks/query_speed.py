"""Time one query with nothing cached, beside peers and on awkward inputs.

    python examples/benchmarks/query_speed.py [--regression]

Unless a line says otherwise: 50 columns, 50 labelled rows, two classes and logistic regression.
With ``--regression``, the peers are timed with ridge regression. Times are medians of CPU time on
one thread. Memory is the peak of what a query allocates.
"""

import argparse
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from modAL.batch import uncertainty_batch_sampling
from modAL.models import ActiveLearner as ModalLearner
from modAL.uncertainty import margin_sampling
from scipy import sparse
from skactiveml.pool import GreedySamplingTarget, MaxHerding
from skactiveml.regressor import SklearnRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from skal import ActiveLearner, ActiveLearningClassifier, FewLabelClassifier, MetaRLQueryStrategy
from skal.baselines import Herding

Call = Callable[[], object]
rng = np.random.default_rng(0)


def milliseconds(*calls: Call, clock: Callable[[], float] = time.process_time) -> np.ndarray:
    """Time the calls in turn, and return each one's median."""
    laps: list[list[float]] = []
    while len(laps) < 3 or (np.sum(laps) < 3 and len(laps) < 100):
        laps.append([])
        for call in calls:
            start = clock()
            call()
            laps[-1].append(clock() - start)
    return 1000 * np.median(laps, axis=0)


def megabytes(call: Call) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def table(rows: int, width: int = 50) -> np.ndarray:
    return rng.standard_normal((rows, width))


def learner(labelled: Any, classes: int = 2, estimator: Any = None) -> ActiveLearner:
    y = np.arange(np.shape(labelled)[0]) % classes
    return ActiveLearner(estimator or LogisticRegression(), X_training=labelled, y_training=y)


def regressor(labelled: np.ndarray) -> ActiveLearner:
    y = labelled[:, :5].sum(axis=1) + rng.standard_normal(len(labelled))
    return ActiveLearner(Ridge(), X_training=labelled, y_training=y)


def one_pass(ours: ActiveLearner, pool: np.ndarray, batch: int) -> Call:
    return partial(ours.estimator.predict, pool)


def max_herding(ours: ActiveLearner, pool: np.ndarray, batch: int) -> Call:
    X, y = np.r_[pool, ours.X_training], np.r_[np.full(len(pool), np.nan), ours.y_training]
    return partial(MaxHerding(random_state=0).query, X, y, batch_size=batch)


def greedy_sampling(ours: ActiveLearner, pool: np.ndarray, batch: int) -> Call:
    X, y = np.r_[pool, ours.X_training], np.r_[np.full(len(pool), np.nan), ours.y_training]
    fitted = SklearnRegressor(Ridge()).fit(X, y)
    return partial(GreedySamplingTarget().query, X, y, fitted, fit_reg=False, batch_size=batch)


def modal(strategy: Any, ours: ActiveLearner, pool: np.ndarray, batch: int) -> Call:
    """Give modAL classes: numbers become above or below the median."""
    y = ours.y_training
    y = y > np.median(y) if y.dtype.kind == "f" else y
    theirs = ModalLearner(LogisticRegression(), strategy, ours.X_training, y)
    return partial(theirs.query, pool, n_instances=batch)


RANKED_BATCH = "modAL ranked batch", partial(modal, uncertainty_batch_sampling)
FOR_CLASSES = [
    ((1_000, 50), 1, "scikit-activeml MaxHerding", max_herding),
    ((2_000, 384), 20, "scikit-activeml MaxHerding", max_herding),
    ((2_000, 384), 20, "skal's `Herding`", partial(partial, Herding())),
    ((10_000, 50), 20, *RANKED_BATCH),
    ((100_000, 50), 20, *RANKED_BATCH),
    ((1_000_000, 50), 20, "modAL margin sampling", partial(modal, margin_sampling)),
]
FOR_NUMBERS = [
    ((1_000, 50), 1, "scikit-activeml MaxHerding", max_herding),
    ((2_000, 384), 20, "scikit-activeml MaxHerding", max_herding),
    ((10_000, 50), 1, "scikit-activeml GreedySamplingTarget", greedy_sampling),
    ((10_000, 50), 20, "scikit-activeml GreedySamplingTarget", greedy_sampling),
    ((100_000, 50), 20, *RANKED_BATCH),
    ((1_000_000, 50), 20, "One pass of the regressor", one_pass),
]


def beside_peers(cases: list[Any], taught: Callable[[np.ndarray], ActiveLearner]) -> None:
    print("| Pool | Batch | Peer | Peer, ms | skal, ms | Speed-up | In turns | skal, MB |")
    print("|---" * 8 + "|")
    for (rows, width), batch, name, peer in cases:
        pool, ours = table(rows, width), taught(table(50, width))
        query = partial(ours.query, pool, batch)
        rival = peer(ours, pool, batch)
        (theirs,), (mine,) = milliseconds(rival), milliseconds(query)
        # Taking turns, each call finds the processor's caches full of the other's data.
        in_turns = np.divide(*milliseconds(rival, query))
        times = f"{theirs:.1f} | {mine:.1f} | {theirs / mine:.1f}x | {in_turns:.1f}x"
        print(
            f"| {rows:,} x {width} | {batch} | {name} | {times} | {megabytes(query):.0f} |",
            flush=True,
        )


def awkward_cases(folder: Path) -> Iterator[tuple[str, Call]]:
    pool, plain = table(100_000), learner(table(50))
    through_modal = modal(MetaRLQueryStrategy(), plain, pool, 20)
    yield "100,000 rows, through modAL", through_modal
    yield "a batch of 100", partial(plain.query, pool, 100)
    yield "a batch of 1,000", partial(plain.query, pool, 1000)
    yield "10,000 labelled rows", partial(learner(table(10_000)).query, pool, 20)
    yield "100 classes, 500 labelled rows", partial(learner(table(500), 100).query, pool, 20)
    yield "no labels, the default estimator", partial(ActiveLearner().query, pool, 20)
    yield (
        "the default estimator",
        partial(learner(table(50), 2, ActiveLearner().estimator).query, pool, 20),
    )
    embeddings = table(100_000, 384)
    yield "384 columns", partial(learner(embeddings[:50]).query, embeddings, 20)
    yield "10 distinct rows", partial(plain.query, pool[np.arange(100_000) % 10], 20)
    for frame in (pd.DataFrame(pool), pl.DataFrame(pool)):
        library = type(frame).__module__.partition(".")[0]
        yield f"a {library} frame", partial(learner(frame[:50]).query, frame, 20)

    wide = sparse.random_array((100_000, 100_000), density=5e-4, format="csr", rng=rng)
    yield "100,000 sparse columns", partial(learner(wide[:50]).query, wide, 20)
    texts = [" ".join(f"w{word}" for word in row) for row in rng.zipf(1.3, (10_000, 20)) % 20_000]
    tfidf = make_pipeline(TfidfVectorizer(), LogisticRegression())
    yield (
        "10,000 texts of 20 words, TF-IDF",
        partial(learner(texts[:50], 2, tfidf).query, texts, 20),
    )
    mixed = pd.DataFrame(pool[:10_000, :8]).assign(text=texts, kind=rng.choice(list("abc"), 10_000))
    automatic = learner(mixed[:50], 2, FewLabelClassifier("words"))
    yield "10,000 mixed rows, the default estimator on words", partial(automatic.query, mixed, 20)

    mapped = np.lib.format.open_memmap(folder / "pool.npy", "w+", np.float32, (10_000_000, 50))
    for start in range(0, len(mapped), len(pool)):
        mapped[start : start + len(pool)] = pool + rng.standard_normal(50) / 10
    yield "1,000,000 rows of a memory map", partial(plain.query, mapped[:1_000_000], 20)
    yield "10,000,000 rows of a memory map", partial(plain.query, mapped, 20)

    scoring = plain.estimator, pool[:10_000], plain.X_training, plain.y_training
    yield "`score_samples`, 10,000 rows", partial(MetaRLQueryStrategy().score_samples, *scoring)
    classifier = ActiveLearningClassifier(LogisticRegression(), budget=50, batch_size=5)
    fit = partial(classifier.fit, pool, pool[:, 0] > 0)
    yield "`ActiveLearningClassifier.fit`, 10 batches of 5", fit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--regression", action="store_true")
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    if parser.parse_args().regression:
        beside_peers(FOR_NUMBERS, regressor)
        return
    beside_peers(FOR_CLASSES, learner)
    print("\n| 100,000 rows and a batch of 20, but | ms | MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name, call in awkward_cases(Path(folder)):
            print(f"| {name} | {milliseconds(call)[0]:,.0f} | {megabytes(call):.0f} |", flush=True)
    modules = "skal.learner", "sklearn.linear_model", "modAL"
    imports = [
        partial(subprocess.check_call, [sys.executable, "-c", f"import {m}"]) for m in modules
    ]
    for module, spent in zip(modules, milliseconds(*imports, clock=time.perf_counter), strict=True):
        print(f"\nimport {module}: {spent:.0f} ms")


if __name__ == "__main__":
    main()
