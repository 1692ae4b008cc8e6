"""The pool policy's expert features, for a row that comes after the pool was measured.

The recent rows stand in for the pool. A decision takes a fraction of a millisecond, so all that
does not depend on the new row is worked out beforehand, and the rest is plain NumPy.
"""

import numpy as np

from skal._arrays import as_float, normalise, one_hot
from skal.inputs.estimators import check_values_suit
from skal.inputs.rows import Rows, join
from skal.features.pool_rows import for_each_kernel, label_summary, opinion_features, relative_counts
from skal.features.geometry import FAR, INTERCEPT, KERNELS, Space
from skal.features.surrogates import NOISE, regress
from skal.features.top_two import beliefs, judge
from skal.strategy.request import Request
from skal.strategy.state_builder import StateBuilder
from skal.features.items import Floats, States

MAX_LABELLED = 96
_OF_A_CLASS = ("labels", "share", "anchor")
MEASURES = (
    *("margin", "log_margin_rank", "first_posterior", "second_posterior"),
    *("first_distance", "second_distance", "pending_distance"),
    *("radius", "smooth_density", "local_density"),
    *(f"first_{name}" for name in _OF_A_CLASS),
    *(f"{name}_gap" for name in (*_OF_A_CLASS, "posterior", "logit", "residual")),
    *for_each_kernel("lean", "support", "rival", "variance", "reduction", "boundary_reduction"),
    *for_each_kernel("pull", "consensus_pull"),
)
CONTEXT = (
    *("labels", "few_labels", "classes", "cold", "balance", "training_error", "training_margin"),
    *("concentration", "radius_spread", "sharpness", "width", "margin_scale"),
    *for_each_kernel("agreement", "misfit"),
)


class RowFeatures:
    """Measures rows against the labelled ones, the ``pending`` ones and the request's pool.

    The surrogates take a pending row to have the label that the classifier expects.
    """

    def __init__(self, request: Request, pending: Rows, features: object) -> None:
        rng = np.random.default_rng(len(request.labels))
        self._scene = scene = StateBuilder(request, features, rng, MAX_LABELLED)
        rows = join(pending, request.pool) if pending.shape[0] else request.pool
        self._view, logits = scene.survey(rows)
        self._request = request
        self._n_labelled = len(scene.codes)
        self._n_asked = n = self._n_labelled + pending.shape[0]
        size = request.n_pool
        self._classes = np.eye(len(logits), dtype=np.float32)

        mass = np.ones((1, n + size), dtype=np.float32)
        mass[:, :n] = 0.2  # asked rows are no fair sample, but the first few are all there is
        self._space = space = Space(self._view.columns[None], normalise(mass), n)
        priors, squared = space.compare(space.points, space.norm)
        targets = np.zeros((1, *logits.shape), dtype=np.float32)
        targets[..., : self._n_labelled] = self._taught = one_hot(scene.codes, len(logits))
        known, posterior = beliefs(logits[None], targets)
        self._absent = 100 * (known[0, :, 0] - 1)
        expected = targets[..., :n].copy()
        expected[..., self._n_labelled :] = posterior[..., self._n_labelled : n]
        whiten, surprises, evidence = regress(priors, expected)
        basis = whiten @ priors[..., :n, n:]
        mean = surprises @ basis
        self._whiten = whiten[0].mT
        self._carry = np.concatenate([surprises.mT, basis], axis=-1)[0]

        weights = np.full((1, size), 1 / size, dtype=np.float32)
        verdict = judge(logits[None, :, n:], known, mean.mean(axis=1), weights)
        misfit = evidence.misfit(n, as_float(expected.any(axis=-1)).sum(axis=1, keepdims=True))
        _, opinions, doubt = opinion_features(verdict, mean, misfit)
        self._margins = np.sort(verdict.margin[0])
        self._close_calls = ((verdict.first + verdict.second) * verdict.boundary)[0].T
        wishes = doubt[0, :, :, None] * verdict.contrast[0]
        self._wishes = wishes.reshape(len(KERNELS), -1, size).mT

        relative = (logits - logits.max(axis=0)).clip(-50) / (verdict.scale[0] + 0.01)
        recent = relative[:, n:].mean(axis=1)
        own = normalise(targets[0])
        by_class = [
            relative_counts(targets)[0, :, 0],
            np.log(verdict.first[0].mean(axis=1) + 0.02) + 1,
            3 * (own * posterior[0]).sum(axis=1) - 2,
            2 * posterior[0, :, n:].mean(axis=1),
            (recent - recent.max()).clip(-3),
            3 * (targets - posterior)[0, :, : self._n_labelled].sum(axis=1) / max(n, 1),
            *3 * mean[0].mean(axis=-1),
        ]
        self._by_class = np.stack(by_class, axis=1)

        context = label_summary(posterior, targets) | space.features | opinions
        context["labels"] = np.log(np.clip([[len(request.labels)]], 1, 1000)) - 3
        context["margin_scale"] = np.log(verdict.scale + 0.05)
        self.context = np.array([context[name][0, 0] for name in CONTEXT], dtype=np.float32)
        placed = space.norm[0, n:], priors[0, :, n:], squared[0, n:]
        self.window = self._measure(logits[:, n:].T, *placed, in_window=True)

    def measure(self, items: Rows) -> States:
        """Return the measures of new rows."""
        if not self._request.has_opinion:
            check_values_suit(self._request.estimator, items)
        logits = self._scene.logits(items)
        points, norm = self._space.place(self._view.place(items)[None])
        priors, squared = self._space.compare(points, norm)
        return self._measure(logits.T, norm[0], priors[0], squared[0], in_window=False)

    def _measure(
        self,
        logits: Floats,  # (rows, classes)
        norm: Floats,
        priors: Floats,  # (kernels, rows, asked and recent rows)
        squared: Floats,
        in_window: bool,
    ) -> States:
        n, n_classes, size = self._n_asked, logits.shape[1], len(self._margins)
        whitened = priors[..., :n] @ self._whiten
        carried = whitened @ self._carry
        mean, covariance = carried[..., :n_classes], priors[..., n:] - carried[..., n_classes:]
        density = priors[2:, :, n:].sum(axis=-1) - size * INTERCEPT
        if in_window:  # a new row has no copy of itself there, so these must not count theirs
            covariance *= 1 - np.eye(size, dtype=np.float32)
            density -= 1
        variance = self._space.variances(norm[None], priors[None])[0] - np.vecdot(
            whitened, whitened
        )
        variance = np.maximum(variance, 0)

        scores = np.maximum(logits - logits.max(axis=1, keepdims=True), -50) + self._absent
        order = (scores + 2.5e-5 * mean.sum(axis=0)).argsort(axis=1)
        best, next_best = order[:, -1], order[:, -2]
        first, second = self._classes[best], self._classes[next_best]
        contrast = first - second
        margin = np.vecdot(scores, contrast) * (self._absent[next_best] == 0)
        odds = np.exp(np.maximum(scores, -30))
        odds /= odds.sum(axis=1, keepdims=True)

        closeness = FAR**2 - squared[:, :n]
        to_labelled = closeness[:, : self._n_labelled]
        nearest = [
            (to_labelled * self._taught[best]).max(axis=1, initial=0),
            (to_labelled * self._taught[next_best]).max(axis=1, initial=0),
            closeness[:, self._n_labelled :].max(axis=1, initial=0),
        ]

        gain, explained = 1 / (variance + NOISE), covariance * covariance
        near = np.vecdot(explained @ self._close_calls, first + second)
        moved = (covariance @ self._wishes).reshape(len(KERNELS), -1, 2, n_classes)
        pull = np.arcsinh(30 * np.vecdot(moved, contrast[:, None]) * gain[..., None])
        leading = np.vecdot(mean, first)
        of_first = self._by_class[best].T
        measures = [
            [
                np.log(np.maximum(margin, 0) + 0.2),
                np.log(self._margins.searchsorted(margin) / size + 0.02) / 2 + 0.5,
                3 * np.vecdot(odds, first) - 2,
                4 * np.vecdot(odds, second) - 1,
            ],
            np.log(FAR**2 + 0.01 - np.array(nearest)) / 2,
            np.sqrt(norm)[None] - 1,
            np.log(np.maximum(density, 0) / size + 1e-3) / 2 + 1.2,
            of_first[: len(_OF_A_CLASS)],
            of_first - self._by_class[next_best].T,
            2 * np.vecdot(mean, contrast),
            2 * ((mean + (self._absent - 200 * first)).max(axis=-1) - leading),
            np.log(variance + 0.02) / 2 + 0.5,
            np.log(explained.sum(axis=-1) * gain / size + 1e-5) / 2 + 3,
            np.log(near * gain + 1e-5) / 2 + 3,
            pull[..., 0],
            pull[..., 1],
        ]
        return States.wordless(np.concatenate(measures, dtype=np.float32).T.clip(-6, 6))
