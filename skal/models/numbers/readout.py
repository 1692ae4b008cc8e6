"""Turn the experts' guesses into a mean and its spreads. Shapes leave out an axis of tasks."""

from skal._arrays import Array, as_float, namespace, positions
from skal.models.architecture import N_ADJUSTMENTS, N_NEARBY, N_PLACE, Layers, bounded, softmax
from skal.models.network import Work
from skal.models.numbers.task import NumberTask
from skal.policy.layers import relu


class NumberReadOut:
    """Mixes the guesses for each row, by how they fared on the labels and by where the row lies.

    Parameters
    ----------
    slots : list of int
        Which of the architecture's experts the task has.
    held_out : (guesses, labelled)
        For each label that was fitted, from the others.
    gap : (1,)
        Of the logarithm.
    guesses, nearby : (guesses, rows) and (N_NEARBY, experts, rows)
        Of the sample.
    """

    def __init__(
        self,
        layers: Layers,
        task: NumberTask,
        slots: list[int],
        work: Work,
        held_out: Array,
        gap: Array,
        guesses: Array,
        nearby: Array,
    ) -> None:
        xp, n_guesses = namespace(guesses), guesses.shape[1]
        y = task.y.mT[..., : held_out.shape[-1]]
        guess = xp.mean(held_out, axis=1, keepdims=True)
        self._ends = [end[..., None] for end in task.ends]
        self._error = xp.sqrt(xp.mean((y - guess) ** 2, axis=-1, keepdims=True) + 1e-4)
        facts = [*task.ends, xp.log(gap), *_describe_errors(y[:, 0], guess[:, 0])]
        facts += [*_describe_sample(xp.mean(guesses, axis=1)), _crowding(work.fit.smooth)]
        known = work.context, xp.mean(work.experts, axis=1), *_compare(y - held_out), *facts
        self.context = context = relu(layers("verdict", *known))

        n_slots = layers.matrix("output.place").shape[0] - n_guesses - N_ADJUSTMENTS
        reads = [part * n_slots + slot for part in range(N_NEARBY) for slot in slots]
        self._first = layers.matrix("place")[:, [*reads, *range(-n_guesses - N_PLACE, 0)]]
        self._first_input = layers("place.task", context)[..., None]
        self._second = layers.matrix("place.mixed")
        writes = [*range(n_guesses), *(n_guesses + slot for slot in slots)]
        writes += range(-N_ADJUSTMENTS, 0)
        self._last = layers.matrix("output.place")[writes]
        index = positions(len(writes), y)
        # The means of nearby labels start with little say.
        start = -4 * as_float((index >= n_guesses) & (index < n_guesses + len(slots)))
        self._last_input = (layers("output.task", context)[:, writes] + start)[..., None]
        self.sample_means = self(guesses, nearby)[:, 0]

    def __call__(self, guesses: Array, nearby: Array) -> Array:
        """Return ``(3, rows)``: the mean, and the spreads below and above it."""
        xp, error, (least, most) = namespace(guesses), self._error, self._ends
        mass, local_mean, local_error, remoteness = xp.unstack(nearby, axis=1)
        guess = xp.mean(guesses, axis=1, keepdims=True)
        leads = (guesses - guess) / error
        inputs = [
            xp.log(mass) / 2,
            xp.asinh(local_mean - guess),
            xp.log(local_error / error + 0.05),
        ]
        inputs += [xp.log(remoteness + 0.1) / 2, xp.asinh(2 * leads), xp.asinh(guess)]
        inputs += [xp.tanh((guess - least) / error), xp.tanh((most - guess) / error)]
        inputs.append(xp.log(xp.mean(leads * leads, axis=1, keepdims=True) + 0.01) / 2 + 1)
        hidden = relu(self._first @ xp.concat(inputs, axis=1) + self._first_input)
        outputs = self._last @ (hidden + relu(self._second @ hidden)) + self._last_input

        trust = softmax(outputs[:, :-N_ADJUSTMENTS], axis=1)
        mean = xp.sum(trust * xp.concat([guesses, local_mean], axis=1), axis=1, keepdims=True)
        adjustments = bounded(outputs[:, -N_ADJUSTMENTS:, None], 4)
        gain, shift, room_below, room_above, below, above = xp.unstack(adjustments, axis=1)
        mean = mean + error * (gain * xp.tanh(mean / 2) + shift / 2)
        # Beyond the labels, the mean levels off; how soon is learned.
        inside = xp.minimum(xp.maximum(mean, least), most)
        room = xp.exp(xp.where(mean < least, room_below, room_above) / 1.5)
        mean = inside + bounded(mean - inside, room)
        return xp.concat([mean, error * xp.exp(below), error * xp.exp(above)], axis=1)


def _compare(errors: Array) -> list[Array]:
    """Say how far each guess's ``(guesses, labelled)`` errors are above those of the others."""
    xp, size = namespace(errors), errors.shape[-1]
    squared = xp.log(xp.mean(errors * errors, axis=-1) + 1e-4)
    absolute = xp.log(xp.mean(xp.abs(errors), axis=-1) + 1e-2)
    squared, absolute = (one - xp.mean(one, axis=1, keepdims=True) for one in (squared, absolute))
    return [xp.asinh(4 * squared), xp.asinh(squared * size / 4), xp.asinh(absolute * size**0.5)]


def _describe_errors(y: Array, guess: Array) -> list[Array]:
    """Return the errors' size, tails and skew, and how they and their size go with the guess."""
    xp, errors = namespace(y), y - guess
    size = xp.sqrt(xp.mean(errors * errors, axis=1, keepdims=True) + 1e-4)
    errors, guess = errors / size, guess - xp.mean(guess, axis=1, keepdims=True)
    guess = guess / xp.sqrt(xp.mean(guess * guess, axis=1, keepdims=True) + 1e-3)
    parts = [4 * (0.8 - xp.abs(errors)), errors**3, 3 * errors * guess, 3 * xp.abs(errors) * guess]
    return [xp.log(size) + 0.5, *(xp.asinh(xp.mean(one, axis=1, keepdims=True)) for one in parts)]


def _describe_sample(guess: Array) -> list[Array]:
    """Return the mean and the log spread of the pool's guesses. Picked labels may differ."""
    xp = namespace(guess)
    mean = xp.mean(guess, axis=1, keepdims=True)
    spread = xp.log(xp.mean((guess - mean) ** 2, axis=1, keepdims=True) + 0.01) / 2
    return [xp.asinh(2 * mean), spread + 0.5]


def _crowding(smooth: Array) -> Array:
    """Return the mean log total of the smooth kernels at a label, over the other labels."""
    xp = namespace(smooth)
    masses = (xp.sum(smooth, axis=-1) - 1).clip(0, None) + 0.01
    return xp.mean(xp.log(masses), axis=(1, 2))[:, None] / 2
