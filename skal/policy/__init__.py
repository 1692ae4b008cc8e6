"""The policies: their networks, their file format and the weights that ship with skal."""

from skal.policy.networks import MLPGAL, Architecture, NumberNetwork, SingleRL, WideNetwork
from skal.policy.policy import Policy, PolicySource, StreamPolicy, StreamPolicySource
from skal.policy.q_network import QArchitecture
from skal.policy.stored import PolicyFileError

__all__ = [
    "MLPGAL",
    "Architecture",
    "NumberNetwork",
    "Policy",
    "PolicyFileError",
    "PolicySource",
    "QArchitecture",
    "SingleRL",
    "StreamPolicy",
    "StreamPolicySource",
    "WideNetwork",
]
