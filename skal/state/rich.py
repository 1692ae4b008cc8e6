"""A state with dozens of expert features beside the histograms."""

from skal._arrays import Array, as_float, namespace, normalise, positions, total
from skal.state import features
from skal.state.base import Features, Observation, State
from skal.state.embedding import embed
from skal.state.geometry import FAR, measure
from skal.state.surrogates import Surrogates
from skal.state.verdict import judge


class RichState(State):
    """Offers `ROW_FEATURES`, `POOL_FEATURES` and centred columns."""

    working_rows = 192  # its kernels grow with the square

    def observe(self) -> Observation:
        """Describe the pool rows as they stand after the latest pick."""
        return self._observe(self._pulls(self._doubt))

    def _pulls(self, wishes: Array) -> Array:
        """Say how far a label of each row's first class would grant each of ``wishes``."""
        moved = self._surrogates.influence(wishes)
        return (moved * self._verdict.contrast[:, None, None]).sum(axis=3)

    def _observe(self, pulls: Array) -> Observation:
        verdict, n_pending = self._verdict, len(self._pending)
        influence = features.influence_features(verdict, self._surrogates, pulls)
        batch = features.batch_features(
            verdict.weights, self._to_labelled, self._to_pending, n_pending
        )
        return self._between_picks.extended(influence[0] | batch[0], influence[1] | batch[1])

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
        labelled = self._targets.sum(axis=1)
        unlabelled = self._mass * (1 - labelled)
        known, posterior, commonest = self._beliefs(logits)
        hint = xp.mean(surrogates.mean, axis=1)
        self._verdict = judge(logits[..., pool], known, hint, normalise(unlabelled[:, pool]))
        self._to_labelled = xp.min(self._to_class, axis=1)
        rows, summary = self._describe(logits, known, posterior)
        followed = posterior[positions(len(logits), logits), commonest]
        embeddings = embed(self._bins, unlabelled, labelled * self._mass, followed)
        self._between_picks = Observation(rows, summary, self._columns, embeddings, self._varying)

    def _describe(self, logits: Array, known: Array, posterior: Array) -> tuple[Features, Features]:
        """Return the features of each row, and of the pool, that last until the next refit."""
        verdict, surrogates = self._verdict, self._surrogates
        taught = as_float(self._targets.sum(axis=-1, keepdims=True) > 0)
        misfit = surrogates.evidence.misfit(self._n_labelled, taught.sum(axis=1))
        sure = features.classifier_features(verdict, posterior[..., self._start :])
        held = features.label_features(verdict, self._targets, self._to_class)
        summary = features.label_summary(posterior, self._targets)
        placed = features.placement_features(verdict, logits, posterior, self._targets)
        *backed, doubt = features.opinion_features(verdict, surrogates.mean, misfit)
        self._doubt = doubt[:, :, :, None] * verdict.contrast[:, None, None]
        return (
            self._geometry.row_features | sure[0] | held | placed | backed[0],
            self._geometry.pool_features | sure[1] | summary | backed[1],
        )

    def _distance_to_classes(self, distance: Array, targets: Array) -> Array:
        """Reduce ``(episodes, labelled, pool rows)`` to each class's nearest label."""
        xp = namespace(distance)
        if targets.shape[-1] == 0:
            return FAR + xp.zeros_like(self._targets[..., self._start :])
        closeness = FAR - distance.clip(0, FAR)
        by_class = [xp.max(closeness * of[..., None], axis=1) for of in xp.unstack(targets, axis=1)]
        return FAR - xp.stack(by_class, axis=1)
