"""The network that sets up the experts for a task, and turns their predictions into logits.

It works in two rounds. The first has one expert for each view, and weighs columns by how their
means differ between classes. The second also reads what the first found: how each column would
change the evidence, which labels were hard, and how the unlabelled rows fell into classes.

All arrays have a leading axis of tasks, which shapes here leave out.
"""

from dataclasses import dataclass, replace
from functools import cached_property

from skal._arrays import Array, as_float, namespace, positions
from skal.models.experts import Kernels, Placed, Predictor, Solution, column_evidence, solve
from skal.models.space import N_FACTS, N_TRAITS, VIEWS, spans_of
from skal.policy.layers import Weights, dense, dense_shapes, relu

ABSENT = -1e4  # the logit of a class with no label
LEAST_NOISE = 0.004
N_TASK, N_CONTRAST, N_EVIDENCE, N_LABEL, N_SCORE, N_CLASS = N_FACTS + 5, 10, 8, 7, 7, 3
N_PROTOTYPES, N_KEYS = 2, 4


@dataclass(frozen=True)
class Architecture:
    """The sizes of the network.

    Attributes
    ----------
    experts : tuple of str
        The view of each expert in the last round. A star marks a sharp kernel.
    n_scouting : int
        Rounds before the last.
    n_heads : int
        Mixtures of the experts that are computed for every row.
    width, column_width, row_width : int
        Hidden units for the task and its experts, for each column, and for each row and class.
    """

    experts: tuple[str, ...] = (
        *("standard", "standard*", "ranks", "waves*"),
        *("components", "components*", "smoothed", "graph*"),
    )
    n_scouting: int = 1
    n_heads: int = 4
    width: int = 96
    column_width: int = 48
    row_width: int = 24

    @property
    def rounds(self) -> list[tuple[str, ...]]:
        """The experts of each round."""
        return [VIEWS] * self.n_scouting + [self.experts]

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of every array of weights."""
        wide, narrow, row = self.width, self.column_width, self.row_width
        layers: dict[str, tuple[int, int]] = {}
        for index, experts in enumerate(self.rounds):
            count, is_later = len(experts), index > 0
            n_scores = self.n_heads + N_PROTOTYPES * is_later
            sizes = {
                "task": (wide, N_TASK + wide * is_later),
                "column": (narrow, N_TRAITS + N_CONTRAST + (N_EVIDENCE + narrow) * is_later),
                "column.task": (narrow, wide),
                "column.view": (narrow, 2 * narrow),
                "column.mixed": (narrow, narrow),
                "output.column": (count + N_PROTOTYPES, narrow),
                "expert": (wide, count + 2 * narrow + wide * is_later),
                "expert.all": (wide, 2 * wide),
                "expert.mixed": (wide, wide),
                "output.expert": (2 + 3 * N_KEYS + 2 * count + 2, wide),
                "label": (narrow, N_CLASS - 1 + N_LABEL * is_later),
                "label.task": (narrow, wide),
                "output.label": (count + 1, narrow),
                "judge": (wide, wide + 3 * N_SCORE),
                "judge.all": (wide, 2 * wide),
                "judge.mixed": (wide, wide),
                "output.gate": (self.n_heads, wide),
                "verdict": (wide, 2 * wide + 2 * n_scores),
                "class": (narrow, N_CLASS - 1 + n_scores),
                "class.task": (narrow, wide),
                "class.score": (row, narrow),
                "row": (row, count + n_scores),
                "row.task": (row, wide),
                "output.row": (n_scores, row),
                "output.sharpness": (n_scores, wide),
                "score": (row, 2 * n_scores),
                "output.score": (1, row),
                "prior": (narrow, narrow + 3),
                "output.prior": (1, narrow),
            }
            for is_broad in (False, True):
                layers |= {_full_name(name, index, is_broad): size for name, size in sizes.items()}
        return dense_shapes(layers)


@dataclass(frozen=True)
class Task:
    """Labelled rows and a sample of their pool, both placed in the pool's space."""

    widths: dict[str, int]  # of each view, in order
    traits: Array  # (columns, N_TRAITS)
    facts: Array  # (N_FACTS,)
    labelled: Placed
    members: Array  # (labelled, classes), one-hot
    weights: Array  # (labelled,), with a mean of one
    sample: Placed

    @cached_property
    def counts(self) -> Array:
        """The ``(classes,)`` weighted numbers of labels."""
        return (self.weights[:, None] @ self.members)[:, 0]

    @cached_property
    def present(self) -> Array:
        """One for each class that has a label. A batch of tasks is padded with others."""
        return as_float(self.counts > 0)

    @cached_property
    def n_classes(self) -> Array:
        """The ``(1,)`` number of classes that have a label."""
        return namespace(self.present).sum(self.present, axis=-1, keepdims=True)

    @cached_property
    def in_view(self) -> Array:
        """``(views, columns)``: one where a column that varies belongs to one of `VIEWS`."""
        return (self.traits[..., -len(VIEWS) :] * as_float(self.traits[..., :1] > 0)).mT

    @cached_property
    def class_features(self) -> Array:
        """``(classes, 2)``: the log of each class's labels, and of their ratio to an even share."""
        xp, size = namespace(self.counts), self.members.shape[1]
        even = xp.log((self.counts + 0.5) / (size / self.n_classes + 0.5))
        return xp.stack([xp.log(self.counts + 0.5) / 2 - 1, even], axis=-1)

    @cached_property
    def summary(self) -> Array:
        """``(N_TASK,)``: the pool's facts, and the labels' number, classes and balance."""
        xp, size = namespace(self.counts), self.members.shape[1]
        log_size = xp.log(size + 0 * self.n_classes)
        evenness = xp.sum((self.counts / size) ** 2, axis=-1, keepdims=True) * self.n_classes
        singles = xp.sum(as_float(xp.sum(self.members, axis=1) == 1), axis=-1, keepdims=True)
        more = [log_size - 3.5, xp.log(self.n_classes) - 1, 2 * xp.log(evenness)]
        more += [3 * singles / size, as_float(self.n_classes == 2)]
        return xp.concat([self.facts, *more], axis=-1)

    @cached_property
    def contrasts(self) -> Array:
        """``(columns, N_CONTRAST)``: how far classes differ in each column, and in its size."""
        xp, columns = namespace(self.counts), self.labelled.columns
        mean = xp.mean(columns, axis=1)
        spread = xp.mean(columns * columns, axis=1) - mean * mean
        features = [xp.abs(mean), xp.log(spread.clip(0, None) + 0.05)]
        for values in (columns, xp.abs(columns)):
            explained, largest = _explained(values, self.members)
            chance = (self.n_classes - 1 + 1e-3) / columns.shape[1]
            excess = (explained - chance) / (1.05 - chance)
            surprise = (explained / chance - 1) * xp.sqrt(self.n_classes - 1 + 1e-3)
            features += [2 * excess, xp.asinh(surprise) / 2, 2 * xp.sqrt(largest + 1e-4)]
            features.append(xp.log((explained + 0.002) / (chance + 0.002)) / 2)
        return xp.stack(features, axis=-1)


@dataclass(frozen=True)
class Findings:
    """What one round hands to the next."""

    task: Array  # (width,)
    experts: dict[str, Array]  # (width,) for each view
    columns: Array  # (columns, column_width + N_EVIDENCE)
    labels: Array  # (labelled, N_LABEL)
    centres: Array  # (classes, columns): each class's mean, with the pool's help


class _Layers:
    """The layers of one round."""

    def __init__(self, weights: Weights, index: int, task: Task) -> None:
        self._weights, self._place = weights, (index, "smoothed" in task.widths)

    def __call__(self, name: str, *inputs: Array) -> Array:
        """Apply a layer to the last axis of its inputs, which are joined."""
        values = inputs[0] if len(inputs) == 1 else namespace(inputs[0]).concat(inputs, axis=-1)
        return dense(self._weights, _full_name(name, *self._place), values)

    def matrix(self, name: str) -> Array:
        """Return a layer's ``(outputs, inputs)``, for arrays whose last axis is rows."""
        return self._weights[f"{_full_name(name, *self._place)}.weight"]


def _full_name(layer: str, index: int, is_broad: bool) -> str:
    """Tables and broad rows, such as embeddings, share all layers but those that give outputs."""
    return f"{layer}.{index}{'.broad' if is_broad and layer.startswith('output') else ''}"


class Round:
    """Experts fitted to a task, and all that turns their predictions into logits."""

    def __init__(
        self,
        layers: _Layers,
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
        boosts = (
            xp.exp(_bounded(layers("output.column", hidden), 7)).mT * task.traits[:, None, :, 0]
        )
        tokens = self._describe_experts(pooled, context, before)
        weights = _shares(boosts[:, self._slots] * task.in_view[:, self._view_codes])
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
        self._prototypes = before and _prototypes(
            _shares(boosts[:, -N_PROTOTYPES:]), before.centres
        )
        context = self._calibrate(task, context, tokens)
        self._work: tuple[Array, ...] | None = (context, tokens, hidden, fit, gates)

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
        xp, (context, tokens, hidden, fit, gates) = namespace(task.members), self._work
        guesses = _softmax(self._sample_logits, axis=1).mT  # (rows, classes)
        explained, largest = _explained(task.sample.columns, guesses)
        pool = [2 * explained, xp.log(explained + 1e-3) / 3 + 1, 2 * xp.sqrt(largest + 1e-4)]
        evidence = column_evidence(self._predict.kernels, fit, (task.n_classes - 1).clip(1, None))
        columns = xp.concat([hidden, evidence, xp.stack(pool, axis=-1)], axis=-1)

        scores = xp.sum(fit.held_out * xp.mean(gates, axis=1)[..., None, None], axis=1)
        if scores.shape[1] < task.members.shape[1]:
            unseen = self._scores(task.labelled[scores.shape[1] :])[0][:, :, : gates.shape[1]]
            scores = xp.concat([scores, xp.mean(unseen, axis=2).mT], axis=1)
        own, rival = _own_and_rival(scores, task.members, task.present)
        lead = own - rival
        usual = xp.sqrt(xp.mean(lead * lead, axis=1, keepdims=True) + 1e-4)
        share = xp.log(xp.mean(guesses, axis=1) * task.n_classes + 0.02)
        right = xp.mean(xp.tanh(8 * lead), axis=1, keepdims=True) + 0 * lead
        varying = _shares(xp.sum(task.in_view, axis=1))[..., None]
        size = xp.log((task.labelled.columns**2 @ varying)[..., 0] + 0.1)
        of_class = (task.members @ share[..., None])[..., 0]
        labels = [2 * own, 2 * rival, xp.tanh(8 * lead), lead / usual, of_class, right, size]

        sure = guesses * guesses
        totals = sure.mT @ task.sample.columns + task.members.mT @ task.labelled.columns
        centres = totals / (xp.sum(sure, axis=1) + xp.sum(task.members, axis=1) + 1e-3)[..., None]
        by_view = dict(zip(self._views, xp.unstack(tokens, axis=1), strict=True))
        return Findings(context, by_view, columns, xp.asinh(xp.stack(labels, axis=-1)), centres)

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
        kept = [*slots, *(count + slot for slot in slots), 2 * count, 2 * count + 1]
        kernel, expert = positions(len(kept), tokens), positions(len(slots), tokens)[:, None]
        home = 4 * as_float(kernel == expert) + 2.5 * as_float(kernel == expert + len(slots))
        home = home + 2.5 * as_float(kernel >= 2 * len(slots))
        blend = _softmax(home + query @ keys.mT + outputs[..., 2 + 3 * N_KEYS :][..., kept], -1)
        return xp.exp(_bounded(outputs[..., 0], 4.5)) / 2, outputs[..., 1] - 2, blend

    def _weigh_labels(
        self, task: Task, context: Array, log_noise: Array, before: Findings | None
    ) -> tuple[Array, Array]:
        """Return ``(experts, labelled)`` noise, and ``(labelled, classes)`` centred targets."""
        xp, layers = namespace(context), self._layers
        inputs = [task.members @ task.class_features, *([before.labels] if before else [])]
        hidden = relu(layers("label", *inputs) + layers("label.task", context)[:, None])
        outputs = layers("output.label", hidden)
        noise = xp.exp(_bounded(log_noise[..., None] + outputs.mT[:, self._slots], 7))
        targets = task.members - (task.present / task.n_classes)[:, None]
        targets = targets * xp.exp(_bounded(outputs[..., -1:], 1.5))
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
        return tokens, _softmax(2 * layers("output.gate", tokens).mT, axis=-1)

    def _calibrate(self, task: Task, context: Array, tokens: Array) -> Array:
        """Set the read-out's scales and each class's offsets, from the scores of the sample."""
        xp, layers = namespace(tokens), self._layers
        scores, masses = self._scores(task.sample)
        self._scale = 1 / xp.sqrt(xp.sum(xp.mean(scores * scores, axis=-1), axis=1) + 1e-3)
        lean = xp.mean(scores, axis=-1) * self._scale[:, None]  # (classes, scores)
        tilt = xp.sum(lean * lean, axis=1)
        overall = (context, xp.mean(tokens, axis=1), xp.log(self._scale) - 1, tilt)
        context = relu(layers("verdict", *overall))
        classes = layers("class", task.class_features, lean * xp.sqrt(task.n_classes)[..., None])
        classes = relu(classes + layers("class.task", context)[:, None])
        self._class_input = layers("class.score", classes)[..., None]
        self._row_input = layers("row.task", context)[..., None]
        self._sharpness = xp.exp(_bounded(layers("output.sharpness", context), 4))[..., None] / 2
        self._offset = (1 - task.present[..., None]) * ABSENT

        # Picked labels are no fair sample of the classes, but the pool is.
        logits = self._read_out(scores, masses)
        guesses = _softmax(logits, axis=1)
        share, won = xp.mean(guesses, axis=-1), xp.mean(_softmax(4 * logits, axis=1), axis=-1)
        purity = xp.mean(guesses * guesses, axis=-1) / (share + 1e-4)
        seen = [xp.log(part * task.n_classes + 0.02) for part in (share, won)]
        hidden = relu(layers("prior", classes, xp.stack([*seen, purity], axis=-1)))
        correction = layers("output.prior", hidden)
        self._offset, self._sample_logits = self._offset + correction, logits + correction
        return context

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

    def _read_out(self, scores: Array, masses: Array) -> Array:
        """Weigh the scores for each row, and add what a small network makes of each class's."""
        xp, layers = namespace(scores), self._layers
        scores = scores * self._scale[:, None, :, None]
        best = xp.max(scores, axis=1)
        local = xp.concat([xp.log(masses + 0.01) / 2, best], axis=1)
        reads = [*self._slots, *range(self._n_slots, self._n_slots + best.shape[1])]
        row = relu(layers.matrix("row")[:, reads] @ local + self._row_input)
        trust = self._sharpness * xp.exp(_bounded(layers.matrix("output.row") @ row, 3))
        inputs = xp.concat([scores, (scores - best[:, None]).clip(-1, None) * 2], axis=2)
        hidden = layers.matrix("score") @ inputs
        hidden += self._class_input
        learned = (layers.matrix("output.score") @ relu(hidden))[:, :, 0]
        return xp.sum(scores * trust[:, None], axis=2) + learned + self._offset


def fit_rounds(architecture: Architecture, weights: Weights, task: Task) -> list[Round]:
    """Fit each round in turn. The last is the classifier, and the others may skip some labels."""
    size, n_classes = task.members.shape[1:]
    task = replace(task, sample=task.sample[: max(384, 12 * n_classes)])
    *scouting, last = architecture.rounds
    rounds, before = [], None
    for index, experts in enumerate(scouting):
        n_labels = min(size, max(128, 8 * n_classes))
        rounds.append(Round(_Layers(weights, index, task), experts, task, before, n_labels))
        before = rounds[-1].findings(task)
    rounds.append(Round(_Layers(weights, len(scouting), task), last, task, before, size))
    return [one.forget() for one in rounds]


def _read_columns(
    layers: _Layers, task: Task, context: Array, before: Findings | None
) -> tuple[Array, Array]:
    """Return ``(columns, column_width)``, and ``(views, 2 * column_width)`` summaries of them."""
    xp = namespace(context)
    inputs = [task.traits, task.contrasts, *([before.columns] if before else [])]
    hidden = relu(layers("column", *inputs) + layers("column.task", context)[:, None])
    # The second mean is over the columns that stand out, which the first unit learns to mark.
    marked = task.in_view * xp.exp(_bounded(2 * hidden[:, None, :, 0], 10))
    pooled = xp.concat([_shares(task.in_view) @ hidden, _shares(marked) @ hidden], axis=-1)
    of_view = task.in_view.mT @ layers("column.view", pooled)
    return hidden + relu(layers("column.mixed", hidden) + of_view), pooled


def _explained(columns: Array, members: Array) -> tuple[Array, Array]:
    """Return the share of each column's variance that classes explain: all, and the best one."""
    xp = namespace(columns)
    centred = columns - xp.mean(columns, axis=1, keepdims=True)
    between = (members.mT @ centred) ** 2 / (xp.sum(members, axis=1)[..., None] + 1e-3)
    total = xp.sum(centred * centred, axis=1) + 0.01 * columns.shape[1]
    return xp.sum(between, axis=1) / total, xp.max(between, axis=1) / total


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


def _bounded(values: Array, bound: float) -> Array:
    return bound * namespace(values).tanh(values / bound)


def _shares(weights: Array) -> Array:
    return weights / (namespace(weights).sum(weights, axis=-1, keepdims=True) + 1e-9)


def _softmax(values: Array, axis: int) -> Array:
    xp = namespace(values)
    powers = xp.exp((values - xp.max(values, axis=axis, keepdims=True)).clip(-40, None))
    return powers / xp.sum(powers, axis=axis, keepdims=True)
