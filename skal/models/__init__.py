"""Models that were learned across data sets, and need few labels."""

from skal.models.architecture import Architecture
from skal.models.choice import ChosenEncoders
from skal.models.classifier import FewLabelClassifier
from skal.models.weights import ClassifierWeights

__all__ = ["Architecture", "ChosenEncoders", "ClassifierWeights", "FewLabelClassifier"]
