"""Rows, as a kind of item."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from skal.inputs.estimators import adapt, can_score, check_values_suit, read_learner
from skal.inputs.labels import as_labels
from skal.inputs.rows import Rows, as_rows, check_alike
from skal.encoding.view import check_features
from skal.strategy.request import check_request
from skal.features.stream_rows import CONTEXT, MEASURES, RowFeatures
from skal.training.settings import BALANCED_SHARE


@dataclass(frozen=True)
class RowKind:
    """Reads rows as the pool strategies do. ``features`` is as in `MetaRLQueryStrategy`."""

    name: ClassVar[str] = "rows"
    measures: ClassVar[tuple[str, ...]] = MEASURES
    context: ClassVar[tuple[str, ...]] = CONTEXT
    max_pending: ClassVar[int] = 32
    word_size: ClassVar[int] = 0

    features: Any = None

    def __post_init__(self) -> None:
        check_features(self.features)

    def read_one(self, item: Any) -> Rows:
        """Check a row, or a table that should hold one, and return a table."""
        return as_rows(_as_table(item), "item")

    def read(self, items: Any) -> Rows:
        """Check a chunk of rows."""
        return as_rows(items, "items")

    def check(self, learner: Any, items: Rows) -> None:
        """Insist on rows that the learner can use, as far as it can tell yet."""
        estimator, X, _ = read_learner(learner)
        if X is not None:
            check_alike(items, "the item", as_rows(X, "X_training"), "the labelled rows have")
        if can_score(estimator):
            adapt(estimator).logits(items)
        else:
            check_values_suit(estimator, items)

    def labelled(self, learner: Any) -> Rows:
        """Return the rows taught."""
        return as_rows(read_learner(learner)[1], "X_training")

    def survey(self, learner: Any, window: Rows, pending: Rows) -> RowFeatures:
        """Take stock of the learner, the recent rows, and those whose labels are awaited."""
        estimator, X, y = read_learner(learner)
        return RowFeatures(check_request(estimator, window, X, y), pending, self.features)

    def score(self, learner: Any, items: Rows, labels: Any) -> float:
        """Blend accuracy and balanced accuracy, as the reward of pool policies does."""
        labels = as_labels(labels, items)
        request = check_request(read_learner(learner)[0], items, None, None)
        if not request.has_opinion:
            return 0.0
        winners = request.estimator.logits(items).argmax(axis=1)
        hits = np.asarray(request.estimator.classes_)[winners] == labels
        balanced = np.mean([hits[labels == label].mean() for label in np.unique(labels)])
        share = BALANCED_SHARE["blend"]
        return float(share * balanced + (1 - share) * hits.mean())


def _as_table(item: Any) -> Any:
    if sparse.issparse(item):
        return item.reshape(1, -1) if item.ndim == 1 else item
    if isinstance(item, str | dict) or not hasattr(item, "__len__"):
        return [item]
    if len(getattr(item, "shape", ())) > 1:
        return item
    first = next(iter(item), None)
    # A slice of one text is a table already, as is a list of rows.
    if isinstance(first, list | tuple | dict | np.ndarray) or (
        len(item) == 1 and isinstance(first, str)
    ):
        return item
    if hasattr(item, "iloc"):
        return item.to_frame().T.infer_objects()
    return item[None] if isinstance(item, np.ndarray) else [list(item)]
