"""A trained stream policy."""

import os
from pathlib import Path

from skal.policy.stored import StoredPolicy
from skal.policy.q_network import QArchitecture

SHIPPED = Path(__file__).with_name("shipped")


class StreamPolicy(StoredPolicy):
    """A Q-network's weights, and a record of how they were trained.

    Get one from `fit_stream_policy` or `StreamPolicy.load`, and hand it to `DQNStreamStrategy`.
    The shipped ones are ``"rows"`` and ``"sentences"``.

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

    _kind, _architecture_type, _shipped = "stream", QArchitecture, SHIPPED
    architecture: QArchitecture

    def __repr__(self) -> str:
        size = sum(array.size for array in self.weights.values())
        return f"<StreamPolicy for {self.architecture.items}: {size:,} weights>"


StreamPolicySource = StreamPolicy | str | os.PathLike[str]
