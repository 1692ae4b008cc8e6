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

from skal import FewLabelClassifier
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
    LogisticRegression(alpha=0.1, max_iter=2000, **TIGHT),
]


def two_tasks(n_classes, widths=(4, 11)):
    tables = [
        make_classification(
            90, width, n_informative=4, n_redundant=0, n_classes=n_classes, random_state=width
        )
        for width in widths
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


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("estimator", SOLVED[-2:], ids=repr)
def test_wide_rows_are_solved_in_their_own_span(estimator, n_classes):
    X, y = two_tasks(n_classes, widths=(70, 300))
    X[0][1] = X[0][0]  # a copy leaves their products singular
    task = np.array([0, 0, 0, 1])
    train = np.array([[*range(29), 40], [*range(29), 41], range(30, 60), range(30)])

    logits = simulator_for(estimator)(estimator, X, y, n_classes, 60).logits(task, train, 60, 90)

    for t, rows, ours in zip(task, train, logits, strict=True):
        model = clone(estimator).fit(X[t][rows], y[t][rows])
        assert np.abs(ours - adapt(model).logits(X[t][60:]).T).max() < 0.02


@pytest.mark.parametrize(("n_classes", "n_train"), [(2, 6), (2, 60), (4, 40)])
def test_forests_vote_as_scikit_learns_do_apart_from_luck(n_classes, n_train):
    X, y = two_tasks(n_classes)
    X[1][:, :3] = X[1][:, :3] > 3  # ties, and columns that are constant in a node
    forest, task = RandomForestClassifier(600, random_state=0), np.arange(2)
    train = np.tile(np.arange(n_train), (2, 1))

    ours, theirs = (
        np.exp(kind(forest, X, y, n_classes, 60).logits(task, train, 0, 90))
        for kind in (simulator_for(forest), ItselfSimulator)
    )

    ours, theirs = (one / one.sum(axis=1, keepdims=True) for one in (ours, theirs))
    assert np.abs(ours - theirs).mean() < 0.025


def test_a_forest_splits_between_neighbouring_floats():
    X = np.float32(1) + np.array([[1], [2]], np.float32) * np.finfo(np.float32).eps
    forest = RandomForestClassifier(50, random_state=0)
    simulator = simulator_for(forest)(forest, [X], np.array([[0, 1]]), 2, 2)
    logits = simulator.logits(np.array([0]), np.array([[0, 1]]), 0, 2)
    assert logits[0].argmax(axis=0).tolist() == [0, 1]


def test_the_default_classifier_is_simulated_with_its_pool():
    X, y = two_tasks(3)
    simulator = simulator_for(FewLabelClassifier())(FewLabelClassifier(), X, y, 3, 60)
    model = FewLabelClassifier().fit(X[1][:20], y[1][:20], X_pool=X[1][:60])

    (logits,) = simulator.logits(np.array([1]), np.arange(20)[None], 60, 90)

    np.testing.assert_allclose(logits.T, adapt(model).logits(X[1][60:]), atol=1e-3)
    np.testing.assert_allclose(simulator.vectors()[1], model.encode(X[1][:60]))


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
        LogisticRegression(alpha=0),
        LogisticRegression(alpha=2, C=3),
        make_pipeline(SVC()),
        RandomForestClassifier(max_depth=3),
        GaussianNB(priors=np.array([0.5, 0.5])),
    ],
    ids=repr,
)
def test_other_settings_run_as_themselves(estimator):
    assert simulator_for(estimator) is ItselfSimulator
