"""Linear classifiers are read by a short cut, which must answer and refuse as they do."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.svm import LinearSVC

from skal.inputs.estimators.linear import with_quick_decisions

MODELS = [
    LogisticRegression(),
    LogisticRegression(fit_intercept=False),
    RidgeClassifier(),
    SGDClassifier("modified_huber", random_state=0),
    LinearSVC(),
]
X, Y = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30)


@given(st.sampled_from(MODELS), st.integers(2, 4), st.sampled_from(["f4", "f8", "i8"]))
def test_it_answers_as_the_model_does(model, n_classes, dtype):
    rows = (3 * X).astype(dtype)
    model = clone(model).fit(rows, Y % n_classes)
    quick = with_quick_decisions(model)

    for method in {"decision_function", "predict", "predict_proba"} & set(dir(model)):
        np.testing.assert_array_equal(getattr(quick, method)(rows), getattr(model, method)(rows))
    assert "decision_function" not in vars(model)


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
        with_quick_decisions(model).predict(rows)


def test_named_columns_and_sparse_weights_are_left_to_the_model():
    named = LogisticRegression().fit(pd.DataFrame(X, columns=list("abcd")), Y % 2)
    thin = LogisticRegression().fit(X, Y % 2).sparsify()
    assert with_quick_decisions(named) is named
    assert with_quick_decisions(thin) is thin
