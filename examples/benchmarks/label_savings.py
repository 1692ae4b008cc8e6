"""Set the whole default learner beside those that a user would assemble, on a folder of data sets.

    python examples/benchmarks/label_savings.py FOLDER --trials 8 --plot curves.png

The folder holds CSV files with the class in the last column, or ``.npz`` files of embeddings with
``X`` and ``y``. If the only other column is ``text`` or ``picture``, it holds texts or the paths of
pictures. A file of tags has a 0/1 column ``label:NAME`` for each, and is scored by micro and macro
F1. With ``--numbers`` the last column is a measurement, scored by R². A trial starts cold, on a
pool of two thirds of up to 2,000 rows.
"""

import argparse
import warnings
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from matplotlib.figure import Figure
from regression_picks import floored_r2
from scipy.optimize import isotonic_regression
from scipy.stats import sem
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from skal import ActiveLearner, EncodedClassifier, FewLabelClassifier, FewLabelRegressor, compare
from skal.baselines import LCMD, Herding, RandomSampling, UncertaintySampling
from skal.encoding.pretrained import ImageEncoder, TextEncoder

LABELS = np.array([10, 15, 20, 30, 40, 55, 75, 100, 140, 200])  # tripled for over 30 classes
MATCHED_AT = (30, 75, 200)
MAX_ROWS = 2000


def learners(X: Any, y: np.ndarray) -> dict[str, ActiveLearner]:
    """Return skal's learners, whose names begin with that, and the rivals."""
    margin = UncertaintySampling("margin")
    ours = {"skal": ActiveLearner(), "skal's classifier, margin": ActiveLearner(None, margin)}
    probe = LogisticRegression(alpha=0.1, class_weight="balanced", tol=1e-3)

    def probing(encoder: Any, strategy: Any) -> ActiveLearner:
        return ActiveLearner(EncodedClassifier(probe, encoder), strategy)

    if y.dtype == float:
        return regressors()
    if X.ndim == 1 and X.name == "picture":
        return {"skal": ours["skal"], "DINOv2, herding": probing(ImageEncoder(), Herding())}
    if X.ndim == 1:
        from skrub import StringEncoder

        return {
            "skal": ours["skal"],
            "skal, words alone": ActiveLearner(FewLabelClassifier("words")),
            "TF-IDF, margin": probing(TfidfVectorizer(sublinear_tf=True), margin),
            "skrub, herding": probing(StringEncoder(), Herding()),
            "MiniLM, herding": probing(TextEncoder(), Herding()),
        }
    if isinstance(X, np.ndarray):
        return ours | {
            "skal's classifier, herding": ActiveLearner(None, Herding()),
            "Logistic regression, margin": ActiveLearner(probe, margin),
            "Logistic regression, herding": ActiveLearner(probe, Herding(np.asarray)),
        }
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    columns = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", max_categories=20),
        sparse_threshold=0,
    )
    if y.ndim == 2:
        each = OneVsRestClassifier(LogisticRegression(class_weight="balanced", tol=1e-3))
        rivals = {"One-vs-rest": each, "Forest": RandomForestClassifier(50)}
        random = RandomSampling()
        return {"skal": ours["skal"], "skal's classifier, random": ActiveLearner(None, random)} | {
            f"{name}, random": ActiveLearner(EncodedClassifier(model, columns), random)
            for name, model in rivals.items()
        }
    models = {
        "Logistic regression, margin": LogisticRegression(max_iter=300),
        "Forest, margin": RandomForestClassifier(50),
    }
    return ours | {
        name: ActiveLearner(EncodedClassifier(model, columns), margin)
        for name, model in models.items()
    }


def regressors() -> dict[str, ActiveLearner]:
    ridge = make_pipeline(StandardScaler(), RidgeCV(np.logspace(-2, 3, 11)))
    return {
        "skal": ActiveLearner(FewLabelRegressor()),
        "skal's regressor, random": ActiveLearner(FewLabelRegressor(), RandomSampling()),
        "Ridge, random": ActiveLearner(ridge, RandomSampling()),
        "Forest, LCMD": ActiveLearner(RandomForestRegressor(50), LCMD()),
    }


def read(path: Path, is_numeric: bool) -> tuple[Any, np.ndarray]:
    if path.suffix == ".npz":
        with np.load(path) as file:
            return file["X"].astype(np.float32), file["y"]
    table = pd.read_csv(path)
    if is_numeric:
        return table.iloc[:, :-1].to_numpy(float), table.iloc[:, -1].to_numpy(float)
    if len((tags := table.filter(regex="^label:")).columns):
        return table.drop(columns=tags.columns), tags.to_numpy(int)
    is_series = list(table)[:-1] in (["text"], ["picture"])
    return table.iloc[:, 0 if is_series else slice(-1)], pd.factorize(table.iloc[:, -1])[0]


def metrics(y: np.ndarray) -> dict[str, Any]:
    """Return the plain scorer and the balanced one, by name."""
    if y.dtype == float:
        return dict.fromkeys(["R²", "the same"], lambda *test: floored_r2(*test) / 100)
    if y.ndim == 2:
        return {"micro F1": "f1_micro", "macro F1": "f1_macro"}
    return {"accuracy": "accuracy", "balanced accuracy": "balanced_accuracy"}


def trial(path: Path, is_numeric: bool, seed: int) -> np.ndarray:
    """Return ``(learners, counts of labels, 2)`` scores, plain and balanced, in points."""
    warnings.simplefilter("ignore")
    X, y = read(path, is_numeric)
    has_many_classes = not is_numeric and len(np.unique(y)) > 30
    counts, size = LABELS * (3 if has_many_classes else 1), min(len(y), MAX_ROWS)
    result = compare(
        X,
        y,
        strategies=learners(X, y),
        budget=counts[-1],
        batch_size=np.diff(counts, prepend=0),
        n_trials=1,
        scoring=metrics(y),
        n_initial=0,
        test_size=size // 3,
        pool_size=size - size // 3,
        random_state=zlib.crc32(f"{path.name} {seed}".encode()),
        verbose=False,
    )
    # A small pool runs out early, and keeps its last score.
    reached = np.arange(len(counts)).clip(None, len(result.n_labels) - 1)
    return 100 * np.stack([one[:, 0, reached] for one in result.scores.values()], axis=-1)


def share_of_labels(ours: np.ndarray, theirs: np.ndarray) -> float:
    """Return the geometric mean of the shares of the rival's labels that reach its scores.

    Beyond the last count, our curve goes on at its last slope, to four times the labels at most.
    """
    steps = np.log(LABELS)
    rising, rival = (isotonic_regression(curve).x + 1e-6 * steps for curve in (ours, theirs))
    beyond = rising[-1] + np.log(4) * (rising[-1] - rising[-3]) / (steps[-1] - steps[-3])
    wanted = rival[np.isin(LABELS, MATCHED_AT)]
    needed = np.interp(wanted, [*rising, beyond], [*steps, steps[-1] + np.log(4)])
    return float(np.exp(np.mean(needed - np.log(MATCHED_AT))))


def report(names: list[str], curves: np.ndarray) -> None:
    """Print leads over the best rival. ``curves`` is ``(data, trials, learners, ...)``."""
    means = curves[..., 0].mean(axis=(0, 1))
    rival = max((at for at, name in enumerate(names) if "skal" not in name), key=means.sum(1).item)
    print("| Learner | Score | Lead | Balanced | At the end | Worst data set | Labels |")
    print("|---|---|---|---|---|---|---|")
    for at, name in enumerate(names):
        lead = curves[:, :, at] - curves[:, :, rival]
        plain = lead[..., 0]
        cells = [
            f"{means[at].mean():.1f}",
            f"{plain.mean():+.1f} ± {sem(plain.mean(axis=(0, 2))):.1f}",
            *(f"{one:+.1f}" for one in (lead[..., 1].mean(), plain[..., -1].mean())),
            f"{plain.mean(axis=(1, 2)).min():+.1f}",
            f"{share_of_labels(means[at], means[rival]):.2f}",
        ]
        print(f"| {name} |", " | ".join(cells), "|")


def plot(names: list[str], curves: np.ndarray, score: str, path: Path) -> None:
    figure = Figure(figsize=(6.4, 3.8), dpi=130, layout="constrained")
    axes = figure.add_subplot(xlabel="Labels", ylabel=f"Test {score}, mean of {len(curves)} sets")
    for name, mean in zip(names, curves[..., 0].mean(axis=(0, 1)), strict=True):
        if not name.startswith("skal's"):
            axes.plot(LABELS, mean, "o-", label=name, linewidth=3 if name == "skal" else 1.5)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--numbers", action="store_true", help="the targets are measurements")
    parser.add_argument("--trials", type=int, default=8)
    parser.add_argument("--first-seed", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("--plot", type=Path)
    args = parser.parse_args()
    paths = sorted([*args.folder.glob("*.csv*"), *args.folder.glob("*.npz")])
    seeds = range(args.first_seed, args.first_seed + args.trials)
    trials = Parallel(args.jobs)(
        delayed(trial)(path, args.numbers, seed) for path in paths for seed in seeds
    )
    curves = np.reshape(trials, (len(paths), args.trials, *trials[0].shape))
    X, y = read(paths[0], args.numbers)
    names = list(learners(X, y))
    report(names, curves)
    if args.plot:
        plot(names, curves, next(iter(metrics(y))), args.plot)


if __name__ == "__main__":
    main()
