"""`fit_policy`, the entry to training."""

import os
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import numpy as np
from joblib import parallel_config

from skal._checks import require, require_count, require_extra, resolve_seed
from skal.inputs.targets import BALANCED_SHARE
from skal.policy import Policy, PolicySource
from skal.policy.layers import initial_weights
from skal.training.methods import find_method, method_for, seeded_estimators
from skal.training.settings import TrainingSettings
from skal.training.tables import Datasets, read_tables


def fit_policy(
    datasets: Datasets,
    estimator: Any = None,
    method: str = "default",
    budget: int = 20,
    n_iter: int = 1000,
    random_state: int | None = 0,
    *,
    n_warm_iter: int | None = None,
    reward: str | Callable[[Any, Any], float] | None = None,
    discount: float | None = None,
    policy: PolicySource | None = None,
    settings: TrainingSettings | None = None,
    n_jobs: int | None = None,
    verbose: bool = True,
    checkpoint: str | os.PathLike[str] | None = None,
    device: str = "cpu",
) -> Policy:
    """Train a query policy by simulated labelling on data sets whose labels are known.

    A look-ahead warm start comes first, then multi-task REINFORCE or, for embeddings and
    regression, evolution strategies. Needs the ``train`` extra.

    Parameters
    ----------
    datasets : list of (X, y), or dict of name to (X, y)
        Numeric tables of any widths, with no missing values, and classes or numbers for ``y``. The
        names are recorded in the policy.
    estimator : classifier, regressor, or a list of either, optional
        What the picks should help. Each batch of episodes uses one of a list. The manual lists
        those that run on fast solvers; any other runs as itself. By default, logistic regressions
        and SVMs; only the first for embeddings; ridge, kernel ridge, a forest and boosting for
        regression; or the paper's class-balanced linear SVM for its methods.
    method : {"default", "embeddings", "regression", "mlp-gal", "single-rl"}
        The network, and the defaults of the arguments below. With a regressor, "default" means
        "regression". The last two are Pang et al.'s, with and without the meta-network. They take
        the tables as they are: scale columns to [0, 1].
    budget : int
        Picks in an episode.
    n_iter : int
        Iterations of REINFORCE, or of evolution strategies.
    random_state : int or None
        One seed gives one policy, on one machine with one number of threads.
    n_warm_iter : int, optional
        Iterations of the warm start. By default half of ``n_iter``, a tenth for embeddings or 0.3
        for regression, but none when ``policy`` is given or for the paper's methods.
    reward : {"blend", "accuracy", "balanced_accuracy", "r2"} or callable, optional
        The test metric to raise. "blend" is 0.7 accuracy + 0.3 balanced accuracy. A callable is
        given ``(y_true, y_pred)`` as class codes 0, 1, ... or standardised numbers, and higher must
        be better. By default "blend", "r2" for regression, or "accuracy" for the paper's methods.
    discount : float, optional
        From 0 to 1: the weight of a test score falls by this factor with each later refit. By
        default 0.9, or 0.85 for the paper's methods. Evolution strategies count all scores alike.
    policy : Policy, path or shipped name, optional
        Continue from this policy, which is left unchanged.
    settings : TrainingSettings, optional
        Replaces the method's own, which `method_settings` returns.
    n_jobs : int, optional
        Processes for estimators that run as themselves.
    verbose : bool
        Show a progress bar.
    checkpoint : path, optional
        A file to keep the progress in. The same call resumes from it, and gives the same policy as
        if it had never stopped.
    device : str
        Where torch computes the features and the network, such as "cuda".

    Returns
    -------
    Policy
        Its ``history`` has a record for each iteration.

    Examples
    --------
    >>> from sklearn.datasets import load_iris, load_wine
    >>> from skal import fit_policy
    >>> datasets = [load_iris(return_X_y=True), load_wine(return_X_y=True)]
    >>> policy = fit_policy(datasets, budget=5, n_iter=2, verbose=False)
    >>> [record["stage"] for record in policy.history]
    ['warm start', 'REINFORCE', 'REINFORCE']
    """
    require_train_extra()
    from skal.training.evolution import Evolution
    from skal.training.number_tasks import NumberSampler
    from skal.training.optimiser import check_device
    from skal.training.reinforce import Reinforce
    from skal.training.tasks import TaskSampler
    from skal.training.trainer import train
    from skal.training.warm_start import WarmStart

    method = method_for(method, estimator)
    defaults, seed = find_method(method), resolve_seed(random_state)
    settings = settings or defaults.settings
    estimator = defaults.estimators if estimator is None else estimator
    reward = defaults.reward if reward is None else reward
    discount = defaults.discount if discount is None else discount
    check_device(device)
    require_count("budget", budget, 1)
    require_count("n_iter", n_iter, 0)
    if n_warm_iter is None:
        n_warm_iter = int(n_iter * defaults.warm_share) if policy is None else 0
    require_count("n_warm_iter", n_warm_iter, 0)
    require(0 <= discount <= 1, f"discount must be from 0 to 1, not {discount!r}")
    target = defaults.settings.architecture.state.target
    rewards = ["r2"] if target == "numbers" else list(BALANCED_SHARE)
    require(
        callable(reward) or reward in rewards,
        f"reward must be one of {rewards} or a callable, not {reward!r}",
    )
    if budget > settings.pool_size // 2:
        settings = replace(settings, pool_size=2 * budget)
    tables = read_tables(datasets, min_rows=2 * (budget + 4), target=target)
    estimators = seeded_estimators(estimator, tables[0], seed)

    rng = np.random.default_rng(seed)
    if policy is None:
        start = Policy(settings.architecture, initial_weights(settings.architecture, rng))
    else:
        start = Policy.resolve(policy)
    require(
        start.architecture.state.target == target,
        f"The method {method!r} is for {target}, and the network of `policy` or `settings` is "
        f"for {start.architecture.state.target}",
    )
    record = {
        "datasets": [table.name for table in tables],
        "estimators": [repr(model) for model in estimators],
        "method": method,
        "budget": budget,
        "n_iter": n_iter,
        "n_warm_iter": n_warm_iter,
        "reward": reward if isinstance(reward, str) else getattr(reward, "__name__", "callable"),
        "discount": discount,
        "seed": seed,
        "settings": {k: v for k, v in asdict(settings).items() if k != "architecture"},
    }

    sampler = (NumberSampler if target == "numbers" else TaskSampler)(
        tables, estimators, budget, settings, rng
    )
    shared = start.architecture, sampler, reward, discount, device
    search = Evolution if settings.jitter else Reinforce
    stages = (partial(WarmStart, *shared), n_warm_iter), (partial(search, *shared), n_iter)
    data = [array for table in tables for array in (table.X, table.y)]
    with parallel_config(n_jobs=n_jobs) if n_jobs else nullcontext():
        return train(start, stages, rng, record, data, checkpoint, verbose)


def require_train_extra() -> None:
    """Name the extra that training needs, if it is missing."""
    require_extra("Training", "train", "torch", "numba")
