"""The state of a batch of labelling episodes, and what a policy observes of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from array_api_compat import is_array_api_obj

from skal._arrays import Array, as_float, namespace, one_hot, total
from skal.features.histograms import bin_membership, liveliest_columns
from skal.features.top_two import beliefs

Features = dict[str, Array]


@dataclass(frozen=True)
class Observation:
    """Everything that a policy's network reads."""

    row_features: Features  # each (episodes, rows)
    pool_features: Features  # each (episodes, 1)
    columns: Array  # (episodes, columns, rows)
    embeddings: Array  # (episodes, columns, EMBEDDING_SIZE)
    varying: Array  # (episodes, columns, 1); zero for constant columns, which padding is


class State(ABC):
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

    working_rows: ClassVar[int]  # how many pool rows a query can afford to compare at once

    def __init__(self, columns: Array, mass: Array, labels: Array, logits: Array) -> None:
        xp = namespace(columns)
        self._start = self._n_labelled = n = labels.shape[-1]
        self._mass = mass
        self._pending: list[Array] = []
        targets = one_hot(labels, logits.shape[1])
        self._targets = xp.concat([targets, xp.zeros_like(logits[..., n:])], axis=-1)
        described = liveliest_columns(columns).mT
        self._varying = as_float(xp.max(described, axis=-1, keepdims=True) > 0)
        self._measure(columns, described, targets)
        self._bins = bin_membership(described)
        self._read_classifier(logits)

    def repeat(self, count: int) -> None:
        """Turn each episode into ``count`` consecutive ones that can go their own ways."""
        bins, self._bins = self._bins, None  # large and constant, so the copies share them
        _repeat(self, count)
        self._bins = bins

    def ask(self, picks: Array) -> None:
        """Mark one pool row of each episode as asked for."""
        self._pending.append(picks)
        self._note_question(picks)

    def reveal(self, labels: Array, logits: Array) -> None:
        """Take the pending rows' labels, ``(episodes, pending)``, and the new logits."""
        picks = namespace(labels).stack(self._pending, axis=1)
        targets = one_hot(labels, logits.shape[1])
        self._targets = self._targets + targets @ one_hot(picks + self._start, logits.shape[2]).mT
        self._n_labelled += len(self._pending)
        self._pending = []
        self._note_answers(picks, targets)
        self._read_classifier(logits)

    @abstractmethod
    def observe(self) -> Observation:
        """Describe the pool rows as they stand after the latest pick."""

    @abstractmethod
    def _measure(self, columns: Array, described: Array, targets: Array) -> None:
        """Do what is done once. ``described`` is ``(episodes, embedded columns, rows)``."""

    @abstractmethod
    def _note_question(self, picks: Array) -> None:
        """Update what needs no label."""

    @abstractmethod
    def _note_answers(self, picks: Array, targets: Array) -> None:
        """Update what does. ``targets`` is ``(episodes, classes, picks)``, one-hot."""

    @abstractmethod
    def _read_classifier(self, logits: Array) -> None:
        """Work out all that stays the same from one pick of a batch to the next."""

    def _beliefs(self, logits: Array) -> tuple[Array, Array, Array]:
        """Return the known classes ``(episodes, classes, 1)``, the posterior, and a leading class.

        That is each episode's commonest. Following it, not "class 1", makes names irrelevant.
        """
        xp = namespace(logits)
        known, posterior = beliefs(logits, self._targets)
        return known, posterior, xp.argmax(total(posterior, self._mass[:, None])[..., 0], axis=1)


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
