import pickle
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import blobs, follow, holder
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from skal import ActiveLearner, MetaRLQueryStrategy, Policy, PolicyFileError
from skal.encoding.view import NumericView
from skal.features.stream_rows import MEASURES
from skal.stream import DQNStreamStrategy, StreamPolicy
from skal.stream.rows import RowKind

X, y = blobs(200)
COLOURS = np.array(["red", "green", "blue"])


def taught(count=10, estimator=None):
    return ActiveLearner(
        estimator or LogisticRegression(), X_training=X[:count], y_training=y[:count]
    )


def texts(count):
    rng = np.random.default_rng(0)
    words = [[f"w{rng.integers(150) + 100 * label}" for _ in range(8)] for label in y[:count]]
    return [" ".join(text) for text in words]


def test_it_beats_labelling_every_tenth_row_on_data_that_it_never_saw():
    images, digits = load_digits(return_X_y=True)
    leads = []
    for seed in range(3):
        order = np.random.default_rng(seed).permutation(len(digits))
        rows, labels = images[order] / 16, digits[order]
        ours = ActiveLearner(LogisticRegression())
        follow(DQNStreamStrategy(rate=0.1, n_items=600), ours, rows[:600], labels)
        tenth = LogisticRegression().fit(rows[:600:10], labels[:600:10])
        leads.append(ours.score(rows[600:], labels[600:]) - tenth.score(rows[600:], labels[600:]))
    assert np.mean(leads) > 0.03


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize("classes", [2, 12])
@pytest.mark.parametrize(
    "estimator",
    [
        None,
        SVC(),
        GaussianNB(),
        KNeighborsClassifier(),
        RandomForestClassifier(5),
        make_pipeline(StandardScaler(), LogisticRegression()),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_any_classifier_learns_from_a_cold_start(estimator, classes):
    rows, labels = blobs(260, classes, spread=1.0)
    names = np.array([f"class {label}" for label in labels])
    learner = ActiveLearner(estimator)

    asked = follow(DQNStreamStrategy(budget=40, n_items=160), learner, rows[:160], names)

    assert len(asked) == 40
    assert learner.score(rows[160:], names[160:]) > 0.5


@pytest.mark.parametrize(
    "form",
    [
        lambda row: row.tolist(),
        lambda row: tuple(row),
        lambda row: [row.tolist()],
        lambda row: row[None],
        lambda row: pd.Series(row),
        lambda row: pd.DataFrame([row]),
        lambda row: sparse.csr_matrix(row),
        lambda row: sparse.coo_array(row),
    ],
)
def test_the_form_of_a_row_changes_no_decision(form):
    learner, plain, other = taught(), DQNStreamStrategy(), DQNStreamStrategy()
    decisions = [other.decide(learner, form(row)) for row in X]
    assert decisions == [plain.decide(learner, row) for row in X]
    assert {type(decision) for decision in decisions} == {bool}


@pytest.mark.parametrize(
    "kind", ["texts", "text array", "pandas", "polars", "encoder", "dicts", "wide sparse"]
)
def test_rows_that_are_not_plain_numbers(kind):
    columns = {"size": X[:, 0], "colour": COLOURS[y + (X[:, 1] > X[:, 1].mean())]}
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    items, estimator = {
        "texts": (texts(200), make_pipeline(TfidfVectorizer(), LogisticRegression())),
        "text array": (np.array(texts(200)), None),
        "pandas": (pd.DataFrame(columns | {"note": texts(200)}), None),
        "polars": (pl.DataFrame(columns), None),
        "encoder": (pd.DataFrame(columns), make_pipeline(encoder, LogisticRegression())),
        "dicts": (pd.DataFrame(columns).to_dict("records"), None),
        "wide sparse": (TfidfVectorizer().fit_transform(texts(200)), LogisticRegression()),
    }[kind]
    learner = ActiveLearner(estimator)

    assert len(follow(DQNStreamStrategy(0.15, n_items=200), learner, items, y)) == 30
    assert learner.score(items, y) > 0.65


def test_a_bare_text_and_a_frames_row_are_items():
    words, frame = texts(60), pd.DataFrame({"size": X[:60, 0], "colour": COLOURS[y[:60]]})
    for items, singles in (words, words), (frame, [row for _, row in frame.iterrows()]):
        learner, strategy = (
            ActiveLearner(X_training=items[:9], y_training=y[:9]),
            DQNStreamStrategy(),
        )
        decisions = [strategy.decide(learner, item) for item in singles]
        assert decisions == DQNStreamStrategy().decide_many(learner, items).tolist()


@pytest.mark.parametrize("rows", [X, texts(200), TfidfVectorizer().fit_transform(texts(200))])
def test_a_view_places_its_own_rows_where_it_fitted_them(rows):
    rows = np.array(rows, dtype=object) if isinstance(rows, list) else rows
    view = NumericView(rows, None, None)
    placed = view.place(rows[:50])
    # The leading components are found approximately.
    assert np.corrcoef(placed.ravel(), view.columns[:50].ravel())[0, 1] > 0.95


@settings(max_examples=15)
@given(st.lists(st.integers(0, 200), max_size=6), st.sampled_from([0.02, 0.1, 0.5]))
def test_chunks_get_the_decisions_that_single_rows_do(cuts, rate):
    learner, singly, together = taught(), DQNStreamStrategy(rate), DQNStreamStrategy(rate)
    masks = [together.decide_many(learner, chunk) for chunk in np.split(X, sorted(cuts))]
    assert np.concatenate(masks).tolist() == [singly.decide(learner, row) for row in X]


@settings(max_examples=10)
@given(st.integers(0, 199))
def test_it_resumes_from_a_pickle(stop):
    whole = follow(DQNStreamStrategy(), ActiveLearner(GaussianNB()), X, y)
    parts = DQNStreamStrategy(), ActiveLearner(GaussianNB())
    before = follow(*parts, X[:stop], y)
    parts = [pickle.loads(pickle.dumps(part)) for part in parts]
    assert before + follow(*parts, X, y, start=stop) == whole


def test_memory_is_bounded_even_if_no_label_ever_comes():
    learner, strategy, rng = taught(), DQNStreamStrategy(), np.random.default_rng(0)
    sizes = []
    for _ in range(6):
        strategy.decide_many(learner, rng.normal(size=(600, 4)))
        sizes.append(len(pickle.dumps(strategy)))
    assert max(sizes) - sizes[0] < 4000  # the rows seen since are 96,000 bytes


def test_a_reused_buffer_changes_nothing():
    learner, strategy, buffer = taught(), DQNStreamStrategy(), np.empty(4)
    decisions = []
    for buffer[:] in X:
        decisions.append(strategy.decide(learner, buffer))
    assert decisions == DQNStreamStrategy().decide_many(learner, X).tolist()


@pytest.mark.parametrize("answered", [False, True])
def test_a_burst_of_copies_costs_one_label(answered):
    learner, strategy, asked = taught(), DQNStreamStrategy(), []
    for at in np.arange(10, 200).repeat(4):
        if strategy.decide(learner, X[at]):
            asked.append(at)
            if answered:
                learner.teach(X[[at]], y[[at]])
    assert len(set(asked)) == len(asked) >= 70


def test_a_stream_of_nothing_but_copies_still_spends_its_budget():
    strategy = DQNStreamStrategy(budget=10, n_items=100)
    assert strategy.decide_many(taught(), X[[50] * 100]).sum() == 10


def test_an_awaited_label_makes_rows_like_it_less_uncertain_until_it_comes():
    kind, learner, row = RowKind(), taught(), X[150:151]
    free, awaited = (
        dict(
            zip(
                MEASURES,
                kind.measure_window(learner, X[20:100], pending).measure(row).features[0],
                strict=True,
            )
        )
        for pending in (X[:0], row + 0.01)
    )
    assert awaited["local_variance"] < free["local_variance"] - 0.2
    assert awaited["pending_distance"] < free["pending_distance"] - 2

    strategy = DQNStreamStrategy()
    asked = np.flatnonzero(strategy.decide_many(learner, X[10:])) + 10
    learner.teach(X[asked[:1:-1]], y[asked[:1:-1]])  # late, and out of order
    strategy.decide(learner, X[0])
    np.testing.assert_array_equal(strategy._selector.window.pending[:2], X[asked[:2]])
    assert len(strategy._selector.window.pending) <= 3


def test_a_new_row_is_measured_as_the_same_row_in_the_window_is():
    measured = RowKind().measure_window(taught(), X[20:116], X[:0])
    inside, outside = measured.recent.features, measured.measure(X[20:116]).features
    own_copy = [
        any(word in name for word in ("density", "reduction", "pull", "rank")) for name in MEASURES
    ]
    np.testing.assert_allclose(
        inside[:, ~np.array(own_copy)], outside[:, ~np.array(own_copy)], atol=1e-3
    )


def test_a_model_from_elsewhere_needs_no_feedback_and_not_even_its_labels():
    learner = taught(100)
    asked, bare = (
        DQNStreamStrategy(budget=10, n_items=100).decide_many(model, X[100:])
        for model in (learner, learner.estimator)
    )
    margins = np.abs(learner.decision_function(X[100:]))
    assert asked.sum() == bare.sum() == 10
    assert np.median(margins[asked]) < np.median(margins)


def test_a_classifier_that_is_refitted_in_place_may_gain_classes():
    rows, labels = blobs(200, classes=4)
    model, strategy, asked = SGDClassifier(random_state=0), DQNStreamStrategy(0.2), [0, 1]
    for at in range(2, 200):
        if strategy.decide(model, rows[at]):
            asked.append(at)
        if at % 30 == 0:
            model.fit(rows[asked], labels[asked])
    assert len(model.classes_) == 4


def test_a_refit_in_place_is_noticed_at_the_next_item():
    model, strategy = LogisticRegression().fit(X[:10], y[:10]), DQNStreamStrategy(0.1)
    strategy.decide_many(model, X[:150])
    strategy._selector.budget.shares = lambda costs: [1e-9]  # so that no label is asked for
    strategy.decide(model, X[149])
    ranking = strategy._selector._ranking
    strategy.decide(model, X[150])
    assert strategy._selector._ranking is ranking is not None
    strategy.decide(model.fit(X[:20], y[:20]), X[151])
    assert strategy._selector._ranking is not ranking


def test_a_committee_is_read_as_one_learner():
    committee = SimpleNamespace(learner_list=[holder(X[:10], y[:10]), holder(X[:20], y[:20])])
    assert DQNStreamStrategy(n_items=100).decide_many(committee, X[100:]).sum() == 10


def test_features_set_the_distances():
    learner = taught()
    plain = DQNStreamStrategy().decide_many(learner, X)
    first_only = DQNStreamStrategy(features=lambda rows: rows[:, :1]).decide_many(learner, X)
    assert (plain != first_only).any()


@pytest.mark.parametrize("at", [0, 3, 50])
@pytest.mark.parametrize(
    ("bad", "message"),
    [([1, 2, np.nan, 4], "NaN"), ([1, 2, 3], "widths differ"), (np.ones((2, 4)), "decide_many")],
)
def test_a_bad_row_is_refused_and_the_stream_goes_on(at, bad, message):
    learner, strategy = taught(), DQNStreamStrategy()
    before = strategy.decide_many(learner, X[:at])
    with pytest.raises(ValueError, match=message):
        strategy.decide(learner, bad)
    after = strategy.decide_many(learner, X[at:])
    assert [*before, *after] == DQNStreamStrategy().decide_many(learner, X).tolist()


def test_a_chunk_that_fails_spends_nothing():
    learner, strategy = taught(), DQNStreamStrategy()
    with pytest.raises(ValueError, match="NaN"):
        strategy.decide_many(learner, np.r_[X, np.full((1, 4), np.nan)])
    assert (strategy.n_seen_, strategy.n_asked_) == (0, 0)
    assert (strategy.decide_many(learner, X) == DQNStreamStrategy().decide_many(learner, X)).all()


def test_a_row_that_an_unfitted_pipeline_let_in_does_not_end_the_stream():
    learner, strategy = ActiveLearner(make_pipeline(StandardScaler(), SVC())), DQNStreamStrategy()
    assert not strategy.decide(learner, [1, 2, np.nan, 4])
    assert len(follow(strategy, learner, X, y)) > 14


def test_a_clone_starts_a_new_stream():
    strategy = DQNStreamStrategy(budget=3)
    first = strategy.decide_many(taught(), X)
    assert not strategy.decide_many(taught(), X).any()
    assert (clone(strategy).decide_many(taught(), X) == first).all()


def test_deciding_needs_no_torch_and_no_tagger():
    code = """
import sys
from skal import ActiveLearner
from skal.stream import DQNStreamStrategy
assert DQNStreamStrategy(0.5).decide_many(ActiveLearner(), [[i, i % 3] for i in range(20)]).any()
assert not {"torch", "numba", "pycrfsuite", "transformers"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_stream_policy_survives_its_file(tmp_path):
    policy = StreamPolicy.load("rows")
    policy.save(tmp_path / "mine")
    loaded = StreamPolicy.load(tmp_path / "mine")
    assert (loaded.architecture, loaded.training) == (policy.architecture, policy.training)
    np.testing.assert_equal(loaded.weights, policy.weights)
    with pytest.raises(PolicyFileError, match="stream policy, not a pool policy"):
        MetaRLQueryStrategy(tmp_path / "mine").query(GaussianNB(), X)


def test_a_policy_of_the_wrong_kind_is_refused(tmp_path):
    Policy.load("default").save(tmp_path / "pool")
    rows = StreamPolicy.load("rows")
    novel = replace(rows.architecture, features=("novel", *rows.architecture.features[1:]))
    for policy, error, message in [
        (tmp_path / "pool", PolicyFileError, "pool policy, not a stream policy"),
        (Policy.load("default"), TypeError, "StreamPolicy"),
        ("sentences", ValueError, "decides on sentences, and was given rows"),
        (replace(rows, architecture=novel), ValueError, "lacks.*novel"),
    ]:
        with pytest.raises(error, match=message):
            DQNStreamStrategy(policy=policy).decide(taught(), X[0])
