"""`FewLabelRegressor`, the scikit-learn face of the learned blend for numbers."""

from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin

from skal._arrays import Floats
from skal._checks import require
from skal._threads import one_blas_thread
from skal.encoding.pool import MAX_ROWS
from skal.inputs.labels import as_numbers
from skal.models.blend import MAX_LABELS
from skal.models.estimator import FewLabelModel
from skal.models.labelled import Labelled
from skal.models.numbers.blend import NumberBlend
from skal.models.numbers.intervals import deviation, interval
from skal.models.numbers.outliers import tame
from skal.models.numbers.stack import NumberStack
from skal.models.reader import Blocks
from skal.models.weights import RegressorSource, RegressorWeights


class FewLabelRegressor(RegressorMixin, FewLabelModel):
    """A regressor that was trained across data sets to need few labels, with prediction intervals.

    It learns from unlabelled rows too, takes all the rows that `FewLabelClassifier` takes, and
    needs no tuning. The target may have any unit, a skew, and outliers.

    Parameters
    ----------
    encoder : "auto", "words", str, path, transformer or callable
        As for `FewLabelClassifier`.
    weights : str, path or RegressorWeights
        The name of the shipped weights, a file, or the result of `fit_regressor`.

    Attributes
    ----------
    n_features_in_ : int
        If the rows are a table.
    feature_names_in_ : ndarray of str
        If its columns have names.

    Examples
    --------
    >>> from sklearn.datasets import make_friedman1
    >>> from skal import FewLabelRegressor
    >>> X, y = make_friedman1(1000, noise=1, random_state=0)
    >>> model = FewLabelRegressor().fit(X[:60], y[:60], X_pool=X[:700])
    >>> model.score(X[700:], y[700:]) > 0.6
    True
    >>> model.predict_interval(X[700:], coverage=0.9).shape
    (300, 2)
    """

    def __init__(self, encoder: Any = "auto", weights: RegressorSource = "default") -> None:
        self.encoder = encoder
        self.weights = weights

    @one_blas_thread()
    def fit(self, X: Any, y: Any, sample_weight: Any = None, X_pool: Any = None) -> Self:
        """Fit to labelled rows.

        Parameters
        ----------
        X : array, list, sparse matrix, data frame or series
        y : array of shape (n_rows,)
            Finite numbers. One is enough.
        sample_weight : array of shape (n_rows,), optional
            How much each label counts beside the others.
        X_pool : rows like ``X``, or Pool, optional
            Rows like those to be predicted, with or without the labelled ones. At most 4,000 are
            used. Fits that are given the same `Pool` share the work done on it.
        """
        X, trained = self._checked_for_fit(X, y), RegressorWeights.resolve(self.weights)
        labelled = Labelled.of(X, as_numbers(y, X), sample_weight)
        encoding = self._encoding_for(labelled.X, X_pool)
        rows, model = encoding.read(labelled.X, to_learn=True), None
        # Halves, so that the largest floats can be subtracted.
        halves = tame(trained, encoding.space, rows, labelled.y / 2)
        centre = np.quantile(halves, 0.5, method="lower")
        size = np.abs(halves - centre).max()
        if size > 0:
            y = (halves - centre) / size
            space = encoding.space_for(rows[:MAX_ROWS], y[:MAX_ROWS, None])
            kind = NumberBlend if len(y) <= MAX_LABELS else NumberStack
            model = kind(trained, space, rows, y, labelled.weights)
        self._centre, self._size, self._model, self._encoding = centre, size, model, encoding
        return self

    def predict(self, X: Any, return_std: bool = False) -> Floats | tuple[Floats, Floats]:
        """Return each row's expected value and, if asked, the standard deviation of its error.

        The deviation includes the noise in a new label. It is zero until two labels differ.
        """
        estimates = self._map(X, self._estimates)
        means = estimates[:, 0].copy()
        return (means, deviation(estimates)) if return_std else means

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Floats:
        """Return ``(rows, 2)`` lower and upper ends, which hold that share of the true values.

        An interval contains the prediction, and may reach further on one side than on the other.
        """
        require(
            isinstance(coverage, Real) and 0 < coverage < 1,
            f"coverage must be between 0 and 1, such as 0.9, not {coverage!r}",
        )
        return interval(self._map(X, self._estimates), coverage)

    def _estimates(self, rows: Blocks) -> Floats:
        found = np.zeros((len(rows), 3)) if self._model is None else self._model.estimates(rows)
        return np.asarray(2 * (self._size * found + [self._centre, 0, 0]))
