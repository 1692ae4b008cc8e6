"""The state of a batch of labelling episodes, and what a policy observes of it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

from array_api_compat import device

from skal._arrays import Array, as_float, namespace, one_hot, total
from skal.encoding.scaling import unit_columns
from skal.features.histograms import EMBEDDING_SIZE, bin_membership, most_varying_columns
from skal.features.top_two import known_and_posterior

Features = dict[str, Array]


@dataclass(frozen=True)
class Observation:
    """Everything that a policy's network reads."""

    row_features: Features  # each (episodes, rows)
    pool_features: Features  # each (episodes, 1)
    columns: Array  # (episodes, columns, rows)
    embeddings: Array  # (episodes, columns, EMBEDDING_SIZE)
    varying: Array  # (episodes, columns, 1); zero for constant columns, which padding is

    @classmethod
    def without_columns(cls, row_features: Features, pool_features: Features) -> Self:
        """Describe the rows by their expert features alone."""
        none = next(iter(row_features.values()))[:, None][:, :0]
        shape, xp = (len(none), 0, EMBEDDING_SIZE), namespace(none)
        embeddings = xp.zeros(shape, dtype=none.dtype, device=device(none))
        return cls(row_features, pool_features, none, embeddings, none[..., :1])


class PoolState(ABC):
    """Labelled rows, pool rows and a model's outputs, for a batch of episodes.

    `ask` marks a pool row as pending, and `reveal` brings the pending rows' labels with the
    refitted model's outputs. Labels enter only here and there, so no other can be observed.

    Parameters
    ----------
    columns : (episodes, rows, columns)
        From `scale_columns`, labelled rows first.
    mass : (episodes, rows)
        How many rows of the data each row stands for.
    labels : (episodes, labelled rows)
    outputs : (episodes, outputs, rows)
    rollouts : int
        Each start given becomes this many consecutive episodes, which can go their own ways.
    """

    target: ClassVar[str]  # what its labels are: "classes" or "numbers"
    row_features: ClassVar[tuple[str, ...]]  # the names that it offers
    pool_features: ClassVar[tuple[str, ...]]
    working_rows: ClassVar[int]  # the fewest pool rows that a query compares at once
    longest_batch: ClassVar[int] = 50  # a longer one moves on to fresh working rows
    trusted_picks: ClassVar[int] = 5  # that a policy on this state makes well with no labels
    scale_columns = staticmethod(unit_columns)  # from one episode's numbers to its columns

    def __init__(
        self, columns: Array, mass: Array, labels: Array, outputs: Array, rollouts: int = 1
    ) -> None:
        self._start, self._rollouts = labels.shape[-1], rollouts
        self._pending: list[Array] = []
        self._mass = self._for_each_rollout(mass)

    def ask(self, picks: Array) -> None:
        """Mark one pool row of each episode as asked for."""
        self._pending.append(picks)
        self._note_question(picks)

    @abstractmethod
    def reveal(self, labels: Array, outputs: Array) -> None:
        """Take the pending rows' labels, ``(episodes, pending)``, and the new outputs."""

    @abstractmethod
    def observe(self) -> Observation:
        """Describe the pool rows as they stand after the latest pick."""

    @abstractmethod
    def _note_question(self, picks: Array) -> None:
        """Update the parts that depend on which rows were asked for, but not on their labels."""

    def _for_each_rollout(self, array: Array) -> Array:
        return (
            array if self._rollouts == 1 else namespace(array).repeat(array, self._rollouts, axis=0)
        )


class State(PoolState):
    """A `PoolState` whose labels are class codes, and whose outputs are a classifier's logits.

    These cover at least two classes, with ``ABSENT`` for those that the classifier does not know.
    """

    target = "classes"
    described_columns: ClassVar[int] = 64  # the most that get histograms

    def __init__(
        self, columns: Array, mass: Array, labels: Array, logits: Array, rollouts: int = 1
    ) -> None:
        super().__init__(columns, mass, labels, logits, rollouts)
        xp, each = namespace(columns), self._for_each_rollout
        self._n_labelled = n = self._start
        targets = one_hot(labels, logits.shape[1])
        self._targets = each(xp.concat([targets, xp.zeros_like(logits[..., n:])], axis=-1))
        described = most_varying_columns(columns, self.described_columns).mT
        self._varying = each(as_float(xp.max(described, axis=-1, keepdims=True) > 0))
        self._measure(columns, described, mass, targets)
        self._bins = bin_membership(described)  # large and constant, so rollouts share them
        self._read_classifier(each(logits))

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
    def _measure(self, columns: Array, described: Array, mass: Array, targets: Array) -> None:
        """Compute the parts of the state that no later pick changes, once for each start.

        ``described`` is ``(starts, embedded columns, rows)``.
        """

    @abstractmethod
    def _note_answers(self, picks: Array, targets: Array) -> None:
        """Take in the labels of ``picks``. ``targets`` is ``(episodes, classes, picks)``."""

    @abstractmethod
    def _read_classifier(self, logits: Array) -> None:
        """Compute the parts that change with a refit, and not between the picks of a batch."""

    def _posterior(self, logits: Array) -> tuple[Array, Array, Array]:
        """Return the known classes ``(episodes, classes, 1)``, the posterior, and a leading class.

        That is each episode's commonest. Following it, not "class 1", makes names irrelevant.
        """
        xp = namespace(logits)
        known, posterior = known_and_posterior(logits, self._targets)
        return known, posterior, xp.argmax(total(posterior, self._mass[:, None])[..., 0], axis=1)
