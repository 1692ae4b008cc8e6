"""The trained network behind `FewLabelClassifier`."""

import os
from pathlib import Path

from skal.models.architecture import Architecture
from skal.policy.stored import StoredPolicy

SHIPPED = Path(__file__).with_name("shipped")


class ClassifierWeights(StoredPolicy):
    """What `FewLabelClassifier` has learned across data sets, and a record of how.

    Get them from `fit_classifier` or `ClassifierWeights.load`.

    Attributes
    ----------
    architecture : Architecture
    weights : dict of str to ndarray
    training : list of dict
        One record for each `fit_classifier` call behind the weights, oldest first.
    history : list of dict
        The loss, and the accuracy as ``score``, of each step. The shipped weights keep means of 50.

    Examples
    --------
    >>> from skal import ClassifierWeights
    >>> "iris" in ClassifierWeights.load("default").training[0]["datasets"]
    True
    """

    _kind, _networks, _shipped = "classifier", (Architecture,), SHIPPED
    architecture: Architecture

    def __repr__(self) -> str:
        size = sum(array.size for array in self.weights.values())
        n_iter = sum(call["n_iter"] for call in self.training)
        return f"<ClassifierWeights: {size:,} weights, {n_iter:,} training steps>"


WeightsSource = ClassifierWeights | str | os.PathLike[str]
