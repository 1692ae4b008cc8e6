"""A trained pool policy."""

import os
from pathlib import Path

from skal._arrays import Array
from skal.policy.networks import Architecture, forward, read
from skal.policy.stored import StoredPolicy
from skal.features import Observation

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

    _kind, _architecture_type, _shipped = "pool", Architecture, SHIPPED
    architecture: Architecture

    def __repr__(self) -> str:
        size = sum(array.size for array in self.weights.values())
        n_iter = sum(call.get("n_warm_iter", 0) + call.get("n_iter", 0) for call in self.training)
        return f"<Policy: {size:,} weights, {n_iter:,} training iterations>"

    def score(self, seen: Observation) -> Array:
        """Return a score for each pool row, ``(episodes, rows)``; the highest is the pick."""
        return forward(self.architecture, self.weights, read(self.architecture, seen))[0]


PolicySource = Policy | str | os.PathLike[str]
