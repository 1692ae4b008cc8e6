"""Data and learners that several test files use."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.linear_model import LogisticRegression

from skal import MetaRLQueryStrategy, Policy, method_settings
from skal.inputs.rows import take
from skal.policy.layers import initial_weights

ROOT = Path(__file__).parents[1]
DATA = ROOT / "tests" / "data"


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


def untrained(method):
    architecture = method_settings(method).architecture
    return Policy(architecture, initial_weights(architecture, np.random.default_rng(0)))


def run(learner, X, y, rounds, batch=1):
    """Query and teach from a pool that keeps its labelled rows. Return the picks."""
    picks = []
    for _ in range(rounds):
        positions, rows = learner.query(X, n_instances=batch)
        learner.teach(rows, np.asarray(y)[positions])
        picks.extend(positions.tolist())
    return picks


def planted(seed, width):
    """Three rows in four huddle at the origin with random labels. Only the far ones teach."""
    rng = np.random.default_rng(seed)
    y, far = rng.choice([-1, 1], 400), rng.random(400) < 0.25
    return rng.normal(0, 0.3, (400, width)) + 2.0 * (far * y)[:, None], y, far


def share_of_far_picks(policy):
    hits = []
    for seed in range(10, 50):
        X, y, far = planted(seed, 3)  # a width that it did not train on
        start = [np.flatnonzero((y == label) & ~far)[0] for label in (-1, 1)]
        model = LogisticRegression().fit(X[start], y[start])
        hits.append(far[MetaRLQueryStrategy(policy).query(model, X, X[start], y[start])[0]])
    return np.mean(hits)


def follow(strategy, learner, items, labels, delay=0, start=0):
    """Decide on each item, and teach its label `delay` items later. Return the positions asked."""
    asked = []
    for at in range(start, items.shape[0] if hasattr(items, "shape") else len(items)):
        if strategy.decide(learner, take(items, slice(at, at + 1))):
            asked.append(at)
        if at - delay in asked:
            arrived = slice(at - delay, at - delay + 1)
            learner.teach(take(items, arrived), labels[arrived])
    return asked


def corpus(count, seed=0, kinds=("PER", "LOC")):
    """Distinct sentences in an invented language. Half have a name, which a cue word announces."""
    rng, sentences, tags = np.random.default_rng(seed), [], []

    def word():
        return "".join(rng.choice(list("aeiklmnorst"), 5))

    plain = [word() for _ in range(30)]
    for index in range(count):
        words = [*rng.choice(plain, rng.integers(2, 8)).tolist(), str(index)]
        sentences.append(words)
        tags.append(["O"] * len(words))
        if rng.random() < 0.5:
            kind, at, size = str(rng.choice(kinds)), rng.integers(len(words)), rng.integers(1, 3)
            words[at:at] = [kind.lower(), *(word().title() for _ in range(size))]
            tags[-1][at:at] = ["O", f"B-{kind}", *[f"I-{kind}"] * (size - 1)]
    return sentences, tags
