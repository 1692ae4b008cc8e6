"""Active learning for scikit-learn and modAL, where a learned policy picks the rows to label."""

from skal.classifier import ActiveLearningClassifier
from skal.learner import ActiveLearner
from skal.policy import Policy, PolicyFileError
from skal.strategy import MetaRLQueryStrategy
from skal.training import Situation, TrainingSettings, fit_policy

__version__ = "0.1.0"
__all__ = [
    "ActiveLearner",
    "ActiveLearningClassifier",
    "MetaRLQueryStrategy",
    "Policy",
    "PolicyFileError",
    "Situation",
    "TrainingSettings",
    "fit_policy",
]
