"""The states of Pang et al.'s two methods: two expert features, and either columns or globals."""

from typing import ClassVar

from array_api_compat import device

from skal._arrays import TINY, Array, as_float, namespace, normalise, one_hot, positions, total
from skal.features.histograms import bin_membership, embed
from skal.features.state import Features, Observation, State

PAPER_ROW_FEATURES = ("entropy", "label_distance")
PAPER_POOL_FEATURES = (
    *("weight_variance", "budget_used"),
    *("labelled_positive", "labelled_negative", "predicted_positive", "predicted_negative"),
)
HORIZON = 20  # the paper's budget; a query is not told the user's


class _PaperState(State):
    """Uncertainty, and the distance to the nearest row asked for, each rescaled to [0, 1]."""

    row_features: ClassVar[tuple[str, ...]] = PAPER_ROW_FEATURES
    pool_features: ClassVar[tuple[str, ...]] = ()
    working_rows = 1024

    def _measure(self, columns: Array, described: Array, mass: Array, targets: Array) -> None:
        xp = namespace(columns)
        self._columns = self._for_each_rollout(described)
        self._asked = xp.sum(self._targets, axis=1)
        self._points = self._for_each_rollout(columns - normalise(mass)[:, None] @ columns)
        self._norms = xp.sum(self._points**2, axis=-1)
        self._nearest = xp.full_like(self._mass, columns.shape[-1])  # squared; none is further
        if n := self._start:
            self._approach(self._points[:, :n], self._norms[:, :n])

    def _note_question(self, picks: Array) -> None:
        row = positions(len(picks), picks)[:, None], picks[:, None] + self._start
        self._approach(self._points[row], self._norms[row])
        self._asked = self._asked + one_hot(row[1], self._asked.shape[1])[..., 0]

    def _note_answers(self, picks: Array, targets: Array) -> None:
        """Ignore them: the paper's features depend on the labels only through the classifier."""

    def _read_classifier(self, logits: Array) -> None:
        _, posterior, commonest = self._posterior(logits)
        self._read_posterior(posterior, (positions(len(logits), logits), commonest))

    def _read_posterior(self, posterior: Array, positive: tuple[Array, Array]) -> None:
        """``positive`` indexes each episode's positive class."""
        xp = namespace(posterior)
        self._positive = posterior[positive]
        self._entropy = self._rescaled(-xp.sum(posterior * xp.log(posterior + 1e-12), axis=1))

    def _approach(self, points: Array, norms: Array) -> None:
        xp = namespace(points)
        squared = norms[..., None] + self._norms[:, None] - 2 * points @ self._points.mT
        self._nearest = xp.minimum(self._nearest, xp.min(squared, axis=1).clip(0, None))

    def _experts(self) -> Array:
        """Return ``(episodes, PAPER_ROW_FEATURES, all rows)``."""
        xp = namespace(self._nearest)
        return xp.stack([self._entropy, self._rescaled(xp.sqrt(self._nearest))], axis=1)

    def _row_features(self, experts: Array) -> Features:
        return {name: experts[:, i, self._start :] for i, name in enumerate(PAPER_ROW_FEATURES)}

    def _rescaled(self, values: Array) -> Array:
        """Set the range by the rows that have mass, so that the others change no score."""
        xp = namespace(values)
        ignored = 1e9 * as_float(self._mass == 0)
        values = values - xp.min(values + ignored, axis=-1, keepdims=True)
        return (values / (xp.max(values - ignored, axis=-1, keepdims=True) + TINY)).clip(0, 1)


class AugmentedState(_PaperState):
    """MLP-GAL's: the expert features are two more columns, embedded like the rest."""

    def observe(self) -> Observation:
        """Describe the pool rows as they stand after the latest pick."""
        experts = self._experts()
        xp = namespace(experts)
        weights = self._mass * (1 - self._asked), self._mass * self._asked, self._positive
        embeddings = [embed(bins, *weights) for bins in (self._bins, bin_membership(experts))]
        return Observation(
            self._row_features(experts),
            {},
            xp.concat([self._columns, experts], axis=1)[..., self._start :],
            xp.concat(embeddings, axis=1),
            xp.concat([self._varying, xp.ones_like(experts[..., :1])], axis=1),
        )


class GlobalState(_PaperState):
    """SingleRL's: no columns, but `PAPER_POOL_FEATURES`."""

    pool_features = PAPER_POOL_FEATURES

    def observe(self) -> Observation:
        """Describe the pool rows as they stand after the latest pick."""
        xp = namespace(self._mass)
        n_classes = xp.sum(as_float(xp.sum(self._targets, axis=-1) > 0), axis=-1, keepdims=True)
        spent = self._n_labelled + len(self._pending) - n_classes
        return Observation.without_columns(
            self._row_features(self._experts()),
            self._globals | {"budget_used": (spent / HORIZON).clip(0, 1)},
        )

    def _measure(self, columns: Array, described: Array, mass: Array, targets: Array) -> None:
        super()._measure(columns, described, mass, targets)
        # Not every classifier has weights, so they are read off its logits by least squares.
        xp = namespace(columns)
        shares = normalise(mass)[:, None]
        centred = described - total(described, shares)
        ridge = 1e-5 * xp.eye(centred.shape[1], dtype=centred.dtype, device=device(centred))
        regress = xp.linalg.solve((centred * shares) @ centred.mT + ridge, centred * shares)
        self._regress = self._for_each_rollout(regress)

    def _read_posterior(self, posterior: Array, positive: tuple[Array, Array]) -> None:
        super()._read_posterior(posterior, positive)
        xp = namespace(posterior)
        labelled = xp.sum(self._targets, axis=1)
        odds = xp.log(self._positive + TINY) - xp.log(1 - self._positive + TINY)
        weights = (self._regress @ odds[..., None])[..., 0]
        shares = normalise(self._varying[..., 0])
        held = total(self._targets[positive], normalise(labelled))
        wins = as_float(self._positive >= xp.max(posterior, axis=1))
        predicted = total(wins, normalise(self._mass * (1 - labelled)))
        self._globals = {
            "weight_variance": total((weights - total(weights, shares)) ** 2, shares),
            "labelled_positive": held,
            "labelled_negative": 1 - held,
            "predicted_positive": predicted,
            "predicted_negative": 1 - predicted,
        }
