"""Made-up rows and rules, which give training far more variety than the real data sets have."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.stats import rankdata

from skal._arrays import Floats, Positions


def log_uniform(low: float, high: float, rng: Generator) -> float:
    """Draw a number whose logarithm is uniform."""
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def standardised(X: Floats) -> Floats:
    """Give each column zero mean and unit variance. Blanks become zero."""
    X = np.where(np.isfinite(X), X, np.nan)
    centred = np.nan_to_num(X - np.nansum(X, axis=0) / np.isfinite(X).sum(axis=0).clip(1))
    return np.asarray(centred / centred.std(axis=0).clip(1e-12))


def table(n_rows: int, width: int, n_classes: int, rng: Generator) -> tuple[Floats, Positions]:
    """Make a table whose classes are either clusters, or drawn by a rule from its columns."""
    if rng.random() < 0.35:
        X, y = _class_clusters(n_rows, width, n_classes, rng)
        return _disguise(X, rng) if rng.random() < 0.4 else X, y
    X = _cloud(n_rows, width, rng)
    X = _disguise(X, rng) if rng.random() < (0.65 if width > 3 else 0.2) else X
    return X, label_by_rule(X, n_classes, rng)


def label_by_rule(X: Floats, n_classes: int, rng: Generator) -> Positions:
    """Label rows by a random function of some columns, with noise and uneven classes."""
    used = _causes(X, rng)
    is_ordinal = n_classes == 2 or (n_classes < 9 and rng.random() < 0.3)
    rule = _RULES[rng.choice(len(_RULES), p=_RULE_SHARES)]
    scores = standardised(rule(used, 1 if is_ordinal else n_classes, rng))
    noise = log_uniform(0.03, 0.5 if X.shape[1] < 5 else 2, rng)
    scores = scores + noise * rng.normal(size=scores.shape)
    if not is_ordinal:
        return np.asarray((scores + rng.normal(0, rng.uniform(0, 0.6), n_classes)).argmax(axis=1))
    shares = class_shares(n_classes, rng).cumsum()[:-1]
    return np.searchsorted(np.quantile(scores, shares.clip(0, 1)), scores[:, 0])


def number_table(n_rows: int, width: int, rng: Generator) -> tuple[Floats, Floats]:
    """Make a table with a numeric target, which follows its columns or what lies behind them."""
    X = (
        _class_clusters(n_rows, width, 2, rng)[0]
        if rng.random() < 0.1
        else _cloud(n_rows, width, rng)
    )
    seen = _disguise(X, rng) if rng.random() < 0.7 else X
    return seen, measure_by_rule(X if width < 12 and rng.random() < 0.25 else seen, rng)


def measure_by_rule(X: Floats, rng: Generator) -> Floats:
    """Add up a line and a few random functions of some columns, and `measure` the sum."""
    used = _causes(X, rng)
    used = used * np.arange(1, used.shape[1] + 1) ** -rng.choice([0, 0, 0.5, 1])
    used /= np.linalg.norm(used.std(axis=0)) + 1e-9
    rules = [_linear, *(_RULES[at] for at in rng.choice(len(_RULES), 2, p=_RULE_SHARES))]
    parts = standardised(np.hstack([rule(used, 1, rng) for rule in rules]))
    signal = standardised(parts @ np.sqrt(rng.dirichlet([0.7, 0.5, 0.2])))
    if rng.random() < 0.08:  # a rare regime
        column = used[:, rng.integers(used.shape[1])]
        signal += rng.normal(0, 4) * (column > np.quantile(column, rng.uniform(0.85, 0.98)))
    return measure(signal, log_uniform(0.04, 1 if X.shape[1] < 5 else 2, rng), rng)


def measure(signal: Floats, noise: float, rng: Generator) -> Floats:
    """Add noise, and make the result look real: skewed, capped, bounded, counted or rounded."""
    errors = standardised(rng.standard_t(rng.choice([3, 6, 100, 100]), len(signal)))
    errors *= np.exp(rng.choice([0, 0, 0.4]) * np.tanh(signal))
    y = standardised(signal + noise * errors).clip(-5, 5)
    kinds = {"plain": 0.46, "skewed": 0.3, "capped": 0.08, "bounded": 0.06, "counted": 0.05}
    match rng.choice([*kinds, "rounded"], p=[*kinds.values(), 0.05]):
        case "skewed":
            return np.exp(y.clip(None, rng.uniform(2, 4)) * rng.uniform(0.15, 1.1))
        case "capped":
            return y.clip(rng.uniform(-1.5, 0.8), None)
        case "bounded":
            return np.tanh(y * rng.uniform(0.4, 1.5) + rng.normal(0, 0.7))
        case "counted":
            return rng.poisson(np.exp(rng.uniform(0.3, 1) * y + rng.uniform(0, 3))).astype(float)
        case "rounded":
            return np.round(y * rng.uniform(0.8, 2))
    return y


def label_by_direction(vectors: Floats, n_classes: int, rng: Generator) -> Positions:
    """Label embeddings by a noisy linear rule, which follows their clusters only loosely."""
    centred = vectors - vectors.mean(axis=0)
    scores = centred @ rng.normal(size=(vectors.shape[1], n_classes))
    if rng.random() < 0.5:  # lean towards the leading components
        scores = standardised(scores) + standardised(centred @ (centred.T @ scores))
    scores = standardised(scores) + log_uniform(0.3, 1.1, rng) * rng.normal(size=scores.shape)
    return np.asarray((scores + rng.normal(0, rng.uniform(0, 0.4), n_classes)).argmax(axis=1))


def class_shares(n_classes: int, rng: Generator) -> Floats:
    """Draw how common each class is: about even, or far from it."""
    shares = rng.dirichlet(np.full(n_classes, rng.choice([100, 6, 1.5]))) + 0.04 / n_classes
    return np.asarray(shares / shares.sum())


def embeddings(n_rows: int, n_classes: int, rng: Generator) -> tuple[Floats, Positions]:
    """Make unit vectors from topics within topics, with classes along or across them."""
    width, y = int(rng.choice([64, 128, 256, 384])), _draw_classes(n_rows, n_classes, rng)
    spectrum = np.arange(3, width + 3) ** -rng.uniform(0.3, 0.7)

    def directions(count: int) -> Floats:
        return np.asarray(rng.normal(size=(count, width)) * spectrum / np.linalg.norm(spectrum))

    n_parts, n_groups = int(log_uniform(1, 30, rng)), int(rng.integers(1, n_classes + 1))
    part = y * n_parts + _draw_classes(n_rows, n_parts, rng)
    centres = directions(n_classes) + directions(n_groups)[rng.integers(n_groups, size=n_classes)]
    centres = centres[y]
    doubt = rng.beta(1, log_uniform(2, 12, rng), (n_rows, 1))  # some rows lie between two classes
    X = log_uniform(0.12, 0.6, rng) * ((1 - doubt) * centres + doubt * rng.permutation(centres))
    X += log_uniform(0.1, 0.7, rng) * directions(n_classes * n_parts)[part]
    n_topics = int(log_uniform(3, 200, rng))
    X += log_uniform(0.05, 0.9, rng) * directions(n_topics)[rng.integers(n_topics, size=n_rows)]
    X += directions(n_rows) * rng.lognormal(0, 0.2, (n_rows, 1)) + directions(1)
    y = np.where(rng.random(n_rows) < rng.uniform(0, 0.12), rng.permutation(y), y)
    return X / np.linalg.norm(X, axis=1, keepdims=True), y


def _causes(X: Floats, rng: Generator) -> Floats:
    """Choose the columns that a rule reads, and how much each counts."""
    n_used = min(X.shape[1], int(log_uniform(1.5, 2 * X.shape[1] + 2, rng)))
    used = X[:, rng.permutation(X.shape[1])[:n_used]]
    used = standardised(rankdata(np.nan_to_num(used), axis=0) if rng.random() < 0.4 else used)
    decay = np.arange(1, n_used + 1) ** -rng.uniform(0, 1.2) if n_used > 3 else np.ones(n_used)
    return np.asarray(used.clip(-3, 3) * decay / np.linalg.norm(decay))


def _draw_classes(n_rows: int, n_classes: int, rng: Generator) -> Positions:
    return rng.choice(n_classes, n_rows, p=class_shares(n_classes, rng))


def _cloud(n_rows: int, width: int, rng: Generator) -> Floats:
    """Draw rows that are uniform, normal, clustered, or driven by a few hidden factors."""
    kind = rng.choice(["uniform", "normal", "clusters", "factors"], p=[0.2, 0.15, 0.25, 0.4])
    if kind == "uniform":
        return rng.uniform(-1.7, 1.7, (n_rows, width))
    X = rng.normal(size=(n_rows, width))
    if kind == "clusters":
        count = int(log_uniform(2, 30, rng))
        centres = rng.normal(size=(count, width))[rng.integers(count, size=n_rows)]
        return centres + log_uniform(0.1, 1.5, rng) * X
    if kind == "factors":
        count = int(log_uniform(1, width + 1, rng))
        loadings = rng.normal(size=(count, width)) ** int(rng.choice([1, 3]))
        shared = standardised(rng.normal(size=(n_rows, count)) @ loadings)
        return shared + X * log_uniform(0.1, 2, rng) * rng.lognormal(0, 0.5, width)
    return X


def _class_clusters(
    n_rows: int, width: int, n_classes: int, rng: Generator
) -> tuple[Floats, Positions]:
    """Make each class from a few Gaussians, which may differ in spread, be bent, and be mixed."""
    y = _draw_classes(n_rows, n_classes, rng)
    n_parts = int(log_uniform(1, 10 if width < 8 else 4, rng))
    part, count = y * n_parts + rng.integers(n_parts, size=n_rows), n_classes * n_parts
    n_used = width if rng.random() < 0.5 else int(rng.integers(min(2, width), width + 1))
    apart = log_uniform(0.8, 3.5, rng) * count ** (1 / max(n_used, 2)) / np.sqrt(n_used)
    spread = rng.normal(size=(count, 1)) * rng.choice([0, 0.15, 0.5])
    spread = np.exp(spread + rng.normal(size=(count, n_used)) * rng.choice([0, 0.2, 0.6]))
    X = rng.normal(size=(n_rows, width))
    X[:, :n_used] = apart * rng.normal(size=(count, n_used))[part] + spread[part] * X[:, :n_used]
    if rng.random() < 0.4:  # each cluster is drawn out along a curve of its own
        along = rng.uniform(-1, 1, (n_rows, 1))
        line, bend = rng.normal(0, log_uniform(0.5, 3, rng) * apart, (2, count, n_used))
        X[:, :n_used] += along * line[part] + along**2 * bend[part]
    if rng.random() < 0.5:
        count = int(log_uniform(1, width + 1, rng))
        mixing = rng.normal(size=(width, count)) @ rng.normal(size=(count, width))
        X = X + log_uniform(0.3, 4, rng) * X @ mixing / np.sqrt(count * width)
    return X, y


def _disguise(X: Floats, rng: Generator) -> Floats:
    """Make columns look like real ones: skewed, mostly zero, rounded, flags and categories."""
    kinds = ["plain", "skewed", "zeros", "levels", "flag", "category"]
    shares, columns = rng.dirichlet([1.2, 0.8, 0.4, 0.6, 0.6, 0.5]), []
    for column in standardised(X).T:
        match rng.choice(kinds, p=shares):
            case "skewed":
                column = np.exp(column.clip(-5, 5) * rng.uniform(0.3, 1.5))
            case "zeros":
                column = np.expm1((column - rng.uniform(-0.5, 1.5)).clip(0, 5))
            case "levels":
                column = np.searchsorted(np.sort(rng.normal(size=rng.integers(2, 8))), column)
            case "flag":
                column = column > rng.normal()
            case "category":
                cuts = np.sort(rng.normal(size=rng.integers(2, 12)))
                column = np.eye(len(cuts) + 1)[np.searchsorted(cuts, column)]
        columns.append(column)
    return np.column_stack(columns).astype(float)[:, : X.shape[1]]


def _linear(X: Floats, n_outputs: int, rng: Generator) -> Floats:
    return X @ rng.normal(size=(X.shape[1], n_outputs))


def _additive(X: Floats, n_outputs: int, rng: Generator) -> Floats:
    """Add up a smooth step or a wave of each column."""
    size = X.std(axis=0)
    shifted = X / size.clip(1e-9) * rng.lognormal(0.3, 0.6, len(size)) + rng.normal(size=len(size))
    shapes = np.where(rng.random(len(size)) < 0.6, np.tanh(2 * shifted), np.cos(shifted))
    return _linear(shapes * size, n_outputs, rng)


def _waves(X: Floats, n_outputs: int, rng: Generator) -> Floats:
    """Draw from a Gaussian process, by random Fourier features."""
    count, pace = int(log_uniform(2, 64, rng)), log_uniform(0.7, 7 if X.shape[1] < 4 else 2.5, rng)
    phases = pace * _linear(X, count, rng) + rng.uniform(0, 2 * np.pi, count)
    return _linear(np.cos(phases), n_outputs, rng)


def _network(X: Floats, n_outputs: int, rng: Generator) -> Floats:
    for _ in range(rng.integers(1, 4)):
        X = standardised(_linear(X, int(rng.integers(2, 16)), rng))
        X = X + rng.normal(0, 0.6, X.shape[1])
        X = [np.tanh(2 * X), X.clip(0), np.abs(X)][rng.integers(3)]
    return _linear(X, n_outputs, rng)


def _trees(X: Floats, n_outputs: int, rng: Generator) -> Floats:
    """Add up a few random decision trees."""
    scores, rows = np.zeros((len(X), n_outputs)), np.arange(len(X))
    chances = (X.std(axis=0) + 1e-9) / (X.std(axis=0) + 1e-9).sum()
    for _ in range(int(log_uniform(1, 8, rng))):
        node, fading = np.zeros(len(X), dtype=np.intp), rng.uniform(0.7, 1.6)
        for depth in range(rng.integers(2, 6)):
            columns = rng.choice(X.shape[1], 2**depth, p=chances)
            cuts = X[rng.integers(len(X), size=2**depth), columns]
            node = 2 * node + (X[rows, columns[node]] > cuts[node])
            scores += fading**depth * rng.normal(size=(2 ** (depth + 1), n_outputs))[node]
    return scores


def _regions(X: Floats, n_outputs: int, rng: Generator) -> Floats:
    """Add up bumps around a few rows."""
    centres = X[rng.integers(len(X), size=int(log_uniform(1, 20, rng)) + n_outputs - 1)]
    distances = (X**2).sum(axis=1)[:, None] - 2 * X @ centres.T + (centres**2).sum(axis=1)
    return _linear(np.exp(-distances * log_uniform(0.3, 6, rng)), n_outputs, rng)


_RULES: list[Callable[[Floats, int, Generator], Floats]] = [
    *(_linear, _additive, _waves, _network, _trees, _regions)
]
_RULE_SHARES = [0.2, 0.2, 0.17, 0.13, 0.18, 0.12]
