"""Time the baselines and `compare` beside their peers, each pair in turns.

    python examples/benchmarks/baseline_speed.py

There are 50 columns, 50 labelled rows, two classes and logistic regression.
"""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from modAL.models import ActiveLearner as ModalLearner
from modAL.uncertainty import margin_sampling
from query_speed import Call, learner, milliseconds, modal, table
from skactiveml import pool as peers
from skactiveml.classifier import SklearnClassifier
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from skal import baselines, compare


def modal_curves(X: np.ndarray, y: np.ndarray, trials: int, budget: int) -> None:
    """Simulate margin sampling with modAL's learner, rebuilt each round as its teach is broken."""
    for seed in range(trials):
        pool, test = np.array_split(np.random.default_rng(seed).permutation(len(y)), 2)
        picks = np.unique(y[pool], return_index=True)[1]
        labelled = pool[:0]
        for done in range(budget + 1):
            labelled, pool = np.r_[labelled, pool[picks]], np.delete(pool, picks)
            model = ModalLearner(LogisticRegression(), margin_sampling, X[labelled], y[labelled])
            model.score(X[test], y[test])
            picks = model.query(X[pool])[0] if done < budget else picks


def pairs() -> Iterator[tuple[str, int, str, Call, Call | None]]:
    ours = learner(table(50))
    bag = SklearnClassifier(BaggingClassifier(LogisticRegression(), 10), classes=[0, 1])
    for rows, batch in (1_000, 1), (100_000, 20):
        pool = table(rows)
        known = np.r_[pool, ours.X_training], np.r_[np.full(rows, np.nan), ours.y_training]
        quire = partial(peers.Quire([0, 1]).query, *known) if rows <= 1_000 else None
        rivals = {
            baselines.QUIRE(): ("scikit-activeml Quire" if quire else "", quire),
            baselines.UncertaintySampling("margin"): (
                "modAL",
                modal(margin_sampling, ours, pool, batch),
            ),
            baselines.FurthestFirst(): (
                "scikit-activeml CoreSet",
                partial(peers.CoreSet().query, *known, batch_size=batch),
            ),
            baselines.QueryByBagging(): (
                "scikit-activeml QueryByCommittee",
                partial(peers.QueryByCommittee().query, *known, bag, batch_size=batch),
            ),
            baselines.ALBL(): ("", None),
        }
        for strategy, (peer, rival) in rivals.items():
            yield type(strategy).__name__, rows, peer, partial(strategy, ours, pool, batch), rival
    for rows in 1_000, 100_000:
        X = table(rows)
        y = (X[:, 0] > 0).astype(int)
        arguments = X, y, LogisticRegression(), baselines.UncertaintySampling("margin")
        simulate = partial(compare, *arguments, budget=20, n_trials=2, verbose=False)
        yield "compare", rows, "A modAL loop", simulate, partial(modal_curves, X, y, 2, 20)


def main() -> None:
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    print("| skal's | Rows | ms | Peer | Peer, ms | Speed-up |\n" + "|---" * 6 + "|")
    for name, rows, peer, mine, rival in pairs():
        ours, *theirs = milliseconds(*filter(None, (mine, rival)))
        against = f"{theirs[0]:,.1f} | {theirs[0] / ours:,.1f}x" if theirs else "|"
        print(f"| `{name}` | {rows:,} | {ours:,.1f} | {peer} | {against} |", flush=True)


if __name__ == "__main__":
    main()
