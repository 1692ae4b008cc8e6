"""A round of the classifier's network. Shapes leave out a leading axis of tasks."""

from skal._arrays import Array, namespace
from skal.models.architecture import N_PROTOTYPES, bounded, shares, softmax
from skal.models.classes.readout import ReadOut
from skal.models.classes.task import ClassTask
from skal.models.experts import Placed, Solution
from skal.models.network import Findings, Review, Round, Work


class ClassRound(Round[ClassTask]):
    """Its experts fit one-hot labels. Later rounds also compare rows with each class's mean."""

    def logits(self, rows: Placed) -> Array:
        """Return ``(classes, rows)``."""
        return self._read_out(*self._scores(rows))

    def _targets(self, task: ClassTask, context: Array, of_labels: Array) -> Array:
        targets = task.y - (task.present / task.n_classes)[:, None]
        return targets * namespace(targets).exp(bounded(of_labels[..., -1:], 1.5))

    def _merits(self, task: ClassTask, fit: Solution) -> list[Array]:
        xp, members = namespace(task.y), task.y[:, None, : fit.duals.shape[2]]
        own, rival = _own_and_rival(fit.held_out, members, task.present[:, None])
        lead = own - rival
        usual = xp.sqrt(xp.mean(lead * lead, axis=-1, keepdims=True) + 1e-4)
        return [
            xp.mean(xp.tanh(4 * lead / usual), axis=-1) / 2,
            xp.mean(lead / usual, axis=-1) / 2,
            xp.mean(lead, axis=-1),
        ]

    def _set_up_read_out(self, task: ClassTask, work: Work, before: Findings | None) -> None:
        metrics, self._present = shares(work.boosts[:, -N_PROTOTYPES:]), task.present
        self._prototypes = before and _prototypes(metrics, _centres(task, before.guesses))
        known = self._slots, work.context, work.experts, *self._scores(task.sample)
        self._read_out = ReadOut(self._layers, task, *known)

    def _review(self, task: ClassTask, work: Work) -> Review:
        xp, gates = namespace(task.y), work.gates
        guesses = softmax(self._read_out.sample_logits, axis=1).mT
        # Each label is scored without its own help: left out, or beyond those that were fitted.
        scores = xp.sum(work.fit.held_out * xp.mean(gates, axis=1)[..., None, None], axis=1)
        if scores.shape[1] < task.y.shape[1]:
            unseen = self._scores(task.labelled[scores.shape[1] :])[0][:, :, : gates.shape[1]]
            scores = xp.concat([scores, xp.mean(unseen, axis=2).mT], axis=1)
        own, rival = _own_and_rival(scores, task.y, task.present)
        lead = own - rival
        usual = xp.sqrt(xp.mean(lead * lead, axis=1, keepdims=True) + 1e-4)
        share = xp.log(xp.mean(guesses, axis=1) * task.n_classes + 0.02)
        right = xp.mean(xp.tanh(8 * lead), axis=1, keepdims=True) + 0 * lead
        of_class = (task.y @ share[..., None])[..., 0]
        labels = [2 * own, 2 * rival, xp.tanh(8 * lead), lead / usual, of_class, right]
        return Review(self._read_out.context, guesses, xp.stack(labels, axis=-1))

    def _scores(self, rows: Placed) -> tuple[Array, Array]:
        """Return ``(classes, scores, rows)``, and the kernels' ``(experts, rows)`` totals."""
        xp = namespace(rows.columns)
        values, totals = self._predict(rows)
        shape = (*self._present.shape, -1, values.shape[-1])
        scores = xp.reshape(values, shape)
        if self._prototypes:
            slopes, offsets = self._prototypes
            present = self._present[..., None, None]
            nearness = xp.reshape(slopes @ rows.columns.mT + offsets, shape) * present
            mean = xp.sum(nearness, axis=1, keepdims=True) / xp.sum(present, axis=1, keepdims=True)
            scores = xp.concat([scores, (nearness - mean) * present], axis=2)
        return scores, totals[:, :, 0]


def _centres(task: ClassTask, guesses: Array) -> Array:
    """Return ``(classes, columns)``: each class's mean, with the pool's help."""
    xp, sure = namespace(guesses), guesses * guesses
    totals = sure.mT @ task.sample.columns + task.y.mT @ task.labelled.columns
    return totals / (xp.sum(sure, axis=1) + xp.sum(task.y, axis=1) + 1e-3)[..., None]


def _prototypes(weights: Array, centres: Array) -> tuple[Array, Array]:
    """Return the slopes and offsets of sum_c w_c (x_c m_c - m_c^2 / 2), for each w and centre m."""
    xp = namespace(centres)
    slopes = centres[:, :, None] * weights[:, None]
    offsets = xp.sum(slopes * centres[:, :, None], axis=-1) / -2
    n_tasks, width = centres.shape[::2]
    return xp.reshape(slopes, (n_tasks, -1, width)), xp.reshape(offsets, (n_tasks, -1, 1))


def _own_and_rival(scores: Array, members: Array, present: Array) -> tuple[Array, Array]:
    """Return each labelled row's score for its own class, and the best for any other."""
    xp = namespace(scores)
    others = scores - 4 * (members + 1 - present[..., None, :])
    return xp.sum(scores * members, axis=-1), xp.max(others, axis=-1)
