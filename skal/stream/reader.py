"""Join a Q-network to a kind of item."""

import numpy as np

from skal._checks import require
from skal.policy.layers import Weights
from skal.stream.selector import feature_names
from skal.features.items import Floats, ItemKind, States
from skal.policy.q_network import QArchitecture, forward


class Reader:
    """Hands a network the features that it names, which may be fewer than this skal offers."""

    def __init__(self, architecture: QArchitecture, kind: ItemKind) -> None:
        require(
            architecture.items == kind.name,
            f"The policy decides on {architecture.items}, and was given {kind.name}",
        )
        wanted, given = architecture.word_size, kind.word_size
        require(
            wanted in (0, given),
            f"The policy reads {wanted} numbers for each word, and was given {given}. Pass as "
            "features the word vectors that it was trained with: see its training record",
        )
        offered = feature_names(kind)
        unknown = sorted(set(architecture.features) - set(offered))
        require(not unknown, f"The policy reads features that this skal lacks: {unknown}")
        self.architecture = architecture
        self._columns = np.array([offered.index(name) for name in architecture.features])

    def select(self, states: States) -> States:
        """Return what the network reads of some states."""
        return States(states.features.take(self._columns, axis=1), states.words)

    def advantage(self, weights: Weights, states: States) -> Floats:
        """Say how much more each item's label is worth than a skip."""
        return forward(self.architecture, weights, self.select(states))[:, 1]
