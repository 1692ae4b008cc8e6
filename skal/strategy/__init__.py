"""Query strategies for a pool of unlabelled rows."""

from skal.strategy.base import PoolStrategy
from skal.strategy.find import FindClass
from skal.strategy.meta_rl import MetaRLQueryStrategy

__all__ = ["FindClass", "MetaRLQueryStrategy", "PoolStrategy"]
