"""The state that the default policy reads: dozens of expert features beside the histograms."""

from dataclasses import replace

from skal._arrays import Array, as_float, namespace, normalise, positions, total
from skal.features import pool_rows
from skal.features.geometry import FAR, measure
from skal.features.histograms import embed
from skal.features.quantities import Influence, SecondOpinions, label_summary, nearest
from skal.features.state import Observation, State
from skal.features.surrogates import Surrogates
from skal.features.top_two import CloseCalls, TopTwoClasses


class RichState(State):
    """Offers `ROW_FEATURES`, `POOL_FEATURES` and centred columns."""

    row_features, pool_features = pool_rows.ROW_FEATURES, pool_rows.POOL_FEATURES
    working_rows = 192  # its kernels grow with the square

    def observe(self) -> Observation:
        """Describe the pool rows as they stand after the latest pick."""
        seen, calls, covariance = self._between_picks, self._calls, self._surrogates.covariance
        variance = namespace(covariance).linalg.diagonal(covariance)
        influence = Influence.of(calls.top, variance, covariance, self._opinions)
        taught = pool_rows.influence_features(influence, calls.weights)
        batch = pool_rows.batch_features(
            calls.weights, self._to_labelled, self._to_pending, len(self._pending)
        )
        return replace(
            seen,
            row_features=seen.row_features | taught[0] | batch[0],
            pool_features=seen.pool_features | taught[1] | batch[1],
        )

    def _measure(self, columns: Array, described: Array, mass: Array, targets: Array) -> None:
        n, each = self._start, self._for_each_rollout
        distance, rows, pool, priors = measure(columns, mass, n)
        self._distance = each(distance)
        self._fixed_rows = {name: each(values) for name, values in rows.items()}
        self._fixed_pool = {name: each(values) for name, values in pool.items()}
        self._surrogates = Surrogates(priors, targets, each)
        del priors  # the largest array by far; later ones can reuse its memory
        self._to_pending = each(namespace(mass).full_like(mass[:, n:], FAR))
        self._to_class = each(_distance_to_classes(distance[..., :n].mT, targets))
        self._columns = each(2 * (described - total(described, normalise(mass)[:, None]))[..., n:])

    def _note_question(self, picks: Array) -> None:
        self._surrogates.ask(picks)
        distance = self._distance[positions(len(picks), picks), picks, self._start :]
        self._to_pending = namespace(picks).minimum(self._to_pending, distance)

    def _note_answers(self, picks: Array, targets: Array) -> None:
        xp = namespace(picks)
        self._surrogates.reveal(targets)
        distance = self._distance[positions(len(picks), picks)[:, None], picks]
        to_new = _distance_to_classes(distance[..., self._start :], targets)
        self._to_class = xp.minimum(self._to_class, to_new)
        self._to_pending = xp.full_like(self._to_pending, FAR)

    def _read_classifier(self, logits: Array) -> None:
        xp, targets = namespace(logits), self._targets
        pool, mean = slice(self._start, None), self._surrogates.mean
        labelled = xp.sum(targets, axis=1)
        unlabelled = self._mass * (1 - labelled)
        known, posterior, commonest = self._posterior(logits)
        top = TopTwoClasses.rank(logits[..., pool], known, xp.mean(mean, axis=1))
        self._calls = calls = CloseCalls.find(top, normalise(unlabelled[:, pool]))
        self._to_labelled = xp.min(self._to_class, axis=1)
        n_taught = xp.sum(as_float(xp.sum(targets, axis=-1, keepdims=True) > 0), axis=1)
        misfit = self._surrogates.evidence.misfit(self._n_labelled, n_taught)
        self._opinions = SecondOpinions.gather(calls, known, mean, misfit)

        followed = posterior[positions(len(logits), logits), commonest]
        self._between_picks = Observation(
            self._fixed_rows
            | pool_rows.classifier_features(calls, posterior[..., pool])
            | pool_rows.label_features(calls, logits, posterior, targets, self._to_class)
            | pool_rows.opinion_features(calls, self._opinions, mean),
            self._fixed_pool
            | label_summary(posterior, targets)
            | self._opinions.pool_features
            | {"margin_scale": xp.log(calls.scale + 0.05)},
            self._columns,
            embed(self._bins, unlabelled, labelled * self._mass, followed),
            self._varying,
        )


def _distance_to_classes(distance: Array, targets: Array) -> Array:
    """Reduce ``(episodes, labelled, pool rows)`` to each class's nearest label."""
    xp = namespace(distance)
    by_class = [nearest(distance, of[..., None]) for of in xp.unstack(targets, axis=1)]
    return xp.stack(by_class, axis=1)
