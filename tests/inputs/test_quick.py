"""Some classifiers are read by a short cut, which must answer and refuse as they do."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.svm import LinearSVC

from skal.inputs.estimators.quick import with_quick_scores

MODELS = [
    LogisticRegression(),
    LogisticRegression(fit_intercept=False),
    RidgeClassifier(),
    SGDClassifier("modified_huber", random_state=0),
    LinearSVC(),
    RandomForestClassifier(5, random_state=0),
    RandomForestClassifier(5, max_depth=2, class_weight="balanced", random_state=0),
    ExtraTreesClassifier(5, min_samples_leaf=3, random_state=0),
]
X, Y = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30)


@given(st.sampled_from(MODELS), st.integers(2, 4), st.sampled_from(["f4", "f8", "i8"]))
def test_it_answers_as_the_model_does(model, n_classes, dtype):
    rows = (3 * X).astype(dtype)
    model = clone(model).fit(rows, Y % n_classes)
    quick = with_quick_scores(model)

    for method in {"decision_function", "predict", "predict_proba"} & set(dir(model)):
        np.testing.assert_array_equal(getattr(quick, method)(rows), getattr(model, method)(rows))
    assert not {"decision_function", "predict_proba"} & set(vars(model))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (np.full((1, 4), np.nan), "NaN"),
        (np.full((1, 4), np.inf), "infinity"),
        (X[:, :3], "3 features"),
        (X[:0], "0 sample"),
        (X[0], "2D array"),
    ],
)
def test_it_refuses_what_the_model_refuses(rows, cause):
    model = LogisticRegression().fit(X, Y % 2)
    model.coef_[:] = 0
    with pytest.raises(ValueError, match=cause):
        with_quick_scores(model).predict(rows)


def test_a_forest_is_left_its_blanks_and_refuses_what_overflows_its_floats():
    blanks = np.where(X > 1, np.nan, X)
    forest = RandomForestClassifier(5, random_state=0).fit(blanks, Y % 2)
    quick = with_quick_scores(forest)

    np.testing.assert_array_equal(quick.predict_proba(blanks), forest.predict_proba(blanks))
    with pytest.raises(ValueError, match="too large"), np.errstate(over="ignore"):
        quick.predict(np.full((1, 4), 1e300))
    with pytest.raises(ValueError, match="3 features"):
        quick.predict(X[:, :3])


def test_named_columns_and_sparse_weights_are_left_to_the_model():
    named = LogisticRegression().fit(pd.DataFrame(X, columns=list("abcd")), Y % 2)
    thin = LogisticRegression().fit(X, Y % 2).sparsify()
    assert with_quick_scores(named) is named
    assert with_quick_scores(thin) is thin
