import json
import pickle
import shutil
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import ROOT, blobs, run, untrained
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skal import ActiveLearner, MetaRLQueryStrategy
from skal.baselines import QUIRE
from skal.policy import SingleRL
from skal.saving.values import Values

X, y = blobs(spread=4)
TEXTS = [f"{['late parcel', 'wrong bill'][label]} é {at}" for at, label in enumerate(y)]
FRAME = pd.DataFrame(
    {
        "text": TEXTS,
        "amount": X[:, 0].astype("float32"),
        "count": pd.array([None, *range(119)], "Int64"),
        "size": pd.Categorical(["big", "small", None] * 40, ["small", "big", "unused"], True),
        "when": pd.date_range("2024-01-01", periods=120, freq="7h1ns", tz="Europe/Paris"),
        "day": [pd.NaT, *pd.date_range("2024-01-01", periods=119)],
        "flag": y > 0,
        "anything": [None, 1, "one", Decimal("1.10")] * 30,
    },
    pd.MultiIndex.from_arrays([TEXTS, range(120)], names=["key", None]),
)
POOLS = {
    "array": X.astype("float32"),
    "sparse": sparse.csr_matrix(X.clip(0)),
    "texts": TEXTS,
    "dicts": [dict(zip("abcd", row, strict=True)) for row in X],
    "frame": FRAME,
    "series": FRAME.text.reset_index(drop=True)[::-1],
    "vectors": pd.DataFrame({0: list(X)}),
    "polars": pl.DataFrame({"text": TEXTS, "x": X[:, 0], "day": date(2024, 1, 1)}),
}


def reloaded(learner, folder, **options):
    learner.save(folder / "saved")
    return ActiveLearner.load(folder / "saved", **options)


@pytest.mark.parametrize("kind", POOLS)
def test_a_loaded_learner_has_the_same_rows_predictions_and_picks(kind, tmp_path):
    pool, labels, learner = POOLS[kind], np.array(["no", "yes"])[y], ActiveLearner(random_state=3)
    run(learner, pool, labels, rounds=3, batch=4)
    learner.teach(learner.query(pool)[1], ["maybe"], sample_weight=[5])

    loaded = reloaded(learner, tmp_path)

    ours, theirs = learner.X_training, loaded.X_training
    assert type(theirs) is type(ours)
    if kind in ("frame", "series", "vectors"):
        pd.testing.assert_frame_equal(pd.DataFrame(theirs), pd.DataFrame(ours), check_exact=True)
    else:
        np.testing.assert_array_equal(
            *(one.toarray() if kind == "sparse" else one for one in (ours, theirs))
        )
    assert loaded.y_training.tolist() == learner.y_training.tolist()
    np.testing.assert_array_equal(loaded.predict_proba(pool), learner.predict_proba(pool))
    assert run(loaded, pool, labels, 2, 2) == run(learner, pool, labels, 2, 2)


CELLS = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False)
    | st.text()
    | st.binary()
    | st.dates()
    | st.datetimes(timezones=st.sampled_from([None, UTC]))
    | st.timedeltas()
    | st.decimals(allow_nan=False)
    | st.sampled_from([np.int8(3), np.float32(0.1), datetime.max, timedelta(0)]),
    lambda cell: (
        st.lists(cell) | st.tuples(cell) | st.dictionaries(st.just("type") | st.integers(), cell)
    ),
    max_leaves=6,
)


@given(st.lists(CELLS, max_size=5))
def test_any_cell_comes_back_as_it_was(cells):
    values = Values()
    back = values.unpack(json.loads(json.dumps(values.pack(cells))))
    assert back == cells
    assert list(map(type, back)) == list(map(type, cells))


def test_pipelines_searches_and_strategies_keep_their_settings(tmp_path):
    encode = make_column_transformer(
        (TfidfVectorizer(ngram_range=(1, 2), dtype=np.float32), "text"),
        (StandardScaler(), make_column_selector("amount")),
    )
    search = GridSearchCV(SVC(class_weight={0: 2}), {"C": np.array([1, 9])}, cv=KFold(2))
    for estimator, strategy in [
        (make_pipeline(encode, search), QUIRE(ridge=2.0)),
        (
            make_pipeline(encode, RandomForestClassifier(3)),
            MetaRLQueryStrategy(untrained("mlp-gal")),
        ),
    ]:
        learner = ActiveLearner(estimator, strategy, FRAME[:20], y[:20], random_state=5)
        loaded = reloaded(learner, tmp_path)
        assert repr(loaded.estimator[-1]) == repr(learner.estimator[-1])
        assert run(loaded, FRAME, y, 2, 2) == run(learner, FRAME, y, 2, 2)


def test_a_learner_with_no_labels_or_one_class(tmp_path):
    assert reloaded(ActiveLearner(), tmp_path).y_training is None
    assert set(reloaded(ActiveLearner().teach(X[:1], [True]), tmp_path).predict(X)) == {True}


@pytest.mark.filterwarnings("ignore:The model arrived")
def test_what_a_file_cannot_hold_is_asked_for_and_the_labels_are_kept(tmp_path):
    class Mine(LogisticRegression):
        pass

    for estimator in Mine(), LogisticRegression().fit(X, y):
        learner = ActiveLearner(estimator, lambda learner, pool: [0]).teach(X[:9], y[:9])
        with pytest.raises(ValueError, match=r"could not hold.*pass estimator"):
            reloaded(learner, tmp_path)
        with pytest.warns(UserWarning, match="pass query_strategy"):
            loaded = reloaded(learner, tmp_path, estimator=estimator)
        np.testing.assert_array_equal(loaded.predict_proba(X), learner.predict_proba(X))
        np.testing.assert_array_equal(loaded.y_training, y[:9])


def test_a_row_that_cannot_be_saved_leaves_the_old_file(tmp_path):
    reloaded(ActiveLearner().teach(X[:4], y[:4]), tmp_path)
    with pytest.raises(TypeError, match="complex"):
        ActiveLearner().teach([["a", 1j]], [0]).save(tmp_path / "saved")
    assert len(ActiveLearner.load(tmp_path / "saved").y_training) == 4


@given(share=st.floats(0, 0.999), cut=st.booleans())
def test_a_damaged_file_is_named_or_gives_every_label(tmp_path, share, cut):
    path = tmp_path / "saved"
    ActiveLearner(SVC(), None, X[:30], y[:30]).save(path)
    content = bytearray(path.read_bytes())
    at = int(share * len(content))
    content[at] ^= 0xFF
    path.write_bytes(content[:at] if cut else content)
    try:
        loaded, message = ActiveLearner.load(path), str(path)
    except ValueError as error:
        loaded, message = None, str(error)
    assert str(path) in message
    assert loaded is None or (loaded.X_training == X[:30]).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "newer skal"),
        ({"estimator": {"type": "object", "class": "pathlib.Path"}}, "not an estimator"),
        ({"estimator": {"type": "object", "class": "sklearn.datasets.load_iris"}}, "not an est"),
    ],
)
def test_a_newer_file_or_one_that_names_other_code_is_refused(change, message, tmp_path):
    ActiveLearner().save(tmp_path / "saved")
    description = json.loads(np.load(tmp_path / "saved")["skal"].tobytes()) | change
    np.savez(tmp_path / "other.npz", skal=np.frombuffer(json.dumps(description).encode(), "u1"))
    with pytest.raises(ValueError, match=message):
        ActiveLearner.load(tmp_path / "other.npz")


RELEASE_0_3_0 = "8674204c45ab1f4bd2ccbceb544175a4b727118f"
PICKLE_A_LEARNER = """
import pickle
from dataclasses import replace
import numpy as np
import skal
from skal.policy.layers import initial_weights

assert skal.__version__ == "0.3.0"
architecture = replace(skal.method_settings("single-rl").architecture, hidden=(4,))
policy = skal.Policy(architecture, initial_weights(architecture, np.random.default_rng(0)))
learner = skal.ActiveLearner(query_strategy=skal.MetaRLQueryStrategy(policy), random_state=7)
learner.teach([[1.5, "red"], [2.5, "blue"], [None, "red é"]], ["a", "b", "a"])
learner.teach([[4.0, "blue"]], ["b"], refit=False)
with open("learner.pickle", "wb") as file:
    pickle.dump(learner, file)
"""


@pytest.fixture
def pickled_by_0_3_0(tmp_path):
    """A pickle that the release's own code writes, taken from the git history."""
    if subprocess.run(["git", "cat-file", "-e", RELEASE_0_3_0], cwd=ROOT, check=False).returncode:
        pytest.skip("this checkout's history lacks release 0.3.0")
    archive, release = tmp_path / "release.zip", tmp_path / "release"
    subprocess.run(["git", "archive", "-o", archive, RELEASE_0_3_0, "skal"], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, release)
    subprocess.run([sys.executable, "-c", PICKLE_A_LEARNER], cwd=release, check=True)
    return release / "learner.pickle"


def test_a_learner_pickled_by_0_3_0_gives_back_its_rows_and_labels(pickled_by_0_3_0, tmp_path):
    with pytest.raises(ValueError, match="allow_pickle=True"):
        ActiveLearner.load(pickled_by_0_3_0)

    learner = ActiveLearner.load(pickled_by_0_3_0, allow_pickle=True)

    for one in learner, reloaded(learner, tmp_path):
        assert one.X_training.tolist() == [
            [1.5, "red"],
            [2.5, "blue"],
            [None, "red é"],
            [4, "blue"],
        ]
        assert (one.y_training.tolist(), one.random_state) == (["a", "b", "a", "b"], 7)
        assert one.query_strategy.policy.architecture == SingleRL(hidden=(4,))
        assert one.predict([[1.0, "red"]]).tolist() == ["a"]
        assert one.query([[1.5, "red"], [3.0, "green"]])[0].tolist() == [1]


def test_joblibs_files_and_other_pickles(tmp_path):
    joblib.dump(ActiveLearner(SVC(), None, X, y), tmp_path / "learner", compress=1)
    np.testing.assert_array_equal(
        ActiveLearner.load(tmp_path / "learner", None, True).y_training, y
    )
    (tmp_path / "other").write_bytes(pickle.dumps([1]))
    with pytest.raises(ValueError, match="not a pickled ActiveLearner"):
        ActiveLearner.load(tmp_path / "other", allow_pickle=True)
