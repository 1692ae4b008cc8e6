"""`fit_classifier` and `fit_regressor`, the entries to training the few-label models."""

import os
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np

from skal._checks import require, require_count, require_extra, resolve_seed
from skal.models.architecture import Architecture, RegressorArchitecture
from skal.models.weights import (
    ClassifierWeights,
    ModelWeights,
    RegressorSource,
    RegressorWeights,
    WeightsSource,
)
from skal.policy.layers import initial_weights
from skal.training.tables import Datasets, read_each


def fit_classifier(
    datasets: Datasets,
    n_iter: int = 1000,
    random_state: int | None = 0,
    *,
    weights: WeightsSource | Architecture = "default",
    batch_size: int = 16,
    learning_rate: float = 3e-4,
    synthetic_share: float = 0.4,
    n_jobs: int | None = None,
    verbose: bool = True,
    checkpoint: str | os.PathLike[str] | None = None,
    device: str = "cpu",
) -> ClassifierWeights:
    """Train the network of `FewLabelClassifier` on data sets whose labels are known.

    It plays out active learning on tasks cut from the data sets and on synthetic ones, and lowers
    the cross-entropy on each task's test rows. Needs the ``train`` extra.

    Parameters
    ----------
    datasets : list of (X, y), or dict of name to (X, y)
        Any rows that the classifier takes, 100 or more in each. The names are recorded.
    n_iter : int
        Gradient steps.
    random_state : int or None
        On the CPU, one seed gives one result, whatever ``n_jobs`` is.
    weights : ClassifierWeights, path, shipped name or Architecture
        Where to start. An `Architecture` starts from random weights.
    batch_size : int
        Tasks in a step.
    learning_rate : float
        At its peak. From random weights, use about ten times the default.
    synthetic_share : float
        From 0 to 1: the share of tables that are made up, where the data sets could give one. The
        shares of made-up targets and embeddings follow it.
    n_jobs : int, optional
        Processes that prepare tasks.
    verbose : bool
        Show a progress bar.
    checkpoint : path, optional
        A file to keep the progress in. The same call resumes from it, on fresh tasks.
    device : str
        Where torch computes, such as "cuda".

    Returns
    -------
    ClassifierWeights

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from skal import fit_classifier
    >>> datasets = {"wine": load_wine(return_X_y=True)}
    >>> fit_classifier(datasets, n_iter=1, batch_size=2, verbose=False).training[-1]["datasets"]
    ['wine']
    """
    require_extra("Training", "train", "torch")
    from skal.training.classifier.class_episodes import ClassEpisodes

    seed = resolve_seed(random_state)
    start = _starting_weights(ClassifierWeights, weights, seed)
    settings = n_iter, batch_size, learning_rate, synthetic_share, seed
    return _train(ClassEpisodes, start, datasets, *settings, n_jobs, verbose, checkpoint, device)


def fit_regressor(
    datasets: Datasets,
    n_iter: int = 1000,
    random_state: int | None = 0,
    *,
    weights: RegressorSource | RegressorArchitecture | ClassifierWeights = "default",
    batch_size: int = 16,
    learning_rate: float = 3e-4,
    synthetic_share: float = 0.4,
    n_jobs: int | None = None,
    verbose: bool = True,
    checkpoint: str | os.PathLike[str] | None = None,
    device: str = "cpu",
) -> RegressorWeights:
    """Train the network of `FewLabelRegressor` on data sets whose targets are known.

    It works as `fit_classifier` does, and takes the same parameters. It lowers the squared error
    on each task's test rows, and the pinball loss of their intervals. Needs the ``train`` extra.

    Parameters
    ----------
    weights : RegressorWeights, path, shipped name, RegressorArchitecture or ClassifierWeights
        Where to start. An architecture starts from random weights. A classifier lends the layers
        that set up its experts.

    Returns
    -------
    RegressorWeights

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skal import fit_regressor
    >>> datasets = {"made": make_friedman1(200)}
    >>> fit_regressor(datasets, n_iter=1, batch_size=2, verbose=False).training[-1]["datasets"]
    ['made']
    """
    require_extra("Training", "train", "torch")
    from skal.training.classifier.number_episodes import NumberEpisodes

    seed = resolve_seed(random_state)
    if isinstance(weights, ClassifierWeights):
        start = _borrowed_from(weights, seed)
    else:
        start = _starting_weights(RegressorWeights, weights, seed)
    settings = n_iter, batch_size, learning_rate, synthetic_share, seed
    return _train(NumberEpisodes, start, datasets, *settings, n_jobs, verbose, checkpoint, device)


def _starting_weights[Trained: ModelWeights](
    kind: type[Trained], weights: Any, seed: int
) -> Trained:
    if type(weights) in kind._networks:
        return kind(weights, initial_weights(weights, np.random.default_rng(seed)))
    return kind.resolve(weights)


def _borrowed_from(classifier: ClassifierWeights, seed: int) -> RegressorWeights:
    """Copy each layer that has the same name and inputs, less the outputs that only classes use."""
    sizes = asdict(classifier.architecture)
    del sizes["row_width"]
    start = _starting_weights(RegressorWeights, RegressorArchitecture(**sizes), seed)
    for name, ours in start.weights.items():
        theirs = classifier.weights.get(name)
        if theirs is not None and theirs.shape[1:] == ours.shape[1:]:
            ours[:] = theirs[: len(ours)]
    return RegressorWeights(start.architecture, start.weights, classifier.training)


def _train[Trained: ModelWeights](
    episodes: Any,
    start: Trained,
    datasets: Datasets,
    n_iter: int,
    batch_size: int,
    learning_rate: float,
    synthetic_share: float,
    seed: int,
    n_jobs: int | None,
    verbose: bool,
    checkpoint: str | os.PathLike[str] | None,
    device: str,
) -> Trained:
    from skal.training.classifier.algorithm import Descent
    from skal.training.optimiser import check_device
    from skal.training.trainer import train

    check_device(device)
    require_count("n_iter", n_iter, 0)
    require_count("batch_size", batch_size, 1)
    require(0 < learning_rate < 1, f"learning_rate must be between 0 and 1, not {learning_rate!r}")
    require(
        0 <= synthetic_share <= 1, f"synthetic_share must be from 0 to 1, not {synthetic_share!r}"
    )
    sources = read_each(datasets, episodes.maker.read)
    record = {
        "datasets": [source.name for source in sources],
        "n_iter": n_iter,
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "synthetic_share": synthetic_share,
        "seed": seed,
    }
    data = (
        array
        for one in sources
        for array in (one.y, one.rows.numbers, one.rows.vectors, one.rows.words.indices)
    )
    rng = np.random.default_rng([seed, 0])
    descent = partial(Descent, episodes, start.architecture, sources, record, rng, n_jobs, device)
    return train(start, [(descent, n_iter)], rng, record, data, checkpoint, verbose)
