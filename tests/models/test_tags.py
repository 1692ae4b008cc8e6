"""The few-label classifier on tags."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_multilabel_classification
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.multiclass import OneVsRestClassifier

from skal.models import FewLabelClassifier, blend, members

X, Y = make_multilabel_classification(700, 30, n_classes=8, length=100, random_state=0)


def test_it_beats_one_versus_rest_and_its_probabilities_are_calibrated():
    model = FewLabelClassifier().fit(X[:40], Y[:40], X_pool=X[:400])
    rival = OneVsRestClassifier(LogisticRegression(class_weight="balanced")).fit(X[:40], Y[:40])
    for average in "micro", "macro":
        ours, theirs = (
            f1_score(Y[400:], one.predict(X[400:]), average=average) for one in (model, rival)
        )
        assert ours > theirs
    chances = model.predict_proba(X[400:])
    assert (model.predict(X[400:]) == (chances > model.thresholds_)).all()
    for inside in chances < 0.2, chances > 0.6:
        assert chances[inside].mean() == pytest.approx(Y[400:][inside].mean(), abs=0.1)


def test_the_order_of_rows_and_of_tags_does_not_matter():
    ours = FewLabelClassifier().fit(X[:30], Y[:30], X_pool=X).predict_proba(X)
    theirs = FewLabelClassifier().fit(X[29::-1], Y[29::-1, ::-1], X_pool=X).predict_proba(X)
    np.testing.assert_allclose(ours, theirs[:, ::-1], atol=2e-3)


@pytest.mark.parametrize("tags", [set(), {"a", "b"}])
def test_tags_that_never_vary_are_predicted_as_they_are(tags):
    model = FewLabelClassifier().fit(X[:3], [tags] * 3)
    assert model.predict(X[:5]).tolist() == [tags] * 5
    assert model.score(X[:2], [tags, {"c"}]) == 0.5


def test_texts_get_tags_and_frames_keep_their_index():
    texts = pd.Series(["late parcel", "wrong bill", "late parcel and wrong bill", "thanks"] * 2)
    tags = pd.DataFrame({"post": [1, 0, 1, 0] * 2, "money": [0, 1, 1, 0] * 2})
    texts = texts + [f" number{n}" for n in range(8)]
    model = FewLabelClassifier().fit(texts, tags)
    pd.testing.assert_frame_equal(model.predict(texts[3:]), tags[3:])
    assert model.fit(texts, tags.post).predict(texts).tolist() == tags.post.tolist()


def test_many_labels_are_shared_among_cells(monkeypatch):
    few = FewLabelClassifier().fit(X[:30], Y[:30]).predict(X[400:])
    for module in blend, members:
        monkeypatch.setattr(module, "MAX_LABELS", 150)
    monkeypatch.setattr(members, "OWN_LABELS", 100)
    many = FewLabelClassifier().fit(X[:300], Y[:300]).predict(X[400:])
    assert f1_score(Y[400:], many, average="micro") > f1_score(Y[400:], few, average="micro")
