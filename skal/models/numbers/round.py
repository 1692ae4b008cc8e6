"""A round of the regressor's network. Shapes leave out a leading axis of tasks."""

from skal._arrays import Array, namespace
from skal.models.architecture import bounded
from skal.models.experts import Placed, Solution
from skal.models.network import Findings, Review, Round, Work
from skal.models.numbers.readout import NumberReadOut
from skal.models.numbers.task import NumberTask

SIZE = 0.5  # the targets' standard deviation: that of two even classes, for kernels of about one


class NumberRound(Round[NumberTask]):
    """Its experts fit both the labels and their logarithm, so each head makes two guesses.

    Attributes
    ----------
    held_out : (guesses, labelled)
        For each label that was fitted, from the others.
    """

    def estimates(self, rows: Placed) -> Array:
        """Return ``(3, rows)``: the mean, and the spreads below and above it."""
        return self._read_out(*self._scores(rows))

    def _targets(self, task: NumberTask, context: Array, of_labels: Array) -> Array:
        gap = namespace(context).exp(bounded(self._layers("output.warp", context) - 0.5, 4))
        self._warp = _Logarithm(task, gap)
        return SIZE * namespace(gap).concat([task.y, self._warp.labels], axis=-1)

    def _merits(self, task: NumberTask, fit: Solution) -> list[Array]:
        xp, errors = namespace(task.y), fit.duals / fit.precision[..., None] / SIZE
        held_out, y = fit.held_out[..., 0], task.y[:, None, : errors.shape[2], 0]
        usual = xp.sqrt(xp.mean(held_out * held_out, axis=-1) + 1e-4)
        return [
            -xp.log(xp.mean(xp.abs(errors[..., 0]), axis=-1) + 0.03) / 3,
            xp.mean(held_out * y, axis=-1) / usual / 2,
            -xp.log(xp.mean(errors[..., 1] ** 2, axis=-1) + 3e-3) / 4,
        ]

    def _set_up_read_out(self, task: NumberTask, work: Work, before: Findings | None) -> None:
        xp, size = namespace(task.y), work.fit.duals.shape[2]
        by_output = xp.permute_dims(work.fit.held_out, (0, 3, 1, 2))
        held_out = work.gates[:, None] @ by_output / SIZE  # (2, heads, labelled)
        misses = held_out[:, 1] - self._warp.labels.mT[..., :size]
        self._doubt = xp.mean(misses * misses, axis=-1, keepdims=True)
        self.held_out, y = self._unwarp(held_out), task.y.mT[..., :size]
        errors = xp.abs(y - xp.mean(self.held_out, axis=1, keepdims=True))
        self._tallies = xp.concat([xp.ones_like(y), y, errors], axis=1)
        known = self._slots, work, self.held_out, self._warp.gap, *self._scores(task.sample)
        self._read_out = NumberReadOut(self._layers, task, *known)

    def _review(self, task: NumberTask, work: Work) -> Review:
        xp, guesses, y = namespace(task.y), self.held_out, task.y[..., 0]
        if guesses.shape[-1] < y.shape[-1]:  # the labels beyond those that were fitted
            unseen = self._scores(task.labelled[guesses.shape[-1] :])[0]
            guesses = xp.concat([guesses, unseen], axis=-1)
        guess = xp.mean(guesses, axis=1)
        error = xp.abs(y - guess)
        usual = xp.mean(error, axis=1, keepdims=True) + 0.01
        labels = [guess, (y - guess) / usual / 2, xp.tanh(2 - error / usual), 1 - error / usual]
        labels += [
            xp.log(guess.clip(task.ends[0], None) - task.ends[0] + 0.1) / 2,
            1 - usual + 0 * y,
        ]
        sample = self._read_out.sample_means[..., None]
        return Review(self._read_out.context, sample, xp.stack(labels, axis=-1))

    def _scores(self, rows: Placed) -> tuple[Array, Array]:
        """Return ``(guesses, rows)``, and ``(N_NEARBY, experts, rows)`` facts of their places.

        Those are the total of each smooth kernel over the labels, its mean of the labels and of
        their leave-one-out errors, and the row's weighted squared distance from the pool's mean.
        """
        xp, (values, totals) = namespace(rows.columns), self._predict(rows, self._tallies)
        guesses = self._unwarp(xp.reshape(values, (len(values), 2, -1, values.shape[-1])) / SIZE)
        mass = totals[:, :, 0] + 0.01
        usual = 0.01 * xp.mean(self._tallies[:, 2:], axis=-1, keepdims=True)
        remoteness = self._predict.kernels.weights @ (rows.columns * rows.columns).mT
        nearby = [mass, totals[:, :, 1] / mass, (totals[:, :, 2] + usual) / mass, remoteness]
        return guesses, xp.stack(nearby, axis=1)

    def _unwarp(self, scores: Array) -> Array:
        """Turn ``(2, heads, rows)`` into ``(guesses, rows)``, all on the labels' own scale."""
        both = [scores[:, 0], self._warp.undo(scores[:, 1], self._doubt)]
        return namespace(scores).concat(both, axis=1)


class _Logarithm:
    """Standardises log(y - least label + gap). A wide gap makes it nearly a straight line."""

    def __init__(self, task: NumberTask, gap: Array) -> None:
        xp, self.gap, self._least = namespace(gap), gap, task.ends[0][:, None]
        logs = xp.log1p((task.y - self._least) / gap[:, None])
        self._mean = xp.mean(logs, axis=1, keepdims=True)
        self._spread = xp.sqrt(xp.mean((logs - self._mean) ** 2, axis=1, keepdims=True) + 1e-8)
        self._most = xp.max(logs, axis=1, keepdims=True)
        self.labels = (logs - self._mean) / self._spread

    def undo(self, scores: Array, variance: Array) -> Array:
        """Return the mean of a log-normal. Past the greatest label it grows only in a line."""
        xp = namespace(scores)
        logs = self._mean + self._spread * scores + bounded(self._spread**2 * variance / 2, 1)
        inside = xp.minimum(logs, self._most)
        return self._least + self.gap[:, None] * (xp.exp(inside) * (1 + logs - inside) - 1)
