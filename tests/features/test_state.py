import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from skal import Policy
from skal.encoding.scaling import unit_columns
from skal.features import RichState
from skal.features.geometry import measure
from skal.features.histograms import EMBEDDING_SIZE, bin_membership, embed
from skal.features.pool_rows import POOL_FEATURES, ROW_FEATURES
from skal.features.surrogates import NOISE, Surrogates
from skal.features.top_two import ABSENT

POLICY = Policy.load("default")


def random_episodes(seed, episodes=2, labelled=6, pool=30, width=5, classes=3):
    rng = np.random.default_rng(seed)
    rows = labelled + pool
    columns = np.stack([unit_columns(rng.normal(size=(rows, width))) for _ in range(episodes)])
    mass = np.ones((episodes, rows), np.float32)
    labels = np.tile(np.arange(labelled) % classes, (episodes, 1))
    logits = rng.normal(size=(episodes, classes, rows)).astype(np.float32)
    return columns, mass, labels, logits


def assert_same_features(one, other, atol):
    for name in ROW_FEATURES:
        np.testing.assert_allclose(
            one.row_features[name], other.row_features[name], atol=atol, err_msg=name
        )
    for name in POOL_FEATURES:
        np.testing.assert_allclose(
            one.pool_features[name], other.pool_features[name], atol=atol, err_msg=name
        )
    np.testing.assert_allclose(one.embeddings, other.embeddings, atol=atol)


def test_embedding_of_a_case_worked_out_by_hand():
    column = np.array([[[0.0, 1.0, 0.05, 0.3, 0.39]]], np.float32)  # bins 0, 9, 0, 3, 3
    labelled = np.array([[1, 1, 0, 0, 0]], np.float32)
    posterior = np.array([[0.0, 1.0, 0.15, 0.55, 0.59]], np.float32)  # bins 0, 9, 1, 5, 5

    embedding = embed(bin_membership(column), 1 - labelled, labelled, posterior)

    assert embedding.shape == (1, 1, EMBEDDING_SIZE) == (1, 1, 120)
    grid = np.zeros((10, 10))
    grid[0, 0], grid[9, 9], grid[0, 1], grid[3, 5] = 0.2, 0.2, 0.2, 0.4
    pool = [1 / 3, 0, 0, 2 / 3, 0, 0, 0, 0, 0, 0]
    held = [0.5, 0, 0, 0, 0, 0, 0, 0, 0, 0.5]
    np.testing.assert_allclose(embedding[0, 0], [*pool, *held, *grid.ravel()], atol=1e-6)


def test_embedding_weighs_rows_by_mass_and_is_zero_without_labels():
    column = np.array([[[0.0, 0.7]]], np.float32)
    mass = np.array([[3, 1]], np.float32)

    embedding = embed(bin_membership(column), mass, 0 * mass, 0 * mass)[0, 0]

    np.testing.assert_allclose(embedding[[0, 7, 20, 90]], [0.75, 0.25, 0.75, 0.25])
    assert not embedding[10:20].any()


def test_surrogates_updated_row_by_row_match_the_closed_form():
    columns, mass, _, _ = random_episodes(0, episodes=1)
    *_, priors = measure(columns, mass, 3)
    targets = np.eye(2, dtype=np.float32)[:, [0, 1, 1, 0, 1]][None]
    surrogates = Surrogates(priors, targets[..., :3], lambda array: array)
    surrogates.ask(np.array([0]))
    surrogates.ask(np.array([1]))
    surrogates.reveal(targets[..., 3:])

    gain = np.linalg.solve(priors[..., :5, :5] + NOISE * np.eye(5), priors[..., :5, 3:])
    covariance = priors[..., 3:, 3:] - priors[..., 3:, :5] @ gain
    np.testing.assert_allclose(surrogates.mean, targets[:, None] @ gain, atol=1e-4)
    np.testing.assert_allclose(surrogates.covariance, covariance, atol=1e-4)


@given(st.integers(0, 999), st.integers(1, 70), st.integers(2, 5), st.integers(0, 9))
def test_numpy_and_torch_give_the_same_scores(seed, width, classes, labelled):
    arrays = random_episodes(seed, width=width, classes=classes, labelled=labelled)
    ours, theirs = RichState(*arrays), RichState(*map(torch.from_numpy, arrays))
    ours.ask(np.array([3, 4]))
    theirs.ask(torch.tensor([3, 4]))

    tensors = {name: torch.tensor(array) for name, array in POLICY.weights.items()}
    on_torch, _ = POLICY.architecture.forward(tensors, POLICY.architecture.read(theirs.observe()))

    np.testing.assert_allclose(POLICY.score(ours.observe()), on_torch, atol=0.02)


def test_training_and_queries_see_the_same_state():
    """Training reveals labels to one state; a query builds a new one with the labels in front."""
    columns, mass, labels, logits = random_episodes(1, episodes=1, pool=29)
    played = RichState(columns, mass, labels, logits[:, ::-1])
    played.ask(np.array([0]))
    played.reveal(np.array([[2]]), logits)
    built = RichState(columns, mass, np.c_[labels, [2]], logits).observe()

    # The local kernel's width is measured on the pool at the start, so it differs a little.
    seen = played.observe()
    for name in ROW_FEATURES:
        if "local" not in name and "consensus" not in name:
            np.testing.assert_allclose(
                seen.row_features[name][:, 1:], built.row_features[name], atol=2e-3, err_msg=name
            )
    np.testing.assert_allclose(seen.embeddings, built.embeddings, atol=1e-5)


@pytest.mark.parametrize("labelled", [0, 1, 6])
def test_classes_that_nobody_has_seen_leave_no_trace(labelled):
    columns, mass, labels, logits = random_episodes(2, classes=2, labelled=labelled)
    logits = logits if labelled > 1 else np.full_like(logits, ABSENT)
    padded = np.concatenate([logits, np.full_like(logits, ABSENT)], axis=1)

    few, many = (RichState(columns, mass, labels, x).observe() for x in (logits, padded))

    assert_same_features(few, many, atol=1e-4)


def test_episodes_in_a_batch_do_not_affect_each_other():
    arrays = random_episodes(3)
    both = RichState(*arrays, rollouts=2)
    alone = RichState(*(array[1:] for array in arrays))
    both.ask(np.array([5, 6, 2, 7]))
    both.reveal(np.array([[0], [1], [2], [0]]), arrays[3].repeat(2, axis=0))
    alone.ask(np.array([2]))
    alone.reveal(np.array([[2]]), arrays[3][1:])

    batched, single = (POLICY.architecture.read(state.observe()) for state in (both, alone))
    for name, values in vars(single).items():
        np.testing.assert_allclose(getattr(batched, name)[2:3], values, atol=1e-3, err_msg=name)


def test_padding_with_constant_columns_changes_nothing():
    columns, *rest = random_episodes(4)
    padded = np.pad(columns, [(0, 0), (0, 0), (0, 4)])
    results = []
    for table in (columns, padded):
        inputs = POLICY.architecture.read(RichState(table, *rest).observe())
        scores, code = POLICY.architecture.forward(POLICY.weights, inputs)
        results.append(
            np.r_[
                scores.ravel(),
                POLICY.architecture.reconstruction_error(POLICY.weights, inputs, code, slice(None)),
            ]
        )

    np.testing.assert_allclose(*results, atol=5e-3)


def test_the_default_policy_reads_every_feature_and_the_embeddings():
    assert POLICY.architecture.row_features == ROW_FEATURES
    assert POLICY.architecture.pool_features == POOL_FEATURES
    seen = RichState(*random_episodes(5)).observe()
    before = POLICY.score(seen)
    seen.embeddings[:] = np.roll(seen.embeddings, 3, axis=-1)
    assert np.ptp(POLICY.score(seen) - before, axis=1).min() > 1e-3
