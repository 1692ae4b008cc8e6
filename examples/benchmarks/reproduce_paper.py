"""Rebuild Pang et al.'s Tables 1 and 2, and their study of 1, 4, 7 and 13 source data sets.

    python examples/benchmarks/reproduce_paper.py [--data FOLDER] [--schedule full] [--jobs N]

It prints Markdown. Finished work is kept under ``--work``, so a second run resumes the first, also
on another machine. Without ``--data``, the sets come from OpenML.
"""

import argparse
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from folders import Table, read_folder
from paper_data import family, fetch_tables
from paper_report import print_study, print_tables
from sklearn.preprocessing import MinMaxScaler, minmax_scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits
from tqdm import tqdm
from train_mlp_gal import set_up_torch

from skal import MetaRLQueryStrategy, Policy, baselines, compare, fit_policy

BUDGET = 20
HISTORY_STEP = 25
SOURCE_COUNTS = (1, 4, 7, 13)
LEARNERS = {
    "Linear SVM": SVC(kernel="linear", class_weight="balanced"),
    "RBF SVM": SVC(gamma=0.5, class_weight="balanced"),
}
READY = {
    "Entropy": baselines.UncertaintySampling(),
    "DFF": baselines.FurthestFirst(),
    "RAND": baselines.RandomSampling(),
    "ALBL": baselines.ALBL(horizon=BUDGET),
    "QUIRE": baselines.QUIRE(gamma=1.0),
    "QBB": baselines.QueryByBagging(),
    "Shipped default": "default",
    "Shipped mlp-gal": "mlp-gal",
}


@dataclass(frozen=True)
class Schedule:
    """How much to compute. There are never more folds or splits than families."""

    n_iter: int
    folds: int
    trials: int
    study_iter: int
    study_splits: int
    study_trials: int


SCHEDULES = {
    "small": Schedule(
        12_000, folds=3, trials=100, study_iter=1500, study_splits=2, study_trials=20
    ),
    "full": Schedule(50_000, 13, trials=100, study_iter=50_000, study_splits=13, study_trials=100),
}


class Contender(NamedTuple):
    """A strategy for one learner. With ``sources``, ``strategy`` is a method to train on them."""

    learner: str
    strategy: str
    sources: tuple[str, ...] = ()
    n_iter: int = 0


class Run(NamedTuple):
    """One contender on one data set."""

    column: str
    contender: Contender
    data: str
    trials: int


def table_runs(names: list[str], schedule: Schedule) -> list[Run]:
    families = sorted({family(name) for name in names})
    n_iter, trials, runs = schedule.n_iter, schedule.trials, []
    for learner in LEARNERS:
        for fold in range(min(schedule.folds, len(families))):
            held_out = families[fold :: schedule.folds]
            sources = tuple(name for name in names if family(name) not in held_out)
            for name in names:
                trained = {"MLP-GAL (Te)": "mlp-gal", "SingleRL (Te)": "single-rl"}
                if name in sources:
                    trained = {"MLP-GAL (Tr)": "mlp-gal"}
                runs += [
                    Run(column, Contender(learner, method, sources, n_iter), name, trials)
                    for column, method in trained.items()
                ]
        runs += [Run(one, Contender(learner, one), name, trials) for one in READY for name in names]
    return runs


def study_runs(names: list[str], schedule: Schedule) -> list[Run]:
    """Each split leaves one family out, and grows nested sets of sources from the others."""
    rng, runs = np.random.default_rng(0), []
    for left_out in rng.permutation(sorted({family(n) for n in names}))[: schedule.study_splits]:
        order = [name for name in rng.permutation(names).tolist() if family(name) != left_out]
        for count in SOURCE_COUNTS:
            sources = tuple(sorted(order[:count]))
            trained = [Contender(one, "mlp-gal", sources, schedule.study_iter) for one in LEARNERS]
            for name in names:
                if name in sources or family(name) not in map(family, sources):
                    column = f"{'Train' if name in sources else 'Test'} {count}"
                    runs += [Run(column, one, name, schedule.study_trials) for one in trained]
    return runs


def train(contender: Contender, tables: dict[str, Table], work: Path, device: str) -> Policy:
    """Train a policy, unless ``work`` has it."""
    learner, method, sources, n_iter = contender
    path = work / f"{method}-{zlib.crc32(repr(contender).encode()):08x}.safetensors"
    if not path.exists():
        set_up_torch()
        scaled = {name: (minmax_scale(tables[name][0]), tables[name][1]) for name in sources}
        options = {"device": device, "checkpoint": path.with_suffix(".checkpoint")}
        policy = fit_policy(
            scaled, LEARNERS[learner], method, BUDGET, n_iter, verbose=False, **options
        )
        replace(policy, history=policy.history[::HISTORY_STEP]).save(path)
    return Policy.load(path)


def accuracies(model: Any, X: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """Score as scikit-learn's two scorers do, in a third of the time."""
    hits = model.predict(X) == y
    recalls = [hits[y == label].mean() for label in np.unique(y)]
    return {"accuracy": hits.mean(), "balanced accuracy": np.mean(recalls)}


def measure(strategy: Any, learner: Any, table: Table, trials: int, seed: int) -> dict[str, Any]:
    """Return each trial's area under the curve, in points. Equal seeds give paired trials."""
    protocol = {"budget": BUDGET, "scoring": accuracies, "transformer": MinMaxScaler()}
    with threadpool_limits(1):
        result = compare(
            *table, learner, strategy, n_trials=trials, random_state=seed, verbose=False, **protocol
        )
    return {metric: 100 * result.areas(metric)[0] for metric in result.scores}


def play(runs: list[Run], tables: dict[str, Table], work: Path, device: str) -> pd.DataFrame:
    """Train or look up the one contender that ``runs`` share. Return a row for each trial."""
    contender = runs[0].contender
    strategy = READY.get(contender.strategy)
    if isinstance(strategy, str):  # loaded, so that new weights are not mistaken for old
        strategy = MetaRLQueryStrategy(Policy.load(strategy))
    elif strategy is None:
        strategy = MetaRLQueryStrategy(train(contender, tables, work, device))
    return score(strategy, runs, tables, work)


def score(strategy: Any, runs: list[Run], tables: dict[str, Table], work: Path) -> pd.DataFrame:
    """Return a row for each trial of each run. Finished ones are kept under ``work``."""
    cached, parts = joblib.Memory(work, verbose=0).cache(measure), []
    for run in runs:
        contender, seed = run.contender, zlib.crc32(run.data.encode())
        areas = cached(strategy, LEARNERS[contender.learner], tables[run.data], run.trials, seed)
        names = {"learner": contender.learner, "sources": " ".join(contender.sources)}
        parts.append(pd.DataFrame({"column": run.column, "data": run.data} | names | areas))
    return pd.concat(parts).rename_axis("trial").reset_index()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, help="folder of numeric CSV files, the class last")
    parser.add_argument("--schedule", choices=SCHEDULES, default="small")
    parser.add_argument("--work", type=Path, default=Path("build/paper"))
    parser.add_argument("--device", default="cpu", help="to train on")
    parser.add_argument("--jobs", type=int, default=-1)
    args = parser.parse_args()
    schedule = SCHEDULES[args.schedule]
    tables = read_folder(args.data) if args.data else fetch_tables()
    if len({family(name) for name in tables}) < 2:
        parser.error("it takes data sets of two families or more")
    args.work.mkdir(parents=True, exist_ok=True)

    groups: dict[Contender, list[Run]] = {}
    for run in table_runs(sorted(tables), schedule) + study_runs(sorted(tables), schedule):
        groups.setdefault(run.contender, []).append(run)
    jobs = [joblib.delayed(play)(runs, tables, args.work, args.device) for runs in groups.values()]
    finished = joblib.Parallel(args.jobs, return_as="generator")(jobs)
    results = pd.concat(tqdm(finished, "strategies", len(jobs)))
    results.to_csv(args.work / "trials.csv", index=False)

    print(f"{schedule}\n")
    in_study = results.column.str.match(r"(Train|Test) \d")
    for learner in LEARNERS:
        ours = results.learner == learner
        print_tables(learner, results[ours & ~in_study])
        print_study(learner, results[ours & in_study], results[ours & ~in_study])


if __name__ == "__main__":
    main()
