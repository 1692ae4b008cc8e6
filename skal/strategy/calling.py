"""Call skal's strategies and modAL's in one way."""

from typing import Any

import numpy as np

from skal._arrays import Positions
from skal._checks import parameters_of
from skal.inputs.rows import Rows, take
from skal.strategy.base import PoolStrategy


def ask(
    learner: Any, pool: Rows, n_instances: int, excluded: Positions, params: dict[str, Any]
) -> Positions:
    """Return the positions that the learner's strategy picks."""
    strategy = learner.query_strategy
    if isinstance(strategy, PoolStrategy):
        return strategy(learner, pool, n_instances, excluded, **params)[0]
    # A modAL strategy knows nothing of ``exclude``, and may not know ``n_instances``.
    offered = np.delete(np.arange(pool.shape[0]), excluded)
    if n_instances > 1 or "n_instances" in parameters_of(strategy):
        params = {**params, "n_instances": n_instances}
    answer = strategy(learner, take(pool, offered) if len(excluded) else pool, **params)
    return offered[np.ravel(answer[0] if isinstance(answer, tuple) else answer)]
