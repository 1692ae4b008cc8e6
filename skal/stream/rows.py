"""Rows, as a kind of item."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from scipy import sparse

from skal._arrays import Floats
from skal.encoding.encoders import check_encoder
from skal.features.items import States
from skal.features.stream_rows import CONTEXT, MEASURES, RowFeatures
from skal.inputs.estimators import adapt, can_score, check_values_suit
from skal.inputs.learners import read_learner
from skal.inputs.rows import Rows, as_rows, check_alike, join
from skal.strategy.request import check_request
from skal.strategy.state_builder import StateBuilder
from skal.stream.kinds import WindowFeatures

MAX_LABELLED = 96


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
        check_encoder(self.features, "features")

    def read_one(self, item: Any) -> Rows:
        """Check a row, or a table that should hold one, and return a table."""
        return as_rows(_as_table(item), "item")

    def read(self, items: Any) -> Rows:
        """Check a chunk of rows."""
        return as_rows(items, "items")

    def opinion(self, learner: Any, items: Rows) -> Floats | None:
        """Return the logits, if the model is fitted. Rows that it cannot take are an error."""
        estimator, X, *_ = read_learner(learner)
        if X is not None:
            check_alike(items, "the item", as_rows(X, "X_training"), "the labelled rows have")
        if can_score(estimator):
            return adapt(estimator).logits(items)
        check_values_suit(estimator, items)
        return None

    def measure_window(self, learner: Any, recent: Rows, pending: Rows) -> WindowFeatures:
        """Take stock of the learner, the recent rows, and those whose labels are awaited."""
        request = check_request(read_learner(learner), recent)
        n_labels, n_pending = len(request.labels), pending.shape[0]
        builder = StateBuilder(
            request, self.features, np.random.default_rng(n_labels), MAX_LABELLED
        )
        view, logits = builder.describe(join(pending, request.pool) if n_pending else request.pool)
        features = RowFeatures(view.columns, logits, builder.codes, n_pending, n_labels)

        def measure(items: Rows) -> States:
            if not request.has_opinion:
                check_values_suit(request.estimator, items)
            return features.measure(logits=builder.logits(items), columns=view.place(items))

        return WindowFeatures(features.window, features.context, measure)

    def score(self, learner: Any, items: Rows, labels: Any) -> float:
        """Return the target's default reward, as pool policies are trained for."""
        request = check_request(read_learner(learner)._replace(rows=None, labels=None), items)
        labels = request.target.read(labels, items)
        if not request.has_opinion:
            return 0.0
        predicted = request.estimator.classes_[request.estimator.logits(items).argmax(axis=1)]
        return float(request.target.reward_weights(labels, "blend") @ (predicted == labels))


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
