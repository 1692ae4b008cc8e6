"""The default classifier, with the reading of a table's columns built in."""

from collections import defaultdict
from typing import Any, Self

from numpy.typing import NDArray

from skal._arrays import Floats
from skal.encoding.pool import Pool
from skal.models import FewLabelClassifier
from skal.sheets.known import KnownColumns, untyped


class TableClassifier(FewLabelClassifier):
    """The estimator of a `Labeler`'s model. It finds its columns by name, in any order.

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

    def __init__(
        self, columns: dict[str, str], encoder: Any = "auto", weights: Any = "default"
    ) -> None:
        super().__init__(encoder, weights)
        self.columns = columns

    def fit(self, X: Any, y: Any, sample_weight: Any = None, X_pool: Any = None) -> Self:
        """Fit to labelled rows."""
        X = KnownColumns(self.columns).read_frame(X)
        self._seen = [X] if X_pool is None else [X, Pool.of(X_pool).rows]
        return super().fit(X, y, sample_weight, X_pool)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class of each row."""
        return super().predict(self._read(X))

    def predict_proba(self, X: Any) -> Floats:
        """Return ``(rows, classes)`` probabilities, in the order of ``classes_``."""
        return super().predict_proba(self._read(X))

    def _read(self, X: Any) -> Any:
        return KnownColumns(self.columns).read_frame(X, self.spellings)

    def spellings(self, name: str) -> dict[str, str]:
        """Map what pandas makes of a column's texts, as 1002 of "01002", back to those texts."""
        texts = defaultdict(list)
        for text in {text for rows in getattr(self, "_seen", []) for text in rows[name]}:
            texts[untyped(text)].append(text)
        return {
            typed: min(some, key=lambda text: (len(text), text)) for typed, some in texts.items()
        }
