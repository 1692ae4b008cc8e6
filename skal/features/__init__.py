"""What the policies see. The same code serves one query on NumPy and many episodes on torch."""

from skal.features.paper import AugmentedState, GlobalState
from skal.features.rich import RichState
from skal.features.state import Observation, State
from skal.features.wide import WideState

__all__ = [
    "AugmentedState",
    "GlobalState",
    "Observation",
    "RichState",
    "State",
    "WideState",
]
