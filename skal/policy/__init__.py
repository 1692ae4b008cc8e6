"""The policy: its network, its file format and the weights that ship with skal."""

from skal.policy.networks import Architecture
from skal.policy.policy import Policy, PolicySource
from skal.policy.stored import PolicyFileError

__all__ = ["Architecture", "Policy", "PolicyFileError", "PolicySource"]
