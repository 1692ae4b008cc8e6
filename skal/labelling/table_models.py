"""The default classifier and regressor, with the reading of a table's columns built in."""

from collections import defaultdict
from typing import Any, Self

from skal.encoding.pool import Pool
from skal.models import FewLabelClassifier, FewLabelRegressor
from skal.models.estimator import FewLabelModel
from skal.sheets.known import KnownColumns, untyped


class TableReader(FewLabelModel):
    """Reads a frame's cells by the kinds of ``columns``, before a model sees them."""

    weights: Any

    def __init__(
        self, columns: dict[str, str], encoder: Any = "auto", weights: Any = "default"
    ) -> None:
        self.columns = columns
        self.encoder = encoder
        self.weights = weights

    def fit(self, X: Any, y: Any, sample_weight: Any = None, X_pool: Any = None) -> Self:
        """Fit to labelled rows."""
        X = KnownColumns(self.columns).read_frame(X)
        self._seen = [X] if X_pool is None else [X, Pool.of(X_pool).rows]
        return super().fit(X, y, sample_weight, X_pool)

    def spellings(self, name: str) -> dict[str, str]:
        """Map what pandas makes of a column's texts, as 1002 of "01002", back to those texts."""
        texts = defaultdict(list)
        for text in {text for rows in getattr(self, "_seen", []) for text in rows[name]}:
            texts[untyped(text)].append(text)
        return {
            typed: min(some, key=lambda text: (len(text), text)) for typed, some in texts.items()
        }

    def _map(self, X: Any, function: Any) -> Any:
        return super()._map(KnownColumns(self.columns).read_frame(X, self.spellings), function)


class TableClassifier(TableReader, FewLabelClassifier):
    """The estimator of a `Labeler`'s classes or tags. It finds its columns by name, in any order.

    Its predictions take a data frame with the cells as a file has them, such as "1.234,5" or
    "31/01/2024", or with numbers and dates.

    Parameters
    ----------
    columns : dict of str to str
        Each column's kind: "text", "picture", "number .", "number ,", "date day-first",
        "date month-first", or "vector" with its length, as in "vector 384".
    encoder, weights
        As in `FewLabelClassifier`.
    """


class TableRegressor(TableReader, FewLabelRegressor):
    """The estimator of a `Labeler`'s numbers. It takes frames as `TableClassifier` does."""
