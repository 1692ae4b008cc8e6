"""The learned strategy."""

from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal._checks import resolve_seed
from skal.inputs.targets import Numbers, Tags, Target
from skal.policy import PolicySource
from skal.strategy.base import PoolStrategy
from skal.strategy.numbers import NumberPicker
from skal.strategy.picker import Picker
from skal.strategy.request import Request
from skal.strategy.tags import TagPicker

# `Picker` itself serves classes.
PICKERS: dict[type[Target], type[Picker]] = {Numbers: NumberPicker, Tags: TagPicker}


class MetaRLQueryStrategy(PoolStrategy):
    """Pick rows with a policy that was learned across many data sets.

    It needs no tuning, no download and no torch.

    Parameters
    ----------
    policy : str, path or Policy, optional
        The name of a shipped policy, a policy file, or the result of `fit_policy`. Without one,
        ``"default"`` picks among tables, ``"embeddings"`` among embeddings, and ``"regression"``
        for a regressor.
    features : transformer or callable, optional
        Turns rows into the vectors in which the policy measures distances, such as embeddings. It
        is given a few hundred rows a query, and a thousand more if it makes embeddings. An
        unfitted transformer is fitted on those, as a clone. By default the rows' own numbers,
        categories, dates and words are used.
    random_state : int or None
        Seeds the sample that stands in for a large pool, and the draws of a large batch.
        Picks depend only on this and on the arguments of the call.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skal import MetaRLQueryStrategy
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = GaussianNB().fit(X[:25], y[:25])
    >>> MetaRLQueryStrategy().query(model, X[25:], X[:25], y[:25], n_instances=5).shape
    (5,)
    """

    def __init__(
        self, policy: PolicySource | None = None, features: Any = None, random_state: int | None = 0
    ) -> None:
        self.policy = policy
        self.features = features
        self.random_state = random_state

    def _pick(self, request: Request, count: int, excluded: Positions) -> tuple[Positions, Floats]:
        return self._picker(request).pick(count, excluded)

    def _score(self, request: Request) -> Floats:
        return self._picker(request).score()

    def _picker(self, request: Request) -> Picker:
        # Each new label brings a new sample, so no part of a large pool is left out for good.
        rng = np.random.default_rng([resolve_seed(self.random_state), len(request.labels)])
        return PICKERS.get(type(request.target), Picker)(request, self.policy, self.features, rng)
