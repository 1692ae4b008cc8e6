"""The file of a saved learner: its rows, labels and settings, with no pickle."""

from skal.saving.file import SavedLearner, as_setting
from skal.saving.settings import Unsaved

__all__ = ["SavedLearner", "Unsaved", "as_setting"]
