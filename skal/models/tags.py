"""Tags, from the classifier's network: one set of experts solves for all of them."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from skal._arrays import Array, Floats, Positions
from skal.inputs.tags import Marks
from skal.models import blend
from skal.models.classes.round import ClassRound
from skal.models.classes.task import ClassTask
from skal.models.experts import Placed, Predictor
from skal.models.members import Cells
from skal.models.network import Findings, Work
from skal.models.reader import Blocks
from skal.models.space import Space
from skal.models.weights import ClassifierWeights

# The weights of `_evidence` that suit most tasks, and how firmly a task is held to them.
USUAL_TRUST, FIRMNESS = np.array([3.75, 1.15, 0.0]), 5.0
EDGE = 1e-6  # no probability comes closer to 0 or 1


class TagModel:
    """Gives each tag a probability, and the threshold above which it is predicted.

    Attributes
    ----------
    thresholds : (tags,)
    """

    def __init__(
        self, trained: ClassifierWeights, space: Space, rows: Blocks, marks: Marks, weights: Floats
    ) -> None:
        blends: list[_TagBlend] = []

        def fit(near: Positions, is_local: bool) -> _TagBlend:
            blends.append(
                _TagBlend(trained, space, rows[near], marks[near], weights[near], is_local)
            )
            return blends[-1]

        self._cells = Cells(space, rows, fit) if len(rows) > blend.MAX_LABELS else None
        self._whole = blends[0] if self._cells else fit(np.arange(len(rows)), False)
        self.thresholds, varied = np.full(marks.shape[1], 0.5), _varied(marks)
        if len(varied):
            typical = np.vstack([one.typical for one in blends])
            self.thresholds[varied] = _thresholds(typical[:, varied])

    def chances(self, rows: Blocks) -> Floats:
        """Return ``(rows, tags)`` probabilities."""
        if self._cells is None:
            return self._whole.chances(rows)
        chances = np.empty((len(rows), len(self.thresholds)), np.float32)
        for inside, local in self._cells.deal(rows):
            chances[inside] = local.chances(rows[inside])
        return chances


class _TagRound(ClassRound):
    """The network takes a row to be shared among its tags, as classes, and sets up the experts.

    They are then solved again for each tag's presence, and the classes' read-out goes unused.
    """

    held_out: Floats  # (labelled, tags): each label's score from the other labels

    def logits(self, rows: Placed) -> Array:
        """Return ``(tags, rows)`` scores: the expected presence, less the tag's share."""
        return self._predict_tags(rows)[0]

    def _set_up_experts(self, tokens: Array) -> tuple[Array, Array, Array]:
        scales, noise, self._blend = super()._set_up_experts(tokens)
        return scales, noise, self._blend

    def _set_up_read_out(self, task: ClassTask, work: Work, before: Findings | None) -> None:
        super()._set_up_read_out(task, work, before)
        fit, gates = work.fit, work.gates.mean(axis=1, keepdims=True)
        marks = (task.y > 0).astype(np.float32)
        targets = (marks - task.weights @ marks / marks.shape[1])[:, None, : fit.root.shape[-1]]
        duals = fit.root.mT @ (fit.root @ targets)
        self._predict_tags = Predictor.mixing(self._predict.kernels, self._blend, duals, gates)
        held_out = targets - duals / fit.precision[..., None]
        self.held_out = np.tensordot(gates[0, 0], held_out[0], 1)


class _TagBlend(blend.Blend):
    """Tags that every labelled row has, or none has, get a constant probability.

    Attributes
    ----------
    typical : (rows, tags)
        The probabilities of the pool's sample or, if the labels are local, their own held out.
    """

    def __init__(
        self,
        trained: ClassifierWeights,
        space: Space,
        rows: Blocks,
        marks: Marks,
        weights: Floats,
        is_local: bool,
    ) -> None:
        weights, self._varied = weights / weights.mean(), _varied(marks)
        self._shares = (weights @ marks + 0.5) / (len(marks) + 1)
        if not len(self._varied):
            self.typical = self.chances(rows)
            return
        marks = marks[:, self._varied]
        is_bare = ~marks.any(axis=1)
        members = np.c_[marks, is_bare] if is_bare.any() else marks
        members = members / members.sum(axis=1, keepdims=True)
        self._space, self._place, self._n_classes = space, blend.Placer(space, rows), len(members.T)
        labelled = self._place(rows)
        sample = self._place.sample(labelled, is_local)
        task = ClassTask.single(space, labelled, members, weights, sample)
        self._round = last = _TagRound.fit_all(trained.architecture, trained.weights, task)[-1]
        self._step = int(np.clip(2**17 // len(rows), 128, 1024))
        held_out = last.held_out[:, : marks.shape[1]]
        self._calibration = _Calibration.fit(held_out, marks, weights)
        self.typical = self._among_all(held_out if is_local else last.logits(sample)[0].T)

    def chances(self, rows: Blocks) -> Floats:
        """Return ``(rows, tags)`` probabilities."""
        return self._among_all(self.logits(rows) if len(self._varied) else np.empty((len(rows), 0)))

    def _among_all(self, scores: Floats) -> Floats:
        chances = np.tile(self._shares.astype(np.float32), (len(scores), 1))
        if len(self._varied):
            chances[:, self._varied] = self._calibration(scores[:, : len(self._varied)])
        return chances.clip(EDGE, 1 - EDGE)


@dataclass(frozen=True)
class _Calibration:
    """One logistic regression from scores to presence. All tags share it, so rare ones borrow."""

    shares: Floats
    trust: Floats

    @classmethod
    def fit(cls, held_out: Floats, marks: Marks, weights: Floats) -> _Calibration:
        shares = (weights @ marks / len(marks)).clip(EDGE, 1 - EDGE)
        evidence, signs = _evidence(held_out, shares).reshape(-1, 3), 2.0 * marks.ravel() - 1
        weights = np.repeat(weights, len(shares))

        def loss(trust: Floats) -> tuple[float, Floats]:
            leads, change = signs * (evidence @ trust), trust - USUAL_TRUST
            slope = FIRMNESS * change - (weights * signs * expit(-leads)) @ evidence
            return FIRMNESS * change @ change / 2 + weights @ np.logaddexp(0, -leads), slope

        bounds = [(0.5, None), (None, None), (None, None)]  # a higher score never counts against
        return cls(shares, minimize(loss, USUAL_TRUST, jac=True, bounds=bounds).x)

    def __call__(self, scores: Floats) -> Floats:
        return np.asarray(expit(_evidence(scores, self.shares) @ self.trust))


def _evidence(scores: Floats, shares: Floats) -> Floats:
    """Return ``(rows, tags, 3)``: the score in the tag's deviations, its log odds, and one."""
    deviations = np.arcsinh(scores / np.sqrt(shares * (1 - shares)))
    return np.stack(np.broadcast_arrays(deviations, logit(shares), 1.0), axis=-1)


def _thresholds(chances: Floats) -> Floats:
    """Steer between the threshold that is best for micro F1, and each tag's own for macro F1.

    The threshold that gives the best F1 is half of that F1 (Lipton et al., 2014).
    """
    return np.asarray(np.sqrt(_best_f1(chances.reshape(-1, 1)) * _best_f1(chances)) / 2)


def _best_f1(chances: Floats) -> Floats:
    """Return each column's highest expected F1 over all thresholds."""
    found = np.sort(chances, axis=0)[::-1].cumsum(axis=0, dtype=float)
    predicted = np.arange(1, len(found) + 1)[:, None]
    return np.asarray((2 * found / (predicted + found[-1])).max(axis=0))


def _varied(marks: Marks) -> Positions:
    return np.flatnonzero(marks.any(axis=0) & ~marks.all(axis=0))
