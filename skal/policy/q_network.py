"""The Q-network that decides on the items of a stream, written once for NumPy and torch."""

from dataclasses import dataclass
from itertools import pairwise

from skal._arrays import Array, namespace
from skal._checks import require
from skal.features.items import States
from skal.policy.layers import Weights, dense, dense_shapes, relu

MARGINALS = 6  # channels that describe the tagger's opinion of a word
MARGINAL_WIDTH = 3


@dataclass(frozen=True)
class QArchitecture:
    """The sizes of a Q-network, and the features that it reads.

    Attributes
    ----------
    items : {"rows", "sentences"}
    features : tuple of str
    hidden : tuple of int
    word_size : int
        Numbers in a word's vector; 0 for items that have no words.
    widths : tuple of int
        Words that the filters of the sentence encoder span. They are max-pooled.
    word_filters : int
        Filters of each width.
    marginal_filters : int
        Filters of width three over the tagger's marginals. They are mean-pooled.
    prior : tuple of float
        A fixed weight for each feature, or none. The network adds its own advantage to this sum.
    """

    items: str
    features: tuple[str, ...]
    hidden: tuple[int, ...]
    word_size: int = 0
    widths: tuple[int, ...] = ()
    word_filters: int = 0
    marginal_filters: int = 0
    prior: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        require(self.features and self.hidden, "A Q-network needs features and a hidden layer")
        require(len(self.prior) in (0, len(self.features)), "A prior must weigh every feature")

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Return the shape of every array of weights."""
        layers = {f"words.{n}": (self.word_filters, n * self.word_size) for n in self.widths}
        if self.marginal_filters:
            layers["marginals"] = self.marginal_filters, MARGINAL_WIDTH * MARGINALS
        width = len(self.features) + sum(outputs for outputs, _ in layers.values())
        sizes = enumerate(pairwise((width, *self.hidden)))
        layers |= {f"hidden.{i}": (outputs, inputs) for i, (inputs, outputs) in sizes}
        return dense_shapes(layers | {"output": (2, self.hidden[-1])})

    def forward(self, weights: Weights, states: States) -> Array:
        """Return ``(items, 2)``: the value of a skip, and how much more a label is worth."""
        hidden = states.features
        if self.word_size:
            encoded = self._encode_words(weights, states.words)
            hidden = namespace(hidden).concat([hidden, *encoded], axis=1)
        for depth in range(len(self.hidden)):
            hidden = relu(dense(weights, f"hidden.{depth}", hidden))
        values = dense(weights, "output", hidden)
        if self.prior:
            values[:, 1] += sum(w * states.features[:, at] for at, w in enumerate(self.prior) if w)
        return values

    def advantage(self, weights: Weights, states: States) -> Array:
        """Say how much more each item's label is worth than a skip."""
        return self.forward(weights, states)[:, 1]

    def _encode_words(self, weights: Weights, words: Array) -> list[Array]:
        xp = namespace(words)
        present, marginals = words[..., :1], words[..., 1 : 1 + MARGINALS]
        vectors = words[..., 1 + MARGINALS :]
        codes = [
            xp.max(_convolve(weights, f"words.{width}", vectors, width) * present, axis=1)
            for width in self.widths
        ]
        if self.marginal_filters:
            filtered = _convolve(weights, "marginals", marginals, MARGINAL_WIDTH) * present
            codes.append(xp.sum(filtered, axis=1) / xp.sum(present, axis=1))
        return codes


def _convolve(weights: Weights, name: str, values: Array, width: int) -> Array:
    """Filter the ``width`` words around each of ``(items, words, channels)``."""
    xp, length = namespace(values), values.shape[1]
    blank = xp.zeros_like(values[:, :1])
    padded = xp.concat([*[blank] * ((width - 1) // 2), values, *[blank] * (width // 2)], axis=1)
    spans = xp.concat([padded[:, start : start + length] for start in range(width)], axis=-1)
    return relu(dense(weights, name, spans))
