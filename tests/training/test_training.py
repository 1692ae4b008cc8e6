import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import planted, share_of_far_picks
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import accuracy_score, balanced_accuracy_score, f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from skal import Policy, Situation, TrainingSettings, fit_policy, method_settings
from skal.features import RichState
from skal.policy import Architecture, WideNetwork
from skal.training import checkpoint
from skal.training.episodes import Episodes
from skal.training.reinforce import draw_rows, standardised_returns
from skal.training.rewards import Scorer
from skal.training.settings import SITUATIONS
from skal.training.tables import read_tables
from skal.training.tasks import TaskSampler

SMALL = TrainingSettings(
    pool_size=24, test_size=32, tasks=2, rollouts=2, warm_tasks=2, warm_candidates=4
)
DATASETS = [
    make_classification(200, width, n_informative=3, n_redundant=0, n_classes=k, random_state=k)
    for width, k in [(3, 2), (9, 3), (80, 4)]
]


def quick(datasets=DATASETS, **options):
    return fit_policy(
        datasets, **{"budget": 4, "n_iter": 4, "settings": SMALL, "verbose": False} | options
    )


def same_weights(one, other):
    return all(np.array_equal(one.weights[name], other.weights[name]) for name in one.weights)


def draw(situation, seed, estimator):
    chosen = replace(SMALL, situations=(situation,))
    rng = np.random.default_rng(seed)
    return TaskSampler(read_tables(DATASETS, 20), [estimator], 6, chosen, rng).draw(3)


def test_a_seed_repeats_and_leaves_global_state_alone():
    before = np.random.get_state()[1].copy(), torch.get_rng_state(), torch.get_num_threads()  # noqa: NPY002
    mix = [SVC(), RandomForestClassifier(3)]
    first, again, other = (quick(estimator=mix, random_state=seed) for seed in (1, 1, 2))

    assert same_weights(first, again)
    assert first.history == again.history
    assert not same_weights(first, other)
    np.testing.assert_array_equal(np.random.get_state()[1], before[0])  # noqa: NPY002
    assert torch.equal(torch.get_rng_state(), before[1])
    assert torch.get_num_threads() == before[2]


@pytest.mark.parametrize("stop", [1, 3, 4, 6])
def test_an_interrupted_run_resumes_to_the_same_policy(stop, tmp_path, monkeypatch):
    options = {"n_warm_iter": 3, "checkpoint": tmp_path / "run"}
    save, saves = checkpoint.Checkpoint.save, []

    def save_then_die(self, progress):
        save(self, progress)
        saves.append(progress["stage"])
        if len(saves) == stop:
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint, "INTERVAL", 0)
    monkeypatch.setattr(checkpoint.Checkpoint, "save", save_then_die)
    with pytest.raises(KeyboardInterrupt):
        quick(**options)
    resumed, again, whole = quick(**options), quick(**options), quick(n_warm_iter=3)

    assert len(saves) == 7  # no iteration ran twice
    assert same_weights(resumed, whole)
    assert same_weights(again, whole)
    assert resumed.history == again.history == whole.history


def test_a_checkpoint_serves_only_its_own_run(tmp_path):
    quick(checkpoint=tmp_path / "run")
    with pytest.raises(ValueError, match=r"another run.*'discount'"):
        quick(checkpoint=tmp_path / "run", discount=0.5)
    with pytest.raises(ValueError, match=r"another run.*'data'"):
        quick([(X + 1, y) for X, y in DATASETS], checkpoint=tmp_path / "run")
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(ValueError, match="not a checkpoint"):
        quick(checkpoint=tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"
    with pytest.raises(ValueError, match="does not exist"):
        quick(checkpoint=tmp_path / "nowhere" / "run")


def test_history_provenance_and_progress(capsys, tmp_path):
    policy = quick({"first": DATASETS[0], "second": DATASETS[1]}, budget=np.int64(4), verbose=True)

    assert [record["stage"] for record in policy.history] == ["warm start"] * 2 + ["REINFORCE"] * 4
    assert all(0 < record["score"] < 1 for record in policy.history)
    assert policy.training[0]["datasets"] == ["first", "second"]
    assert "4/4" in capsys.readouterr().err
    policy.save(tmp_path / "policy")
    assert Policy.load(tmp_path / "policy").training == policy.training


def test_training_continues_from_a_policy_and_leaves_it_unchanged():
    start, untouched = Policy.load("default"), Policy.load("default")
    tuned = quick(policy=start)

    assert same_weights(start, untouched)
    assert start.history == untouched.history == tuned.history[:-4]
    assert len(tuned.training) == len(start.training) + 1
    moves = [np.abs(tuned.weights[name] - start.weights[name]).max() for name in start.weights]
    assert 0 < min(moves) <= max(moves) < 0.02


@pytest.mark.parametrize(
    "options",
    [
        {"reward": "accuracy"},
        {"reward": lambda true, predicted: f1_score(true, predicted, average="macro")},
        {"discount": 0.0},
        {"budget": 20},
        {"estimator": KNeighborsClassifier()},
        {"settings": replace(SMALL, entropy_weight=1.0)},
        {"settings": replace(SMALL, reconstruction_weight=1.0)},
        {"settings": replace(SMALL, vary_tasks=False)},
    ],
)
def test_each_choice_changes_what_is_learned(options):
    assert not same_weights(quick(**options), quick())


def test_frames_sparse_matrices_and_label_names_train_the_same_policy():
    (X, y), *others = DATASETS
    names = np.array(["yes", "no"])[y]
    assert same_weights(quick([(pd.DataFrame(X), pd.Series(names)), *others]), quick())
    assert same_weights(quick([(sparse.csr_array(X), y), *others]), quick())


@pytest.mark.parametrize(
    "stage", [{"n_warm_iter": 60, "n_iter": 0}, {"n_warm_iter": 0, "n_iter": 100}]
)
def test_each_stage_learns_a_planted_rule_and_its_reverse(stage):
    chosen = TrainingSettings(
        (Situation(),), vary_tasks=False, pool_size=32, test_size=100, learning_rate=2e-3
    )
    datasets = [planted(width, width)[:2] for width in (2, 5)]
    options = {"estimator": LogisticRegression(), "budget": 2, "settings": chosen, **stage}

    def error(true, predicted):
        return np.mean(true != predicted)

    assert share_of_far_picks(quick(datasets, **options)) >= 0.9
    assert share_of_far_picks(quick(datasets, reward=error, **options)) <= 0.1


def test_evolution_learns_a_planted_rule_and_its_reverse():
    sizes = {"vary_tasks": False, "pool_size": 32, "test_size": 100, "learning_rate": 0.05}
    chosen = replace(method_settings("embeddings"), situations=(Situation(),), **sizes)
    datasets = [planted(width, width)[:2] for width in (2, 5)]
    options = {"method": "embeddings", "budget": 2, "settings": chosen}
    options |= {"estimator": LogisticRegression(), "n_warm_iter": 0, "n_iter": 60}

    def error(true, predicted):
        return np.mean(true != predicted)

    policy = quick(datasets, **options)
    assert {record["stage"] for record in policy.history} == {"evolution"}
    assert share_of_far_picks(policy) >= 0.9
    assert share_of_far_picks(quick(datasets, reward=error, **options)) <= 0.1


@pytest.mark.parametrize("network", [Architecture(), WideNetwork()], ids=["tables", "embeddings"])
@settings(max_examples=60)
@given(
    st.sampled_from(SITUATIONS), st.integers(0, 999), st.sampled_from([SVC(), LogisticRegression()])
)
def test_no_unqueried_or_test_label_reaches_the_policy(network, situation, seed, estimator):
    tasks = draw(situation, seed, estimator)
    hidden = tasks.n_labelled + 5  # the first five pool rows will be asked for
    scrambled = tasks.y.copy()
    scrambled[:, hidden:] = (scrambled[:, hidden:] + 1) % tasks.n_classes
    both = tasks, replace(tasks, y=scrambled)
    runs = [Episodes(network.state, one, 2, 6, "blend") for one in both]

    for pick in range(6):
        runs[0].look_ahead(np.tile([10, 11], (6, 1)))
        true, other = (network.read(run.state.observe()) for run in runs)
        for name, values in vars(true).items():
            assert np.isfinite(values).all()
            assert np.array_equal(values, getattr(other, name)), name
        for run in runs:
            run.step(np.full(6, pick))


@settings(max_examples=60)
@given(st.integers(0, 999), st.integers(16, 60), st.integers(2, 3), st.booleans())
def test_small_awkward_tables_train(seed, rows, classes, vary):
    rng = np.random.default_rng(seed)
    scales = rng.choice([0, 1e-8, 1, 1e9], rng.integers(1, 4))
    X = rng.integers(3, size=(rows + 4, len(scales))) * scales + rng.choice([0, 1e9])
    y = np.r_[np.arange(classes).repeat(2), rng.choice(classes, rows + 4 - 2 * classes)]
    chosen = replace(SMALL, vary_tasks=vary)

    policy = quick([(X, y)], n_iter=2, n_warm_iter=2, random_state=seed, settings=chosen)

    assert np.isfinite([[record["score"], record["entropy"]] for record in policy.history]).all()


def test_a_label_stays_hidden_until_its_batch_is_full():
    tasks = draw(Situation(batch_sizes=(3,)), 0, SVC())
    flipped = tasks.y.copy()
    flipped[:, 2:] = 1 - flipped[:, 2:]
    runs = [Episodes(RichState, one, 1, 6, "blend") for one in (tasks, replace(tasks, y=flipped))]
    same = []
    for pick in range(3):
        for run in runs:
            run.step(np.full(3, pick))
        same.append(
            np.array_equal(*(SMALL.architecture.read(r.state.observe()).rows for r in runs))
        )
    assert same == [True, True, False]


@pytest.mark.parametrize("situation", SITUATIONS)
def test_pool_and_test_rows_never_overlap(situation):
    chosen = replace(SMALL, situations=(situation,), vary_tasks=False)
    rng = np.random.default_rng(0)
    tasks = TaskSampler(read_tables(DATASETS, 20), [SVC()], 6, chosen, rng).draw(4)
    seen = tasks.mass.shape[1]
    for X in tasks.X:
        assert not np.isin(X[:seen, 0], X[seen:, 0]).any()


def test_named_rewards_match_scikit_learn():
    rng = np.random.default_rng(0)
    y, logits = rng.choice(3, (1, 50), p=[0.7, 0.2, 0.1]), rng.normal(size=(1, 3, 50)).astype("f4")
    plain = accuracy_score(y[0], logits[0].argmax(axis=0))
    balanced = balanced_accuracy_score(y[0], logits[0].argmax(axis=0))
    expected = {
        "accuracy": plain,
        "balanced_accuracy": balanced,
        "blend": 0.7 * plain + 0.3 * balanced,
    }
    for name, value in expected.items():
        assert Scorer(name, y)(np.array([0]), logits)[0] == pytest.approx(value)


def test_a_network_whose_rows_interact_is_not_trained_on_a_few_of_them():
    class Attentive(Architecture):
        rows_interact = True

    with pytest.raises(ValueError, match="cannot score a few rows alone"):
        quick(DATASETS, settings=replace(SMALL, architecture=Attentive()))


def test_returns_are_standardised_within_each_task():
    levels = np.random.default_rng(0).random((6, 3, 8))
    returns = standardised_returns(levels, 0.9)
    shifted = standardised_returns(10 * levels + np.arange(3)[:, None], 0.9)

    np.testing.assert_allclose(returns, shifted, atol=1e-6)
    np.testing.assert_allclose(returns.mean(axis=2), 0, atol=1e-9)
    assert returns.std() == pytest.approx(1, abs=0.05)


def test_draws_follow_the_policy_and_skip_unavailable_rows():
    log_policy = np.array([[-np.inf, np.log(0.25), -np.inf, np.log(0.75), -np.inf]], np.float32)
    counts = np.bincount(draw_rows(log_policy, 4000, np.random.default_rng(0))[0], minlength=5)
    assert not counts[[0, 2, 4]].any()
    assert counts[3] / 4000 == pytest.approx(0.75, abs=0.03)


X, y = DATASETS[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"datasets": []}, "empty"),
        ({"datasets": (X, y)}, r"\(X, y\) pair"),
        ({"datasets": {"short": (X, y[1:])}}, "'short'.*lengths differ"),
        ({"datasets": [(X, 0 * y)]}, "one class"),
        ({"datasets": [(X * np.nan, y)]}, "NaN"),
        ({"datasets": [(X, X[:, 0])]}, "continuous"),
        ({"datasets": [(X[:10], y[:10])]}, "10 rows"),
        ({"estimator": LinearRegression()}, "is for numbers, and the network .* for classes"),
        ({"estimator": SVC(C=-1)}, "'C' parameter"),
        ({"estimator": SVC(gamma=-1)}, "'gamma' parameter"),
        ({"method": "other"}, "method"),
        ({"budget": 0}, "budget"),
        ({"n_iter": 1.5}, "n_iter"),
        ({"discount": 2}, "discount"),
        ({"reward": "f1"}, "reward"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        quick(**options)


def test_missing_torch_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ImportError, match=r"torch.*\[train\]"):
        quick()
