"""The learned strategy for streams."""

from __future__ import annotations

import copy
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from skal._checks import require_extra, resolve_seed
from skal._threads import one_blas_thread
from skal.inputs.estimators import check_classifier
from skal.inputs.learners import read_learner
from skal.inputs.rows import Rows, take
from skal.policy import StreamPolicy, StreamPolicySource
from skal.stream.budget import budget_in
from skal.stream.kinds import ItemKind
from skal.stream.rows import RowKind
from skal.stream.selector import StreamSelector
from skal.stream.sentences import SentenceKind
from skal.stream.tagging.learner import TaggingLearner

if TYPE_CHECKING:  # importing it needs torch
    from skal.stream.transfer import Transfer

BLOCK = 24  # items measured at once; those after one that is asked for are measured again


class DQNStreamStrategy(BaseEstimator):
    """Decide whether to label each item of a stream, with a policy learned on other streams.

    One instance follows one stream. It keeps a bounded number of items, and resumes from a pickle.
    It needs no tuning and no download, and torch only for ``held_out``.

    Parameters
    ----------
    rate : float, optional
        The share of items to label. Only a ``head_start`` ever runs ahead of it. By default
        0.1, unless there is a ``budget``.
    budget : int, optional
        The most labels in all. Without a ``rate``, they are spread over ``n_items`` or, if that is
        not known, go to one item in four.
    n_items : int, optional
        The length of the stream. With it every label allowed is spent; without it, up to six are
        still in hand at any moment.
    policy : str, path or StreamPolicy, optional
        By default, the shipped policy for the learner's kind of item.
    features : transformer or callable, optional
        For rows, as in `MetaRLQueryStrategy`. For sentences, the word vectors that the policy was
        trained with.
    held_out : (X, y), optional
        A few labelled items that the learner is not taught. With them, a copy of the policy goes on
        learning from the effect of each label. Needs the ``train`` extra.
    random_state : int or None
        Seeds that learning. Nothing else is random.
    head_start : int
        Labels that may be asked for ahead of the rate, so that the model is of use sooner. They
        count towards the ``budget``, and towards the rate's share of ``n_items``.
    unit : {"items", "words"}
        What ``rate``, ``budget`` and ``head_start`` count. Words are for sentences that are paid
        for by the word, and have a shipped policy of their own. ``n_items`` still counts sentences.

    Attributes
    ----------
    n_seen_, n_asked_ : int
        Items decided on, and labels asked for.
    n_spent_ : int
        What those labels cost, in the ``unit``.
    policy_ : StreamPolicy
        The policy in use, with what it has learned from ``held_out``.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from skal import ActiveLearner
    >>> from skal.stream import DQNStreamStrategy
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> learner, strategy = ActiveLearner(), DQNStreamStrategy(rate=0.1, n_items=300)
    >>> for row, label in zip(X[:300], y):
    ...     if strategy.decide(learner, row):
    ...         learner = learner.teach([row], [label])
    >>> strategy.n_asked_, learner.score(X[300:], y[300:]) > 0.9
    (30, True)
    """

    _transfer: Transfer | None = None

    def __init__(
        self,
        rate: float | None = None,
        budget: int | None = None,
        n_items: int | None = None,
        policy: StreamPolicySource | None = None,
        features: Any = None,
        held_out: tuple[Any, Any] | None = None,
        random_state: int | None = 0,
        head_start: int = 0,
        unit: str = "items",
    ) -> None:
        self.rate = rate
        self.budget = budget
        self.n_items = n_items
        self.policy = policy
        self.features = features
        self.held_out = held_out
        self.random_state = random_state
        self.head_start = head_start
        self.unit = unit

    @one_blas_thread()
    def decide(self, learner: Any, item: Any) -> bool:
        """Say whether to ask for this item's label. Teach the learner now, or whenever it comes.

        Parameters
        ----------
        learner : ActiveLearner, modAL learner or Committee, classifier, or TaggingLearner
            It may have no labels yet, and is not changed.
        item : row or sentence
            A row is a vector, a text, a dict, a row of a frame, or a table with one row. A sentence
            is a list of words.
        """
        items = self._start(learner).kind.read_one(item)
        if items.shape[0] != 1:
            raise ValueError(f"item holds {items.shape[0]} items; for a chunk, use decide_many.")
        return self._advance(learner, items)[1]

    @one_blas_thread()
    def decide_many(self, learner: Any, items: Any) -> NDArray[np.bool_]:
        """Decide on a chunk of items in order, as `decide` would with no teaching in between.

        Returns a mask with an entry for each item. If it fails, nothing has been spent.
        """
        selector = self._start(learner)
        items = selector.kind.read(items)
        asked, done = np.zeros(items.shape[0], dtype=bool), 0
        before = selector.snapshot(), copy.copy(self._transfer)
        try:
            while done < len(asked):
                n_passed, last = self._advance(learner, take(items, slice(done, done + BLOCK)))
                done += n_passed
                asked[done - 1] = last
        except BaseException:
            self._selector, self._transfer = before
            raise
        return asked

    @property
    def n_seen_(self) -> int:
        """Items decided on so far."""
        return self._selector.budget.n_seen if hasattr(self, "_selector") else 0

    @property
    def n_asked_(self) -> int:
        """Labels asked for so far."""
        return self._selector.budget.n_asked if hasattr(self, "_selector") else 0

    @property
    def n_spent_(self) -> int:
        """What the labels asked for so far cost, in the ``unit``."""
        return self._selector.budget.spent if hasattr(self, "_selector") else 0

    @property
    def policy_(self) -> StreamPolicy:
        """The policy in use, once an item has been decided on."""
        return self._transfer.policy() if self._transfer else self._policy

    def _advance(self, learner: Any, items: Rows) -> tuple[int, bool]:
        items = self._selector.window.admit(items)
        if self._transfer:
            step = self._transfer.advance(self._selector, learner, items)
        else:
            advantage = partial(self._policy.architecture.advantage, self._policy.weights)
            step = self._selector.advance(learner, items, advantage)
        return step.n_passed, step.asked

    def _start(self, learner: Any) -> StreamSelector:
        """Check the settings at the first item. They then hold for the whole stream."""
        if hasattr(self, "_selector"):
            return self._selector
        kind: ItemKind
        if isinstance(learner, TaggingLearner):
            kind = SentenceKind(self.features)
        else:
            check_classifier(read_learner(learner).estimator)
            kind = RowKind(self.features)
        terms = self.rate, self.budget, self.n_items, self.head_start
        budget = budget_in(self.unit, kind.name)(*terms)
        shipped = "words" if self.unit == "words" else kind.name
        self._policy = StreamPolicy.resolve(shipped if self.policy is None else self.policy)
        selector = StreamSelector(kind, budget, self._policy.architecture)
        if self.held_out is not None:
            require_extra("Learning from held_out", "train", "torch")
            from skal.stream import transfer

            seed = resolve_seed(self.random_state)
            self._transfer = transfer.Transfer(self._policy, kind, self.held_out, learner, seed)
        self._selector = selector
        return self._selector
