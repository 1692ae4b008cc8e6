"""Refit, pick and measure on another thread, while a person reads."""

import sys
import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from math import ceil

import numpy as np

from skal._arrays import Floats
from skal.encoding.pool import FIRST_ROWS
from skal.labelling.labels import Labels
from skal.labelling.model import Fitted, TableModel
from skal.labelling.survey import Survey, Surveyor

DEPTHS = (3, 30)  # the fewest and the most picks that are kept in hand
RESERVE, SCREENED = 100, 400  # close calls behind those, and the rows that they are chosen from


@dataclass(frozen=True)
class Plan:
    """The rows to ask about next, in order, with each one's outputs."""

    fitted: Fitted
    picks: dict[int, Floats]


@dataclass
class _Job:
    labels: Labels
    count: int
    planned: Future[None] = field(default_factory=Future)
    surveyed: Future[None] = field(default_factory=Future)


class Planner:
    """Keeps the latest plan and survey. They may be a few answers behind.

    Attributes
    ----------
    model : TableModel
    plan : Plan or None
    survey : Survey or None
    """

    def __init__(self, model: TableModel) -> None:
        self.plan: Plan | None = None
        self.survey: Survey | None = None
        self.model, self._surveyor = model, Surveyor(model)
        self._worker = ThreadPoolExecutor(1)
        self._job: _Job | None = None
        self._plan_seconds = self._job_seconds = 0.0

    def pick(self, labels: Labels, patience: float | None) -> int | None:
        """Return the row to ask about, if any is left.

        It comes from a model of all the labels, unless that takes over ``patience`` seconds.
        """
        is_open = self.model.worth_asking(labels)

        def first() -> int | None:
            return next(
                (row for row in (self.plan.picks if self.plan else ()) if is_open[row]), None
            )

        if not is_open.any():
            return None
        count = 1 if patience is None else self._depth(patience)
        if patience is not None and self._job and self._plan_seconds > patience:
            # Answers that outrun the model are slowed a little, which keeps it close behind.
            wait([self._job.planned], patience)
            if (row := first()) is not None:
                self._start(labels, count, [row])
                return row
        job = self._start(labels, count)
        wait([job.planned], patience)
        if job.planned.done() or first() is None:
            job.planned.result()
        return first()

    def surveyed(self, labels: Labels, patience: float | None) -> Survey | None:
        """Return a survey of these labels, or the latest one if that takes over ``patience``."""
        job = self._start(labels, 0)
        if wait([job.surveyed], patience).done:
            job.surveyed.result()
        return self.survey

    def close(self) -> None:
        """Start no more work, and wait for what has begun unless Ctrl-C was pressed."""
        is_patient = not isinstance(sys.exception(), KeyboardInterrupt)
        self._worker.shutdown(wait=is_patient, cancel_futures=True)

    def _depth(self, patience: float) -> int:
        """Count the picks that last until the plan after the next, however fast the answers."""
        if self.model.find is not None:  # a search's picks cost nothing, and have no stand-ins
            return RESERVE
        is_slow = self._job_seconds > 2 * patience
        return int(np.clip(is_slow * ceil(2 * self._job_seconds / max(patience, 0.01)), *DEPTHS))

    def _start(self, labels: Labels, count: int, waiting: Sequence[int] = ()) -> _Job:
        if (job := self._job) and job.labels is labels and (job.count or not count):
            return job
        if job and not count and not job.planned.running() and not job.planned.done():
            count = job.count  # this job replaces one whose picks are still wanted
        if job:
            job.surveyed.cancel()
        self._job = job = _Job(labels, count)
        job.surveyed = self._worker.submit(self._work, job, waiting)
        return job

    def _work(self, job: _Job, waiting: Sequence[int]) -> None:
        start, labels = time.perf_counter(), job.labels
        job.planned.set_running_or_notify_cancel()
        try:
            fitted = self.model.fit(labels)
            if job.count:
                is_first = self.plan is None
                is_open = self.model.worth_asking(labels)
                picks = fitted.pick(np.flatnonzero(is_open), job.count, waiting)
                outputs = fitted.outputs(picks)
                self.plan = Plan(fitted, dict(zip(picks.tolist(), outputs, strict=True)))
                self._plan_seconds = 0.0 if is_first else time.perf_counter() - start
        except Exception as error:
            job.planned.set_exception(error)
            raise
        job.planned.set_result(None)
        if self.plan and 1 < job.count < RESERVE:
            self.plan = self._with_reserve(self.plan, labels)
        self.survey = self._surveyor.survey(labels, fitted)
        if job.count:
            self._job_seconds = time.perf_counter() - start

    def _with_reserve(self, plan: Plan, labels: Labels) -> Plan:
        """Add the closest calls of a sample, for answers that come faster than any plan."""
        rows = np.roll(self.model.shuffled[:FIRST_ROWS], 50 * len(labels.answers))
        rows = rows[labels.is_open()[rows]][:SCREENED]
        identities = self.model.table.identities
        known = identities[np.r_[labels.training, list(plan.picks)].astype(np.intp)]
        hashes, firsts = np.unique(identities[rows], return_index=True)
        rows = rows[np.sort(firsts[~np.isin(hashes, known)])]
        outputs = plan.fitted.outputs(rows)
        order = np.argsort(self.model.kind.certainty(outputs), kind="stable")[:RESERVE]
        return Plan(plan.fitted, plan.picks | {int(rows[at]): outputs[at] for at in order})
