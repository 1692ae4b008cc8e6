"""What the policies see. The same code serves one query on NumPy and many episodes on torch."""

from skal.features.numbers import NumberState
from skal.features.paper import AugmentedState, GlobalState
from skal.features.rich import RichState
from skal.features.state import Observation, PoolState, State
from skal.features.wide import WideState

__all__ = [
    "AugmentedState",
    "GlobalState",
    "NumberState",
    "Observation",
    "PoolState",
    "RichState",
    "State",
    "WideState",
]
