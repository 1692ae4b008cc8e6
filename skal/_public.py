"""The names that `skal` itself offers."""

from skal.classifier import ActiveLearningClassifier, ActiveLearningRegressor
from skal.encoding.pretrained import ImageEncoder, TextEncoder
from skal.evaluation import Comparison, compare, plot_embedding, plot_picks
from skal.labelling import Labeler, draw_audit, recall_bound, score_audit, stopping_signal
from skal.learner import ActiveLearner
from skal.models import ClassifierWeights, FewLabelClassifier, FewLabelRegressor, RegressorWeights
from skal.models.encoded import EncodedClassifier
from skal.policy import Policy, PolicyFileError
from skal.strategy import FindClass, MetaRLQueryStrategy
from skal.training import Situation, TrainingSettings, fit_policy, method_settings
from skal.training.classifier import fit_classifier, fit_regressor

__all__ = [
    "ActiveLearner",
    "ActiveLearningClassifier",
    "ActiveLearningRegressor",
    "ClassifierWeights",
    "Comparison",
    "EncodedClassifier",
    "FewLabelClassifier",
    "FewLabelRegressor",
    "FindClass",
    "ImageEncoder",
    "Labeler",
    "MetaRLQueryStrategy",
    "Policy",
    "PolicyFileError",
    "RegressorWeights",
    "Situation",
    "TextEncoder",
    "TrainingSettings",
    "compare",
    "draw_audit",
    "fit_classifier",
    "fit_policy",
    "fit_regressor",
    "method_settings",
    "plot_embedding",
    "plot_picks",
    "recall_bound",
    "score_audit",
    "stopping_signal",
]
