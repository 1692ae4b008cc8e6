"""The closed forms, each against a slow and plain computation."""

from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from skal.models.experts import ROUNDING, Kernels, Placed, Predictor, column_evidence, solve

SPANS = [slice(0, 2), slice(2, 5)]
problems = st.tuples(st.integers(0, 2**32), st.integers(3, 12))


def problem(seed, size):
    rng = np.random.default_rng(seed)
    weights = rng.uniform(0.1, 1, (1, 2, 5)) * [[1, 1, 0, 0, 0], [0, 0, 1, 1, 1]]
    X, scales = rng.normal(size=(1, size, 5)), rng.uniform(0.1, 1, (1, 2))
    blend, noise = rng.dirichlet(np.ones(6), (1, 2)), rng.uniform(0.1, 1, (1, 2, size))
    kernels = Kernels(X, SPANS, [False, True], weights, scales)
    return kernels, blend, noise, rng.normal(size=(1, size, 3))


def plain_covariances(kernels, blend, rows):
    X, weights = kernels.labelled[0], kernels.weights[0]
    first, second = (cdist(X, rows, "sqeuclidean", w=w) for w in weights * kernels.scales.T)
    parts = [np.exp(-first), np.exp(ROUNDING**0.5 - np.sqrt(second + ROUNDING))]
    parts += [(X * w) @ rows.T for w in weights] + [0 * first, 1 + 0 * first]
    return np.tensordot(blend[0], parts, 1)


@given(problems)
def test_held_out_predictions_are_those_of_refits(drawn):
    kernels, blend, noise, targets = problem(*drawn)
    fit = solve(kernels, None, blend, noise, targets)
    for expert, gram in enumerate(plain_covariances(kernels, blend, kernels.labelled[0])):
        others = (gram + np.diag(noise[0, expert]))[1:, 1:]
        refit = gram[0, 1:] @ np.linalg.solve(others, targets[0, 1:])
        np.testing.assert_allclose(fit.held_out[0, expert, 0], refit, atol=1e-8)


@given(problems)
def test_the_predictor_mixes_the_experts_predictions(drawn):
    kernels, blend, noise, targets = problem(*drawn)
    rng, duals = np.random.default_rng(0), solve(kernels, None, blend, noise, targets).duals
    rows, gates = rng.normal(size=(1, 7, 5)), rng.random((1, 4, 2))
    values, _ = Predictor.mixing(kernels, blend, duals, gates)(Placed(rows))
    each = duals[0].mT @ plain_covariances(kernels, blend, rows[0])
    np.testing.assert_allclose(values.reshape(3, 4, 7), gates[0] @ each.swapaxes(0, 1), atol=1e-8)


@given(problems)
def test_column_evidence_is_the_slope_of_the_marginal_likelihood(drawn):
    kernels, _, noise, targets = problem(*drawn)
    blend, size = np.eye(6)[None, :2], drawn[1]  # each expert has its smooth kernel alone

    def likelihood(log_change):
        weights = kernels.weights * np.exp([log_change, 0, 0, 0, 0])
        fit = solve(replace(kernels, weights=weights), None, blend, noise, targets)
        return -size / 2 * (np.log(fit.energy) + fit.log_determinant)[0, 0]

    found = column_evidence(kernels, solve(kernels, None, blend, noise, targets), np.ones((1, 1)))
    slope = (likelihood(1e-5) - likelihood(-1e-5)) / 2e-5
    np.testing.assert_allclose(np.sinh(found[0, 0, 0]), slope, atol=1e-6)
