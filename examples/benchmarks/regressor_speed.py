"""Time `FewLabelRegressor` beside a regression forest of 100 trees.

    python examples/benchmarks/regressor_speed.py

The rows have 20 columns, and the pool is already fitted. Times are the least processor time of a
few runs, on one thread. The forest picks the rows on which its trees disagree most.
"""

from copy import copy
from functools import partial

import numpy as np
from classifier_speed import report
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_limits

from skal import ActiveLearner, FewLabelRegressor
from skal.encoding.pool import Pool

X, Y = make_friedman1(100_000, 20, noise=1, random_state=0)


def forest(count: int) -> RandomForestRegressor:
    return RandomForestRegressor(random_state=0).fit(X[:count], Y[:count])


def our_round(learner: ActiveLearner, rows: np.ndarray) -> object:
    return copy(learner).teach(X[190:200], Y[190:200]).query(rows, 10)


def forest_round(rows: np.ndarray) -> object:
    rows = rows.astype(np.float32)
    votes = [tree.predict(rows, check_input=False) for tree in forest(200).estimators_]
    return np.var(votes, axis=0).argpartition(-10)[-10:]


def main() -> None:
    threadpool_limits(1)
    for size in 1000, 100_000:
        rows = X[-size:]
        learner = ActiveLearner(FewLabelRegressor()).set_pool(rows).teach(X[:190], Y[:190])
        title = f"Teach 10 to make 200, then pick 10 of {size:,} rows"
        report(title, partial(our_round, learner, rows), partial(forest_round, rows))
    model, pool = FewLabelRegressor(), Pool(X)
    for count, n_rows in [(200, 2000), (1000, 4000), (10_000, 4000), (200, 100_000)]:
        report(
            f"Fit {count:,} labels, predict {n_rows:,} rows",
            lambda n=count, rows=X[-n_rows:]: model.fit(X[:n], Y[:n], X_pool=pool).predict(rows),
            lambda n=count, rows=X[-n_rows:]: forest(n).predict(rows),
        )


if __name__ == "__main__":
    main()
