"""Active learning for scikit-learn and modAL, where a learned policy picks the rows to label."""

from skal.classifier import ActiveLearningClassifier
from skal.evaluation import Comparison, compare, plot_embedding, plot_picks
from skal.learner import ActiveLearner
from skal.policy import Policy, PolicyFileError
from skal.strategy import MetaRLQueryStrategy
from skal.training import Situation, TrainingSettings, fit_policy, method_settings

__version__ = "0.3.0"
__all__ = [
    "ActiveLearner",
    "ActiveLearningClassifier",
    "Comparison",
    "MetaRLQueryStrategy",
    "Policy",
    "PolicyFileError",
    "Situation",
    "TrainingSettings",
    "compare",
    "fit_policy",
    "method_settings",
    "plot_embedding",
    "plot_picks",
]
