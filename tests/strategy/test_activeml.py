"""The policy inside scikit-activeml's loop."""

import re

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, blobs
from scipy import sparse
from skactiveml.classifier import ParzenWindowClassifier, SklearnClassifier
from skactiveml.pool import SubSamplingWrapper, UncertaintySampling
from skactiveml.regressor import NICKernelRegressor, SklearnRegressor
from skactiveml.utils import call_func, is_labeled
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC

from skal import baselines
from skal.strategy.activeml import SkalSampling

X, CLASSES = blobs(60, classes=3)
NUMBERS, NAMES = X[:, 0] + np.sin(X[:, 1]), np.array(["ash", "elm", "oak"])[CLASSES]
KNOWN = np.where(np.arange(60) < 9, CLASSES, np.nan)
WRAPPED = SklearnClassifier(LogisticRegression(), classes=[0, 1, 2])


@pytest.mark.parametrize(
    ("truth", "missing", "options"),
    [
        (CLASSES.astype(float), np.nan, {"clf": WRAPPED}),
        (CLASSES.astype(float), np.nan, {"clf": ParzenWindowClassifier(classes=[0, 1, 2, 3])}),
        (CLASSES.astype(float), np.nan, {}),
        (CLASSES, -1, {"clf": SVC()}),
        (NAMES, "?", {"clf": SklearnClassifier(SVC(), classes=[*set(NAMES)], missing_label="?")}),
        (NAMES.astype(object), None, {"clf": LogisticRegression()}),
        (NUMBERS, np.nan, {"reg": SklearnRegressor(Ridge())}),
        (NUMBERS, np.nan, {"reg": NICKernelRegressor()}),
        (NUMBERS.astype(object), None, {"reg": Ridge()}),
        (NUMBERS, np.nan, {}),
    ],
)
def test_their_loop_from_no_labels(truth, missing, options):
    y, strategy = np.full_like(truth, missing), SkalSampling(missing_label=missing, random_state=0)
    for size in 1, 2, 4, 3:
        picks = call_func(strategy.query, X=X, y=y, batch_size=size, **options)
        y[picks] = truth[picks]
    assert is_labeled(y, missing).sum() == 10


@pytest.mark.parametrize("candidates", [None, [30, 12, 40, 41, 2], X[20:40]], ids=type)
def test_results_are_laid_out_as_their_own_strategies_do(candidates):
    options = {"candidates": candidates, "batch_size": 3, "return_utilities": True}
    picks, utilities = SkalSampling(random_state=0).query(X, KNOWN, WRAPPED, **options)
    _, theirs = UncertaintySampling().query(X, KNOWN, WRAPPED, **options)
    assert utilities.shape == theirs.shape
    np.testing.assert_array_equal(np.nanargmax(utilities, axis=1), picks)
    for turn, line in enumerate(utilities):
        expected = np.isnan(theirs[0]) | np.isin(np.arange(len(line)), picks[:turn])
        np.testing.assert_array_equal(np.isnan(line), expected)


def test_wrapped_plain_and_fitted_estimators_pick_alike():
    fitted, strategy = LogisticRegression().fit(X[:9], CLASSES[:9]), SkalSampling(random_state=0)
    expected = strategy.query(X, KNOWN, LogisticRegression(), batch_size=4)
    for clf, fit in (WRAPPED, True), (fitted, False), (clone(WRAPPED).fit(X, KNOWN), False):
        np.testing.assert_array_equal(strategy.query(X, KNOWN, clf, fit, batch_size=4), expected)
    assert not hasattr(WRAPPED, "estimator_")


def test_another_strategy_and_weights_reach_the_estimator():
    weights = np.where(CLASSES == 0, 50.0, 0.01)
    ours, theirs = (
        SkalSampling(baselines.UncertaintySampling("margin")),
        UncertaintySampling("margin_sampling"),
    )
    expected = theirs.query(X, KNOWN, WRAPPED, sample_weight=weights, batch_size=4).tolist()
    assert expected != theirs.query(X, KNOWN, WRAPPED, batch_size=4).tolist()
    for clf in WRAPPED, LogisticRegression():
        assert ours.query(X, KNOWN, clf, sample_weight=weights, batch_size=4).tolist() == expected


def test_their_wrapper_of_strategies():
    wrapper = SubSamplingWrapper(SkalSampling(), max_candidates=10, random_state=0)
    picks = wrapper.query(X, KNOWN, clf=WRAPPED, batch_size=2)
    assert len(set(picks)) == 2
    assert np.isnan(KNOWN[picks]).all()


def test_frames_keep_their_columns():
    frame = pd.DataFrame({"size": X[:, 0], "tree": NAMES})
    columns = make_column_transformer((OneHotEncoder(), ["tree"]), remainder="passthrough")
    y = np.where(np.isnan(KNOWN), np.nan, NUMBERS)
    assert SkalSampling().query(frame, y, reg=make_pipeline(columns, Ridge())).min() >= 9


@pytest.mark.parametrize(
    ("rows", "clf"),
    [
        (sparse.csr_array(X), LogisticRegression()),
        (
            [f"{name} w{at}" for at, name in enumerate(NAMES)],
            make_pipeline(TfidfVectorizer(), SVC()),
        ),
    ],
    ids=["sparse", "texts"],
)
def test_rows_that_are_no_numeric_array(rows, clf):
    strategy = SkalSampling(random_state=0)
    by_position = strategy.query(rows, KNOWN, clf, candidates=np.arange(30, 60), batch_size=2)
    as_rows = strategy.query(rows, KNOWN, clf, candidates=rows[30:], batch_size=2)
    np.testing.assert_array_equal(by_position, as_rows + 30)


@pytest.mark.parametrize("left", [0, 2])
def test_a_batch_is_cut_to_the_candidates(left):
    y = np.where(np.arange(60) < left, np.nan, CLASSES)
    with pytest.warns(UserWarning, match="larger than number of candidates"):
        assert sorted(SkalSampling().query(X, y, WRAPPED, batch_size=5)) == list(range(left))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clf": WRAPPED, "reg": Ridge()}, "not both"),
        ({"clf": WRAPPED, "fit_clf": False}, "not fitted"),
        ({"reg": Ridge(), "fit_reg": False}, "not fitted"),
    ],
)
def test_bad_input_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        SkalSampling().query(X, KNOWN, **options)


def test_nothing_else_imports_scikit_activeml():
    imports = re.compile(r"^ *(from|import) .*activeml", re.M)
    files = [
        path for path in (ROOT / "skal").rglob("*.py") if imports.search(path.read_text("utf-8"))
    ]
    assert [path.name for path in files] == ["activeml.py"]
