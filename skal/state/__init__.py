"""What the policy sees. The same code serves one query on NumPy and many episodes on torch."""

from skal.state.embedding import EMBEDDING_SIZE
from skal.state.features import POOL_FEATURES, ROW_FEATURES
from skal.state.state import Observation, State

__all__ = ["EMBEDDING_SIZE", "POOL_FEATURES", "ROW_FEATURES", "Observation", "State"]
