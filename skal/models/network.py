"""The network that sets up the experts for a task. Subclasses turn their scores into answers.

It works in two rounds. The first has one expert for each view, and weighs columns by how they go
with the labels. The second also reads what the first found: how each column would change the
evidence, which labels were hard, and what it guessed for the unlabelled rows.

All arrays have a leading axis of tasks, which shapes here leave out.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

from skal._arrays import Array, as_float, namespace, positions
from skal.models.architecture import N_KEYS, Architecture, Layers, bounded, shares, softmax
from skal.models.experts import Kernels, Predictor, Solution, column_evidence, solve
from skal.models.space import VIEWS, spans_of
from skal.models.task import Task
from skal.policy.layers import Weights, relu

LEAST_NOISE = 0.004  # beside kernels of about one; single precision cannot factor much less


@dataclass(frozen=True)
class Review:
    """What a round made of the labels and of the pool's sample."""

    context: Array  # (width,)
    guesses: Array  # (sample, outputs), like the task's y
    labels: Array  # (labelled, N_LABEL - 1): how each label fared without its own help


@dataclass(frozen=True)
class Findings:
    """What one round hands to the next."""

    task: Array  # (width,)
    experts: dict[str, Array]  # (width,) for each view
    columns: Array  # (columns, column_width + N_EVIDENCE)
    labels: Array  # (labelled, N_LABEL)
    guesses: Array  # (sample, outputs)


@dataclass(frozen=True)
class Work:
    """A round's large arrays, which predictions do not need."""

    context: Array  # (width,)
    experts: Array  # (experts, width)
    columns: Array  # (columns, column_width)
    boosts: Array  # (metrics, columns): each expert's weights for columns, then any others
    fit: Solution
    gates: Array  # (heads, experts)


class Round[AnyTask: Task](ABC):
    """Experts fitted to a task, and all that turns their scores into answers."""

    def __init__(
        self,
        layers: Layers,
        experts: tuple[str, ...],
        task: AnyTask,
        before: Findings | None,
        n_labels: int,
    ) -> None:
        xp, self._layers = namespace(task.y), layers
        self._slots = [at for at, name in enumerate(experts) if name.rstrip("*") in task.widths]
        self._views = [experts[slot].rstrip("*") for slot in self._slots]
        self._n_slots = len(experts)
        context = relu(layers("task", task.summary, *([before.task] if before else [])))
        hidden, pooled = _read_columns(layers, task, context, before)
        boosts = xp.exp(bounded(layers("output.column", hidden), 7)).mT * task.traits[:, None, :, 0]
        tokens = self._describe_experts(pooled, context, before)
        weights = shares(boosts[:, self._slots] * task.in_view[:, self._view_codes])
        scales, noise, blend = self._set_up_experts(tokens)
        kernels = Kernels(
            task.labelled.columns[:, :n_labels],
            [spans_of(task.widths)[view] for view in self._views],
            [experts[slot].endswith("*") for slot in self._slots],
            weights,
            scales,
        )
        noise, of_labels = self._weigh_labels(task, context, noise, before)
        targets = self._targets(task, context, of_labels)[:, :n_labels]
        words = (
            None if task.labelled.words is None else task.labelled.words[:, :n_labels, :n_labels]
        )
        fit = solve(kernels, words, blend, noise[..., :n_labels], targets)
        tokens, gates = self._judge_experts(tokens, fit, self._merits(task, fit))
        self._predict = Predictor.mixing(kernels, blend, fit.duals, gates)
        self._work: Work | None = Work(context, tokens, hidden, boosts, fit, gates)
        self._set_up_read_out(task, self._work, before)

    @classmethod
    def fit_all(cls, architecture: Architecture, weights: Weights, task: AnyTask) -> list[Self]:
        """Fit each round in turn. The last is the model, and the others may skip some labels."""
        size, (n_scouted, n_sample) = task.y.shape[1], task.limits
        task = replace(task, sample=task.sample[:n_sample])
        rounds, before = [], None
        for index, experts in enumerate(architecture.rounds):
            is_scouting = index < architecture.n_scouting
            layers = Layers(weights, index, task.is_broad)
            one = cls(layers, experts, task, before, min(size, n_scouted) if is_scouting else size)
            before = one._findings(task) if is_scouting else None
            one._work = None
            rounds.append(one)
        return rounds

    @abstractmethod
    def _targets(self, task: AnyTask, context: Array, of_labels: Array) -> Array:
        """Return the ``(labelled, outputs)`` numbers that the experts fit, centred on zero."""

    @abstractmethod
    def _merits(self, task: AnyTask, fit: Solution) -> list[Array]:
        """Return three ``(experts,)`` measures of how good the leave-one-out predictions are."""

    @abstractmethod
    def _set_up_read_out(self, task: AnyTask, work: Work, before: Findings | None) -> None:
        """Keep whatever turns the fitted experts' scores into answers."""

    @abstractmethod
    def _review(self, task: AnyTask, work: Work) -> Review:
        """Say what the next round should know of the labels and the sample."""

    def _findings(self, task: AnyTask) -> Findings:
        """Sum up this round for the next. It must have one expert for each view."""
        assert self._work is not None
        xp, work, review = namespace(task.y), self._work, self._review(task, self._work)
        explained, largest = task.explained(task.sample.columns, review.guesses)
        pool = [2 * explained, xp.log(explained + 1e-3) / 3 + 1, 2 * xp.sqrt(largest + 1e-4)]
        evidence = column_evidence(self._predict.kernels, work.fit, task.freedom.clip(1, None))
        columns = xp.concat([work.columns, evidence, xp.stack(pool, axis=-1)], axis=-1)
        varying = shares(xp.sum(task.in_view, axis=1))[..., None]
        size = xp.log(task.labelled.columns**2 @ varying + 0.1)
        labels = xp.asinh(xp.concat([review.labels, size], axis=-1))
        by_view = dict(zip(self._views, xp.unstack(work.experts, axis=1), strict=True))
        return Findings(review.context, by_view, columns, labels, review.guesses)

    @property
    def _view_codes(self) -> list[int]:
        return [VIEWS.index(view) for view in self._views]

    def _describe_experts(self, pooled: Array, context: Array, before: Findings | None) -> Array:
        """Return ``(experts, width)``, from each one's view and from what the others have."""
        xp, layers = namespace(pooled), self._layers
        slots = positions(self._n_slots, pooled)
        inputs = [pooled[:, self._view_codes]]
        inputs.append(as_float(slots[self._slots, None] == slots) + 0 * inputs[0][..., :1])
        if before:
            inputs.append(xp.stack([before.experts[view] for view in self._views], axis=1))
        tokens = relu(layers("expert", *inputs))
        shared = layers("expert.all", xp.mean(tokens, axis=1), context)[:, None]
        return tokens + relu(layers("expert.mixed", tokens) + shared)

    def _set_up_experts(self, tokens: Array) -> tuple[Array, Array, Array]:
        """Return each expert's kernel scale, its log noise, and its blend of all the kernels."""
        xp, slots, count = namespace(tokens), self._slots, self._n_slots
        outputs = self._layers("output.expert", tokens)
        query, smooth_key, linear_key = (
            outputs[..., 2 + N_KEYS * part : 2 + N_KEYS * (part + 1)] for part in range(3)
        )
        keys = xp.concat([smooth_key, linear_key, 0 * query[:, :1], 0 * query[:, :1]], axis=1)
        # An expert starts from its own two kernels, the words and the constant.
        kept = [*slots, *(count + slot for slot in slots), 2 * count, 2 * count + 1]
        kernel, expert = positions(len(kept), tokens), positions(len(slots), tokens)[:, None]
        home = 4 * as_float(kernel == expert) + 2.5 * as_float(kernel == expert + len(slots))
        home = home + 2.5 * as_float(kernel >= 2 * len(slots))
        blend = softmax(home + query @ keys.mT + outputs[..., 2 + 3 * N_KEYS :][..., kept], -1)
        return xp.exp(bounded(outputs[..., 0], 4.5)) / 2, outputs[..., 1] - 2, blend

    def _weigh_labels(
        self, task: AnyTask, context: Array, log_noise: Array, before: Findings | None
    ) -> tuple[Array, Array]:
        """Return ``(experts, labelled)`` noise, and all the network's outputs for each label."""
        xp, layers = namespace(context), self._layers
        inputs = [task.label_features, *([before.labels] if before else [])]
        hidden = relu(layers("label", *inputs) + layers("label.task", context)[:, None])
        outputs = layers("output.label", hidden)
        noise = xp.exp(bounded(log_noise[..., None] + outputs.mT[:, self._slots], 7))
        return noise / task.weights[:, None] + LEAST_NOISE, outputs

    def _judge_experts(
        self, tokens: Array, fit: Solution, merits: list[Array]
    ) -> tuple[Array, Array]:
        """Read the evidence and leave-one-out errors. Return new tokens, and the heads' gates."""
        xp, layers = namespace(tokens), self._layers
        errors, size = fit.duals / fit.precision[..., None], fit.duals.shape[2]
        scores = [
            (xp.log(fit.energy) + fit.log_determinant) / 2,
            xp.log(xp.mean(xp.sum(errors * errors, axis=-1), axis=-1) + 1e-3) / 2,
            *merits,
            xp.log(fit.energy) / 4,
            xp.mean(xp.log(fit.precision), axis=-1) / 4,
        ]
        score = xp.stack(scores, axis=-1)
        ahead = score - xp.mean(score, axis=1, keepdims=True)
        inputs = (2 * score, xp.asinh(ahead * size**0.5), xp.asinh(ahead * size / 4))
        tokens = relu(layers("judge", tokens, *inputs))
        shared = layers("judge.all", xp.mean(tokens, axis=1), xp.max(tokens, axis=1))[:, None]
        tokens = tokens + relu(layers("judge.mixed", tokens) + shared)
        return tokens, softmax(2 * layers("output.gate", tokens).mT, axis=-1)


def _read_columns(
    layers: Layers, task: Task, context: Array, before: Findings | None
) -> tuple[Array, Array]:
    """Return ``(columns, column_width)``, and ``(views, 2 * column_width)`` summaries of them."""
    xp = namespace(context)
    inputs = [task.traits, task.contrasts, *([before.columns] if before else [])]
    hidden = relu(layers("column", *inputs) + layers("column.task", context)[:, None])
    # The second mean is over the columns that stand out, which the first unit learns to mark.
    marked = task.in_view * xp.exp(bounded(2 * hidden[:, None, :, 0], 10))
    pooled = xp.concat([shares(task.in_view) @ hidden, shares(marked) @ hidden], axis=-1)
    of_view = task.in_view.mT @ layers("column.view", pooled)
    return hidden + relu(layers("column.mixed", hidden) + of_view), pooled
