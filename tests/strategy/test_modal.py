"""With real modAL. Its `teach` needs scikit-learn before 1.8, so CI runs these on 1.7 as well."""

import numpy as np
import pytest
import sklearn
from helpers import blobs, run
from modAL import batch, models, uncertainty
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from skal import ActiveLearner, MetaRLQueryStrategy

X, y = blobs(classes=3, spread=2)
needs_teach = pytest.mark.skipif(
    tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 8),
    reason="modAL's teach fails on scikit-learn 1.8 and later",
)


def modal_learner(rows, labels, estimator=None):
    estimator = LogisticRegression() if estimator is None else estimator
    return models.ActiveLearner(estimator, MetaRLQueryStrategy(), rows, labels)


@pytest.mark.parametrize("count", [1, 2, 5])
def test_modal_gets_every_pick_and_its_score(count):
    positions, rows, scores = modal_learner(X[:6], y[:6]).query(X, count, return_metrics=True)
    assert len(positions) == len(scores) == count
    np.testing.assert_array_equal(rows, X[positions])


@needs_teach
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_matrix])
def test_a_whole_loop_in_modal_matches_our_learner(container):
    pool = container(X)
    theirs = modal_learner(pool[:3], y[:3])
    ours = ActiveLearner(LogisticRegression(), X_training=pool[:3], y_training=y[:3])

    assert run(theirs, pool, y, rounds=6, batch=2) == run(ours, pool, y, rounds=6, batch=2)
    assert theirs.score(pool, y) > 0.85


@needs_teach
def test_a_cold_start_in_modal():
    learner = modal_learner(None, None, RandomForestClassifier(10, random_state=0))
    assert len(set(run(learner, X, y, rounds=12))) == 12
    assert learner.score(X, y) > 0.8


def committee():
    members = [modal_learner(X[:2], y[:2]), modal_learner(X[1:8], y[1:8], SVC())]
    return models.Committee(members, MetaRLQueryStrategy())


def test_a_committee_whose_members_know_different_rows_and_classes():
    positions, _ = committee().query(X[:12], n_instances=4)
    assert sorted(positions) == [8, 9, 10, 11]


@needs_teach
def test_a_committee_loop():
    assert len(set(run(committee(), X, y, rounds=4, batch=2)) - set(range(8))) == 8


@pytest.mark.parametrize(
    "strategy",
    [uncertainty.margin_sampling, uncertainty.entropy_sampling, batch.uncertainty_batch_sampling],
)
def test_our_learner_takes_modal_strategies(strategy):
    ours = ActiveLearner(LogisticRegression(), strategy, X[:6], y[:6])
    theirs = models.ActiveLearner(LogisticRegression(), strategy, X[:6], y[:6])
    expected, _ = theirs.query(X[6:], n_instances=3)

    positions, _ = ours.query(X, n_instances=3, exclude=range(6))

    np.testing.assert_array_equal(positions, expected + 6)
    assert len(ActiveLearner(LogisticRegression(), strategy).query(X, 2)[0]) == 2
