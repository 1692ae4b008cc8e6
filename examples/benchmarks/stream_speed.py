"""Time stream decisions beside scikit-activeml's, at a rate of 0.1.

    python examples/benchmarks/stream_speed.py

Each figure is the mean over a whole stream, so it includes what a strategy works out after each
label. The learner's own refits are left out. The best of three runs counts.
"""

import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier
from skactiveml.stream import StreamProbabilisticAL, VariableUncertainty
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from stream_rows import accepted

from skal import ActiveLearner
from skal.stream import DQNStreamStrategy

Decide = Callable[[Any], Any]
"""Returns the positions asked for in a chunk."""
Player = Callable[[ActiveLearner], Decide]
"""Called after each refit, outside the timing."""


def ours() -> Player:
    strategy = DQNStreamStrategy(0.1)

    def decide(learner: ActiveLearner, chunk: Any) -> Any:
        if len(chunk) > 1:
            return np.flatnonzero(strategy.decide_many(learner, chunk))
        return [0] if strategy.decide(learner, chunk) else []

    return lambda learner: partial(decide, learner)


def peer(kind: type, parzen: bool = False, **options: Any) -> Player:
    strategy = kind(budget=0.1, random_state=0, **options)

    def player(learner: ActiveLearner) -> Decide:
        X, y, classes = learner.X_training, learner.y_training, learner.classes_
        if parzen:
            known = {"clf": ParzenWindowClassifier(classes=classes).fit(X, y)}
        else:
            model = SklearnClassifier(learner.estimator, classes=classes)
            known = accepted(strategy.query, clf=model, X=X, y=y)

        def decide(chunk: Any) -> Any:
            asked, utilities = strategy.query(chunk, return_utilities=True, **known)
            strategy.update(chunk, asked, {"utilities": utilities} if options or parzen else None)
            return asked

        return decide

    return player


def microseconds(player: Player, X: Any, y: np.ndarray, estimator: Any, size: int) -> float:
    start = np.unique(y, return_index=True)[1]
    learner = ActiveLearner(estimator, X_training=X.take(start, axis=0), y_training=y[start])
    decide, spent = player(learner), 0.0
    for at in range(0, len(y), size):
        chunk, began = X[at : at + size], time.perf_counter()
        asked = np.array(decide(chunk), dtype=int)
        spent += time.perf_counter() - began
        if len(asked):
            decide = player(learner.teach(chunk.take(asked, axis=0), y[at + asked]))
    return 1e6 * spent / len(y)


def main() -> None:
    warnings.simplefilter("ignore")
    players = {
        "skal": ours,
        "StreamProbabilisticAL": partial(peer, StreamProbabilisticAL, metric="rbf"),
        "on its own Parzen classifier": partial(peer, StreamProbabilisticAL, parzen=True),
        "VariableUncertainty": partial(peer, VariableUncertainty),
    }
    small = make_classification(1000, 20, random_state=0)
    large = make_classification(3000, 300, n_informative=30, n_classes=10, random_state=0)
    X, y = small
    notes = [" ".join(f"w{int(4 * value) + 50 * at}" for at, value in enumerate(row)) for row in X]
    frame = pd.DataFrame(X[:, :8]).assign(team=np.where(X[:, 9] > 0, "a", "b"), note=notes)
    logistic, forest = LogisticRegression(), RandomForestClassifier(30)
    cases = {
        "1,000 rows, 20 columns": (*small, logistic, 1),
        "3,000 rows, 300 columns, 10 classes": (*large, logistic, 1),
        "The first, with a forest of 30 trees": (*small, forest, 1),
        "The first, in chunks of 100": (*small, logistic, 100),
        "The first, as a frame": (pd.DataFrame(X), y, logistic, 1),
    }
    print("| Stream |", " | ".join(players), "|")
    for name, case in cases.items():
        runs = [[microseconds(make(), *case) for make in players.values()] for _ in range(3)]
        best = np.min(runs, axis=0)
        cells = (f"{one:,.0f} ({one / best[0]:.1f}x)" for one in best[1:])
        print(f"| {name} | {best[0]:,.0f} |", " | ".join(cells), "|", flush=True)
    # The peers take only numbers.
    print(
        f"| A frame with text, by default | {microseconds(ours(), frame, y, None, 1):,.0f} | | | |"
    )


if __name__ == "__main__":
    main()
