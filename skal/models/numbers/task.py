"""A regression task as the network sees it. Shapes leave out a leading axis of tasks."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from skal._arrays import Array, as_float, namespace
from skal.models.task import Task


@dataclass(frozen=True)
class Unit:
    """The scale on which labels have a mean of zero, a variance of one and no tail to the left."""

    centre: Array  # (1,)
    size: Array  # (1,); negative if it mirrors the labels

    @classmethod
    def of(cls, y: Array, weights: Array) -> Self:
        """Measure ``(labelled,)`` numbers, whose weights have a mean of one."""
        xp = namespace(y)
        centre = xp.mean(weights * y, axis=-1, keepdims=True)
        size = xp.sqrt(xp.mean(weights * (y - centre) ** 2, axis=-1, keepdims=True) + 1e-9)
        skew = xp.mean(weights * ((y - centre) / size) ** 3, axis=-1, keepdims=True)
        return cls(centre, xp.where(skew < -1e-3, -size, size))

    def standardise(self, y: Array) -> Array:
        """Return the ``(labelled, 1)`` labels of a `NumberTask`."""
        return ((y - self.centre) / self.size)[..., None]

    def restore(self, estimates: Array) -> Array:
        """Convert ``(3, rows)`` means, and their spreads below and above, to the labels' unit."""
        xp, (mean, below, above) = namespace(estimates), (estimates[:, at] for at in range(3))
        is_mirrored, size = self.size < 0, abs(self.size)
        spreads = xp.where(is_mirrored, above, below), xp.where(is_mirrored, below, above)
        return xp.stack([self.centre + self.size * mean, *(size * one for one in spreads)], axis=1)


class NumberTask(Task):
    """Its ``y`` is ``(labelled, 1)``, in the labels' `Unit`."""

    @cached_property
    def ends(self) -> tuple[Array, Array]:
        """The ``(1,)`` least and greatest labels."""
        xp = namespace(self.y)
        return xp.min(self.y, axis=1), xp.max(self.y, axis=1)

    @cached_property
    def summary(self) -> Array:
        """The pool's facts, and the labels' number, skew, tails and ties at each end."""
        xp, y, size = namespace(self.y), self.y, self.y.shape[1]
        at_low, at_high = (
            xp.mean(as_float(xp.abs(y - end[:, None]) < 1e-3), axis=1) - 1 / size
            for end in self.ends
        )
        skew, tails = xp.mean(y * y * y, axis=1), xp.mean((y * y) ** 2, axis=1)
        more = [xp.log(size + 0 * skew) - 3.5, 3 * at_high - 0.3, xp.asinh(skew), 3 * at_low]
        return xp.concat([self.facts, *more, xp.log(tails + 0.1)], axis=-1)

    @property
    def label_features(self) -> Array:
        """Each label's height above the least, and its value."""
        xp = namespace(self.y)
        height = xp.log(self.y - self.ends[0][:, None] + 0.1) / 2
        return xp.concat([height, xp.asinh(self.y) / 2], axis=-1)

    @property
    def freedom(self) -> Array:
        """One."""
        return 1 + 0 * self.y[:, 0]

    @property
    def limits(self) -> tuple[int, int]:
        """Fixed."""
        return 128, 128

    def explained(self, columns: Array, y: Array) -> tuple[Array, Array]:
        """Return the squared correlation with ``y``, and half of that with its logarithm."""
        xp = namespace(columns)
        both = xp.concat([y, xp.log(y - xp.min(y, axis=1, keepdims=True) + 0.3)], axis=-1)
        both = both - xp.mean(both, axis=1, keepdims=True)
        centred = columns - xp.mean(columns, axis=1, keepdims=True)
        between = (both.mT @ centred) ** 2 / (xp.sum(both * both, axis=1)[..., None] + 1e-3)
        total = xp.sum(centred * centred, axis=1) + 0.01 * columns.shape[1]
        return between[:, 0] / total, between[:, 1] / total / 2
