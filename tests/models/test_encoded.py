import numpy as np
import pytest
from helpers import blobs, run
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from skal import (
    ActiveLearner,
    ActiveLearningClassifier,
    EncodedClassifier,
    FewLabelClassifier,
    compare,
)

X, y = blobs(300, spread=2)
IDS = np.arange(300.0)[:, None]


class Lookup(TransformerMixin, BaseEstimator):
    """Rows are ids, which say nothing until they are encoded."""

    fits = []  # noqa: RUF012

    def fit(self, ids, labels=None):
        self.fits.append(set(ids[:, 0]))
        self.vectors_ = X
        return self

    def transform(self, ids):
        return self.vectors_[ids[:, 0].astype(int)]


def test_the_encoder_is_fitted_once_on_the_pool_and_serves_classifier_and_policy():
    Lookup.fits.clear()
    learner = ActiveLearner(EncodedClassifier(SVC(), Lookup()))

    picks = run(learner, IDS, y, rounds=5, batch=3)

    assert Lookup.fits == [set(IDS[:, 0])]
    assert picks == run(ActiveLearner(SVC()), X, y, rounds=5, batch=3)
    assert learner.score(IDS, y) > 0.9


def test_the_default_estimator_gets_the_pool():
    learner = ActiveLearner()
    picks = run(learner, X, y, rounds=2, batch=4)
    with_pool, without = (FewLabelClassifier().fit(X[picks], y[picks], X_pool=P) for P in (X, None))
    np.testing.assert_array_equal(learner.predict_proba(X), with_pool.predict_proba(X))
    assert not np.allclose(learner.predict_proba(X), without.predict_proba(X))


def test_a_large_pool_is_screened_by_a_sample_that_changes():
    seen = []
    learner = ActiveLearner(EncodedClassifier(encoder=lambda rows: seen.append(rows[:, 0]) or rows))
    pool, labels = blobs(50_000)
    run(learner, pool, labels, rounds=2, batch=5)
    seen.clear()
    run(learner, pool, labels, rounds=2)
    first, second = (set(rows) for rows in seen if len(rows) > 1000)
    assert len(first & second) < len(first) / 2 < 5000


def test_a_pool_is_replaced_only_by_a_much_larger_one():
    Lookup.fits.clear()
    learner = ActiveLearner(EncodedClassifier(encoder=Lookup()))
    for size in 20, 15, 39, 200:
        run(learner, IDS[:size], y, rounds=1, batch=3)
    assert list(map(len, Lookup.fits)) == [20, 200]


def test_a_pool_or_rows_that_do_not_fit_are_refused_and_leave_no_trace():
    learner = ActiveLearner(EncodedClassifier())
    with pytest.raises(ValueError, match="Complex"):
        learner.query(X * 1j)
    run(learner, X, y, rounds=1)
    for call in (lambda: learner.set_pool(X[:, :2]), lambda: learner.teach(X[:1, :2], y[:1])):
        with pytest.raises(ValueError, match="widths differ"):
            call()
    run(learner, X, y, rounds=5)
    assert learner.score(X, y) > 0.9


def test_test_rows_never_enter_the_pool():
    model = EncodedClassifier(encoder=Lookup())

    def overlap(_, rows, labels):
        return len(Lookup.fits[-1] & set(rows[:, 0]))

    seen_all = ActiveLearner(model).set_pool(IDS)
    for estimator in seen_all, ActiveLearningClassifier(model, 10, 5):
        assert not cross_val_score(estimator, IDS, y, cv=2, scoring=overlap).any()
    result = compare(IDS, y, model, budget=2, n_trials=2, scoring=overlap, verbose=False)
    assert not result.scores["score"].any()


@pytest.mark.parametrize("classes", [2, 3])
def test_fitting_only_the_words_in_use_is_the_same_regression(classes):
    X = sparse.csr_array((np.random.default_rng(0).random((40, 300)) - 0.98).clip(0) * 50)
    y = np.arange(20) % classes
    ours, plain = (
        one.fit(X[:20], y)
        for one in (EncodedClassifier(None, lambda rows: rows), LogisticRegression())
    )
    np.testing.assert_allclose(ours.predict_proba(X), plain.predict_proba(X), atol=1e-6)
