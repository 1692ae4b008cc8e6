"""Search each data set for its rarest class, and test the bound on recall.

    python examples/benchmarks/find_class.py FOLDER... [--trials 20] [--encoder auto]

The folders hold CSV files whose last column is the class. That class is thinned to at most 5% of
2,000 rows, unless it is as rare already. A search starts from one row of it and one other. The
rival asks for the likeliest rows too: by TF-IDF and a linear SVM on text, as ASReview can, and by a
random forest on other tables.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from labelling_runs import read
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from skal import ActiveLearner, EncodedClassifier, FewLabelClassifier, FindClass, recall_bound

COUNTS = [10, 15, 20, 30, 40, 55, 75, 100, 140, 200]
PROMISES = (0.8, 0.9, 0.95)


def thinned(X: pd.DataFrame, y: np.ndarray, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    order = np.random.default_rng(seed).permutation(len(y))
    is_rare = y[order] == np.bincount(y).argmin()
    if is_rare.mean() > 0.051:
        others = np.flatnonzero(~is_rare)[:1900]
        kept = np.sort(np.r_[others, np.flatnonzero(is_rare)[: len(others) // 19]])
        order, is_rare = order[kept], is_rare[kept]
    return X.iloc[order].reset_index(drop=True), is_rare


def rival(X: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """Return the rows in the order read."""
    if X.shape[1] == 1:
        rows = TfidfVectorizer(sublinear_tf=True).fit_transform(X.iloc[:, 0])
        model, score = LinearSVC(C=0.1, class_weight="balanced"), "decision_function"
    else:
        rows = EncodedClassifier().encode(X, X_pool=X)
        model, score = RandomForestClassifier(50, random_state=0), "predict_proba"
    asked = np.array([y.argmin(), y.argmax()])
    for count in COUNTS:
        scores = getattr(model.fit(rows[asked], y[asked]), score)(rows).reshape(len(y), -1)[:, -1]
        scores[asked] = -np.inf
        asked = np.r_[asked, np.argsort(-scores, kind="stable")[: count - len(asked)]]
    return asked


def search(X: pd.DataFrame, y: np.ndarray, encoder: str, counts: list[int]) -> np.ndarray:
    learner = ActiveLearner(FewLabelClassifier(encoder), FindClass(True)).set_pool(X)
    asked = picks = np.array([y.argmin(), y.argmax()])
    for count in counts:
        learner.teach(X.iloc[picks], y[picks], refit=X.shape[1] > 1)  # text needs no classifier
        picks = learner.query(X, count - len(asked), asked)[0]
        asked = np.r_[asked, picks]
    return asked


def first_find(X: pd.DataFrame, y: np.ndarray, encoder: str) -> float:
    """Count the rows read before any is found, as a share of what random reading needs."""
    picks = ActiveLearner(FewLabelClassifier(encoder), FindClass(True)).query(X, 200)[0]
    return (np.r_[y[picks], True].argmax() + 1) / ((len(y) + 1) / (y.sum() + 1))


def stops(hits: np.ndarray) -> dict[str, float]:
    """Look at the bound every ten rows, and stop once it promises each recall."""
    ends = np.r_[np.arange(10, len(hits), 10), len(hits)]
    bounds = np.array([recall_bound(hits[2:end], len(hits) - end, 1).recall for end in ends])
    result = {}
    for promise in PROMISES:
        end = ends[(bounds >= promise).argmax()]
        result[f"read {promise}"] = end / len(hits)
        result[f"kept {promise}"] = hits[:end].sum() >= promise * hits.sum()
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument("--encoder", default="auto")
    options, lines = parser.parse_args(), []
    warnings.simplefilter("ignore")
    for path in (path for folder in options.folders for path in sorted(folder.iterdir())):
        whole = read(path)
        for trial in range(options.trials):
            X, y = thinned(*whole, trial)
            if len(y) < 500:
                continue
            is_text = X.shape[1] == 1
            counts = COUNTS + [*range(300, len(y), 100), len(y)] * is_text
            orders = search(X, y, options.encoder, counts), rival(X, y)
            ours, theirs = (100 * y[o].cumsum()[np.subtract(COUNTS, 1)] / y.sum() for o in orders)
            line = {"data": path.name, "skal": ours.mean(), "rival": theirs.mean()}
            line |= {"lead": np.mean(ours - theirs), "skal 200": ours[-1], "rival 200": theirs[-1]}
            line["first"] = first_find(X, y, options.encoder)
            lines.append(line | (stops(y[orders[0]]) if is_text else {}))
    table = pd.DataFrame(lines).set_index("data").astype(float)
    print(table.groupby("data").mean().round(2).to_string(), "\n")
    print(table.agg(["count", "mean", "sem"]).round(2).to_string())


if __name__ == "__main__":
    main()
