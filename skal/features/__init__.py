"""What the policy sees. The same code serves one query on NumPy and many episodes on torch."""

from skal.features.state import Observation, State
from skal.features.histograms import EMBEDDING_SIZE
from skal.features.pool_rows import POOL_FEATURES, ROW_FEATURES
from skal.features.paper import PAPER_POOL_FEATURES, PAPER_ROW_FEATURES, AugmentedState, GlobalState
from skal.features.rich import RichState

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
