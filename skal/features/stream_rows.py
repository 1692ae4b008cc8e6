"""The stream policy's features of a row, which comes after the recent rows were measured.

The recent rows stand in for a pool. The quantities are the pool policy's; a name with ``raw_``
marks one that is not rescaled by the pool, as the network also gets it relative to the window.
"""

import numpy as np

from skal._arrays import Floats, Positions, as_float, normalise, one_hot, total
from skal.features import quantities
from skal.features.geometry import Space, density
from skal.features.items import States
from skal.features.quantities import Influence, SecondOpinions, for_each_kernel, nearest
from skal.features.surrogates import regress
from skal.features.top_two import (
    CloseCalls,
    TopTwoClasses,
    known_and_posterior,
    margin_between,
    relative_logits,
    softmax,
)

# The first class's value less the second's, of what `RowFeatures._by_class` holds.
_GAPS = ("labels", "share", "anchor", "posterior", "logit", "residual")
MEASURES = (
    *("margin", "first_posterior", "second_posterior", "raw_log_margin_rank"),
    *("raw_first_distance", "raw_second_distance", "pending_distance"),
    *("raw_radius", "raw_smooth_density", "raw_local_density"),
    *("first_labels", "first_share", "raw_first_anchor", *(f"{name}_gap" for name in _GAPS)),
    *(f"raw_{name}" for name in for_each_kernel("lean", "support", "rival")),
    *for_each_kernel("variance"),
    *(f"raw_{name}" for name in for_each_kernel("reduction", "boundary_reduction")),
    *(f"raw_{name}" for name in for_each_kernel("pull", "consensus_pull")),
)
CONTEXT = (
    *("labels", "few_labels", "classes", "cold", "balance", "training_error", "training_margin"),
    *("concentration", "radius_spread", "sharpness", "width", "margin_scale"),
    *for_each_kernel("agreement", "misfit"),
)


class RowFeatures:
    """Works out all that does not depend on the new row, so that each is quick to measure.

    Parameters
    ----------
    columns : (rows, columns)
        The labelled rows, the pending ones and the recent ones, in that order.
    logits : (classes, rows)
    codes : (labelled rows,)
    n_pending : int
        The Gaussian processes take these rows to have the labels that the classifier expects.
    n_labels : int
        How many labels the learner has; ``codes`` may be a sample.
    """

    def __init__(
        self, columns: Floats, logits: Floats, codes: Positions, n_pending: int, n_labels: int
    ) -> None:
        self._n_asked = n = len(codes) + n_pending
        logits, mass = logits[None], np.ones((1, len(columns)), dtype=np.float32)
        mass[:, :n] = 0.2  # asked rows are no fair sample, but the first few are all there is
        self._space = space = Space(columns[None], normalise(mass), n)
        priors, squared = space.compare(space.points, space.norm)
        targets = np.zeros_like(logits)
        targets[..., : len(codes)] = one_hot(codes, logits.shape[1])
        self._members, self._n_labelled = targets[0, :, :n].T, len(codes)
        self._known, posterior = known_and_posterior(logits, targets)
        expected = np.c_[targets[..., : len(codes)], posterior[..., len(codes) : n]]
        self._whiten, self._whitened_targets, evidence = regress(priors, expected)
        self._basis = self._whiten @ priors[..., :n, n:]
        mean = self._whitened_targets @ self._basis

        top = TopTwoClasses.rank(logits[..., n:], self._known, mean.mean(axis=1))
        self._weights = weights = normalise(mass[:, n:])
        calls = CloseCalls.find(top, weights)
        misfit = evidence.misfit(n, as_float(expected.any(axis=-1)).sum(axis=1, keepdims=True))
        self._opinions = SecondOpinions.gather(calls, self._known, mean, misfit)
        self._margins = np.sort(top.margin[0])

        mean_logit = total(relative_logits(logits[..., n:]), weights) / (calls.scale + 0.01)
        by_class = [
            quantities.log_label_counts(targets),
            quantities.log_predicted_shares(calls),
            3 * total(posterior, normalise(targets)) - 2,  # the anchor: on its own labels
            2 * total(posterior[..., n:], weights),
            (mean_logit - mean_logit.max()).clip(-3),
            3 * (targets - posterior)[..., : len(codes)].sum(-1, keepdims=True) / max(n, 1),
            *3 * total(mean, weights).swapaxes(0, 1),  # each kernel's lean
        ]
        self._by_class = np.concatenate(by_class, axis=-1)[0].T

        context = quantities.label_summary(posterior, targets) | self._opinions.pool_features
        context |= space.features | {"margin_scale": np.log(calls.scale + 0.05)}
        context["labels"] = np.log(np.clip([[n_labels]], 1, 1000)) - 3
        self.context = np.array([context[name][0, 0] for name in CONTEXT], dtype=np.float32)
        placed = space.norm[:, n:], priors[:, :, n:], squared[:, n:]
        self.window = self._measure(logits[..., n:], *placed, in_window=True)

    def measure(self, columns: Floats, logits: Floats) -> States:
        """Return the `MEASURES` of new rows, given as in the constructor."""
        points, norm = self._space.place(columns[None])
        return self._measure(logits[None], norm, *self._space.compare(points, norm), False)

    def _measure(
        self, logits: Floats, norm: Floats, priors: Floats, squared: Floats, in_window: bool
    ) -> States:
        """``priors`` is ``(1, kernels, rows, asked and recent rows)``, and ``squared`` alike."""
        n, size, known = self._n_asked, len(self._margins), self._known
        whitened = self._whiten @ priors[..., :n].mT
        mean = self._whitened_targets @ whitened
        variance = self._space.variances(norm, priors) - (whitened * whitened).sum(2)
        covariance = priors[..., n:].mT - self._basis.mT @ whitened
        if in_window:  # a new row has no copy of itself there, so these must not count theirs
            covariance *= 1 - np.eye(size, dtype=np.float32)

        top, scores = TopTwoClasses.rank(logits, known, mean.sum(1) / 4), relative_logits(logits)
        margin = margin_between(scores, top.contrast, known)
        confidence = quantities.confidence(top, margin, softmax(scores - 100 * (1 - known)))
        support, rival = quantities.support_and_rival(mean, top, known - top.first)
        influence = Influence.of(top, variance, covariance, self._opinions)
        # The asked rows of the first class, those of the second, and the pending ones.
        counted = np.ones((3, n, logits.shape[-1]), dtype=np.float32)
        counted[:2] = self._members @ np.concatenate([top.first, top.second])
        counted[2, : self._n_labelled] = 0
        distances = nearest(np.sqrt(squared[..., :n].mT), counted)
        measures = [
            *confidence.values(),
            np.log(self._margins.searchsorted(margin) / size + 0.02) / 2 + 0.5,
            np.log(distances**2 + 0.01) / 2,
            np.sqrt(norm) - 1,
            density(priors[0, 2:, :, n:], self._weights, in_window / size) / 2 + 1.2,
            self._by_class[:3] @ top.first[0],
            self._by_class @ top.contrast[0],
            2 * support[0],
            2 * rival[0],
            influence.log_variance[0],
            influence.log_reduction[0] / 2 + 3,
            influence.log_boundary_reduction[0] / 2 + 3,
            *np.arcsinh(30 * influence.pull[0]).swapaxes(0, 1),
        ]
        return States.wordless(np.concatenate(measures, dtype=np.float32).T.clip(-6, 6))
