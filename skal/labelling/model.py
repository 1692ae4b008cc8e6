"""The classifier and the strategy behind the command line, addressed by row position."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from skal._arrays import Positions
from skal.encoding.vectoriser import Vectoriser
from skal.inputs.identity import fingerprints
from skal.learner import ActiveLearner
from skal.policy import Policy, PolicySource
from skal.strategy import MetaRLQueryStrategy

Codes = NDArray[np.intp]
BATCH = 10_000  # rows whose probabilities are held at once


class TableClassifier(LogisticRegression):
    """Logistic regression that solves only for the words which occur in its training rows.

    The others' weights would come out as zero, and a table's vocabulary is mostly those.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Fit on an array or a sparse matrix."""
        if not sparse.issparse(X) or not X.nnz:
            return super().fit(X, y)
        used = np.unique(X.tocsr().indices)
        super().fit(X[:, used], y)
        weights = np.zeros((len(self.coef_), X.shape[1]), order="F")
        weights[:, used] = self.coef_
        self.coef_: NDArray[np.float64] = weights
        self.n_features_in_ = X.shape[1]
        return self


CLASSIFIER = TableClassifier(max_iter=1000)


class TableModel:
    """Encodes a table once, and then learns and picks quickly whatever its size."""

    def __init__(self, frame: Any, policy: PolicySource, seed: int) -> None:
        self._strategy = MetaRLQueryStrategy(Policy.resolve(policy), random_state=seed)
        self._matrix = Vectoriser().fit_transform(frame)
        self._identities = fingerprints(self._matrix, np.arange(len(frame)))
        self.fit(np.arange(0), np.arange(0))

    def fit(self, positions: Positions, codes: Codes) -> None:
        """Start again from the labels of the rows at ``positions``."""
        self._learner = ActiveLearner(CLASSIFIER, self._strategy)
        if len(positions):
            self._learner.teach(self._matrix[positions], codes)
        self.can_predict = len(np.unique(codes)) > 1

    def pick(self, candidates: Positions, count: int) -> Positions:
        """Return the positions of the ``count`` candidates to label next."""
        return candidates[self._learner.query(self._matrix[candidates], count)[0]]

    def predict(self, positions: Positions) -> tuple[Codes, NDArray[np.float64]]:
        """Return the likeliest class of each row, and its probability."""
        codes, confidence = np.zeros(len(positions), np.intp), np.zeros(len(positions))
        for start in range(0, len(positions), BATCH):
            part = slice(start, start + BATCH)
            posterior = self._learner.predict_proba(self._matrix[positions[part]])
            codes[part] = self._learner.classes_[posterior.argmax(axis=1)]
            confidence[part] = posterior.max(axis=1)
        return codes, confidence

    def copies(self, positions: Positions) -> NDArray[np.bool_]:
        """Mark the rows that the model cannot tell from those at ``positions``."""
        return np.isin(self._identities, self._identities[positions])
