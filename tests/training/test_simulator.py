from itertools import combinations

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from skal.features.top_two import ABSENT
from skal.inputs.estimators import adapt
from skal.training.simulator import simulator_for
from skal.training.simulator.itself import ItselfSimulator

TIGHT = {"tol": 1e-7}
SOLVED = [
    SVC(kernel="linear", **TIGHT),
    SVC(kernel="linear", class_weight="balanced", **TIGHT),
    SVC(**TIGHT),
    SVC(C=10, gamma="auto", **TIGHT),
    SVC(gamma=0.5, class_weight="balanced", **TIGHT),
    LogisticRegression(max_iter=2000, **TIGHT),
    LogisticRegression(C=10, class_weight="balanced", max_iter=2000, **TIGHT),
]


def two_tasks(n_classes):
    tables = [
        make_classification(
            90, width, n_informative=4, n_redundant=0, n_classes=n_classes, random_state=width
        )
        for width in (4, 11)
    ]
    return [X + 3 for X, _ in tables], np.stack([y for _, y in tables])


def has_unique_intercepts(model):
    """When all of a class pair's dual weights are at a bound, a range of intercepts is optimal."""
    if not isinstance(model, SVC):
        return True
    owner = np.repeat(model.classes_, model.n_support_)
    weights = np.abs(model.dual_coef_)
    free = (weights > 1e-6) & (weights < model.C * model.class_weight_[owner] - 1e-6)
    return all(
        free[second - 1, owner == first].any() or free[first, owner == second].any()
        for first, second in combinations(model.classes_, 2)
    )


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("estimator", [*SOLVED, GaussianNB(), KNeighborsClassifier()], ids=repr)
def test_logits_match_scikit_learn(estimator, n_classes):
    X, y = two_tasks(n_classes)
    rng = np.random.default_rng(0)
    task = np.array([0, 0, 0, 1, 1, 1])
    train = np.stack([rng.choice(60, 30, replace=False) for _ in task])

    logits = simulator_for(estimator)(estimator, X, y, n_classes, 60).logits(task, train, 40, 90)

    for t, rows, ours in zip(task, train, logits, strict=True):
        model = clone(estimator).fit(X[t][rows], y[t][rows])
        error = ours - adapt(model).logits(X[t][40:]).T
        if has_unique_intercepts(model):
            assert np.abs(error).max() < 5e-3
        elif n_classes == 2:
            assert np.ptp(error, axis=1).max() < 5e-3
        else:
            assert (ours.argmax(axis=0) == model.predict(X[t][40:])).mean() > 0.9


@pytest.mark.parametrize("estimator", [SOLVED[0], SOLVED[-1], GaussianNB()], ids=repr)
def test_classes_without_labels_are_absent(estimator):
    X, y = two_tasks(4)
    one, two = np.flatnonzero(y[0] == 2)[:10], np.flatnonzero(y[0] % 2 == 1)[:10]
    simulator = simulator_for(estimator)(estimator, X, y, 4, 90)

    lone, pair = simulator.logits(np.zeros(2, int), np.stack([one, two]), 0, 90)

    assert (lone[2] == 0).all()
    assert (lone[[0, 1, 3]] == ABSENT).all()
    assert (pair[[0, 2]] == ABSENT).all()
    model = clone(estimator).fit(X[0][two], y[0][two])
    np.testing.assert_array_equal(pair.argmax(axis=0), model.predict(X[0]))


@pytest.mark.parametrize("estimator", SOLVED, ids=repr)
def test_common_settings_get_a_batched_solver(estimator):
    assert simulator_for(estimator) is not ItselfSimulator


@pytest.mark.parametrize(
    "estimator",
    [
        SVC(kernel="poly"),
        SVC(class_weight={0: 1, 1: 5}),
        SVC(max_iter=3),
        LogisticRegression(fit_intercept=False),
        LogisticRegression(solver="liblinear"),
        LogisticRegression(C=np.inf),
        make_pipeline(SVC()),
        RandomForestClassifier(),
        GaussianNB(priors=np.array([0.5, 0.5])),
    ],
    ids=repr,
)
def test_other_settings_run_as_themselves(estimator):
    assert simulator_for(estimator) is ItselfSimulator
