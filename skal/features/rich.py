"""The state that the default policy reads: dozens of expert features beside the histograms."""

from dataclasses import replace

from skal._arrays import Array, as_float, namespace, normalise, positions, total
from skal.features import features
from skal.features.state import Observation, State
from skal.features.histograms import embed
from skal.features.geometry import FAR, measure
from skal.features.surrogates import Surrogates
from skal.features.top_two import judge


class RichState(State):
    """Offers `ROW_FEATURES`, `POOL_FEATURES` and centred columns."""

    working_rows = 192  # its kernels grow with the square

    def observe(self) -> Observation:
        """Describe the pool rows as they stand after the latest pick."""
        seen, verdict = self._between_picks, self._verdict
        influence = features.influence_features(verdict, self._surrogates, self._doubt)
        batch = features.batch_features(
            verdict.weights, self._to_labelled, self._to_pending, len(self._pending)
        )
        return replace(
            seen,
            row_features=seen.row_features | influence[0] | batch[0],
            pool_features=seen.pool_features | influence[1] | batch[1],
        )

    def _measure(self, columns: Array, described: Array, targets: Array) -> None:
        n, mass = self._start, self._mass
        self._geometry, priors = measure(columns, mass, n)
        self._surrogates = Surrogates(priors, targets)
        del priors  # the largest array by far; later ones can reuse its memory
        self._to_pending = namespace(mass).full_like(mass[:, n:], FAR)
        self._to_class = self._distance_to_classes(self._geometry.distance[..., :n].mT, targets)
        self._columns = 2 * (described - total(described, normalise(mass)[:, None]))[..., n:]

    def _note_question(self, picks: Array) -> None:
        self._surrogates.ask(picks)
        distance = self._geometry.distance[positions(len(picks), picks), picks, self._start :]
        self._to_pending = namespace(picks).minimum(self._to_pending, distance)

    def _note_answers(self, picks: Array, targets: Array) -> None:
        xp = namespace(picks)
        self._surrogates.reveal(targets)
        distance = self._geometry.distance[positions(len(picks), picks)[:, None], picks]
        to_new = self._distance_to_classes(distance[..., self._start :], targets)
        self._to_class = xp.minimum(self._to_class, to_new)
        self._to_pending = xp.full_like(self._to_pending, FAR)

    def _read_classifier(self, logits: Array) -> None:
        xp = namespace(logits)
        pool, surrogates = slice(self._start, None), self._surrogates
        labelled = xp.sum(self._targets, axis=1)
        unlabelled = self._mass * (1 - labelled)
        known, posterior, commonest = self._beliefs(logits)
        hint = xp.mean(surrogates.mean, axis=1)
        self._verdict = judge(logits[..., pool], known, hint, normalise(unlabelled[:, pool]))
        self._to_labelled = xp.min(self._to_class, axis=1)

        taught = as_float(xp.sum(self._targets, axis=-1, keepdims=True) > 0)
        misfit = surrogates.evidence.misfit(self._n_labelled, xp.sum(taught, axis=1))
        sure = features.classifier_features(self._verdict, posterior[..., pool])
        held = features.label_features(self._verdict, self._targets, self._to_class)
        summary = features.label_summary(posterior, self._targets)
        placed = features.placement_features(self._verdict, logits, posterior, self._targets)
        *backed, self._doubt = features.opinion_features(self._verdict, surrogates.mean, misfit)

        followed = posterior[positions(len(logits), logits), commonest]
        self._between_picks = Observation(
            self._geometry.row_features | sure[0] | held | placed | backed[0],
            self._geometry.pool_features | sure[1] | summary | backed[1],
            self._columns,
            embed(self._bins, unlabelled, labelled * self._mass, followed),
            self._varying,
        )

    def _distance_to_classes(self, distance: Array, targets: Array) -> Array:
        """Reduce ``(episodes, labelled, pool rows)`` to each class's nearest label."""
        xp = namespace(distance)
        if targets.shape[-1] == 0:
            return FAR + xp.zeros_like(self._targets[..., self._start :])
        closeness = FAR - distance.clip(0, FAR)
        by_class = [xp.max(closeness * of[..., None], axis=1) for of in xp.unstack(targets, axis=1)]
        return FAR - xp.stack(by_class, axis=1)
