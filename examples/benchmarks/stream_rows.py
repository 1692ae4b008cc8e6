"""Set the stream policy beside scikit-activeml's stream strategies, on tables or embeddings.

    python examples/benchmarks/stream_rows.py FOLDER --estimator logistic --trials 10

Every strategy meets the same rows in the same order, starts from one label of each class, and
spends the same labels: one that is about to end short of them is made to take the last rows.
The peers' budget managers run ahead of the rate at first; ``--held`` refuses them those labels,
and ``--head-start`` gives skal as many.
"""

import argparse
import inspect
import warnings
import zlib
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from folders import Table, read_embeddings, read_folder
from joblib import Memory
from scipy.special import softmax
from skactiveml import stream as peers
from skactiveml.classifier import SklearnClassifier
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from skal import ActiveLearner, FewLabelClassifier
from skal.features.units import are_embeddings
from skal.stream import DQNStreamStrategy, QArchitecture, StreamPolicy

RATE, MAX_ROWS, HELD_OUT = 0.1, 500, 50
PEERS = [
    *("StreamRandomSampling", "PeriodicSampling", "FixedUncertainty", "VariableUncertainty"),
    *("RandomVariableUncertainty", "Split", "StreamProbabilisticAL", "StreamDensityBasedAL"),
    *(f"CognitiveDualQueryStrategy{name}" for name in ("Ran", "FixUn", "VarUn", "RanVarUn")),
]
Chooser = Callable[[Any, np.ndarray, int], int]
"""Given a learner, the rows to come and the first allowed, returns the first that it asks for."""


@cache
def read_once(folder: Path) -> dict[str, Table]:
    return read_folder(folder) | read_embeddings(folder)


class SoftmaxSVC(SVC):
    """The peers need probabilities."""

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        """Return the softmax of the decision function."""
        scores = self.decision_function(X)
        return softmax(np.c_[-scores, scores] if scores.ndim == 1 else scores, axis=1)


ESTIMATORS = {
    "logistic": LogisticRegression(max_iter=500),
    "probe": LogisticRegression(alpha=0.1, tol=1e-3),
    "default": FewLabelClassifier(),
    "svc": SoftmaxSVC(),
    "forest": RandomForestClassifier(30, random_state=0),
}


def accepted(function: Callable[..., Any], **arguments: Any) -> dict[str, Any]:
    return {k: v for k, v in arguments.items() if k in inspect.signature(function).parameters}


def peer(name: str, classes: np.ndarray, seed: int) -> Chooser:
    kind = getattr(peers, name)
    options = {"classes": classes, "metric": "rbf", "force_full_budget": True}
    strategy = kind(budget=RATE, random_state=seed, **accepted(kind, **options))
    # The others give a chunk the answers that they would give its rows one by one.
    size = 1 if "Density" in name or "Cognitive" in name else 16

    def choose(learner: Any, rows: np.ndarray, allowed: int) -> int:
        model = SklearnClassifier(learner.estimator, classes=classes)
        known = accepted(strategy.query, clf=model, X=learner.X_training, y=learner.y_training)
        start = 0
        while start < len(rows):
            chunk = rows[start : start + size]
            asked, utilities = strategy.query(chunk, return_utilities=True, **known)
            passed = asked[0] + 1 if len(asked) else len(chunk)
            asked = asked[:1] if start + passed > allowed else []
            extra = {"budget_manager_param_dict": {"utilities": utilities[:passed]}}
            strategy.update(chunk[:passed], asked, **accepted(strategy.update, **extra))
            if len(asked):
                return start + asked[0]
            start += passed
        return len(rows)

    return choose


def ours(strategy: DQNStreamStrategy) -> Chooser:
    def choose(learner: Any, rows: np.ndarray, allowed: int) -> int:
        return next((at for at, row in enumerate(rows) if strategy.decide(learner, row)), len(rows))

    return choose


def margin_policy() -> StreamPolicy:
    """Write by hand a network that ranks by margin, to tell the learning from the pacing."""
    architecture = QArchitecture("rows", ("margin",), (1,))
    values = {"hidden.0.weight": [[-1]], "hidden.0.bias": [6], "output.weight": [[0], [1]]}
    weights = {
        name: np.array(v, np.float32) for name, v in (values | {"output.bias": [0, 0]}).items()
    }
    return StreamPolicy(architecture, weights)


def trial(
    table: Table, estimator: str, name: str, options: dict[str, Any], held: bool, seed: int
) -> dict[str, float]:
    X, y = table[0], np.unique(table[1], return_inverse=True)[1]
    order = np.random.default_rng(seed).permutation(len(y))
    start = order[np.unique(y[order], return_index=True)[1]]
    stream, test = np.array_split(np.setdiff1d(order, start, assume_unique=True), 2)
    held_out, test = np.split(test, [min(HELD_OUT, len(test) // 3)])
    stream, test = stream[:MAX_ROWS], test[:MAX_ROWS]
    X = X if are_embeddings(X) else StandardScaler().fit(X[stream]).transform(X)

    learner = ActiveLearner(clone(ESTIMATORS[estimator]), X_training=X[start], y_training=y[start])
    if name in PEERS:
        choose = peer(name, np.unique(y), seed)
    else:
        feedback = (X[held_out], y[held_out]) if name == "skal, transfer" else None
        choose = ours(DQNStreamStrategy(RATE, n_items=len(stream), held_out=feedback, **options))
    n_labels, asked, scores = int(RATE * len(stream)), [-1], [learner.score(X[test], y[test])]
    for owed in range(n_labels, 0, -1):
        first = asked[-1] + 1
        allowed = round(len(asked) / RATE) - 1 - first if held else 0
        asked.append(first + choose(learner, X[stream[first : len(stream) - owed]], allowed))
        learner.teach(X[stream[asked[-1:]]], y[stream[asked[-1:]]])
        scores.append(np.mean(learner.predict(X[test]) == y[test]))
    return {
        "by label": 100 * np.mean(scores[1:]),
        "by row": 100 * np.average(scores, weights=np.diff([*asked, len(stream) - 1])),
        "last": 100 * scores[-1],
        "overspent": np.max(np.arange(len(asked)) - RATE * (np.array(asked) + 1)).clip(0),
    }


def run(
    folder: Path, estimator: str, name: str, options: dict[str, Any], held: bool, seed: int
) -> pd.DataFrame:
    records = [
        {"data": data, "strategy": name, "trial": seed}
        | trial(table, estimator, name, options, held, zlib.crc32(data.encode()) + seed)
        for data, table in read_once(folder).items()
    ]
    return pd.DataFrame(records)


def summarise(results: pd.DataFrame) -> pd.DataFrame:
    """Give each strategy's means, and skal's lead over it with one standard error over trials."""
    means = results.drop(columns="data").groupby(["strategy", "trial"]).mean()
    table = means.groupby("strategy").mean()
    for measure in "by label", "by row", "last":
        lead = means.loc["skal", measure] - means[measure]
        by_strategy = lead.groupby("strategy")
        table[f"lead {measure}"], table[f"± {measure}"] = by_strategy.mean(), by_strategy.sem()
    return table.sort_values("by label", ascending=False)


def main() -> None:
    everything = ["skal, transfer", "margin, paced", *PEERS]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="folder of tables, or of embeddings")
    parser.add_argument("--estimator", choices=ESTIMATORS, default="logistic")
    parser.add_argument("--strategies", nargs="*", choices=everything, default=everything)
    parser.add_argument("--held", action="store_true", help="hold the peers to the rate")
    parser.add_argument("--head-start", type=int, default=0, help="labels ahead, for skal")
    parser.add_argument("--policy", default="rows")
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100)
    parser.add_argument(
        "--cache", default="build/stream-rows", help="finished trials are kept here"
    )
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)

    learned = replace(StreamPolicy.load(args.policy), history=[])
    policies = {"skal": learned, "skal, transfer": learned, "margin, paced": margin_policy()}
    options = {
        name: {"policy": one, "head_start": args.head_start} for name, one in policies.items()
    }
    cached = Memory(args.cache, verbose=0).cache(run)
    results = pd.concat(
        cached(
            args.data,
            args.estimator,
            name,
            options.get(name, {}),
            args.held and name in PEERS,
            seed,
        )
        for name in ["skal", *args.strategies]
        for seed in range(args.first_seed, args.first_seed + args.trials)
    )
    print(summarise(results).round(2).to_string())


if __name__ == "__main__":
    main()
