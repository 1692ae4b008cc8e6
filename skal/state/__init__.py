"""What the policy sees. The same code serves one query on NumPy and many episodes on torch."""

from skal.state.base import Observation, State
from skal.state.embedding import EMBEDDING_SIZE
from skal.state.features import POOL_FEATURES, ROW_FEATURES
from skal.state.forecast import ALL_POOL_FEATURES, ALL_ROW_FEATURES, CLUES, ForecastState
from skal.state.paper import PAPER_POOL_FEATURES, PAPER_ROW_FEATURES, AugmentedState, GlobalState
from skal.state.rich import RichState

__all__ = [
    "ALL_POOL_FEATURES",
    "ALL_ROW_FEATURES",
    "CLUES",
    "EMBEDDING_SIZE",
    "PAPER_POOL_FEATURES",
    "PAPER_ROW_FEATURES",
    "POOL_FEATURES",
    "ROW_FEATURES",
    "AugmentedState",
    "ForecastState",
    "GlobalState",
    "Observation",
    "RichState",
    "State",
]
