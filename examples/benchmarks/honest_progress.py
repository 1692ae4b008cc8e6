"""Test the stopping signal and the stratified audit on real labellings.

    python examples/benchmarks/honest_progress.py FOLDER... [--seeds 2] [--audits 100]

The folders hold CSV files whose last column is the class, or archives with X and y. The runs are
kept in --cache; delete it when the learner changes.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from labelling_runs import Run, runs
from scipy.stats import binom, binomtest

from skal.labelling import StoppingSignal, draw_audit, score_audit

DOUBLING = 3  # steps of a run
AUDITED_STEPS = (7, 13)  # 50 and 202 labels
SIZES = (50, 150)


def stop(run: Run) -> dict[str, float]:
    """Find the first signal, and what doubling the labels then adds on unseen rows."""
    scores, chances = (run["predicted"] == run["test_truth"]).mean(axis=1), run["chances"]
    for step in range(DOUBLING, len(scores) - DOUBLING):
        codes = run["truth"][run["asked"][: run["counts"][step]]]
        before, after = chances[[step - DOUBLING, step]].astype(float)
        if StoppingSignal.of(before, after, codes).is_settled:
            return {"labels": len(codes), "added": 100 * (scores[step + DOUBLING] - scores[step])}
    return {"labels": np.nan, "added": np.nan}


@cache
def wilson_widths(size: int) -> np.ndarray:
    ends = [binomtest(k, size).proportion_ci(method="wilson") for k in range(size + 1)]
    return np.diff(ends).ravel()


def random_labels_for(width: float, accuracy: float, size: int) -> float:
    """Return the size of a random sample whose Wilson interval is that wide on average."""
    sizes = (size * np.array([0.5, 1, 1.5, 2, 4])).astype(int)
    widths = [binom.pmf(np.arange(n + 1), n, accuracy) @ wilson_widths(n) for n in sizes]
    return float(np.exp(np.interp(-np.log(width), -np.log(widths), np.log(sizes))))


def audit(run: Run, step: int, size: int, repeats: int) -> dict[str, float]:
    chances = run["chances"][step].astype(float).clip(0, 1)
    rest = np.setdiff1d(np.arange(len(chances)), run["asked"][: run["counts"][step]])
    chances, truth = chances[rest], run["truth"][rest]
    hits, classes = chances.argmax(axis=1) == truth, np.arange(chances.shape[1])
    covered, recalls, widths = [], [], []
    for seed in range(repeats):
        drawn, weights = draw_audit(chances, size, seed)
        report = score_audit(chances, classes, drawn, truth[drawn], weights)
        _, low, high = report.accuracy
        left, labels = np.delete(hits, drawn), np.delete(truth, drawn)
        covered.append(low <= left.mean() <= high)
        widths.append(high - low)
        recalls += [
            found.low <= left[labels == name].mean() <= found.high
            for name, found in report.recall.items()
            if found and (labels == name).any()
        ]
    return {
        "covered": np.mean(covered),
        "recall": np.mean(recalls),
        "share": size / random_labels_for(np.mean(widths), hits.mean(), size),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--audits", type=int, default=100)
    parser.add_argument("--cache", type=Path, default="build/labelling-runs")
    options = parser.parse_args()
    stops, audits = [], []
    for name, run in runs(options.folders, options.seeds, options.cache):
        stops.append({"data": name, "most": run["counts"][-1 - DOUBLING], **stop(run)})
        audits += [
            {"data": name, "labels": run["counts"][step], "size": size}
            | audit(run, step, size, options.audits)
            for step in AUDITED_STEPS
            for size in SIZES
            if len(run["truth"]) >= 1000  # or the rows left are too few to have a steady accuracy
        ]
    table = pd.DataFrame(stops)
    fired = table.dropna()
    print(table.groupby("data").agg(list).map(lambda values: np.round(values, 1)).to_string())
    print(
        f"\nThe signal came in {len(fired)} of {len(table)} runs, at a median of "
        f"{fired.labels.median():.0f} labels. Doubling then added under 2 points in "
        f"{(fired.added < 2).sum()}: {fired.added.mean():.1f} on average, {fired.added.max():.1f} "
        "at most.\n"
    )
    table = pd.DataFrame(audits)
    by_data = table.groupby("data")[["covered", "recall", "share"]].mean()
    print(by_data.round(2).to_string(), "\n")
    print(table.drop(columns="data").groupby(["labels", "size"]).mean().round(3).to_string(), "\n")
    print(by_data.agg(["count", "mean", "sem", "min", "max"]).round(3).to_string())


if __name__ == "__main__":
    main()
