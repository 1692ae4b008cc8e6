"""How a labelling is going, as figures and in words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skal.labelling.audit.estimates import figure, short
from skal.labelling.labels import Labels
from skal.labelling.recall import RecallBound
from skal.labelling.stopping import MAX_GAIN, MIN_LABELS, MIN_RUNNER_UP, StoppingSignal
from skal.sheets.labels import UNLABELLED

LISTED = 6  # classes or tags that one line names
BINS = 20
PICKED = 0.05  # of the unlabelled rows; picking more leaves a rest that is unlike the audit


@dataclass(frozen=True)
class Progress:
    """How a labelling is going. Printed, it is the report that ``skal label`` ends with.

    Attributes
    ----------
    n_labels : int
        The rows that the model learns from.
    counts : dict of str to int
        How many of those have each class or tag.
    n_audited, n_out, n_disputed : int
        Rows that are held out, that are with colleagues, and on which people disagree.
    signals : tuple of StoppingSignal
        For classes, those measured since the labeler was opened. The last is the current one.
    audit : AuditReport, NumberAudit, TagAudit or None
    sought : str or None
        The class or tag that is being searched for.
    recall : RecallBound or None
        Of that search.
    unpredicted : tuple of str
        Classes or tags that have labels, but that the model gives to no row of a sample.
    is_audit_dated : bool
        Whether so many rows were picked after the audit began that its figures may not hold.
    is_current : bool
        Whether the measurements are of all the answers so far.
    """

    n_labels: int
    counts: dict[str, int]
    n_audited: int = 0
    n_out: int = 0
    n_disputed: int = 0
    signals: tuple[StoppingSignal, ...] = ()
    audit: Any = None
    sought: str | None = None
    recall: RecallBound | None = None
    unpredicted: tuple[str, ...] = ()
    is_audit_dated: bool = False
    is_current: bool = False

    @classmethod
    def of(cls, labels: Labels) -> Self:
        """Count some labels. The figures that need a model are left out."""
        rest = int(np.count_nonzero(labels.codes == UNLABELLED))
        return cls(
            len(labels.training),
            labels.word_counts(),
            n_audited=len(labels.audit),
            n_out=len(labels.out),
            n_disputed=len(labels.disputed),
            is_audit_dated=len(labels.audit) > 0 and labels.n_picked_since_audit() > PICKED * rest,
        )

    @property
    def is_settled(self) -> bool:
        """Whether doubling the labels will probably add under 2 points of accuracy."""
        return bool(self.signals) and self.signals[-1].is_settled

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def lines(self) -> Iterator[str]:
        """Yield the whole report."""
        yield self.tally()
        yield from filter(None, [self.advice(), *self.warnings(), self.accuracy()])
        if self.audit:
            found = {name: recall for name, recall in self.audit.recall.items() if recall}
            for name in sorted(found, key=lambda name: found[name].value):
                yield f"  Recall of {name}: {found[name].as_share()}"

    def tally(self) -> str:
        """Count the labels in one short line."""
        return f"{self.n_labels:,} label{'s' * (self.n_labels != 1)}{self._breakdown()}"

    def advice(self) -> str:
        """Say whether to go on."""
        if not self.recall:
            return self._when_to_stop()
        found, missed = self.recall.found, self.recall.most_missed
        start = f"{found:,} found of {short(self.sought or '')}."
        if not missed:
            return f"{start} With 95% confidence, none is left."
        return (
            f"{start} With 95% confidence, at most {missed:,} more are left: recall is at "
            f"least {int(100 * self.recall.recall)}%."
        )

    def accuracy(self) -> str:
        """Give the audit's main figure, beside what needs no model."""
        return str(self.audit.summary()) if self.audit else ""

    def warnings(self) -> Iterator[str]:
        """Yield what the figures would hide."""
        if self.unpredicted and self.n_labels >= MIN_RUNNER_UP:
            yield f"The model hardly ever predicts {_listed(self.unpredicted)}."
        if self.audit and (absent := [name for name, r in self.audit.recall.items() if not r]):
            yield f"The audit holds no row of {_listed(absent)}, so it cannot judge them."
        if self.audit and self.is_audit_dated:
            yield "Many rows were picked after the audit began, so the rest may be easier than it."
        if self.n_out:
            yield f"{self.n_out:,} rows are out with colleagues."
        if self.n_disputed:
            yield f"People disagree on {self.n_disputed:,} rows; a second look offers those first."

    def _breakdown(self) -> str:
        named = ", ".join(f"{short(name)} {count:,}" for name, count in self.counts.items())
        return f": {named}" if named else ""

    def _when_to_stop(self) -> str:
        if self.sought or self.n_labels < MIN_RUNNER_UP:
            return ""
        return "Only for classes can skal tell when to stop. An audit says how good the model is."


@dataclass(frozen=True)
class ClassProgress(Progress):
    """Advises by the stopping signal."""

    @classmethod
    def of(cls, labels: Labels) -> Self:
        """Never call the audit dated: its interval allows for the rows picked after it."""
        return replace(super().of(labels), is_audit_dated=False)

    def _breakdown(self) -> str:
        if len(self.counts) > LISTED:
            return f" in {sum(map(bool, self.counts.values()))} classes"
        return super()._breakdown()

    def _when_to_stop(self) -> str:
        if not self.signals:
            return ""
        signal = self.signals[-1]
        if signal.is_settled:
            return "You can stop: twice the labels will probably add under 2 points of accuracy."
        if signal.n_labels < MIN_LABELS:
            return f"Go on: under about {MIN_LABELS} labels, it is too early to tell when to stop."
        if sorted(self.counts.values())[-2] < MIN_RUNNER_UP and len(self.counts) <= LISTED:
            return "Go on: one class has nearly all the labels. To find a rare one, use --find."
        if signal.gain < MAX_GAIN:
            return (
                f"Go on: the last doubling moved {signal.turnover:.0%} of a typical class's rows."
            )
        return f"Go on: the last doubling of the labels added about {100 * signal.gain:.1f} points."


@dataclass(frozen=True)
class NumberProgress(Progress):
    """Also has the labels' lowest, middle and highest values, and a histogram over that range."""

    spread: tuple[float, ...] = ()
    histogram: tuple[int, ...] = ()

    @classmethod
    def of(cls, labels: Labels) -> Self:
        """Describe the numbers."""
        values = labels.codebook.values()[labels.codes[labels.training]]
        if not len(values):
            return super().of(labels)
        low, _, high = spread = tuple(np.quantile(values, [0, 0.5, 1]).tolist())
        bins = np.minimum((values - low) / (high - low or 1) * BINS, BINS - 1).astype(int)
        histogram = tuple(np.bincount(bins, minlength=BINS).tolist())
        return replace(super().of(labels), spread=spread, histogram=histogram)

    def _breakdown(self) -> str:
        spelt = [figure(value, 4) for value in self.spread]
        return ": from {0} to {2}, median {1}".format(*spelt) if spelt else ""


@dataclass(frozen=True)
class TagProgress(Progress):
    """Also counts the rows whose label is that they have no tags."""

    n_untagged: int = 0

    @classmethod
    def of(cls, labels: Labels) -> Self:
        """Count the tags."""
        codes, counts = np.unique(labels.codes[labels.training], return_counts=True)
        is_empty = [not labels.codebook.word_codes(code) for code in codes.tolist()]
        return replace(super().of(labels), n_untagged=int(counts @ is_empty))

    def _breakdown(self) -> str:
        is_long, n_used = len(self.counts) > LISTED, sum(map(bool, self.counts.values()))
        tags = f" with {n_used} tags" if is_long else super()._breakdown()
        return tags + f"; {self.n_untagged:,} with no tags" * bool(self.n_untagged)


def _listed(names: Iterable[str]) -> str:
    names = list(map(short, names))
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
