"""A classification task as the network sees it. Shapes leave out a leading axis of tasks."""

from dataclasses import dataclass
from functools import cached_property

from skal._arrays import Array, as_float, namespace
from skal.models.experts import Placed
from skal.models.space import VIEWS


@dataclass(frozen=True)
class Task:
    """Labelled rows and a sample of their pool, both placed in the pool's space."""

    widths: dict[str, int]  # of each view, in order
    traits: Array  # (columns, N_TRAITS)
    facts: Array  # (N_FACTS,)
    labelled: Placed
    members: Array  # (labelled, classes), one-hot
    weights: Array  # (labelled,), with a mean of one
    sample: Placed

    @property
    def is_broad(self) -> bool:
        """Whether the rows hold embeddings, prose or very many numbers."""
        return "smoothed" in self.widths

    @cached_property
    def counts(self) -> Array:
        """The ``(classes,)`` weighted numbers of labels."""
        return (self.weights[:, None] @ self.members)[:, 0]

    @cached_property
    def present(self) -> Array:
        """One for each class that has a label. A batch of tasks is padded with others."""
        return as_float(self.counts > 0)

    @cached_property
    def n_classes(self) -> Array:
        """The ``(1,)`` number of classes that have a label."""
        return namespace(self.present).sum(self.present, axis=-1, keepdims=True)

    @cached_property
    def in_view(self) -> Array:
        """``(views, columns)``: one where a column that varies belongs to one of `VIEWS`."""
        return (self.traits[..., -len(VIEWS) :] * as_float(self.traits[..., :1] > 0)).mT

    @cached_property
    def class_features(self) -> Array:
        """``(classes, 2)``: the log of each class's labels, and of their ratio to an even share."""
        xp, size = namespace(self.counts), self.members.shape[1]
        even = xp.log((self.counts + 0.5) / (size / self.n_classes + 0.5))
        return xp.stack([xp.log(self.counts + 0.5) / 2 - 1, even], axis=-1)

    @cached_property
    def summary(self) -> Array:
        """``(N_TASK,)``: the pool's facts, and the labels' number, classes and balance."""
        xp, size = namespace(self.counts), self.members.shape[1]
        log_size = xp.log(size + 0 * self.n_classes)
        evenness = xp.sum((self.counts / size) ** 2, axis=-1, keepdims=True) * self.n_classes
        singles = xp.sum(as_float(xp.sum(self.members, axis=1) == 1), axis=-1, keepdims=True)
        more = [log_size - 3.5, xp.log(self.n_classes) - 1, 2 * xp.log(evenness)]
        more += [3 * singles / size, as_float(self.n_classes == 2)]
        return xp.concat([self.facts, *more], axis=-1)

    @cached_property
    def contrasts(self) -> Array:
        """``(columns, N_CONTRAST)``: how far classes differ in each column, and in its size."""
        xp, columns = namespace(self.counts), self.labelled.columns
        mean = xp.mean(columns, axis=1)
        spread = xp.mean(columns * columns, axis=1) - mean * mean
        features = [xp.abs(mean), xp.log(spread.clip(0, None) + 0.05)]
        for values in (columns, xp.abs(columns)):
            explained, largest = explained_variance(values, self.members)
            chance = (self.n_classes - 1 + 1e-3) / columns.shape[1]
            excess = (explained - chance) / (1.05 - chance)
            surprise = (explained / chance - 1) * xp.sqrt(self.n_classes - 1 + 1e-3)
            features += [2 * excess, xp.asinh(surprise) / 2, 2 * xp.sqrt(largest + 1e-4)]
            features.append(xp.log((explained + 0.002) / (chance + 0.002)) / 2)
        return xp.stack(features, axis=-1)


def explained_variance(columns: Array, members: Array) -> tuple[Array, Array]:
    """Return the share of each column's variance that classes explain: all, and the best one."""
    xp = namespace(columns)
    centred = columns - xp.mean(columns, axis=1, keepdims=True)
    between = (members.mT @ centred) ** 2 / (xp.sum(members, axis=1)[..., None] + 1e-3)
    total = xp.sum(centred * centred, axis=1) + 0.01 * columns.shape[1]
    return xp.sum(between, axis=1) / total, xp.max(between, axis=1) / total
