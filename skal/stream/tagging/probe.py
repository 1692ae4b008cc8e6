"""Boil wide word vectors down to a score for each tag, which a CRF can learn from few sentences."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from skal._arrays import Floats
from skal.inputs.sentences import Tags

PENALTY = 1.0  # for vectors with a mean squared length of one
GAIN = 5.0  # beside the CRF's cues of one, so that its penalty leans on the scores least


class Probe:
    """Ridge regression from a word's vector to its tag, and to its entity type."""

    def fit_transform(self, vectors: Sequence[Floats], tags: Sequence[Tags]) -> list[Floats]:
        """Fit, and return each sentence's scores from a fit to the other sentences.

        Its own fit would look perfect, and the CRF would then trust the scores too much.
        """
        X = np.concatenate(vectors, dtype=float)
        self._mean = X.mean(axis=0)
        X -= self._mean
        names = np.array([tag for one in tags for tag in one])
        types = np.strings.slice(names, 2, None)
        Y = GAIN * np.hstack([one[:, None] == np.unique(one) for one in (names, types)])
        Y -= Y.mean(axis=0)
        gram = X.T @ X
        penalty = PENALTY * (np.trace(gram) / len(X) or 1)
        inverse = np.linalg.inv(gram + penalty * np.eye(len(gram)))
        self._slopes = inverse @ (X.T @ Y)
        held_out = []
        for start, stop in pairwise(np.cumsum([0, *map(len, vectors)])):
            x, y = X[start:stop], Y[start:stop]
            leverage = x @ inverse @ x.T
            errors = np.linalg.solve(np.eye(len(x)) - leverage, y - x @ self._slopes)
            held_out.append(y - errors)
        return held_out

    def transform(self, vectors: Sequence[Floats]) -> list[Floats]:
        """Return ``(words, scores)`` for each sentence."""
        return [(one - self._mean) @ self._slopes for one in vectors]
