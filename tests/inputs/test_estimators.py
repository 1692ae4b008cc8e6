"""How scikit-learn's own wrappers and ensembles are fitted and read."""

import numpy as np
import pandas as pd
import pytest
from helpers import blobs, run
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.decomposition import TruncatedSVD
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFE
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import SVC

from skal import ActiveLearner, ActiveLearningClassifier
from skal.baselines import UncertaintySampling
from skal.inputs.estimators import adapt

pytestmark = pytest.mark.filterwarnings("ignore")
WRAPPERS = {
    "bare": lambda svc: svc,
    "pipeline": lambda svc: make_pipeline(StandardScaler(), svc),
    "search": lambda svc: GridSearchCV(svc, {"C": [1, 2]}, cv=2),
    "elimination": lambda svc: RFE(svc, n_features_to_select=3),
    "bagging": lambda svc: BaggingClassifier(svc, random_state=0),
    "boosting": lambda svc: AdaBoostClassifier(svc.set_params(C=100), n_estimators=2),
    "stacking": lambda svc: StackingClassifier([("one", GaussianNB())], svc),
    "active": lambda svc: ActiveLearningClassifier(svc, 40, 20),
    "nested": lambda svc: make_pipeline(ActiveLearningClassifier(RFE(svc), 40, 20)),
}


@pytest.mark.parametrize("classes", [3, 5])
@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_scores_of_pairs_never_pass_for_scores_of_classes(wrapper, classes):
    X, y = blobs(classes=classes, spread=2)
    pairs, usual = (
        WRAPPERS[wrapper](SVC(kernel="linear", decision_function_shape=shape)).fit(X, y)
        for shape in ("ovo", "ovr")
    )
    before = pairs.decision_function(X)

    for read in "logits", "decisions":
        scores = getattr(adapt(pairs), read)(X)
        np.testing.assert_allclose(scores, getattr(adapt(usual), read)(X))
        assert np.mean(scores.argmax(axis=1) == pairs.predict(X)) > 0.97
    np.testing.assert_array_equal(pairs.decision_function(X), before)


def test_pair_scores_that_feed_a_further_model_stay_as_they_are():
    X, y = blobs(classes=4)
    stack = StackingClassifier([("svc", SVC(decision_function_shape="ovo"))]).fit(X, y)
    np.testing.assert_array_equal(adapt(stack).logits(X), stack.decision_function(X))


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_bagged_svms_get_fitted(classes):
    X, y = blobs(classes=classes, spread=1)
    learner = ActiveLearner(BaggingClassifier(SVC()))
    run(learner, X, y, rounds=10, batch=3)
    assert learner.score(X, y) > 0.9


@pytest.mark.parametrize("encoder", [OneHotEncoder(), OrdinalEncoder()], ids=repr)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: model,
        lambda model: CalibratedClassifierCV(model, cv=2),
        lambda model: VotingClassifier([("a", model), ("b", clone(model))], voting="soft"),
        lambda model: StackingClassifier([("a", model)], cv=2),
        lambda model: GridSearchCV(
            model, {"logisticregression__C": [1]}, cv=2, error_score="raise"
        ),
        OneVsRestClassifier,
    ],
)
def test_categories_that_no_labelled_row_has_stop_nothing(encoder, wrap):
    X, y = blobs(spread=1)
    frame = pd.DataFrame(X).rename(columns=str).assign(town=[f"t{i % 40}" for i in range(len(X))])
    encode = make_column_transformer((make_pipeline(encoder), ["town"]), remainder="passthrough")
    model = wrap(make_pipeline(encode, LogisticRegression()))
    learner = ActiveLearner(model)

    run(learner, frame, y, rounds=5, batch=3)

    assert learner.score(frame, y) > 0.9
    assert encoder.handle_unknown == "error"
    two_towns = np.arange(len(y)) % 40 < 2
    own_fit = clone(model).fit(pd.concat([frame[two_towns]] * 5), np.tile(y[two_towns], 5))
    for fitted in own_fit, FrozenEstimator(own_fit):
        assert len(UncertaintySampling().query(fitted, frame, n_instances=2)) == 2


def test_a_category_outside_a_declared_list_is_still_an_error():
    model = make_pipeline(OneHotEncoder(categories=[["a", "b"]]), LogisticRegression())
    with pytest.raises(ValueError, match="unknown categories"):
        ActiveLearner(model).teach([["a"], ["c"]], [0, 1])


@pytest.mark.parametrize("measure", ["margin", "entropy", "least_confidence"])
@pytest.mark.parametrize("loss", ["hinge", "log_loss", "modified_huber"])
@pytest.mark.parametrize("classes", [2, 4])
def test_large_decision_values_do_not_tie(measure, loss, classes):
    X, y = blobs(300, classes, spread=4)
    model = SGDClassifier(loss, random_state=0).fit(10 * X[:20], y[:20])
    scores = UncertaintySampling(measure).score_samples(model, 10 * X)

    assert len(np.unique(scores.round(10))) > 295
    if classes == 2 or (loss, measure) == ("hinge", "margin"):
        ordered = np.sort(adapt(model).logits(10 * X), axis=1)
        closest = np.argsort(ordered[:, -1] - ordered[:, -2])[:10]
        assert UncertaintySampling(measure).query(model, 10 * X, n_instances=10).tolist() == list(
            closest
        )


@pytest.mark.parametrize("wrap", [lambda svc: svc, OneVsOneClassifier, make_pipeline])
def test_a_multiclass_svms_margin_is_the_distance_to_the_nearest_boundary(wrap):
    model = wrap(SVC(kernel="linear", C=100)).fit([[0], [2], [4], [6]], list("abcd"))
    pool = np.linspace(0, 6, 31)[:, None] + 0.03
    distance = np.abs(pool - [1, 3, 5]).min(axis=1)
    scores = UncertaintySampling("margin").score_samples(model, pool)
    assert np.corrcoef(1 / scores, distance)[0, 1] > 0.9
    assert set(np.argsort(-scores)[:3]) == set(np.argsort(distance)[:3])


class Choosy(ClassifierMixin, BaseEstimator):
    """Fails until it has some rows, in the same words as on a bad value."""

    def __init__(self, needed=5, error=ValueError):
        self.needed, self.error = needed, error

    def fit(self, X, y):
        if len(y) < self.needed or (X < -99).any():
            raise self.error(f"no {'fit' * len(y)}")
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.full((len(X), len(self.classes_)), 1 / len(self.classes_))


@given(st.integers(5, 150), st.sampled_from([ValueError, RuntimeError, KeyError, Exception]))
def test_too_few_labels_are_told_from_a_fault_whatever_the_error_says(needed, error):
    X, y = blobs(4)
    learner = ActiveLearner(Choosy(needed, error))
    with pytest.warns(FitFailedWarning):
        learner.teach(X, y, sample_weight=None)
    with pytest.raises(error):
        learner.teach(X - 999, y)
    assert len(learner.y_training) == 4


def test_a_vocabulary_or_a_set_of_classes_that_is_still_too_small():
    words = make_pipeline(TfidfVectorizer(), TruncatedSVD(50), LogisticRegression())
    X, y = blobs(classes=3)
    for model, rows in (words, ["good film", "bad film"]), (GaussianNB(priors=[0.2, 0.3, 0.5]), X):
        with pytest.warns(FitFailedWarning):
            assert len(ActiveLearner(model).teach(rows[:2], y[:2]).y_training) == 2


def test_labels_of_a_type_that_the_estimator_refuses_are_a_fault():
    with pytest.raises(ValueError, match="dtype string"):
        ActiveLearner(SelfTrainingClassifier(GaussianNB())).teach([[0], [1]], np.array(["a", "b"]))


def test_an_unseeded_splitter_gets_the_seed():
    X, y = blobs(spread=6)
    model = CalibratedClassifierCV(SVC(), cv=KFold(3, shuffle=True))
    first, second = (ActiveLearner(model, None, X, y).predict_proba(X) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert model.cv.random_state is None
