"""Episodes a second: `fit_policy` beside a plain loop with the same network, in one run.

    python examples/benchmarks/training_speed.py [--device cuda]

The plain loop is REINFORCE as one would first write it: one episode at a time, and at each step a
scikit-learn refit, the state of the new labelled set, and a forward pass that keeps its gradient.
A second version is given skal's incremental state, which leaves only batching and the solvers.
With ``--device``, each method on that device is set beside itself on the processor instead.
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from sklearn.base import BaseEstimator, clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from skal import Policy, Situation, TrainingSettings, fit_policy, method_settings
from skal.encoding.scaling import unit_columns
from skal.features import RichState
from skal.inputs.estimators import adapt

BUDGET = 20
SETTINGS = TrainingSettings(situations=(Situation(),), vary_tasks=False)
POLICY = Policy.load("default")
Datasets = list[tuple[np.ndarray, np.ndarray]]


def plain_loop(
    datasets: Datasets, estimator: BaseEstimator, episodes: int, incremental: bool
) -> None:
    rng = np.random.default_rng(0)
    weights = {name: torch.tensor(a, requires_grad=True) for name, a in POLICY.weights.items()}
    optimiser = torch.optim.Adam(weights.values(), SETTINGS.learning_rate)
    for _ in range(episodes):
        X, y = datasets[rng.integers(len(datasets))]
        rows = rng.permutation(len(y))
        labelled = [rows[y[rows] == label][0] for label in (0, 1)]
        rows = rows[~np.isin(rows, labelled)]
        pool, test = rows[: SETTINGS.pool_size], rows[-SETTINGS.test_size :]
        model = clone(estimator).fit(X[labelled], y[labelled])
        scores, log_probabilities, penalties = [model.score(X[test], y[test])], [], []
        for step in range(BUDGET):
            if step == 0 or not incremental:
                pool = pool[~np.isin(pool, labelled)]
                seen = np.r_[labelled, pool]
            logits = torch.tensor(adapt(model).logits(X[seen]).T[None], dtype=torch.float32)
            if step == 0 or not incremental:
                columns = torch.from_numpy(unit_columns(X[seen])[None])
                state = RichState(
                    columns, torch.ones(1, len(seen)), torch.tensor(y[labelled][None]), logits
                )
            else:
                state.reveal(torch.tensor(y[labelled[-1:]][None]), logits)
            inputs = POLICY.architecture.read(state.observe())
            preferences, code = POLICY.architecture.forward(weights, inputs)
            taken = torch.from_numpy(np.isin(pool, labelled))
            choice = torch.distributions.Categorical(logits=preferences.masked_fill(taken, -1e9))
            pick = choice.sample()
            log_probabilities.append(choice.log_prob(pick))
            penalties.append(
                SETTINGS.reconstruction_weight
                * POLICY.architecture.reconstruction_error(weights, inputs, code)
                - SETTINGS.entropy_weight * choice.entropy()
            )
            if incremental:
                state.ask(pick)
            labelled.append(pool[pick.item()])
            model = clone(estimator).fit(X[labelled], y[labelled])
            scores.append(model.score(X[test], y[test]))
        gains = np.diff(scores)
        returns = np.array([gains[t:] @ 0.9 ** np.arange(BUDGET - t) for t in range(BUDGET)])
        returns = torch.from_numpy((returns - returns.mean()) / (returns.std() + 1e-9))
        optimiser.zero_grad()
        (torch.cat(penalties) - returns * torch.cat(log_probabilities)).mean().backward()
        optimiser.step()


def skal_loop(datasets: Datasets, estimator: BaseEstimator, episodes: int) -> None:
    n_iter = episodes // (SETTINGS.tasks * SETTINGS.rollouts)
    options = {"policy": POLICY, "settings": SETTINGS, "verbose": False}
    fit_policy(datasets, estimator, budget=BUDGET, n_iter=n_iter, **options)


def method_loop(datasets: Datasets, estimator: BaseEstimator, episodes: int, **kw: Any) -> None:
    settings = method_settings(kw["method"])
    n_iter = episodes // (settings.tasks * settings.rollouts)
    fit_policy(datasets, estimator, n_iter=n_iter, policy=kw["method"], verbose=False, **kw)


def rate(
    loop: Callable, datasets: Datasets, estimator: BaseEstimator, episodes: int, **kw: Any
) -> float:
    """Return the best of three runs; the first also pays for compilation."""
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        loop(datasets, estimator, episodes, **kw)
        seconds.append(time.perf_counter() - start)
    return episodes / min(seconds)


def compare_loops(datasets: Datasets) -> None:
    print("| Estimator | fit_policy | Plain loop | Ratio | With incremental state | Ratio |")
    print("|---|---|---|---|---|---|")
    for estimator in (SVC(kernel="linear", class_weight="balanced"), SVC(), LogisticRegression()):
        ours = rate(skal_loop, datasets, estimator, 768)
        plain = [rate(plain_loop, datasets, estimator, 16, incremental=on) for on in (False, True)]
        cells = " | ".join(f"{theirs:.1f} | {ours / theirs:.1f}x" for theirs in plain)
        print(f"| `{estimator}` | {ours:.0f} | {cells} |", flush=True)


def compare_devices(datasets: Datasets, device: str) -> None:
    print(f"| Method | cpu | {device} | Ratio |\n|---|---|---|---|")
    for method in "default", "mlp-gal":
        ours, theirs = (
            rate(method_loop, datasets, SVC(kernel="linear"), 384, method=method, device=one)
            for one in ("cpu", device)
        )
        print(f"| {method} | {ours:.0f} | {theirs:.0f} | {theirs / ours:.1f}x |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--device")
    device = parser.parse_args().device
    threadpool_limits(1, user_api="blas")  # as fit_policy does; it speeds the plain loop up too
    tables = [make_classification(800, width, random_state=width) for width in (5, 10, 20, 30)]
    datasets = [(scale(X), y) for X, y in tables]
    print(f"Episodes a second, on {torch.get_num_threads()} threads\n")
    if device:
        compare_devices(datasets, device)
    else:
        compare_loops(datasets)


if __name__ == "__main__":
    main()
