"""The state of a batch of labelling episodes, and what a policy observes of it."""

from dataclasses import dataclass, replace
from typing import Any

from array_api_compat import is_array_api_obj

from skal._arrays import Array, as_float, namespace, normalise, one_hot, positions, total
from skal.state import features
from skal.state.embedding import bin_membership, embed, liveliest_columns
from skal.state.features import Features
from skal.state.geometry import FAR, measure
from skal.state.surrogates import Surrogates
from skal.state.verdict import ABSENT, judge, posteriors


@dataclass(frozen=True)
class Observation:
    """Everything that a policy's network reads."""

    row_features: Features  # each (episodes, rows)
    pool_features: Features  # each (episodes, 1)
    columns: Array  # (episodes, columns, rows), centred
    embeddings: Array  # (episodes, columns, EMBEDDING_SIZE)
    varying: Array  # (episodes, columns, 1); zero for constant columns, which padding is


class State:
    """Labelled rows, pool rows and a classifier's logits, for a batch of episodes.

    `ask` marks a pool row as pending, and `reveal` brings the pending rows' labels with the
    refitted classifier's logits. Labels enter only here and there, so no other can be observed.

    Parameters
    ----------
    columns : (episodes, rows, columns)
        Values in [0, 1], labelled rows first.
    mass : (episodes, rows)
        How many rows of the data each row stands for.
    labels : (episodes, labelled rows)
        Class codes.
    logits : (episodes, classes, rows)
        With at least two classes, and ``ABSENT`` for those that the classifier does not know.
    """

    def __init__(self, columns: Array, mass: Array, labels: Array, logits: Array) -> None:
        xp = namespace(columns)
        self._start = self._n_labelled = n = labels.shape[-1]
        self._mass = mass
        self._pending: list[Array] = []
        targets = one_hot(labels, logits.shape[1])
        self._targets = xp.concat([targets, xp.zeros_like(logits[..., n:])], axis=-1)

        self._geometry, priors = measure(columns, mass, n)
        self._surrogates = Surrogates(priors, targets)
        del priors  # the largest array by far; later ones can reuse its memory
        self._to_pending = xp.full_like(mass[:, n:], FAR)
        self._to_class = self._distance_to_classes(self._geometry.distance[..., :n].mT, targets)

        described = liveliest_columns(columns).mT
        self._bins = bin_membership(described)
        self._columns = 2 * (described - total(described, normalise(mass)[:, None]))[..., n:]
        self._varying = as_float(xp.max(described, axis=-1, keepdims=True) > 0)
        self._read_classifier(logits)

    def repeat(self, count: int) -> None:
        """Turn each episode into ``count`` consecutive ones that can go their own ways."""
        bins, self._bins = self._bins, None  # large and constant, so the copies share them
        _repeat(self, count)
        self._bins = bins

    def ask(self, picks: Array) -> None:
        """Mark one pool row of each episode as asked for."""
        xp = namespace(picks)
        self._pending.append(picks)
        self._surrogates.ask(picks)
        distance = self._geometry.distance[positions(len(picks), picks), picks, self._start :]
        self._to_pending = xp.minimum(self._to_pending, distance)

    def reveal(self, labels: Array, logits: Array) -> None:
        """Take the pending rows' labels, ``(episodes, pending)``, and the new logits."""
        xp = namespace(labels)
        picks = xp.stack(self._pending, axis=1)
        targets = one_hot(labels, logits.shape[1])
        self._surrogates.reveal(targets)
        self._targets = self._targets + targets @ one_hot(picks + self._start, logits.shape[2]).mT
        distance = self._geometry.distance[positions(len(picks), picks)[:, None], picks]
        to_new = self._distance_to_classes(distance[..., self._start :], targets)
        self._to_class = xp.minimum(self._to_class, to_new)
        self._to_pending = xp.full_like(self._to_pending, FAR)
        self._n_labelled += len(self._pending)
        self._pending = []
        self._read_classifier(logits)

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

    def _read_classifier(self, logits: Array) -> None:
        """Work out all that stays the same from one pick of a batch to the next."""
        xp = namespace(logits)
        pool, surrogates = slice(self._start, None), self._surrogates
        labelled = xp.sum(self._targets, axis=1)
        unlabelled = self._mass * (1 - labelled)
        taught = as_float(xp.sum(self._targets, axis=-1, keepdims=True) > 0)
        known = xp.maximum(taught, as_float(logits[..., :1] > ABSENT))
        hint = xp.mean(surrogates.mean, axis=1)
        self._verdict = judge(logits[..., pool], known, hint, normalise(unlabelled[:, pool]))
        self._to_labelled = xp.min(self._to_class, axis=1)

        # Before any fit every logit is ABSENT; classes that nobody has seen must not count.
        posterior = posteriors(logits - 100 * (1 - known)) * known
        misfit = surrogates.misfit(self._n_labelled, xp.sum(taught, axis=1))
        sure = features.classifier_features(self._verdict, posterior[..., pool])
        held = features.label_features(self._verdict, posterior, self._targets, self._to_class)
        placed = features.placement_features(self._verdict, logits, posterior, self._targets)
        *backed, self._doubt = features.opinion_features(self._verdict, surrogates.mean, misfit)

        # Following the commonest class, not "class 1", makes the labels' names irrelevant.
        commonest = xp.argmax(total(posterior, self._mass[:, None])[..., 0], axis=1)
        followed = posterior[positions(len(logits), logits), commonest]
        self._between_picks = Observation(
            self._geometry.row_features | sure[0] | held[0] | placed | backed[0],
            self._geometry.pool_features | sure[1] | held[1] | backed[1],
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


def _repeat(part: Any, count: int) -> Any:
    """Repeat along the leading axis of every array inside ``part``."""
    if is_array_api_obj(part):
        return namespace(part).repeat(part, count, axis=0)
    if isinstance(part, dict):
        return {name: _repeat(value, count) for name, value in part.items()}
    if isinstance(part, list | tuple):
        return type(part)(_repeat(value, count) for value in part)
    if hasattr(part, "__dict__"):
        vars(part).update(_repeat(vars(part), count))
    return part
