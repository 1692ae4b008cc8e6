"""How a labelling is going, as figures and in words."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from skal.labelling.audit import AuditReport, Estimate
from skal.labelling.recall import RecallBound
from skal.labelling.stopping import MAX_GAIN, MIN_LABELS, MIN_RUNNER_UP, StoppingSignal

LISTED = 6  # classes that one line names


@dataclass(frozen=True)
class Progress:
    """How a labelling is going. Printed, it is the report that ``skal label`` ends with.

    Attributes
    ----------
    counts : dict of str to int
        Each class's training labels.
    n_audited, n_out, n_disputed : int
        Rows that are held out, that are with colleagues, and on which people disagree.
    signals : tuple of StoppingSignal
        Those measured since the labeler was opened. The last is the current one.
    audit : AuditReport or None
    sought : str or None
        The class that is being searched for.
    recall : RecallBound or None
        Of that search.
    unpredicted : tuple of str
        Classes that have labels, but that the model gives to no row of a sample.
    is_current : bool
        Whether the measurements are of all the answers so far.
    """

    counts: dict[str, int]
    n_audited: int = 0
    n_out: int = 0
    n_disputed: int = 0
    signals: tuple[StoppingSignal, ...] = ()
    audit: AuditReport | None = None
    sought: str | None = None
    recall: RecallBound | None = None
    unpredicted: tuple[str, ...] = ()
    is_current: bool = False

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
                yield f"  Recall of {name}: {_spelt(found[name])}"

    def tally(self) -> str:
        """Count the labels in one short line."""
        total, counts = sum(self.counts.values()), self.counts
        start = f"{total:,} label{'s' * (total != 1)}"
        if len(counts) > LISTED:
            return f"{start} in {sum(map(bool, counts.values()))} classes"
        named = ", ".join(f"{_short(name)} {count:,}" for name, count in counts.items())
        return f"{start}: {named}" if named else start

    def advice(self) -> str:
        """Say whether to go on."""
        if self.recall:
            found, missed = self.recall.found, self.recall.most_missed
            start = f"{found:,} found of {_short(self.sought or '')}."
            if not missed:
                return f"{start} With 95% confidence, none is left."
            return (
                f"{start} With 95% confidence, at most {missed:,} more are left: recall is at "
                f"least {int(100 * self.recall.recall)}%."
            )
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

    def accuracy(self) -> str:
        """Give the audit's accuracy, beside what needs no model."""
        if not (audit := self.audit):
            return ""
        return (
            f"Accuracy on {audit.n_rows} audit rows: {_spelt(audit.accuracy)}. Always saying "
            f"{_short(audit.majority_class)} scores {audit.majority_accuracy:.0%}."
        )

    def warnings(self) -> Iterator[str]:
        """Yield what the figures would hide."""
        if self.unpredicted and sum(self.counts.values()) >= MIN_RUNNER_UP:
            yield f"The model hardly ever predicts {_listed(self.unpredicted)}."
        if self.audit and (absent := [name for name, r in self.audit.recall.items() if not r]):
            yield f"The audit holds no row of {_listed(absent)}, so it cannot judge them."
        if self.n_out:
            yield f"{self.n_out:,} rows are out with colleagues."
        if self.n_disputed:
            yield f"People disagree on {self.n_disputed:,} rows; a second look offers those first."


def _spelt(estimate: Estimate) -> str:
    return "{:.0%} (95% interval {:.0%} to {:.0%})".format(*estimate)


def _listed(names: Iterable[str]) -> str:
    names = list(map(_short, names))
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def _short(name: str) -> str:
    return name if len(name) <= 30 else f"{name[:29]}…"
