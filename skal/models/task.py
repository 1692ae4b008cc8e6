"""A task as the network sees it. Shapes leave out a leading axis of tasks."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from skal._arrays import Array, as_float, namespace
from skal.models.experts import Placed
from skal.models.space import VIEWS, Space


@dataclass(frozen=True)
class Task(ABC):
    """Labelled rows and a sample of their pool, both placed in the pool's space."""

    widths: dict[str, int]  # of each view, in order
    traits: Array  # (columns, N_TRAITS)
    facts: Array  # (N_FACTS,)
    labelled: Placed
    y: Array  # (labelled, outputs)
    weights: Array  # (labelled,), with a mean of one
    sample: Placed

    @classmethod
    def single(
        cls, space: Space, labelled: Placed, y: Array, weights: Array, sample: Placed
    ) -> Self:
        """Make a batch of one task, on NumPy. ``y`` and ``weights`` have no axis of tasks yet."""
        weights = (weights / weights.mean()).clip(1e-4).astype(np.float32)[None]
        known = space.widths, space.traits[None], space.facts[None]
        return cls(*known, labelled, y.astype(np.float32)[None], weights, sample)

    @property
    @abstractmethod
    def summary(self) -> Array:
        """``(N_TASK,)``: the pool's facts, and five about the labels."""

    @property
    @abstractmethod
    def label_features(self) -> Array:
        """``(labelled, N_CLASS)``: what is known of each label before any fit."""

    @property
    @abstractmethod
    def freedom(self) -> Array:
        """The ``(1,)`` number of independent values in a label."""

    @property
    @abstractmethod
    def limits(self) -> tuple[int, int]:
        """The most labels that a scouting round fits, and the most rows of the sample to read."""

    @abstractmethod
    def explained(self, columns: Array, y: Array) -> tuple[Array, Array]:
        """Return two measures of the share of each column's variance that ``y`` explains."""

    @property
    def is_broad(self) -> bool:
        """Whether the rows hold embeddings, prose or very many numbers."""
        return "smoothed" in self.widths

    @cached_property
    def in_view(self) -> Array:
        """``(views, columns)``: one where a column that varies belongs to one of `VIEWS`."""
        return (self.traits[..., -len(VIEWS) :] * as_float(self.traits[..., :1] > 0)).mT

    @cached_property
    def contrasts(self) -> Array:
        """``(columns, N_CONTRAST)``: how far the labels go with each column, and with its size."""
        xp, columns = namespace(self.y), self.labelled.columns
        mean = xp.mean(columns, axis=1)
        spread = xp.mean(columns * columns, axis=1) - mean * mean
        features = [xp.abs(mean), xp.log(spread.clip(0, None) + 0.05)]
        for values in (columns, xp.abs(columns)):
            explained, largest = self.explained(values, self.y)
            chance = (self.freedom + 1e-3) / columns.shape[1]
            excess = (explained - chance) / (1.05 - chance)
            surprise = (explained / chance - 1) * xp.sqrt(self.freedom + 1e-3)
            features += [2 * excess, xp.asinh(surprise) / 2, 2 * xp.sqrt(largest + 1e-4)]
            features.append(xp.log((explained + 0.002) / (chance + 0.002)) / 2)
        return xp.stack(features, axis=-1)
