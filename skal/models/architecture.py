"""The layers of the models' network, and the small functions between them."""

from dataclasses import dataclass

from skal._arrays import Array, namespace
from skal.models.space import N_FACTS, N_TRAITS, VIEWS
from skal.policy.layers import Weights, dense, dense_shapes

# How many features describe a task, a column (without and with a round behind it), a label, an
# expert's fit and a class.
N_TASK, N_CONTRAST, N_EVIDENCE, N_LABEL, N_SCORE, N_CLASS = N_FACTS + 5, 10, 8, 7, 7, 2
N_PROTOTYPES = 2  # metrics in which rows are compared with class means
N_KEYS = 4  # numbers by which an expert chooses among the others' kernels
# The regressor's read-out: how many features describe a whole fit, a row's place among one
# expert's labels and its guesses, and how many outputs adjust its estimate.
N_VERDICT, N_NEARBY, N_PLACE, N_ADJUSTMENTS = 11, 4, 4, 6


@dataclass(frozen=True)
class Architecture:
    """The sizes of the classifier's network.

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

    def __post_init__(self) -> None:
        if {name.rstrip("*") for name in self.experts} != set(VIEWS) or self.n_scouting < 1:
            raise ValueError(
                f"it needs a scouting round, and experts for just these views: {VIEWS}"
            )

    @property
    def rounds(self) -> list[tuple[str, ...]]:
        """The experts of each round."""
        return [VIEWS] * self.n_scouting + [self.experts]

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of every array of weights."""
        layers: dict[str, tuple[int, int]] = {}
        for index, experts in enumerate(self.rounds):
            sizes = self._expert_layers(len(experts), index > 0)
            sizes |= self._read_out_layers(len(experts), index > 0)
            for is_broad in (False, True):
                layers |= {_full_name(name, index, is_broad): size for name, size in sizes.items()}
        return dense_shapes(layers)

    def _expert_layers(self, count: int, is_later: bool) -> dict[str, tuple[int, int]]:
        wide, narrow = self.width, self.column_width
        return {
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
            "label": (narrow, N_CLASS + N_LABEL * is_later),
            "label.task": (narrow, wide),
            "output.label": (count + 1, narrow),
            "judge": (wide, wide + 3 * N_SCORE),
            "judge.all": (wide, 2 * wide),
            "judge.mixed": (wide, wide),
            "output.gate": (self.n_heads, wide),
        }

    def _read_out_layers(self, count: int, is_later: bool) -> dict[str, tuple[int, int]]:
        wide, narrow, row = self.width, self.column_width, self.row_width
        n_scores = self.n_heads + N_PROTOTYPES * is_later
        return {
            "verdict": (wide, 2 * wide + 2 * n_scores),
            "class": (narrow, N_CLASS + n_scores),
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


@dataclass(frozen=True)
class RegressorArchitecture(Architecture):
    """The sizes of the regressor's network. It sets up its experts as the classifier's does."""

    row_width: int = 48

    def _read_out_layers(self, count: int, is_later: bool) -> dict[str, tuple[int, int]]:
        wide, narrow, row, n_guesses = (
            self.width,
            self.column_width,
            self.row_width,
            2 * self.n_heads,
        )
        return {
            "output.column": (count, narrow),
            "output.label": (count, narrow),
            "output.warp": (1, wide),
            "verdict": (wide, 2 * wide + 3 * n_guesses + N_VERDICT),
            "place": (row, N_NEARBY * count + n_guesses + N_PLACE),
            "place.task": (row, wide),
            "place.mixed": (row, row),
            "output.place": (n_guesses + count + N_ADJUSTMENTS, row),
            "output.task": (n_guesses + count + N_ADJUSTMENTS, wide),
        }


class Layers:
    """The layers of one round."""

    def __init__(self, weights: Weights, index: int, is_broad: bool) -> None:
        self._weights, self._place = weights, (index, is_broad)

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


def bounded(values: Array, bound: float | Array) -> Array:
    """Squash smoothly into (-bound, bound)."""
    return bound * namespace(values).tanh(values / bound)


def shares(weights: Array) -> Array:
    """Scale the last axis to sum to one; all zeros stay zeros."""
    return weights / (namespace(weights).sum(weights, axis=-1, keepdims=True) + 1e-9)


def softmax(values: Array, axis: int) -> Array:
    """Turn logits into probabilities."""
    xp = namespace(values)
    powers = xp.exp((values - xp.max(values, axis=axis, keepdims=True)).clip(-40, None))
    return powers / xp.sum(powers, axis=axis, keepdims=True)
