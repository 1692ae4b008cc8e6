"""Trained policies, for pools and for streams."""

import os
from pathlib import Path

from skal._arrays import Array
from skal.features import Observation
from skal.policy.networks import MLPGAL, Architecture, NumberNetwork, SingleRL, WideNetwork
from skal.policy.q_network import QArchitecture
from skal.policy.stored import StoredPolicy

SHIPPED = Path(__file__).with_name("shipped")


class Policy(StoredPolicy):
    """A query policy: a network's weights, and a record of how they were trained.

    Get one from `fit_policy` or `Policy.load`, and hand it to `MetaRLQueryStrategy`.

    Attributes
    ----------
    architecture : Architecture
        Layer sizes, and the names of the expert features that the network reads.
    weights : dict of str to ndarray
    training : list of dict
        One record for each `fit_policy` call behind the weights, oldest first: data set names,
        estimators, settings and seed.
    history : list of dict
        One record for each training iteration; ``pandas.DataFrame(policy.history)`` tabulates it.

    Examples
    --------
    >>> from skal import Policy
    >>> policy = Policy.load("default")
    >>> len(policy.training[0]["datasets"])
    128
    """

    _kind, _networks, _shipped = (
        "pool",
        (Architecture, WideNetwork, NumberNetwork, MLPGAL, SingleRL),
        SHIPPED,
    )
    architecture: Architecture

    def __repr__(self) -> str:
        size = sum(array.size for array in self.weights.values())
        n_iter = sum(call.get("n_warm_iter", 0) + call.get("n_iter", 0) for call in self.training)
        return f"<Policy: {size:,} weights, {n_iter:,} training iterations>"

    def score(self, seen: Observation) -> Array:
        """Return a score for each pool row, ``(episodes, rows)``; the highest is the pick."""
        return self.architecture.forward(self.weights, self.architecture.read(seen))[0]


class StreamPolicy(StoredPolicy):
    """A Q-network's weights, and a record of how they were trained.

    Get one from `fit_stream_policy` or `StreamPolicy.load`, and hand it to `DQNStreamStrategy`.
    The shipped ones are ``"rows"``, ``"sentences"`` and ``"words"``.

    Attributes
    ----------
    architecture : QArchitecture
    weights : dict of str to ndarray
    training : list of dict
        One record for each run of training behind the weights, oldest first.
    history : list of dict
        One record for each episode.

    Examples
    --------
    >>> from skal.stream import StreamPolicy
    >>> StreamPolicy.load("sentences").training[0]["datasets"]
    ['da', 'en', 'hr', 'pt', 'sk']
    """

    _kind, _networks, _shipped = "stream", (QArchitecture,), SHIPPED / "stream"
    architecture: QArchitecture

    def __repr__(self) -> str:
        size = sum(array.size for array in self.weights.values())
        return f"<StreamPolicy for {self.architecture.items}: {size:,} weights>"


PolicySource = Policy | str | os.PathLike[str]
StreamPolicySource = StreamPolicy | str | os.PathLike[str]
