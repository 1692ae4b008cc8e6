"""Labelling a table by hand: the answers on disk, and the model that picks what to ask."""

from skal.labelling.labeler import Labeler, Progress, Question
from skal.labelling.store import Answer, Store

__all__ = ["Answer", "Labeler", "Progress", "Question", "Store"]
