import json
import pickle

import numpy as np
import pytest
import safetensors.numpy
from helpers import DATA
from hypothesis import given
from hypothesis import strategies as st
from safetensors import safe_open
from sklearn.naive_bayes import GaussianNB

from skal import MetaRLQueryStrategy, Policy, PolicyFileError
from skal.policy.policy import SHIPPED
from skal.policy.stored import FORMAT_VERSION

DEFAULT = SHIPPED / "default.safetensors"


def rewrite(path, change):
    """Save the default policy with its description changed."""
    with safe_open(DEFAULT, framework="numpy") as file:
        description = json.loads(file.metadata()["skal"])
    weights = safetensors.numpy.load_file(DEFAULT)
    change(description, weights)
    safetensors.numpy.save_file(weights, path, {"skal": json.dumps(description)})
    return path


def test_round_trip_keeps_everything(tmp_path):
    policy = Policy.load("default")
    policy.save(tmp_path / "política 1")
    loaded = Policy.load(str(tmp_path / "política 1"))

    assert loaded.architecture == policy.architecture
    assert (loaded.training, loaded.history) == (policy.training, policy.history)
    np.testing.assert_equal(loaded.weights, policy.weights)
    assert [file.name for file in tmp_path.iterdir()] == ["política 1"]


def test_the_shipped_policies_are_small():
    assert max(file.stat().st_size for file in SHIPPED.rglob("*")) < 2_000_000


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "policy"
    path.write_bytes(b"old")

    def disk_full(descriptor):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        Policy.load("default").save(path)

    assert path.read_bytes() == b"old"
    assert list(tmp_path.iterdir()) == [path]


@given(share=st.floats(0, 0.99999))
def test_a_truncated_file_says_so(tmp_path, share):
    content = DEFAULT.read_bytes()
    (tmp_path / "cut").write_bytes(content[: int(share * len(content))])
    with pytest.raises(PolicyFileError, match="truncated"):
        Policy.load(tmp_path / "cut")


@pytest.mark.parametrize(
    "content",
    [b"a,b\n1,2\n" * 9, pickle.dumps({"weights": 1}), safetensors.numpy.save({"w": np.ones(3)})],
    ids=["csv", "pickle", "safetensors"],
)
def test_a_foreign_file_says_so(tmp_path, content):
    (tmp_path / "other").write_bytes(content)
    with pytest.raises(PolicyFileError, match="not a skal policy"):
        Policy.load(tmp_path / "other")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda d, w: d.update(format_version=FORMAT_VERSION + 1), "newer format.*Upgrade"),
        (lambda d, w: d.update(kind="stream"), "stream policy"),
        (lambda d, w: d["architecture"]["row_features"].append("novel"), "newer skal.*novel"),
        (lambda d, w: d.pop("architecture"), "damaged"),
        (lambda d, w: w.pop("output.bias"), "do not match"),
        (lambda d, w: w.update({"output.bias": w["output.bias"] * np.nan}), "not all finite"),
    ],
)
def test_an_unusable_description_names_the_cause(tmp_path, change, message):
    with pytest.raises(PolicyFileError, match=message):
        Policy.load(rewrite(tmp_path / "policy", change))


@pytest.mark.parametrize("saved_again", [False, True])
@given(start=st.floats(0, 1), size=st.sampled_from([512, 4096, 10**9]))
def test_a_file_with_zeroed_weights_is_refused(tmp_path, saved_again, start, size):
    path = tmp_path / "policy"
    Policy.load("default").save(path)
    content = bytearray((path if saved_again else DEFAULT).read_bytes())
    first = 8 + int.from_bytes(content[:8], "little")
    at = first + int(start * max(len(content) - first - size, 0))
    content[at : at + size] = bytes(len(content[at : at + size]))
    path.write_bytes(content)
    with pytest.raises(PolicyFileError, match="damaged"):
        Policy.load(path)


def test_a_missing_file_lists_the_shipped_policies():
    with pytest.raises(
        FileNotFoundError, match=r"'defualt'.*\['default', 'embeddings', 'mlp-gal', 'regression'\]"
    ):
        Policy.load("defualt")


def test_a_format_1_file_still_scores_as_it_did():
    """Random weights that read every feature. Never regenerate this file or these scores."""
    X = np.sin(np.arange(60.0) ** 2).reshape(20, 3)
    y = np.arange(12) % 3
    stored = DATA
    strategy = MetaRLQueryStrategy(stored / "format-1.safetensors")

    scores = strategy.score_samples(GaussianNB().fit(X[:12], y), X[12:], X[:12], y)

    np.testing.assert_allclose(scores, np.loadtxt(stored / "format-1-scores.txt"), atol=2e-3)


@pytest.mark.parametrize(("name", "unit"), [("mlp-gal", 1), ("single-rl", 1000)])
def test_the_papers_networks_in_format_1_score_as_they_did(name, unit, tmp_path):
    """Never regenerate these either."""
    source = DATA / f"{name}-format-1.safetensors"
    X, y = np.sin(np.arange(60.0) ** 2).reshape(20, 3), np.arange(12) % 3
    Policy.load(source).save(tmp_path / "again")
    for policy in source, tmp_path / "again":
        strategy = MetaRLQueryStrategy(policy)
        scores = strategy.score_samples(GaussianNB().fit(X[:12], y), X[12:], X[:12], y)
        stored = np.loadtxt(DATA / f"{name}-format-1-scores.txt")
        np.testing.assert_allclose(unit * scores, stored, atol=2e-3)
