"""Herding's gain (Bae et al., 2025): how much nearer a label would bring other rows to one."""

from collections.abc import Callable
from itertools import product

from skal._arrays import Array, as_float, namespace, positions


class Coverage:
    """Keeps ``gain_i = sum_j need_j * max(kernel(i, j) - cover_j, 0)`` up to date.

    A row's cover is its highest kernel with a row that was asked for.

    Parameters
    ----------
    kernels : (starts, kernels, rows, rows)
        From 0 to 1, labelled rows first. The diagonals are zeroed in place.
    n_labelled : int
    repeat : callable
        Turns an array for each start into one for each episode.

    Attributes
    ----------
    cover : (episodes, kernels, rows)
    """

    def __init__(self, kernels: Array, n_labelled: int, repeat: Callable[[Array], Array]) -> None:
        xp, rows = namespace(kernels), positions(kernels.shape[-1], kernels)
        nearest = xp.max(kernels[:, :, : max(n_labelled, 1)], axis=2)
        self.cover = repeat(nearest * bool(n_labelled))
        kernels[:, :, rows, rows] = 0
        self._kernels = kernels  # large and constant, so rollouts share them
        self._start = repeat(positions(len(kernels), kernels))

    def kernels_of(self, rows: Array) -> Array:
        """Return ``(episodes, count, kernels, rows)`` for ``(episodes, count)`` rows."""
        return self._kernels[self._start[:, None], :, rows]

    def weigh(self, doubts: Array, weights: Array) -> None:
        """Set the needs: ``(episodes, doubts, rows)`` doubts times each row's share of the pool."""
        xp = namespace(doubts)
        self._needs = (doubts * weights[:, None])[:, None]
        # A row's gain from itself must not depend on how many others it stands for.
        count = xp.sum(as_float(weights > 0), axis=-1).clip(1, None)
        self._own_needs = (doubts / count[:, None, None])[:, None]
        episodes = zip(self._start, self._needs, self.cover[..., None], strict=True)
        self._gains = xp.stack(
            [needs @ xp.maximum(self._kernels[start], cover) for start, needs, cover in episodes]
        )
        self._gains -= self._needs @ self.cover[..., None]

    def gains(self) -> Array:
        """Return ``(episodes, kernels, doubts, rows)``."""
        return (self._gains + self._own_needs * (1 - self.cover[:, :, None])).clip(0, None)

    def ask(self, picks: Array) -> None:
        """Cover what lies near one row of each episode. Only those rows' terms change."""
        xp, episodes = namespace(picks), positions(len(picks), picks)
        raised = xp.maximum(self.kernels_of(picks[:, None])[:, 0], self.cover)
        raised[episodes, :, picks] = 1
        for episode, kernel in product(*map(range, raised.shape[:2])):
            old, new = self.cover[episode, kernel], raised[episode, kernel]
            (changed,) = xp.nonzero(new > old)
            low, high = old[changed, None], new[changed, None]
            terms = xp.minimum(self._kernels[self._start[episode], kernel, changed], high)
            needs = self._needs[episode, 0][:, changed]
            self._gains[episode, kernel] -= needs @ xp.maximum(terms, low) - needs @ low
        self.cover = raised
