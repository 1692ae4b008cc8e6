"""Time `FewLabelClassifier` beside a forest of 100 trees, and as each size grows tenfold.

    python examples/benchmarks/classifier_speed.py

Unless a line says otherwise: 20 columns, 3 classes, 200 labels, and a pool already fitted.
Times are the least processor time of a few runs, on one thread.
"""

import time
import tracemalloc
from collections.abc import Callable
from copy import copy

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

from skal import ActiveLearner, FewLabelClassifier
from skal.encoding.pool import Pool


def seconds(call: Callable[[], object]) -> float:
    laps: list[float] = []
    while sum(laps) < 1 and len(laps) < 7:
        start = time.process_time()
        call()
        laps.append(time.process_time() - start)
    return min(laps)


def table(n_rows: int, width: int = 20, n_classes: int = 3) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % n_classes
    return rng.normal(size=(n_rows, width)) + 0.4 * rng.normal(size=(n_classes, width))[y], y


def report(title: str, ours: Callable[[], object], forest: Callable[[], object]) -> None:
    mine, theirs = seconds(ours), seconds(forest)
    print(f"{title}: {1e3 * mine:,.0f} ms, forest {1e3 * theirs:,.0f} ms, {mine / theirs:.2f}x")


def beside_a_forest() -> None:
    X, y = table(1_000_000)
    model, forest, pool = FewLabelClassifier(), RandomForestClassifier(random_state=0), Pool(X)

    def fit(count: int) -> FewLabelClassifier:
        return model.fit(X[:count], y[:count], X_pool=pool)

    def forest_chances(count: int, rows: np.ndarray) -> np.ndarray:
        return forest.fit(X[:count], y[:count]).predict_proba(rows)

    print(f"Fitting a pool: {1e3 * seconds(lambda: model.encode(X[:1], X)):.0f} ms")
    for size in 1000, 100_000, 1_000_000:
        rows = X[-size:]
        learner = ActiveLearner().set_pool(rows).teach(X[:190], y[:190])
        report(
            f"Teach 10 to make 200, then pick 10 of {size:,} rows (forest: by margin)",
            lambda rows=rows, old=learner: copy(old).teach(X[190:200], y[190:200]).query(rows, 10),
            lambda rows=rows: np.diff(np.sort(forest_chances(200, rows))[:, -2:])[
                :, 0
            ].argpartition(10),
        )
    for count, n_rows in [(200, 2000), (1000, 4000)]:
        report(
            f"Fit {count:,} labels, predict {n_rows:,} rows",
            lambda count=count, n_rows=n_rows: fit(count).predict_proba(X[-n_rows:]),
            lambda count=count, n_rows=n_rows: forest_chances(count, X[-n_rows:]),
        )
    fit(200), forest.fit(X[:200], y[:200])
    report("Predict 1,000,000 rows", lambda: model.predict(X), lambda: forest.predict(X))
    tracemalloc.start()
    model.predict(X)
    print(f"  and {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB beyond the input")
    tracemalloc.stop()


def whole_job(labels: int = 200, rows: int = 2000, columns: int = 20, classes: int = 3) -> float:
    X, y = table(max(labels, rows), columns, classes)
    model = FewLabelClassifier()
    return seconds(lambda: model.fit(X[:labels], y[:labels], X_pool=X).predict(X[:rows]))


def main() -> None:
    threadpool_limits(1)
    beside_a_forest()
    print("Fit a pool and the labels, then predict 2,000 rows, in ms:")
    for name, sizes, others in [
        ("labels", [100, 1000, 10_000], {}),
        ("rows", [1000, 10_000, 100_000], {}),
        ("columns", [20, 200, 2000], {}),
        ("classes", [10, 100, 1000], {"labels": 1000}),
    ]:
        times = [f"{size:,}: {1e3 * whole_job(**{name: size}, **others):,.0f}" for size in sizes]
        print(f"  {name}, {others or ''}", *times, sep="   ")


if __name__ == "__main__":
    main()
