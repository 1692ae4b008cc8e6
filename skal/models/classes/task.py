"""A classification task as the network sees it. Shapes leave out a leading axis of tasks."""

from functools import cached_property

from skal._arrays import Array, as_float, namespace
from skal.models.task import Task


class ClassTask(Task):
    """Its ``y`` is ``(labelled, classes)``, one-hot."""

    @cached_property
    def counts(self) -> Array:
        """The ``(classes,)`` weighted numbers of labels."""
        return (self.weights[:, None] @ self.y)[:, 0]

    @cached_property
    def present(self) -> Array:
        """One for each class that has a label. A batch of tasks is padded with others."""
        return as_float(self.counts > 0)

    @cached_property
    def n_classes(self) -> Array:
        """The ``(1,)`` number of classes that have a label."""
        return namespace(self.present).sum(self.present, axis=-1, keepdims=True)

    @cached_property
    def class_features(self) -> Array:
        """``(classes, 2)``: the log of each class's labels, and of their ratio to an even share."""
        xp, size = namespace(self.counts), self.y.shape[1]
        even = xp.log((self.counts + 0.5) / (size / self.n_classes + 0.5))
        return xp.stack([xp.log(self.counts + 0.5) / 2 - 1, even], axis=-1)

    @cached_property
    def summary(self) -> Array:
        """The pool's facts, and the labels' number, classes and balance."""
        xp, size = namespace(self.counts), self.y.shape[1]
        log_size = xp.log(size + 0 * self.n_classes)
        evenness = xp.sum((self.counts / size) ** 2, axis=-1, keepdims=True) * self.n_classes
        singles = xp.sum(as_float(xp.sum(self.y, axis=1) == 1), axis=-1, keepdims=True)
        more = [log_size - 3.5, xp.log(self.n_classes) - 1, 2 * xp.log(evenness)]
        more += [3 * singles / size, as_float(self.n_classes == 2)]
        return xp.concat([self.facts, *more], axis=-1)

    @property
    def label_features(self) -> Array:
        """Those of each label's class."""
        return self.y @ self.class_features

    @property
    def freedom(self) -> Array:
        """One less than the classes."""
        return self.n_classes - 1

    @property
    def limits(self) -> tuple[int, int]:
        """Both grow with the classes."""
        return max(128, 8 * self.y.shape[2]), max(384, 12 * self.y.shape[2])

    def explained(self, columns: Array, y: Array) -> tuple[Array, Array]:
        """Return the share that all classes explain, and that the best one does."""
        xp = namespace(columns)
        centred = columns - xp.mean(columns, axis=1, keepdims=True)
        between = (y.mT @ centred) ** 2 / (xp.sum(y, axis=1)[..., None] + 1e-3)
        total = xp.sum(centred * centred, axis=1) + 0.01 * columns.shape[1]
        return xp.sum(between, axis=1) / total, xp.max(between, axis=1) / total
