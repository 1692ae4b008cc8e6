"""Tags through the learner: every form, every kind of classifier, and bad input."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from modAL.multilabel import avg_confidence
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from skal import (
    ActiveLearner,
    ActiveLearningClassifier,
    EncodedClassifier,
    FewLabelClassifier,
    MetaRLQueryStrategy,
    compare,
    plot_picks,
)
from skal.baselines import (
    LCMD,
    QUIRE,
    FurthestFirst,
    Herding,
    RandomSampling,
    UncertaintySampling,
)
from skal.inputs.estimators import adapt

X = np.random.default_rng(0).normal(size=(160, 3))
Y = np.c_[X[:, 0] > 0, np.zeros(160), X[:, 1] > 0.3, X[:, 2] > 0.5].astype(int)
NAMES = ["a", "b", "c", "d"]
SETS = [{name for name, has in zip(NAMES, row, strict=True) if has} for row in Y]
FORMS = {
    "array": lambda at: Y[at],
    "booleans": lambda at: Y[at] > 0,
    "sparse": lambda at: sparse.csr_matrix(Y[at]),
    "pandas": lambda at: pd.DataFrame(Y[at], columns=NAMES),
    "polars": lambda at: pl.DataFrame(Y[at], NAMES, orient="row"),
    "sets": lambda at: np.array(SETS)[at],
    "lists": lambda at: pd.Series([sorted(SETS[one]) for one in at]).to_numpy(),
}


def quick(**options):
    return ActiveLearner(DecisionTreeClassifier(), **options)


def plain(labels):
    values = labels.toarray() if sparse.issparse(labels) else np.asarray(labels)
    return type(labels), values.dtype, list(getattr(labels, "columns", [])), values.tolist()


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_tags_come_back_in_the_form_taught_even_from_a_file(form, tmp_path):
    learner, taught = quick(), np.arange(21)
    for at in np.split(taught, [1, 2]):
        learner.teach(X[at], form(at))
    learner.save(tmp_path / "tags.skal")
    for one in learner, ActiveLearner.load(tmp_path / "tags.skal"), clone(learner):
        assert plain(one.y_training) == plain(one.predict(X[taught])) == plain(form(taught))
        assert one.score(X[taught], form(taught)) == 1


@pytest.mark.parametrize(
    "estimator",
    [
        None,
        LogisticRegression(),
        EncodedClassifier(),
        OneVsRestClassifier(LogisticRegression()),
        make_pipeline(StandardScaler(), OneVsRestClassifier(LinearSVC())),
        MultiOutputClassifier(LogisticRegression()),
        make_pipeline(StandardScaler(), MultiOutputClassifier(LinearSVC())),
        ClassifierChain(LogisticRegression(), order=[3, 1, 0, 2]),
        RandomForestClassifier(8),
    ],
    ids=lambda one: "".join(repr(one).split())[:60],
)
def test_any_classifier_learns_tags_from_a_cold_start(estimator):
    learner = ActiveLearner(estimator)
    for count in (1, 1, 12, 26):
        positions, rows = learner.query(X, count)
        learner.teach(rows, Y[positions])
        assert learner.predict(X).shape == Y.shape
    assert f1_score(Y, learner.predict(X), average="micro") > 0.8
    assert not learner.predict(X)[:, 1].any()
    chances = adapt(learner.estimator).posteriors(X)
    assert chances.shape == Y.shape
    assert np.corrcoef(chances[:, 2], Y[:, 2])[0, 1] > 0.6


def test_one_tag_that_varies_is_enough():
    tags = [{"always", "high"} if value > 0 else {"always"} for value in X[:, 0]]
    for estimator in OneVsRestClassifier(LogisticRegression()), RandomForestClassifier(5), None:
        assert ActiveLearner(estimator).teach(X[:40], tags[:40]).score(X, tags) > 0.75


def test_the_default_estimator_takes_sets_inside_a_pipeline():
    learner = ActiveLearner(make_pipeline(StandardScaler(), FewLabelClassifier()))
    assert learner.teach(X[:40], SETS[:40]).score(X, SETS) > 0.6


def test_a_fitted_ridge_is_known_to_predict_tags():
    assert ActiveLearner(RidgeClassifier().fit(X, Y)).score(X, Y) > 0.8


def test_a_search_waits_for_enough_labels():
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3]}, cv=3)
    with pytest.warns(FitFailedWarning, match="labels are kept"):
        learner = ActiveLearner(search).teach(X[:2], [{"a"}, {"b"}])
    assert learner.teach(X[2:60], SETS[2:60]).score(X, SETS) > 0.5


def test_a_new_tag_adds_a_column_to_frames():
    learner = quick().teach(X[:2], pd.DataFrame({"b": [1, 0], "a": [0, 0]}))
    learner.teach(X[2:3], pd.DataFrame({"new": [1], "a": [1]})).teach(X[3:4], [{"last"}])
    expected = {"b": [1, 0, 0, 0], "a": [0, 0, 1, 0], "new": [0, 0, 1, 0], "last": [0, 0, 0, 1]}
    assert learner.predict(X[:4]).to_dict("list") == expected
    assert learner.classes_.tolist() == list(expected)


TAG_SETS = st.sets(st.sampled_from(["a", "b", "c, d", "é"]))
STEPS = st.tuples(st.sampled_from(["teach", "forget"]), st.integers(0, 5), TAG_SETS)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.lists(STEPS, min_size=1, max_size=8))
def test_the_learner_holds_just_what_it_was_told(steps):
    learner, held = quick(), {}
    for action, row, tags in steps:
        if action == "forget" and row in held:
            learner.forget(X[[row]])
            del held[row]
        else:
            (learner.correct if row in held else learner.teach)(X[[row]], [sorted(tags)[::-1]])
            held[row] = sorted(tags)
        if held:
            assert learner.y_training.tolist() == list(held.values())
            assert learner.predict(X[list(held)]).tolist() == list(held.values())
            assert learner.classes_.tolist() == sorted(set().union(*held.values()))


@pytest.mark.parametrize(
    ("first", "bad", "message"),
    [
        (SETS[:4], [{"a"}, None], r"missing.*\[1\].*empty set"),
        (SETS[:4], [{"a"}, "a"], "mix tags with single classes"),
        (SETS[:4], [0.5, 1.5], "mix tags with single classes"),
        (SETS[:4], [{1}, {2}], "mix text with numbers"),
        (SETS[:4], [{"a"}, {np.nan}], "text or a whole number"),
        (SETS[:4], Y[:2], "columns with no names"),
        (SETS[:4], [{"a"}], "2 rows and 1 labels"),
        (SETS[:4], [set(map(str, range(999))), set()], "limit is 1,000"),
        (Y[:4], SETS[:2], "4 columns of 0 and 1"),
        (Y[:4], [0, 1], "4 columns of 0 and 1"),
        (Y[:4], np.ones((2, 5)), "give them names"),
        (Y[:4], np.full((2, 4), 2), "only 0 and 1"),
        (Y[:4], np.full((2, 4), np.inf), "only 0 and 1"),
        (Y[:4], np.full((2, 4), np.nan), "missing"),
        (Y[:4], [[1, 0, 0, 0], [1, np.nan, 0, 0]], "some tags only"),
        (Y[:4, 0], SETS[:2], "Tags cannot be mixed"),
    ],
)
def test_bad_tags_are_named_and_change_nothing(first, bad, message):
    learner = quick().teach(X[:4], first)
    before = plain(learner.y_training), learner.estimator
    with pytest.raises(ValueError, match=message):
        learner.teach(X[4:6], bad)
    assert (plain(learner.y_training), learner.estimator) == before


def test_weights_reach_every_tag():
    rows, tags = np.array([[0], [1e-9]]), [{"a"}, {"b"}]
    each = LogisticRegression()
    for estimator in each, OneVsRestClassifier(each), MultiOutputClassifier(each):
        learner = ActiveLearner(estimator).teach(rows, tags, sample_weight=[1, 9])
        assert learner.predict(rows).tolist() == [{"b"}, {"b"}]


def test_a_pretrained_model_picks_and_stays_until_it_is_beaten():
    good = RandomForestClassifier(5, random_state=0).fit(X, Y)
    poor = clone(good).fit(X, Y[::-1])
    for model, stays in (good, True), (poor, False):
        learner = ActiveLearner(model)
        positions, rows = learner.query(X, 4)
        with pytest.warns(UserWarning, match="arrived fitted"):
            learner.teach(rows, Y[positions])
        rest = np.delete(np.arange(80), positions[positions < 80])
        assert (learner.teach(X[rest], Y[rest]).estimator is model) == stays


@pytest.mark.parametrize(
    "strategy",
    [
        *(MetaRLQueryStrategy(), RandomSampling(), UncertaintySampling()),
        *(FurthestFirst(), Herding(), LCMD()),
    ],
    ids=repr,
)
def test_strategies_pick_fresh_rows_whatever_the_form(strategy):
    picks = []
    for form in FORMS["pandas"], FORMS["sparse"]:
        learner = ActiveLearner(LogisticRegression(), strategy)
        picks.append(learner.teach(X[:12], form(np.arange(12))).query(X, 6, exclude=[20])[0])
    assert picks[0].tolist() == picks[1].tolist()
    assert len(set(picks[0]) - {*range(12), 20}) == 6


def test_the_policy_prefers_rows_whose_tags_are_in_doubt():
    learner = ActiveLearner(LogisticRegression(C=10)).teach(X[:60], Y[:60])
    doubt = np.abs(learner.predict_proba(X) - 0.5).min(axis=1)
    assert doubt[learner.query(X, 5)[0]].mean() < doubt[60:].mean() / 2


def test_other_strategies_work_or_say_why_not():
    learner = ActiveLearner(OneVsRestClassifier(LogisticRegression()), avg_confidence)
    assert len(learner.teach(X[:20], Y[:20]).query(X, 3)[0]) == 3
    with pytest.raises((TypeError, ValueError), match="tags"):
        QUIRE()(learner, X)


def test_the_classifier_takes_tags_in_cross_validation():
    model = ActiveLearningClassifier(LogisticRegression(), budget=30, batch_size=15)
    pipeline = make_pipeline(StandardScaler(), model)
    assert cross_val_score(pipeline, X, Y, cv=2, scoring="f1_micro").min() > 0.8


def test_no_tags_is_an_answer_and_none_is_not():
    partial = [*SETS[:20], *[None] * 140]
    model = ActiveLearningClassifier(LogisticRegression(), batch_size=20).fit(X, partial)
    assert set() in SETS[:20]
    assert sorted(model.queried_indices_) == list(range(20))
    assert model.queried_labels_.tolist() == [SETS[at] for at in model.queried_indices_]


def test_an_oracle_may_answer_with_tags():
    def oracle(rows):
        return [{"up"} if row[0] > 0 else set() for row in rows]

    model = ActiveLearningClassifier(LogisticRegression(), 20, 10, oracle=oracle).fit(X)
    assert model.classes_.tolist() == ["up"]
    assert model.score(X, oracle(X)) > 0.85


def test_compare_measures_micro_f1():
    options = {"budget": 6, "batch_size": 3, "n_trials": 2, "n_initial": 0, "verbose": False}
    result = compare(X, SETS, LogisticRegression(), **options)
    checked = compare(X, SETS, LogisticRegression(), scoring=["f1_micro", "f1_macro"], **options)
    assert result.strategies == ("skal", "margin", "random")
    np.testing.assert_allclose(result.scores["f1_micro"], checked.scores["f1_micro"])
    assert result.plot().get_ylabel() == "Test micro F1"


def test_picks_are_drawn_with_a_boundary_for_each_tag():
    rows, tags = X[:, :2], Y[:, [0, 2]]
    model = OneVsRestClassifier(LogisticRegression()).fit(rows[:30], tags[:30])
    drawn = plot_picks(model, rows[30:], rows[:30], tags[:30]).collections
    assert sum(type(one).__name__ == "QuadContourSet" for one in drawn) == 2
