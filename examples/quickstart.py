"""Label scikit-learn's bundled data with skal, margin sampling and random sampling.

The shipped policy trained on neither data set. All three strategies get the same splits and the
same starting labels, one for each class.
"""

from collections.abc import Callable

import numpy as np
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from skal import ActiveLearner, MetaRLQueryStrategy

TRIALS, ROUNDS = 20, 12


def margin_sampling(learner: ActiveLearner, pool: np.ndarray, n_instances: int) -> np.ndarray:
    ordered = np.sort(learner.predict_proba(pool), axis=1)
    return np.argsort(ordered[:, -1] - ordered[:, -2])[:n_instances]


def random_sampling(learner: ActiveLearner, pool: np.ndarray, n_instances: int) -> np.ndarray:
    return np.arange(n_instances)  # the pool is shuffled


def mean_accuracy(strategy: Callable, X: np.ndarray, y: np.ndarray, batch: int, seed: int) -> float:
    """Run the labelling loop once, and average the test accuracy after each round."""
    X_pool, X_test, y_pool, y_test = train_test_split(X, y, test_size=0.5, random_state=seed)
    scaler = StandardScaler().fit(X_pool)
    X_pool, X_test = scaler.transform(X_pool), scaler.transform(X_test)
    asked = np.unique(y_pool, return_index=True)[1]
    learner = ActiveLearner(LogisticRegression(), strategy, X_pool[asked], y_pool[asked])
    accuracies = []
    for _ in range(ROUNDS):
        X_pool, y_pool = np.delete(X_pool, asked, axis=0), np.delete(y_pool, asked)
        asked, rows = learner.query(X_pool, n_instances=batch)
        learner.teach(rows, y_pool[asked])
        accuracies.append(learner.score(X_test, y_test))
    return 100 * np.mean(accuracies)


def main() -> None:
    strategies = {
        "skal": MetaRLQueryStrategy(),
        "margin": margin_sampling,
        "random": random_sampling,
    }
    print(f"Mean test accuracy along the learning curve, {TRIALS} paired trials")
    for title, load, batch in [
        ("Breast cancer", load_breast_cancer, 1),
        ("Digits", load_digits, 5),
    ]:
        X, y = load(return_X_y=True)
        print(f"\n{title}: {ROUNDS * batch} labels, {batch} at a time")
        results = {
            name: np.array([mean_accuracy(strategy, X, y, batch, seed) for seed in range(TRIALS)])
            for name, strategy in strategies.items()
        }
        for name, accuracy in results.items():
            lead = results["skal"] - accuracy
            error = lead.std(ddof=1) / np.sqrt(TRIALS)
            versus = "" if name == "skal" else f"   skal's lead {lead.mean():+.1f} +/- {error:.1f}"
            print(f"  {name:<7}{accuracy.mean():5.1f}%{versus}")


if __name__ == "__main__":
    main()
