"""The file of a saved learner: its rows, labels and settings, with no pickle."""

from skal.saving.file import read_learner_file, write_learner_file
from skal.saving.settings import Unsaved

__all__ = ["Unsaved", "read_learner_file", "write_learner_file"]
