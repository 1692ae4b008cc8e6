"""Train a policy across data sets. Only `fit_policy`'s call, not its import, needs torch."""

from skal.training.fit import fit_policy
from skal.training.methods import method_settings
from skal.training.settings import Situation, TrainingSettings

__all__ = ["Situation", "TrainingSettings", "fit_policy", "method_settings"]
