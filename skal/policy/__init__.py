"""The policy: its network, its file format and the weights that ship with skal."""

from skal.policy.network import Architecture
from skal.policy.policy import Policy, PolicyFileError, PolicySource, resolve_policy

__all__ = ["Architecture", "Policy", "PolicyFileError", "PolicySource", "resolve_policy"]
