"""The network that sets up the experts for a task, and turns their predictions into logits.

It works in two rounds. The first has one expert for each view, and weighs columns by how their
means differ between classes. The second also reads what the first found: how each column would
change the evidence, which labels were hard, and how the unlabelled rows fell into classes.

All arrays have a leading axis of tasks, which shapes here leave out.
"""

from dataclasses import dataclass, replace

from skal._arrays import Array, as_float, namespace, positions
from skal.models.architecture import (
    N_KEYS,
    N_PROTOTYPES,
    Architecture,
    Layers,
    bounded,
    shares,
    softmax,
)
from skal.models.experts import Kernels, Placed, Predictor, Solution, column_evidence, solve
from skal.models.readout import ReadOut
from skal.models.space import VIEWS, spans_of
from skal.models.task import Task, explained_variance
from skal.policy.layers import Weights, relu

LEAST_NOISE = 0.004  # beside kernels of about one; single precision cannot factor much less


@dataclass(frozen=True)
class Findings:
    """What one round hands to the next."""

    task: Array  # (width,)
    experts: dict[str, Array]  # (width,) for each view
    columns: Array  # (columns, column_width + N_EVIDENCE)
    labels: Array  # (labelled, N_LABEL)
    centres: Array  # (classes, columns): each class's mean, with the pool's help


class Round:
    """Experts fitted to a task, and all that turns their predictions into logits."""

    def __init__(
        self,
        layers: Layers,
        experts: tuple[str, ...],
        task: Task,
        before: Findings | None,
        n_labels: int,
    ) -> None:
        xp = namespace(task.members)
        self._layers, self._present = layers, task.present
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
        noise, targets = self._weigh_labels(task, context, noise, before)
        words = (
            None if task.labelled.words is None else task.labelled.words[:, :n_labels, :n_labels]
        )
        fit = solve(kernels, words, blend, noise[..., :n_labels], targets[:, :n_labels])
        tokens, gates = self._judge_experts(tokens, fit, task.members[:, :n_labels])
        self._predict = Predictor.mixing(kernels, blend, fit.duals, gates)
        self._prototypes = before and _prototypes(shares(boosts[:, -N_PROTOTYPES:]), before.centres)
        sample = self._scores(task.sample)
        self._read_out = ReadOut(layers, task, self._slots, context, tokens, *sample)
        self._work: tuple[Array, Array, Solution, Array] | None = (tokens, hidden, fit, gates)

    def logits(self, rows: Placed) -> Array:
        """Return ``(classes, rows)``."""
        return self._read_out(*self._scores(rows))

    def forget(self) -> "Round":
        """Drop the large arrays that only `findings` needs."""
        self._work = None
        return self

    def findings(self, task: Task) -> Findings:
        """Sum up this round for the next. It must have one expert for each view."""
        assert self._work is not None
        xp, (tokens, hidden, fit, gates) = namespace(task.members), self._work
        guesses = softmax(self._read_out.sample_logits, axis=1).mT  # (rows, classes)
        explained, largest = explained_variance(task.sample.columns, guesses)
        pool = [2 * explained, xp.log(explained + 1e-3) / 3 + 1, 2 * xp.sqrt(largest + 1e-4)]
        evidence = column_evidence(self._predict.kernels, fit, (task.n_classes - 1).clip(1, None))
        columns = xp.concat([hidden, evidence, xp.stack(pool, axis=-1)], axis=-1)

        # Each label is scored without its own help: left out, or beyond those that were fitted.
        scores = xp.sum(fit.held_out * xp.mean(gates, axis=1)[..., None, None], axis=1)
        if scores.shape[1] < task.members.shape[1]:
            unseen = self._scores(task.labelled[scores.shape[1] :])[0][:, :, : gates.shape[1]]
            scores = xp.concat([scores, xp.mean(unseen, axis=2).mT], axis=1)
        own, rival = _own_and_rival(scores, task.members, task.present)
        lead = own - rival
        usual = xp.sqrt(xp.mean(lead * lead, axis=1, keepdims=True) + 1e-4)
        share = xp.log(xp.mean(guesses, axis=1) * task.n_classes + 0.02)
        right = xp.mean(xp.tanh(8 * lead), axis=1, keepdims=True) + 0 * lead
        varying = shares(xp.sum(task.in_view, axis=1))[..., None]
        size = xp.log((task.labelled.columns**2 @ varying)[..., 0] + 0.1)
        of_class = (task.members @ share[..., None])[..., 0]
        labels = [2 * own, 2 * rival, xp.tanh(8 * lead), lead / usual, of_class, right, size]

        sure = guesses * guesses
        totals = sure.mT @ task.sample.columns + task.members.mT @ task.labelled.columns
        centres = totals / (xp.sum(sure, axis=1) + xp.sum(task.members, axis=1) + 1e-3)[..., None]
        by_view = dict(zip(self._views, xp.unstack(tokens, axis=1), strict=True))
        of_labels = xp.asinh(xp.stack(labels, axis=-1))
        return Findings(self._read_out.context, by_view, columns, of_labels, centres)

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
        self, task: Task, context: Array, log_noise: Array, before: Findings | None
    ) -> tuple[Array, Array]:
        """Return ``(experts, labelled)`` noise, and ``(labelled, classes)`` centred targets."""
        xp, layers = namespace(context), self._layers
        inputs = [task.members @ task.class_features, *([before.labels] if before else [])]
        hidden = relu(layers("label", *inputs) + layers("label.task", context)[:, None])
        outputs = layers("output.label", hidden)
        noise = xp.exp(bounded(log_noise[..., None] + outputs.mT[:, self._slots], 7))
        targets = task.members - (task.present / task.n_classes)[:, None]
        targets = targets * xp.exp(bounded(outputs[..., -1:], 1.5))
        return noise / task.weights[:, None] + LEAST_NOISE, targets

    def _judge_experts(self, tokens: Array, fit: Solution, members: Array) -> tuple[Array, Array]:
        """Read the evidence and leave-one-out errors. Return new tokens, and the heads' gates."""
        xp, layers = namespace(tokens), self._layers
        own, rival = _own_and_rival(fit.held_out, members[:, None], self._present[:, None])
        lead, errors = own - rival, fit.duals / fit.precision[..., None]
        usual = xp.sqrt(xp.mean(lead * lead, axis=-1, keepdims=True) + 1e-4)
        scores = [
            (xp.log(fit.energy) + fit.log_determinant) / 2,
            xp.log(xp.mean(xp.sum(errors * errors, axis=-1), axis=-1) + 1e-3) / 2,
            xp.mean(xp.tanh(4 * lead / usual), axis=-1) / 2,
            xp.mean(lead / usual, axis=-1) / 2,
            xp.mean(lead, axis=-1),
            xp.log(fit.energy) / 4,
            xp.mean(xp.log(fit.precision), axis=-1) / 4,
        ]
        score = xp.stack(scores, axis=-1)
        ahead = score - xp.mean(score, axis=1, keepdims=True)
        size = members.shape[1]
        inputs = (2 * score, xp.asinh(ahead * size**0.5), xp.asinh(ahead * size / 4))
        tokens = relu(layers("judge", tokens, *inputs))
        shared = layers("judge.all", xp.mean(tokens, axis=1), xp.max(tokens, axis=1))[:, None]
        tokens = tokens + relu(layers("judge.mixed", tokens) + shared)
        return tokens, softmax(2 * layers("output.gate", tokens).mT, axis=-1)

    def _scores(self, rows: Placed) -> tuple[Array, Array]:
        """Return ``(classes, scores, rows)``, and the kernels' ``(experts, rows)`` totals."""
        xp = namespace(rows.columns)
        values, masses = self._predict(rows)
        shape = (*self._present.shape, -1, values.shape[-1])
        scores = xp.reshape(values, shape)
        if self._prototypes:
            slopes, offsets = self._prototypes
            present = self._present[..., None, None]
            nearness = xp.reshape(slopes @ rows.columns.mT + offsets, shape) * present
            mean = xp.sum(nearness, axis=1, keepdims=True) / xp.sum(present, axis=1, keepdims=True)
            scores = xp.concat([scores, (nearness - mean) * present], axis=2)
        return scores, masses


def fit_rounds(architecture: Architecture, weights: Weights, task: Task) -> list[Round]:
    """Fit each round in turn. The last is the classifier, and the others may skip some labels."""
    size, n_classes = task.members.shape[1:]
    task = replace(task, sample=task.sample[: max(384, 12 * n_classes)])
    *scouting, last = architecture.rounds
    rounds, before = [], None
    for index, experts in enumerate(scouting):
        n_labels = min(size, max(128, 8 * n_classes))
        rounds.append(Round(Layers(weights, index, task.is_broad), experts, task, before, n_labels))
        before = rounds[-1].findings(task)
    rounds.append(Round(Layers(weights, len(scouting), task.is_broad), last, task, before, size))
    return [one.forget() for one in rounds]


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
