"""Models that were learned across data sets, and need few labels."""

from skal.models.architecture import Architecture, RegressorArchitecture
from skal.models.choice import ChosenEncoders
from skal.models.classifier import FewLabelClassifier
from skal.models.regressor import FewLabelRegressor
from skal.models.weights import ClassifierWeights, RegressorWeights

__all__ = [
    "Architecture",
    "ChosenEncoders",
    "ClassifierWeights",
    "FewLabelClassifier",
    "FewLabelRegressor",
    "RegressorArchitecture",
    "RegressorWeights",
]
