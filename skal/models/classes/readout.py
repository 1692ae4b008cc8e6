"""Turn the experts' scores into calibrated logits. Shapes leave out a leading axis of tasks."""

from skal._arrays import Array, namespace
from skal.models.architecture import Layers, bounded, softmax
from skal.models.classes.task import ClassTask
from skal.policy.layers import relu

ABSENT = -1e4  # the logit of a class with no label


class ReadOut:
    """Sets its scales and each class's offsets from how the pool's sample scores.

    Parameters
    ----------
    slots : list of int
        Which of the architecture's experts the task has.
    context, tokens : (width,) and (experts, width)
        What the network knows of the task, and of each expert.
    scores, masses : (classes, scores, rows) and (experts, rows)
        Of the sample. A mass is the sum of an expert's smooth kernel over the labelled rows.
    """

    def __init__(
        self,
        layers: Layers,
        task: ClassTask,
        slots: list[int],
        context: Array,
        tokens: Array,
        scores: Array,
        masses: Array,
    ) -> None:
        xp, self._layers, self._slots = namespace(scores), layers, slots
        self._scale = 1 / xp.sqrt(xp.sum(xp.mean(scores * scores, axis=-1), axis=1) + 1e-3)
        lean = xp.mean(scores, axis=-1) * self._scale[:, None]  # (classes, scores)
        tilt = xp.sum(lean * lean, axis=1)
        overall = (context, xp.mean(tokens, axis=1), xp.log(self._scale) - 1, tilt)
        self.context = context = relu(layers("verdict", *overall))
        classes = layers("class", task.class_features, lean * xp.sqrt(task.n_classes)[..., None])
        classes = relu(classes + layers("class.task", context)[:, None])
        self._class_input = layers("class.score", classes)[..., None]
        self._row_input = layers("row.task", context)[..., None]
        self._sharpness = xp.exp(bounded(layers("output.sharpness", context), 4))[..., None] / 2
        self._offset = (1 - task.present[..., None]) * ABSENT

        # Picked labels are no fair sample of the classes, but the pool is.
        logits = self(scores, masses)
        guesses = softmax(logits, axis=1)
        share, won = xp.mean(guesses, axis=-1), xp.mean(softmax(4 * logits, axis=1), axis=-1)
        purity = xp.mean(guesses * guesses, axis=-1) / (share + 1e-4)
        seen = [xp.log(part * task.n_classes + 0.02) for part in (share, won)]
        hidden = relu(layers("prior", classes, xp.stack([*seen, purity], axis=-1)))
        correction = layers("output.prior", hidden)
        self._offset, self.sample_logits = self._offset + correction, logits + correction

    def __call__(self, scores: Array, masses: Array) -> Array:
        """Return ``(classes, rows)``: scores weighed for each row, plus a learned correction."""
        xp, layers = namespace(scores), self._layers
        scores = scores * self._scale[:, None, :, None]
        best = xp.max(scores, axis=1)
        local = xp.concat([xp.log(masses + 0.01) / 2, best], axis=1)
        reads = [*self._slots, *range(-best.shape[1], 0)]
        row = relu(layers.matrix("row")[:, reads] @ local + self._row_input)
        trust = self._sharpness * xp.exp(bounded(layers.matrix("output.row") @ row, 3))
        inputs = xp.concat([scores, (scores - best[:, None]).clip(-1, None) * 2], axis=2)
        hidden = layers.matrix("score") @ inputs
        hidden += self._class_input
        learned = (layers.matrix("output.score") @ relu(hidden))[:, :, 0]
        return xp.sum(scores * trust[:, None], axis=2) + learned + self._offset
