"""Train MLP-GAL under other readings of its paper, one change at a time, and score each.

    python examples/benchmarks/paper_readings.py TRAIN_FOLDER PAPER_FOLDER [--jobs N]

It prints Markdown. Finished work is kept under ``--work``, so a second run resumes the first.
"""

import argparse
import zlib
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
import torch
from folders import Table, read_folder
from paper_report import lead, print_markdown
from reproduce_paper import READY, Contender, Run, score
from sklearn.base import BaseEstimator
from sklearn.preprocessing import minmax_scale
from train_mlp_gal import read_sources, set_up_torch, two_classes

from skal import MetaRLQueryStrategy, Policy, fit_policy, method_settings
from skal.training import reinforce

N_ITER, TRIALS = 6000, 50
AS_SHIPPED = "As shipped"


def returns_within_episode(levels: np.ndarray, discount: float) -> np.ndarray:
    """Standardise the discounted gains after each pick over the picks of its own episode."""
    delay = np.arange(len(levels) - 1) - np.arange(len(levels) - 1)[:, None]
    returns = np.tensordot(np.triu(discount ** delay.clip(0)), np.diff(levels, axis=0), axes=1)
    return (returns - returns.mean(axis=0)) / (returns.std(axis=0) + 1e-9)


def at_full_rate(self: Any, remaining: float, iterate: Any = reinforce.Reinforce.iterate) -> Any:
    return iterate(self, 1.0)


class SampledPicks(BaseEstimator):
    """Draw a row from the policy, as training does, in place of its favourite."""

    def __init__(self, policy: Policy, random_state: int = 0) -> None:
        self.policy = policy
        self.random_state = random_state

    def __call__(self, learner: Any, pool: np.ndarray) -> np.ndarray:
        """Return the position of one row."""
        scores = MetaRLQueryStrategy(self.policy).score_samples(learner, pool)
        rng = np.random.default_rng([self.random_state, len(pool)])
        return np.argmax(scores + rng.gumbel(size=len(pool)), keepdims=True)


@dataclass(frozen=True)
class Reading:
    """How a run differs from ``method="mlp-gal"``. What is no setting of skal's is a ``patch``."""

    settings: dict[str, Any] = field(default_factory=dict)
    discount: float | None = None
    patch: AbstractContextManager[Any] = field(default_factory=nullcontext)
    whole_tables: bool = False


READINGS = {
    AS_SHIPPED: Reading(),
    "Reconstruction trains the encoder too": Reading({"decoder_alone": False}),
    "One return for an episode": Reading({"gradient_smoothing": 1.0}, 0.99),
    "One return, and smoothing within the episode": Reading({"gradient_smoothing": 0.005}, 0.99),
    "Returns standardised within the episode": Reading(
        discount=0.99, patch=patch.object(reinforce, "standardised_returns", returns_within_episode)
    ),
    "Smoothing across updates": Reading(
        patch=patch("torch.optim.AdamW", partial(torch.optim.AdamW, betas=(0.995, 0.999)))
    ),
    "A constant learning rate": Reading(
        patch=patch.object(reinforce.Reinforce, "iterate", at_full_rate)
    ),
    "Source tables left whole": Reading(whole_tables=True),
}


def whole_sources(folder: Path) -> dict[str, Table]:
    return {name: (minmax_scale(X), two_classes(y)) for name, (X, y) in read_folder(folder).items()}


def train(name: str, folder: Path, work: Path, device: str) -> Policy:
    """Train a reading's policy, unless ``work`` has it."""
    reading, path = READINGS[name], work / f"{zlib.crc32(name.encode()):08x}.safetensors"
    if not path.exists():
        set_up_torch()
        with reading.patch:
            policy = fit_policy(
                whole_sources(folder) if reading.whole_tables else read_sources(folder),
                method="mlp-gal",
                n_iter=N_ITER,
                discount=reading.discount,
                settings=replace(method_settings("mlp-gal"), **reading.settings),
                device=device,
                checkpoint=path.with_suffix(".checkpoint"),
                verbose=False,
            )
        policy.save(path)
    return Policy.load(path)


def play(name: str, args: argparse.Namespace) -> pd.DataFrame:
    """Return a row for each trial of a reading, or of entropy sampling, with the linear SVM."""
    if name in READY:
        strategies = {name: READY[name]}
    else:
        policy = train(name, args.train, args.work, args.device)
        strategies = {name: MetaRLQueryStrategy(policy)}
        if name == AS_SHIPPED:
            strategies["Picks sampled from the policy"] = SampledPicks(policy)
    tables, parts = read_folder(args.paper), []
    for column, strategy in strategies.items():
        runs = [Run(column, Contender("Linear SVM", column), data, TRIALS) for data in tables]
        parts.append(score(strategy, runs, tables, args.work))
    return pd.concat(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("train", type=Path, help="folder of training tables")
    parser.add_argument("paper", type=Path, help="folder of the paper's tables")
    parser.add_argument("--work", type=Path, default=Path("build/readings"))
    parser.add_argument("--device", default="cpu", help="to train on")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    jobs = [joblib.delayed(play)(name, args) for name in ["Entropy", *READINGS]]
    results = pd.concat(joblib.Parallel(args.jobs)(jobs))
    leads = {metric: lead(results, results, metric) for metric in ("accuracy", "balanced accuracy")}
    print_markdown(pd.DataFrame(leads).loc[results.column.unique()[1:]])


if __name__ == "__main__":
    main()
