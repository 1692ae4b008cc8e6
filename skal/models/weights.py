"""The trained networks behind `FewLabelClassifier` and `FewLabelRegressor`."""

import os
from pathlib import Path

from skal.models.architecture import Architecture, RegressorArchitecture
from skal.policy.stored import StoredPolicy

SHIPPED = Path(__file__).with_name("shipped")


class ModelWeights(StoredPolicy):
    """What a few-label model has learned across data sets, and a record of how."""

    architecture: Architecture

    def __repr__(self) -> str:
        size = sum(array.size for array in self.weights.values())
        n_iter = sum(call["n_iter"] for call in self.training)
        return f"<{type(self).__name__}: {size:,} weights, {n_iter:,} training steps>"


class ClassifierWeights(ModelWeights):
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


class RegressorWeights(ModelWeights):
    """What `FewLabelRegressor` has learned across data sets, and a record of how.

    Get them from `fit_regressor` or `RegressorWeights.load`.

    Attributes
    ----------
    architecture : RegressorArchitecture
    weights : dict of str to ndarray
    training : list of dict
        One record for each call behind the weights, oldest first. Those of the classifier that
        they started from come first.
    history : list of dict
        The loss, and R² as ``score``, of each step. The shipped weights keep every 25th.

    Examples
    --------
    >>> from skal import RegressorWeights
    >>> "yacht" in RegressorWeights.load("default").training[-1]["datasets"]
    True
    """

    _kind, _networks, _shipped = "regressor", (RegressorArchitecture,), SHIPPED / "regressor"


WeightsSource = ClassifierWeights | str | os.PathLike[str]
RegressorSource = RegressorWeights | str | os.PathLike[str]
