import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs, make_classification, make_moons
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import FunctionTransformer, normalize
from sklearn.utils.estimator_checks import parametrize_with_checks

from skal import Policy, PolicyFileError
from skal.encoding.pool import Pool
from skal.models import ClassifierWeights, FewLabelClassifier, blend, estimator, members, stack

TOPICS = [
    ["refund", "invoice", "charged", "payment", "card", "price"],
    ["password", "login", "locked", "account", "reset", "username"],
]


def tickets(count, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=count)
    filler = [f"word{number}" for number in range(400)]
    return [" ".join([*rng.choice(TOPICS[c], 3), *rng.choice(filler, 5)]) for c in y], y


def accuracy(X, y, n_labels, model=None):
    """Learn from the first rows, with two thirds as the pool, and score on the last third."""
    cut = 2 * len(y) // 3
    model = (model or FewLabelClassifier()).fit(X[:n_labels], y[:n_labels], X_pool=X[:cut])
    return model.score(X[cut:], y[cut:])


@parametrize_with_checks([FewLabelClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_beats_logistic_regression_on_few_digits_and_the_pool_helps():
    X, y = load_digits(return_X_y=True)
    order = np.random.default_rng(0).permutation(len(y))
    X, y = X[order], y[order]
    rivals = LogisticRegression(max_iter=500), FewLabelClassifier()
    best = max(model.fit(X[:40], y[:40]).score(X[1198:], y[1198:]) for model in rivals)
    assert accuracy(X, y, 40) > best + 0.02


def test_it_learns_a_curved_boundary():
    assert accuracy(*make_moons(900, noise=0.1, random_state=0), 30) > 0.95


@pytest.mark.parametrize("width", [40, 1500])
def test_it_finds_the_one_column_that_matters(width):
    X = np.random.default_rng(0).normal(size=(600, width))
    assert accuracy(X, X[:, -1] > 0, 80) > 0.9


def test_it_learns_embeddings():
    X, y = make_blobs(600, 64, centers=12, cluster_std=9, random_state=0)
    model = FewLabelClassifier()
    assert accuracy(normalize(X), y, 60, model) > 0.9
    assert model.encode(normalize(X[:3])).dtype == np.float32


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series, pd.DataFrame])
def test_it_learns_words(container):
    texts, y = tickets(300)
    assert accuracy(container(texts), y, 20) > 0.95


def test_words_count_beside_numbers():
    texts, y = tickets(300)
    noise = np.random.default_rng(0).normal(size=(3, 300))
    assert (
        accuracy(pd.DataFrame({"text": texts, **dict(zip("abc", noise, strict=True))}), y, 30) > 0.9
    )


def test_words_that_the_pool_lacks_are_kept():
    texts = [f"{word} number {n}" for n in range(10) for word in ("zebra", "quartz")]
    model = FewLabelClassifier().fit(texts, [0, 1] * 10, X_pool=tickets(200)[0])
    assert model.predict(["a zebra", "some quartz"]).tolist() == [0, 1]


@pytest.mark.parametrize("telling", ["category", "date", "blank", "vector", "digits"])
def test_each_kind_of_column_is_read(telling):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    by = {kind: y if kind == telling else rng.permutation(y) for kind in [telling, "other"]}

    def of(kind):
        return by.get(kind, by["other"])

    days = pd.to_timedelta(400 * of("date") + rng.integers(300, size=300), unit="D")
    frame = pd.DataFrame(
        {
            "category": np.array(["not yet", "yet not"])[of("category")],
            "date": (pd.Timestamp("2020-01-01") + days).strftime("%Y-%m-%d"),
            "blank": np.where(of("blank"), np.nan, rng.normal(size=300)),
            "vector": list(rng.normal(size=(300, 3)) + 5 * of("vector")[:, None]),
            "digits": (rng.random(300) + 2 * of("digits")).astype(str),
        }
    )
    assert accuracy(frame, y, 24) > 0.95


def test_sparse_rows_and_dicts_are_read():
    texts, y = tickets(300)
    dicts = [dict.fromkeys(text.split(), 1) for text in texts]
    assert accuracy(dicts, y, 20) > 0.95
    rng = np.random.default_rng(0)
    columns = np.c_[y * 3 + rng.integers(3, size=300), rng.integers(6, 10**6, size=(300, 4))]
    X = sparse.csr_array((np.ones(1500), columns.ravel(), np.arange(0, 1501, 5)), (300, 10**6))
    assert accuracy(X, y, 40) > 0.95


def test_units_and_class_names_do_not_matter():
    X, y = make_classification(200, 6, n_informative=4, n_classes=3, random_state=0)
    plain = FewLabelClassifier().fit(X[:40], y[:40], X_pool=X).predict_proba(X)
    X = X * np.logspace(-9, 9, 6) + np.logspace(-8, 10, 6)
    model = FewLabelClassifier().fit(X[:40], np.array(["c", "b", "a"])[y[:40]], X_pool=X)
    np.testing.assert_allclose(model.predict_proba(X)[:, ::-1], plain, atol=0.02)


def test_a_prediction_does_not_depend_on_the_other_rows():
    X = np.random.default_rng(0).integers(3, size=(5000, 4))  # with many ties
    model = FewLabelClassifier().fit(X[:40], X[:40, 0] > X[:40, 1], X_pool=X)
    alone = np.vstack([model.predict_proba(X[[row]]) for row in range(0, 5000, 250)])
    np.testing.assert_allclose(alone, model.predict_proba(X)[::250], atol=1e-3)


cells = st.floats(width=64) | st.sampled_from([0.0, 1.0])


@given(st.data(), st.integers(1, 12), st.integers(1, 4), st.integers(0, 15))
def test_any_numbers_give_probabilities(data, n_labels, width, n_pool):
    X, pool, new = (
        data.draw(arrays(float, (n, width), elements=cells)) for n in (n_labels, n_pool, 3)
    )
    y = data.draw(arrays(int, n_labels, elements=st.integers(-1, 3)))
    model = FewLabelClassifier().fit(X, y, X_pool=pool)
    chances = model.predict_proba(new)
    assert model.classes_.tolist() == sorted(set(y))
    np.testing.assert_allclose(chances.sum(axis=1), 1, atol=1e-5)
    assert (model.predict(new) == model.classes_[chances.argmax(axis=1)]).all()
    assert np.isfinite(model.encode(new)).all()


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.none() | st.text(max_size=12) | st.integers(0, 9)] * 2), min_size=3))
def test_any_cells_give_probabilities(rows):
    X = np.array(rows, dtype=object)
    for table in (X, X[:, :1]):
        model = FewLabelClassifier().fit(table[1:], np.arange(len(X) - 1) % 2)
        np.testing.assert_allclose(model.predict_proba(table).sum(axis=1), 1, atol=1e-5)


def test_every_class_may_have_one_label():
    X, y = make_blobs(600, 10, centers=150, cluster_std=0.3, random_state=0)
    firsts = np.unique(y, return_index=True)[1]
    assert FewLabelClassifier().fit(X[firsts], y[firsts], X_pool=X).score(X, y) > 0.95


def test_heavier_labels_win_a_dispute():
    X, y = np.repeat(np.arange(10.0), 2)[:, None], np.arange(20) % 2
    for winner in (0, 1):
        model = FewLabelClassifier().fit(X, y, sample_weight=np.where(y == winner, 2.5, 0.25))
        assert (model.predict(X) == winner).all()


def test_repeated_rows_with_mixed_labels_give_their_shares():
    X, y = np.repeat([[0.0], [1.0]], 100, axis=0), np.r_[np.arange(100) < 20, np.arange(100) < 70]
    chances = FewLabelClassifier().fit(X, y).predict_proba([[0.0], [1.0]])[:, 1]
    np.testing.assert_allclose(chances, [0.2, 0.7], atol=0.1)


@pytest.mark.parametrize("kind", ["numbers", "words"])
def test_many_labels_go_to_the_stack(monkeypatch, kind):
    for module in (blend, members):
        monkeypatch.setattr(module, "MAX_LABELS", 100)
    monkeypatch.setattr(members, "OWN_LABELS", 70)
    X, y = make_moons(600, noise=0.1, random_state=0) if kind == "numbers" else tickets(600)
    y[0] = 2
    model = FewLabelClassifier()
    assert accuracy(X, y, 350, model) > 0.97
    assert isinstance(model._model, stack.Stack)
    assert model.predict_proba(X[:2]).shape == (2, 3)


@pytest.mark.parametrize("wrap", [lambda function: function, FunctionTransformer])
def test_a_pool_is_encoded_once_for_all_clones(wrap):
    X, y = make_moons(200, random_state=0)
    sizes, pool = [], Pool(X)
    model = FewLabelClassifier(wrap(lambda rows: sizes.append(len(rows)) or rows))
    for count in (10, 20):
        clone(model).fit(X[:count], y[:count], X_pool=pool)
    assert sizes == [200, 10, 20]


def test_an_encoder_is_fitted_on_the_pool_as_a_clone_and_pickles():
    X, y = make_blobs(100, 8, random_state=0)
    encoder = PCA(2)
    model = FewLabelClassifier(encoder).fit(X[:12], y[:12], X_pool=X)
    assert not hasattr(encoder, "components_")
    np.testing.assert_allclose(model.encode(X).mean(axis=0), [0, 0], atol=1e-5)
    assert pickle.loads(pickle.dumps(model)).score(X, y) > 0.95


def test_encode_needs_a_pool_or_a_fit():
    texts, y = tickets(100)
    pool = Pool(texts)
    before = FewLabelClassifier().encode(texts[:5], pool)
    after = FewLabelClassifier().fit(texts[:10], y[:10], X_pool=pool).encode(texts[:5])
    np.testing.assert_array_equal(before, after)
    with pytest.raises(ValueError, match="not fitted"):
        FewLabelClassifier().encode(texts)


@pytest.mark.parametrize(
    ("settings", "arguments", "error", "message"),
    [
        ({"encoder": "/no/such/bert"}, {}, ValueError, "folder '/no/such/bert' does not exist"),
        ({"encoder": 3}, {}, TypeError, 'encoder must be "auto"'),
        ({"encoder": lambda rows: rows[:1]}, {}, ValueError, "1 vectors for 4 rows"),
        ({"weights": "best"}, {}, FileNotFoundError, "best"),
        ({}, {"X_pool": np.ones((9, 3))}, ValueError, "widths differ"),
        ({}, {"sample_weight": [1, 1, -1, 1]}, ValueError, "not negative"),
        ({}, {"y": [0, 1, None, 1]}, ValueError, "missing"),
        ({}, {"X": np.arange(1001.0)[:, None], "y": range(1001)}, ValueError, "1,001 classes"),
    ],
)
def test_bad_input_is_named(settings, arguments, error, message):
    with pytest.raises(error, match=message):
        FewLabelClassifier(**settings).fit(**{"X": np.eye(4), "y": [0, 1, 0, 1]} | arguments)


def test_too_many_labels_are_refused():
    count = estimator.MAX_LABELS + 1
    with pytest.raises(ValueError, match="the limit is 1,000,000"):
        FewLabelClassifier().fit(np.zeros((count, 1)), np.zeros(count))


def test_weights_come_from_a_file_of_the_right_kind(tmp_path):
    X, y = make_moons(30, random_state=0)
    ClassifierWeights.load("default").save(path := tmp_path / "weights.safetensors")
    assert path.stat().st_size < 5e6
    chances = [FewLabelClassifier(weights=w).fit(X, y).predict_proba(X) for w in ("default", path)]
    np.testing.assert_array_equal(*chances)
    Policy.load("default").save(path)
    with pytest.raises(PolicyFileError, match="not a classifier"):
        FewLabelClassifier(weights=path).fit(X, y)


def test_it_needs_no_torch_or_numba():
    program = (
        "import sys; from skal.models import FewLabelClassifier as Model; "
        "Model().fit([[0], [1]], [0, 1]).predict([[1]]); "
        "assert not {'torch', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
