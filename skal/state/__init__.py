"""What the policy sees. The same code serves one query on NumPy and many episodes on torch."""

from skal.state.base import Observation, State
from skal.state.embedding import EMBEDDING_SIZE
from skal.state.features import POOL_FEATURES, ROW_FEATURES
from skal.state.paper import PAPER_POOL_FEATURES, PAPER_ROW_FEATURES, AugmentedState, GlobalState
from skal.state.rich import RichState

__all__ = [
    "EMBEDDING_SIZE",
    "PAPER_POOL_FEATURES",
    "PAPER_ROW_FEATURES",
    "POOL_FEATURES",
    "ROW_FEATURES",
    "AugmentedState",
    "GlobalState",
    "Observation",
    "RichState",
    "State",
]
