"""`fit_classifier`, the entry to training the few-label classifier."""

import os
from functools import partial

import numpy as np

from skal._checks import require, require_count, require_extra, resolve_seed
from skal.models.architecture import Architecture
from skal.models.weights import ClassifierWeights, WeightsSource
from skal.policy.layers import initial_weights
from skal.training.classifier.tasks import Source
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
    from skal.training.classifier.algorithm import CrossEntropyDescent
    from skal.training.optimiser import check_device
    from skal.training.trainer import train

    check_device(device)
    require_count("n_iter", n_iter, 0)
    require_count("batch_size", batch_size, 1)
    require(0 < learning_rate < 1, f"learning_rate must be between 0 and 1, not {learning_rate!r}")
    require(
        0 <= synthetic_share <= 1, f"synthetic_share must be from 0 to 1, not {synthetic_share!r}"
    )
    sources, seed = read_each(datasets, Source.read), resolve_seed(random_state)
    if isinstance(weights, Architecture):
        start = ClassifierWeights(weights, initial_weights(weights, np.random.default_rng(seed)))
    else:
        start = ClassifierWeights.resolve(weights)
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
    descent = partial(CrossEntropyDescent, start.architecture, sources, record, rng, n_jobs, device)
    return train(start, [(descent, n_iter)], rng, record, data, checkpoint, verbose)
