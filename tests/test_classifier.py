import numpy as np
import pandas as pd
import pytest
from helpers import blobs
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from skal import ActiveLearningClassifier

X, y = blobs(spread=2)
FRAME = pd.DataFrame(X)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(
    [
        ActiveLearningClassifier(batch_size=10),
        ActiveLearningClassifier(LogisticRegression(), batch_size=10),
    ]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_pipelines_cross_validation_and_grid_search():
    model = make_pipeline(StandardScaler(), ActiveLearningClassifier(SVC(), 12, batch_size=4))
    assert cross_val_score(model, X, y, cv=3).min() > 0.85
    search = GridSearchCV(model, {"activelearningclassifier__estimator__C": [1e-6, 1]}, cv=2)
    assert search.fit(X, y).best_score_ > 0.85
    assert not hasattr(model, "predict_proba")


def test_labels_that_were_not_asked_for_change_nothing():
    model = ActiveLearningClassifier(budget=11, batch_size=3).fit(X, y)
    asked = model.queried_indices_
    scrambled = np.random.default_rng(0).integers(5, size=len(y))
    scrambled[asked] = y[asked]

    other = ActiveLearningClassifier(budget=11, batch_size=3).fit(X, scrambled)

    assert len(set(asked)) == 11
    np.testing.assert_array_equal(other.queried_indices_, asked)
    np.testing.assert_array_equal(other.queried_labels_, y[asked])
    np.testing.assert_array_equal(other.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    ("names", "blank"),
    [([-1, 1], np.nan), ([-1, 1], None), (["no", "yes"], None), (["no", "yes"], np.nan)],
)
@pytest.mark.parametrize("known", [0, 60])
def test_the_oracle_is_asked_only_for_unknown_labels_in_order(names, blank, known):
    labels, asked = np.array(names)[y], []

    def oracle(rows):
        asked.extend(rows.index)
        return labels[rows.index]

    partial = [*labels[:known].tolist(), *[blank] * (len(y) - known)] if known else None
    model = ActiveLearningClassifier(budget=12, batch_size=5, oracle=oracle).fit(FRAME, partial)

    assert asked == [position for position in model.queried_indices_ if position >= known]
    assert model.classes_.tolist() == names
    assert model.score(FRAME, labels) > 0.85


def test_without_an_oracle_only_labelled_rows_are_picked():
    model = ActiveLearningClassifier(budget=50).fit(
        X, np.where(np.arange(len(y)) % 15 == 1, y, np.nan)
    )
    assert sorted(model.queried_indices_) == list(range(1, len(y), 15))


def test_a_budget_that_finds_one_class_predicts_it_with_a_warning():
    with pytest.warns(UserWarning, match="only one class"):
        model = ActiveLearningClassifier(budget=1).fit(X, y)
    assert set(model.predict(X)) == set(model.queried_labels_)


def test_answers_survive_an_interrupted_fit():
    given = []

    def tired(rows):
        if len(given) == 6:
            raise KeyboardInterrupt
        given.extend(y[rows.index])
        return y[rows.index]

    model = ActiveLearningClassifier(batch_size=3, oracle=tired)
    with pytest.raises(KeyboardInterrupt):
        model.fit(FRAME)

    assert model.queried_labels_.tolist() == given == y[model.queried_indices_].tolist()
    with pytest.raises(NotFittedError):
        model.predict(FRAME)


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({"budget": 0}, y, "budget"),
        ({"batch_size": 0}, y, "batch_size"),
        ({}, None, "no oracle"),
        ({}, [None] * len(y), "no oracle"),
        ({}, y[1:], "lengths differ"),
        ({"oracle": y}, None, "callable"),
        ({"oracle": lambda rows: [0, 1, 0]}, None, "lengths differ"),
        ({"oracle": lambda rows: [None]}, None, "missing"),
        ({"estimator": KNeighborsClassifier(9), "budget": 6}, y, "on the 6 labels"),
    ],
)
def test_bad_arguments_are_named(options, labels, message):
    with pytest.raises(ValueError, match=message):
        ActiveLearningClassifier(**options).fit(X, labels)
