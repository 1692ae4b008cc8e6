"""MLP-GAL and SingleRL against the paper's own description."""

from dataclasses import replace
from unittest.mock import ANY

import numpy as np
import pytest
import torch
from helpers import DATA, planted, share_of_far_picks, untrained
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import expit
from scipy.stats import entropy
from sklearn.preprocessing import minmax_scale

from skal import Policy, fit_policy, method_settings
from skal.features import AugmentedState, GlobalState
from skal.training.reinforce import smoothed_returns

METHODS = ["mlp-gal", "single-rl"]
LABELS, SLOPES = np.array([0, 1, 1, 1]), np.array([2.0, -1.0, 0.5])


def episode(seed):
    """Four labelled rows, twenty in the pool, and a linear classifier that favours class 1."""
    X = minmax_scale(np.random.default_rng(seed).random((24, 3)))
    decision = X @ SLOPES - 0.1
    logits = np.stack([-decision / 2, decision / 2])
    arrays = X.astype("f4"), np.ones(24, "f4"), LABELS, logits.astype("f4")
    return X, expit(decision), [array[None] for array in arrays]


def experts(X, posterior, asked):
    return minmax_scale(np.c_[entropy([posterior, 1 - posterior]), cdist(X[asked], X).min(axis=0)])


def test_the_papers_sizes_and_rates():
    policy = fit_policy([planted(0, 2)[:2]], method="mlp-gal", n_iter=1, verbose=False)
    (record,) = policy.training
    settings = record["settings"]

    layers = {name[:-7]: one.shape for name, one in policy.weights.items() if one.ndim == 2}
    assert layers == {
        **dict.fromkeys(["encoder.0", "decoder.0"], (100, 120)),
        **dict.fromkeys(["encoder.1", "decoder.1"], (100, 100)),
        **{"hidden.0": (50, 100), "hidden.1": (10, 50), "output": (1, 10)},
    }
    assert (record["budget"], record["discount"], record["n_warm_iter"]) == (20, 0.85, 0)
    assert record["reward"] == "accuracy"
    assert record["estimators"] == ["SVC(class_weight='balanced', kernel='linear', random_state=0)"]
    assert settings["tasks"] * settings["rollouts"] == 32
    assert (settings["learning_rate"], settings["weight_decay"]) == (0.001, 0)
    assert settings["reconstruction_weight"] == 1
    assert settings["entropy_weight"] == 0.005
    assert not any("coder" in name for name in untrained("single-rl").weights)


@given(st.integers(0, 999))
def test_mlp_gal_computes_the_papers_equations(seed):
    policy, (X, posterior, arrays) = untrained("mlp-gal"), episode(seed)
    Z = np.c_[X, experts(X, posterior, range(4))]
    edges = np.r_[-1, np.arange(1, 10) / 10 - 1e-5, 2]
    embeddings = np.array(
        [
            np.r_[
                np.histogram(column[4:], edges)[0] / 20,
                np.histogram(column[:4], edges)[0] / 4,
                np.histogram2d(column, posterior, [edges, edges])[0].ravel() / 24,
            ]
            for column in Z.T
        ]
    )

    def dense(values, *names):
        for name in names:
            values = values.clip(0) @ policy.weights[f"{name}.weight"].T
        return values  # a new network's biases are zero

    code = (Z[4:] @ dense(embeddings, "encoder.0", "encoder.1")).clip(0)
    rebuilt = code @ dense(embeddings, "decoder.0", "decoder.1").T

    inputs = policy.architecture.read(AugmentedState(*arrays).observe())
    scores, ours = policy.architecture.forward(policy.weights, inputs)

    expected = dense(code, "hidden.0", "hidden.1", "output")[:, 0]
    np.testing.assert_allclose(scores[0], expected, atol=1e-6)
    error = policy.architecture.reconstruction_error(policy.weights, inputs, ours, slice(None))
    assert error == pytest.approx(np.mean((rebuilt - Z[4:]) ** 2), rel=1e-4)


def test_single_rl_reads_the_papers_features():
    X, posterior, arrays = episode(0)
    state = GlobalState(*arrays)
    state.ask(np.array([3]))
    state.reveal(np.array([[0]]), arrays[3])
    seen = state.observe()

    predicted = np.mean(np.delete(posterior[4:], 3) > 0.5)
    assert 0.5 < predicted < 1
    rows = np.concatenate(list(seen.row_features.values())).T
    np.testing.assert_allclose(rows, experts(X, posterior, [0, 1, 2, 3, 7])[4:], atol=1e-3)
    assert {name: value.item() for name, value in seen.pool_features.items()} == pytest.approx(
        {
            "weight_variance": SLOPES.var(),
            "labelled_positive": 0.6,
            "labelled_negative": 0.4,
            "predicted_positive": predicted,
            "predicted_negative": 1 - predicted,
            "budget_used": 3 / 20,
        },
        rel=1e-3,
    )


@pytest.mark.parametrize("method", METHODS)
def test_training_on_torch_and_a_query_on_numpy_score_alike(method):
    policy, arrays = untrained(method), episode(1)[2]
    played = policy.architecture.state(*map(torch.from_numpy, arrays), rollouts=2)
    played.ask(torch.tensor([5, 0]))
    played.reveal(torch.tensor([[1], [0]]), torch.from_numpy(arrays[3].repeat(2, axis=0)))
    built = policy.architecture.state(*arrays[:2], np.r_[LABELS, 0][None], arrays[3])

    weights = {name: torch.tensor(array) for name, array in policy.weights.items()}
    scores, _ = policy.architecture.forward(weights, policy.architecture.read(played.observe()))

    np.testing.assert_allclose(scores[1, 1:], policy.score(built.observe())[0], atol=1e-5)


@given(st.integers(0, 999), st.floats(0.001, 1), st.floats(0.5, 1))
def test_the_weights_of_the_picks_are_the_smoothed_gradient(seed, smoothing, discount):
    rng = np.random.default_rng(seed)
    levels, gradients = rng.random((6, 2, 8)), rng.normal(size=(5, 2, 8))
    returns = sum(discount**t * (levels[t + 1] - levels[t]) for t in range(5))
    returns = (returns - returns.mean(axis=1, keepdims=True)) / returns.std(axis=1, keepdims=True)
    running = expected = 0
    for gradient in gradients:
        running = (1 - smoothing) * running + smoothing * gradient
        expected = expected + returns * running

    weights = smoothed_returns(levels, discount, smoothing)

    np.testing.assert_allclose((weights * gradients).mean(axis=0), expected, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_each_learns_a_planted_rule_and_its_reverse_at_its_own_settings(method, tmp_path):
    datasets = [planted(width, width)[:2] for width in (2, 5)]

    def trained(reward):
        policy = fit_policy(datasets, method=method, n_iter=25, reward=reward, verbose=False)
        policy.save(tmp_path / "p")
        return Policy.load(tmp_path / "p")

    assert share_of_far_picks(trained(None)) >= 0.9
    assert share_of_far_picks(trained(lambda true, predicted: np.mean(true != predicted))) <= 0.1


@pytest.mark.parametrize("decoder_alone", [True, False])
def test_reconstruction_reaches_the_encoder_only_if_asked(decoder_alone):
    def moved(reconstruction_weight):
        changes = {"decoder_alone": decoder_alone, "reconstruction_weight": reconstruction_weight}
        settings = replace(method_settings("mlp-gal"), **changes)
        options = {"policy": untrained("mlp-gal"), "settings": settings, "verbose": False}
        after = fit_policy([planted(0, 2)[:2]], None, "mlp-gal", 3, 1, **options).weights
        return {name: np.sign(one - options["policy"].weights[name]) for name, one in after.items()}

    without, with_it = moved(0.0), moved(1.0)
    assert with_it["decoder.1.weight"].any()
    assert not without["decoder.1.weight"].any()
    agreement = np.mean(without["encoder.1.weight"] == with_it["encoder.1.weight"])
    assert (agreement > 0.95) == decoder_alone


def test_the_literal_reading_takes_other_steps():
    def stepped(smoothing):
        settings = replace(method_settings("single-rl"), gradient_smoothing=smoothing)
        options = {"settings": settings, "verbose": False}
        return fit_policy([planted(0, 2)[:2]], None, "single-rl", 5, 2, **options).weights

    assert not np.allclose(stepped(0.0)["output.weight"], stepped(0.005)["output.weight"])


def test_the_shipped_policy_was_trained_by_the_method_as_it_stands():
    shipped = Policy.load("mlp-gal")
    fresh = fit_policy([planted(0, 2)[:2]], method="mlp-gal", n_iter=0, verbose=False)

    assert shipped.architecture == fresh.architecture
    assert shipped.training == [fresh.training[0] | {"n_iter": 12_000, "datasets": ANY}]
    sources = {name.partition("/")[0] for name in shipped.training[0]["datasets"]}
    assert sources <= set(Policy.load("default").training[0]["datasets"])

    # The steps that the code which trained it takes next. If they change, retrain it.
    options = {"method": "mlp-gal", "n_iter": 5, "policy": shipped, "verbose": False}
    stepped = fit_policy([planted(0, 2)[:2]], **options).weights["hidden.1.weight"]
    moved = 1000 * (stepped - shipped.weights["hidden.1.weight"]).ravel()[:100]
    stored = np.loadtxt(DATA / "mlp-gal-next-steps.txt")
    assert np.abs(moved - stored).mean() < np.abs(stored).mean() / 20


def test_the_shipped_weights_show_both_of_the_methods_losses():
    def measure(policy, seed):
        inputs = policy.architecture.read(AugmentedState(*episode(seed)[2]).observe())
        scores, code = policy.architecture.forward(policy.weights, inputs)
        return scores.std(), policy.architecture.reconstruction_error(policy.weights, inputs, code)

    shipped, fresh = (
        np.mean([measure(policy, seed) for seed in range(10)], axis=0)
        for policy in (Policy.load("mlp-gal"), untrained("mlp-gal"))
    )
    assert shipped[0] > 20 * fresh[0]  # it prefers some rows
    assert shipped[1] < fresh[1] / 4  # and can rebuild them
