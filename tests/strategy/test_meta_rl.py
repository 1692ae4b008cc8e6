"""What the learned strategy does beyond the contract."""

import pickle
import tracemalloc

import numpy as np
import pytest
from helpers import blobs, holder, run
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler, normalize, scale
from sklearn.tree import DecisionTreeClassifier

from skal import ActiveLearner, MetaRLQueryStrategy, Policy
from skal.encoding.scaling import unit_columns
from skal.encoding.view import NumericView

STRATEGY = MetaRLQueryStrategy()


@pytest.mark.parametrize(("load", "batch"), [(load_breast_cancer, 1), (load_digits, 5)])
def test_the_shipped_policy_beats_random_sampling(load, batch):
    """Neither data set was trained on. The lead must exceed two standard errors."""
    X, y = load(return_X_y=True)
    X, leads = scale(X), []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        pool, test = np.array_split(rng.permutation(len(y)), 2)
        start = pool[np.unique(y[pool], return_index=True)[1]]
        pool = np.setdiff1d(pool, start, assume_unique=True)
        learner = ActiveLearner(LogisticRegression(), X_training=X[start], y_training=y[start])
        lead = 0.0
        for done in range(1, 11):
            run(learner, X[pool], y[pool], 1, batch)
            random = np.r_[start, pool[: done * batch]]
            rival = LogisticRegression().fit(X[random], y[random])
            lead += learner.score(X[test], y[test]) - rival.score(X[test], y[test])
        leads.append(lead)
    assert np.mean(leads) > 2 * np.std(leads, ddof=1) / np.sqrt(len(leads))


@pytest.mark.parametrize("batch", [1, 8])
def test_a_cold_start_finds_the_classes_quickly(batch):
    """Eight random picks find all five classes one time in three."""
    found = []
    for seed in range(10):
        X, y = blobs(500, classes=5, seed=seed, spread=0.7)
        found.append(len(set(y[run(ActiveLearner(), X, y, 8 // batch, batch)])))
    assert found.count(5) >= 8


def embeddings(rows, classes, seed=0):
    X, y = blobs(rows, classes, width=128, seed=seed, spread=12)
    return normalize(X), y


def test_embeddings_go_to_their_own_policy_and_tables_do_not():
    X, y = embeddings(300, 5)
    for rows, name in (X, "embeddings"), (X * np.arange(1, 129) ** 4, "default"):
        learner = holder(rows[:10], y[:10], DecisionTreeClassifier(random_state=0))
        for score in STRATEGY, MetaRLQueryStrategy(name):
            scores = score.score_samples(learner.estimator, rows[10:150], rows[:10], y[:10])
            np.testing.assert_allclose(scores.max(), STRATEGY(learner, rows[10:150])[1], atol=1e-3)


@pytest.mark.parametrize("rows", [600, 3000])
def test_a_first_batch_of_embeddings_finds_nearly_every_class(rows):
    """Thirty random picks would find 19 of the 30."""
    X, y = embeddings(rows, 30)
    assert len(set(y[STRATEGY.query(LogisticRegression(), X, n_instances=30)])) >= 27


def test_a_batch_is_more_spread_out_than_the_top_scores():
    wider = []
    for seed in range(8):
        X, y = blobs(190, width=2, seed=seed)
        arguments = LogisticRegression().fit(X[:10], y[:10]), X[10:], X[:10], y[:10]
        batch = STRATEGY.query(*arguments, n_instances=8)
        top = np.argsort(-STRATEGY.score_samples(*arguments))[:8]
        assert batch[0] == top[0]
        wider.append(pdist(X[10:][batch]).mean() > pdist(X[10:][top]).mean())
    assert sum(wider) >= 7


@pytest.mark.parametrize("labelled", [0, 2])
def test_a_large_first_batch_is_a_fair_sample(labelled):
    """One class is a dense core inside the other, so favouring typical rows would miss half."""
    shares = []
    for seed in range(6):
        y = np.arange(2000) % 2
        X = np.random.default_rng(seed).normal(size=(2000, 20)) * (1 + y[:, None])
        shares.append(y[STRATEGY(holder(X[:labelled], y[:labelled]), X, 100)[0]].mean())
    assert np.mean(shares) == pytest.approx(0.5, abs=0.1)


def test_a_few_excluded_rows_count_as_pending():
    """Asking in two steps gives the batch that one query would."""
    agree = []
    for seed in range(8):
        X, y = blobs(190, seed=seed)
        learner = holder(X[:10], y[:10])
        whole = STRATEGY(learner, X[10:], 4)[0]
        agree.append(STRATEGY(learner, X[10:], 1, exclude=whole[:3])[0][0] == whole[3])
    assert sum(agree) >= 7


def test_many_excluded_rows_are_only_a_filter():
    X, y = blobs(190)
    learner = holder(X[:10], y[:10])
    scores = STRATEGY.score_samples(learner.estimator, X[10:], X[:10], y[:10])
    assert STRATEGY(learner, X[10:], exclude=range(100))[0][0] == 100 + scores[100:].argmax()


def test_units_offsets_and_constant_columns_do_not_change_the_picks():
    X, y = blobs()
    odd = np.c_[X * [1e-12, 1, 1e9, 1e3] + [0, 1e9, 0, 0], np.full(len(X), 7.0)]
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    picks = [STRATEGY(holder(rows[:10], y[:10], clone(pipeline)), rows, 6)[0] for rows in (X, odd)]
    np.testing.assert_array_equal(*picks)


def test_a_huge_outlier_does_not_flatten_its_column():
    X, y = blobs(200)
    spiked = X.copy()
    spiked[-1, 0] = 1e30
    model = DecisionTreeClassifier(random_state=0).fit(X[:10], y[:10])
    scores = [STRATEGY.score_samples(model, rows, X[:10], y[:10])[:-1] for rows in (X, spiked)]
    assert np.corrcoef(scores)[0, 1] > 0.95
    assert NumericView(spiked, None, None).columns[:-1, 0].std() > 0.1


def test_users_features_replace_the_rows_geometry():
    X, y = blobs()
    ids = np.arange(len(X))[:, None]
    expected = STRATEGY.query(DummyClassifier(), X, X[:6], y[:6], 5)

    def look_up(rows):
        return X[rows[:, 0]]

    for features in (look_up, FunctionTransformer(look_up)):
        picks = MetaRLQueryStrategy(features=features).query(
            DummyClassifier(), ids, ids[:6], y[:6], 5
        )
        np.testing.assert_array_equal(picks, expected)


def test_an_unfitted_transformer_is_fitted_on_the_pool_as_a_clone():
    X, y = blobs(width=30)
    features = PCA(20)  # more components than there are labelled rows
    assert len(MetaRLQueryStrategy(features=features)(holder(X[:4], y[:4]), X, 3)[0]) == 3
    assert not hasattr(features, "components_")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": np.ones((120, 2))}, "transformer, or a callable"),
        ({"features": lambda rows: rows[:2]}, "2 vectors for 120 rows"),
        ({"policy": 3}, "policy must be"),
        ({"random_state": "seed"}, "random_state"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        MetaRLQueryStrategy(**options).query(DummyClassifier(), blobs()[0])


def test_a_name_a_path_and_a_policy_pick_alike(tmp_path):
    X, y = blobs()
    policy = Policy.load("default")
    policy.save(tmp_path / "mine")
    expected = STRATEGY(holder(X[:6], y[:6]), X, 3)[0]
    for source in (policy, tmp_path / "mine", str(tmp_path / "mine")):
        strategy = pickle.loads(pickle.dumps(clone(MetaRLQueryStrategy(source))))
        np.testing.assert_array_equal(strategy(holder(X[:6], y[:6]), X, 3)[0], expected)


def test_the_seed_sets_the_sample_of_a_large_pool():
    X, y = blobs(5000)
    learner = holder(X[:6], y[:6])
    picks = [
        MetaRLQueryStrategy(random_state=seed)(learner, X, 8)[0].tolist() for seed in (0, 0, 1)
    ]
    assert picks[0] == picks[1] != picks[2]


@pytest.mark.parametrize(("classes", "compared"), [(2, 192), (3, 192), (5, 320), (10, 512)])
def test_more_classes_bring_more_rows_into_the_comparison(classes, compared):
    X, y = blobs(3000, classes=classes)
    firsts, sizes = np.unique(y, return_index=True)[1], []

    def features(rows):
        sizes.append(len(rows))
        return rows

    MetaRLQueryStrategy(features=features)(holder(X[firsts], y[firsts]), X)
    assert sizes == [classes + compared]


def test_many_labels_and_many_classes():
    X, y = blobs(2500, classes=100, width=8, spread=1)
    picks, _ = STRATEGY(holder(X[:2000], y[:2000], DecisionTreeClassifier(random_state=0)), X, 3)
    assert picks.min() >= 2000


def test_bags_of_words_give_the_same_picks_dense_sparse_or_shuffled():
    bags = sparse.random_array((150, 600), density=0.03, format="csr", rng=0)
    shuffled = bags[:, np.random.default_rng(0).permutation(600)]
    labels = np.arange(12) % 3
    picks = [
        STRATEGY(holder(X[:12], labels), X, 5)[0].tolist() for X in (bags, bags.toarray(), shuffled)
    ]
    assert picks[0] == picks[1] == picks[2]
    assert NumericView(bags, None, None).columns.shape == (150, 24)


def test_a_sparse_pool_is_never_made_dense():
    X = sparse.random_array((20_000, 100_000), density=2e-4, format="csr", rng=0)
    learner = holder(X[:40], np.arange(40) % 2)
    tracemalloc.start()
    STRATEGY(learner, X, 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # dense, it would be 16 GB


def test_measurements_beside_a_bag_of_words_keep_their_own_columns():
    rng = np.random.default_rng(0)
    measured = rng.random((200, 2))
    rows = sparse.hstack([sparse.random_array((200, 900), density=0.01, rng=rng), measured], "csr")
    np.testing.assert_array_equal(
        NumericView(rows, None, None).columns[:, :2], unit_columns(measured)
    )
