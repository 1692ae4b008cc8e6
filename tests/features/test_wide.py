"""Coverage, the forecast, and the state that joins them."""

import numpy as np
import pytest
import torch
from helpers import blobs
from hypothesis import given
from hypothesis import strategies as st

from skal.features import WideState
from skal.features.coverage import Coverage
from skal.features.forecast import Forecast
from skal.features.top_two import ABSENT
from skal.features.units import are_embeddings, same_unit_columns


def start(seed, episodes=1, labelled=6, pool=40, classes=3):
    rng = np.random.default_rng(seed)
    vectors = rng.normal(size=(episodes, labelled + pool, 12)).astype(np.float32)
    mass = rng.integers(1, 4, vectors.shape[:2]).astype(np.float32)
    labels = np.tile(np.arange(labelled) % classes, (episodes, 1))
    logits = rng.normal(size=(episodes, classes, labelled + pool)).astype(np.float32)
    return vectors, mass, labels, logits


def features(state, episode=0, rows=slice(None)):
    seen = state.observe()
    by_row = {name: seen.row_features[name][episode, rows] for name in WideState.row_features}
    return by_row | {name: seen.pool_features[name][episode] for name in WideState.pool_features}


def assert_alike(one, other):
    for name in one:
        np.testing.assert_allclose(one[name], other[name], atol=0.01, err_msg=name)


@given(st.integers(0, 999), st.integers(0, 4), st.lists(st.integers(4, 19), unique=True))
def test_gains_kept_up_to_date_match_herdings_definition(seed, labelled, picks):
    rng = np.random.default_rng(seed)
    points, doubt = rng.normal(size=20), rng.random(20)
    kernel = np.exp(-((points - points[:, None]) ** 2))
    coverage = Coverage(kernel[None, None].copy(), labelled, lambda array: array)
    coverage.weigh(doubt[None, None], np.full((1, 20), 1 / 20))

    for pick in picks:
        coverage.ask(np.array([pick]))

    cover = kernel[[*range(labelled), *picks]].max(axis=0, initial=0)
    expected = (kernel - cover).clip(0) @ doubt / 20
    np.testing.assert_allclose(coverage.gains()[0, 0, 0], expected, atol=1e-7)


def test_the_forecast_finds_clusters_and_knows_when_its_labels_are_noise():
    X, y = blobs(60, classes=3, spread=0.3)
    kernel = np.exp(-((X[:30, None] - X) ** 2).sum(axis=-1) / 8)[None]
    true, noisy = (
        Forecast.fit(
            kernel,
            kernel[..., :30],
            np.eye(3)[None, :, given],
            np.ones((1, 3, 1)),
            np.ones((1, 60)),
        )
        for given in (y[:30], np.arange(30) % 3)
    )

    np.testing.assert_array_equal(true.chances[0].argmax(axis=0), y)
    assert true.accuracy == pytest.approx(1)
    assert noisy.accuracy < 0.6


@given(st.integers(0, 999), st.integers(2, 5), st.integers(0, 9))
def test_numpy_and_torch_see_the_same(seed, classes, labelled):
    arrays = start(seed, classes=classes, labelled=labelled)
    ours, theirs = WideState(*arrays), WideState(*map(torch.from_numpy, arrays))
    ours.ask(np.array([3]))
    theirs.ask(torch.tensor([3]))

    assert_alike(features(ours), features(theirs))


def test_training_and_queries_see_the_same():
    vectors, mass, labels, logits = start(1)
    played = WideState(vectors, mass, labels, logits[:, ::-1])
    played.ask(np.array([0]))
    played.reveal(np.array([[2]]), logits)
    built = WideState(vectors, mass, np.c_[labels, [2]], logits)

    assert_alike(features(played, rows=slice(1, None)), features(built))


@pytest.mark.parametrize("labelled", [0, 1, 6])
def test_classes_that_nobody_has_seen_leave_no_trace(labelled):
    *arrays, logits = start(2, classes=2, labelled=labelled)
    logits = logits if labelled > 1 else np.full_like(logits, ABSENT)
    padded = np.concatenate([logits, np.full_like(logits, ABSENT)], axis=1)
    few, many = WideState(*arrays, logits), WideState(*arrays, padded)
    few.ask(np.array([1]))
    many.ask(np.array([1]))

    assert_alike(features(few), features(many))


def test_episodes_in_a_batch_do_not_affect_each_other():
    arrays = start(3, episodes=2)
    both, alone = WideState(*arrays, rollouts=2), WideState(*(array[1:] for array in arrays))
    both.ask(np.array([5, 6, 2, 7]))
    both.reveal(np.array([[0], [1], [2], [0]]), arrays[3].repeat(2, axis=0))
    alone.ask(np.array([2]))
    alone.reveal(np.array([[2]]), arrays[3][1:])

    assert_alike(features(both, episode=2), features(alone))


def test_rows_with_no_mass_change_no_others_features():
    vectors, mass, labels, logits = start(4)
    mass[:, 30:] = 0
    fewer = WideState(vectors[:, :30], mass[:, :30], labels, logits[..., :30])

    assert_alike(features(WideState(vectors, mass, labels, logits), 0, slice(24)), features(fewer))


def test_embeddings_keep_their_geometry_and_tables_do_not():
    vectors = np.random.default_rng(0).normal(size=(50, 128)) * [1e-9, *[1] * 127]
    table = vectors * [1, 1000, *[1] * 126]

    assert are_embeddings(vectors)
    assert not are_embeddings(table)
    assert not are_embeddings(vectors[:, :20])
    assert not are_embeddings(np.r_[vectors, np.full((1, 128), 9999)])
    assert not are_embeddings(1.0 * (vectors > 1.5))
    assert not are_embeddings(np.where(vectors > 3, np.nan, vectors))
    assert np.ptp(same_unit_columns(vectors)[:, 0]) < 1e-6
    np.testing.assert_allclose(np.ptp(same_unit_columns(table), axis=0), 1, atol=1e-6)
