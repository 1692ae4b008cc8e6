"""Data and learners that several test files use."""

from types import SimpleNamespace

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression


def blobs(rows=120, classes=2, width=4, seed=0, spread=3.0):
    """The first `classes` rows hold one of each class."""
    X, y = make_blobs(rows, width, centers=classes, cluster_std=spread, random_state=seed)
    firsts = np.unique(y, return_index=True)[1]
    order = np.r_[firsts, np.delete(np.arange(rows), firsts)]
    return X[order], y[order]


def holder(X, y, estimator=None):
    """The least that a strategy needs of a learner."""
    estimator = LogisticRegression(max_iter=500) if estimator is None else estimator
    if len(set(y)) > 1:
        estimator.fit(X, y)
    return SimpleNamespace(estimator=estimator, X_training=X, y_training=y)


def run(learner, X, y, rounds, batch=1):
    """Query and teach from a pool that keeps its labelled rows. Return the picks."""
    picks = []
    for _ in range(rounds):
        positions, rows = learner.query(X, n_instances=batch)
        learner.teach(rows, np.asarray(y)[positions])
        picks.extend(positions.tolist())
    return picks
