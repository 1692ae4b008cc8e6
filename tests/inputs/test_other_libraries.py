"""The loop with each `classifier`. CI runs it again with --other-libraries."""

import pickle

import classifiers
import numpy as np
import pandas as pd
import pytest
from helpers import blobs, run
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skal import ActiveLearner, ActiveLearningClassifier, MetaRLQueryStrategy, compare
from skal.stream import DQNStreamStrategy

pytestmark = pytest.mark.filterwarnings("ignore")
X, y = blobs(200, classes=5, spread=1)
NAMES = {
    "codes": np.arange(5),
    "gaps": np.array([40, -1, 7, 3, 100]),
    "from one": np.arange(1, 6, dtype=np.int32),
    "floats": np.arange(5.0),
    "text": np.array(list("edcba")),
    "booleans": np.array([True, False, True, True, False]),
}


@pytest.mark.parametrize("names", NAMES)
def test_the_loop_starts_cold_on_any_labels(classifier, names):
    labels, learner = NAMES[names][y], ActiveLearner(classifier)
    for _ in range(12):
        run(learner, X, labels, rounds=1, batch=3)
        predicted, probabilities = learner.predict(X), learner.predict_proba(X)

        assert learner.classes_.tolist() == np.unique(learner.y_training).tolist()
        assert predicted.shape == labels.shape
        assert type(predicted.tolist()[0]) is type(labels.tolist()[0])
        np.testing.assert_allclose(probabilities.sum(axis=1), 1, rtol=1e-5)
        own = probabilities[np.arange(len(X)), np.searchsorted(learner.classes_, predicted)]
        np.testing.assert_allclose(own, probabilities.max(axis=1), rtol=1e-5)
    assert learner.score(X, labels) > 0.8
    assert np.mean(np.ravel(learner.estimator.predict(X)) == labels) > 0.8


def test_runs_repeat_and_resume_from_a_pickle(classifier):
    labels = NAMES["text"][y]
    first, second = ActiveLearner(classifier), ActiveLearner(classifier)
    assert run(first, X, labels, 4, 2) == run(second, X, labels, 4, 2)
    twins = second, pickle.loads(pickle.dumps(first)), clone(first)

    expected = run(first, X, labels, 3, 2)

    for twin in twins:
        assert run(twin, X, labels, 3, 2) == expected
        np.testing.assert_array_equal(twin.predict_proba(X), first.predict_proba(X))


def test_every_loop_takes_it_inside_a_pipeline(classifier):
    model, labels = make_pipeline(StandardScaler(), classifier), NAMES["text"][y]
    active = ActiveLearningClassifier(model, budget=40, batch_size=4).fit(X, labels)
    options = {"budget": 30, "batch_size": 10, "n_trials": 1, "verbose": False}
    result = compare(X, labels, model, scoring=["accuracy", "neg_log_loss"], **options)
    learner, strategy = ActiveLearner(model), DQNStreamStrategy(rate=0.2)
    for row, label in zip(X, labels, strict=True):
        if strategy.decide(learner, row):
            learner.teach([row], [label])

    assert active.predict(X).shape == labels.shape
    assert min(active.score(X, labels), learner.score(X, labels)) > 0.7
    assert result.summary().final["skal"] > 0.7


def test_one_that_its_user_fitted_on_some_classes(classifier):
    seen = np.isin(y, [0, 1, 2])
    model = pickle.loads(pickle.dumps(classifier.fit(X[seen], y[seen])))
    learner = ActiveLearner(model)

    assert len(MetaRLQueryStrategy().query(model, X, X[seen], y[seen], 3)) == 3
    assert learner.predict_proba(X).shape == (len(X), 3)
    run(learner, X, y, rounds=10, batch=6)
    assert learner.score(X, y) > 0.8


@pytest.mark.other_libraries
@pytest.mark.parametrize("wrap", [lambda model: model, make_pipeline])
def test_catboost_with_a_list_of_categories(wrap):
    frame = pd.DataFrame({"noise": X[:, 0] % 1, "town": NAMES["text"][y]})
    learner = ActiveLearner(wrap(classifiers.catboost(cat_features=["town"], one_hot_max_size=9)))
    run(learner, frame, y % 2, rounds=8, batch=3)
    assert clone(learner).score(frame, y % 2) == 1


@pytest.mark.other_libraries
@pytest.mark.parametrize("library", ["xgboost", "lightgbm"])
def test_categories_that_differ_between_batches(library):
    make = getattr(classifiers, library)
    options = {"enable_categorical": True} if library == "xgboost" else {"max_cat_to_onehot": 9}
    learner, towns = ActiveLearner(make(**options)), NAMES["text"][y]
    for part in y < 3, y >= 3:
        learner.teach(pd.DataFrame({"town": pd.Categorical(towns[part])}), y[part] % 2)
    assert learner.score(pd.DataFrame({"town": pd.Categorical(towns)}), y % 2) == 1


@pytest.mark.other_libraries
@pytest.mark.parametrize(
    ("library", "objective"), [("xgboost", "multi:softprob"), ("lightgbm", "multiclass")]
)
@pytest.mark.parametrize("options", [{}, {"num_class": 5}])
def test_a_multiclass_objective_starts_from_two_classes(library, objective, options):
    learner = ActiveLearner(getattr(classifiers, library)(objective=objective, **options))
    run(learner, X, y, rounds=30)
    assert learner.score(X, y) > 0.8


@pytest.mark.other_libraries
@pytest.mark.parametrize("names", ["codes", "from one", "text"])
def test_a_net_with_declared_classes(names):
    classes = NAMES[names]
    learner = ActiveLearner(classifiers.skorch(5, classes=classes.tolist()))
    run(learner, X, classes[y], rounds=20)

    assert learner.classes_.tolist() == classes.tolist()
    assert np.mean(learner.predict_proba(X).argmax(axis=1) == y) > 0.8
    assert learner.score(X, classes[y]) > 0.8


@pytest.mark.other_libraries
@pytest.mark.parametrize("names", [[0, 1], [-1.0, 1.0], ["no", "yes"]])
def test_a_net_with_one_output(names):
    X, y = blobs(spread=1)
    learner, labels = ActiveLearner(classifiers.skorch(1)), np.array(names)[y]
    run(learner, X, labels, rounds=8)
    assert learner.score(X, labels) > 0.9


@pytest.mark.other_libraries
def test_a_net_follows_the_seed_and_leaves_torchs_generator_alone():
    import torch

    before = torch.get_rng_state()
    one, other = (ActiveLearner(classifiers.skorch(), None, X, y, seed) for seed in (0, 1))

    assert torch.equal(torch.get_rng_state(), before)
    assert not np.allclose(one.predict_proba(X), other.predict_proba(X))


def test_it_learns_tags_one_at_a_time(classifier):
    tags = [{f"not {label}", "low"} if label < 2 else {f"not {label}"} for label in y % 3]
    learner = ActiveLearner(classifier).teach(X[:80], tags[:80])
    assert learner.score(X, tags) > 0.7
    assert len(learner.query(X, 3)[0]) == 3


@pytest.mark.other_libraries
@pytest.mark.parametrize("library", classifiers.OTHER_LIBRARIES)
def test_its_regressor_learns_from_a_cold_start(library):
    rows = StandardScaler().fit_transform(X)
    learner, numbers = ActiveLearner(classifiers.regressor(library)), rows[:, 0] - rows[:, 1] / 2
    for count in (1, 1, 38):
        positions, picked = learner.query(rows, count)
        learner.teach(picked, numbers[positions])
    assert learner.predict(rows).shape == numbers.shape
    assert learner.score(rows, numbers) > 0.6
