"""A table's labels: the columns that hold them, their kind, and how each kind is spelt."""

from skal.sheets.labels.classes import ClassCodebook
from skal.sheets.labels.codebook import UNLABELLED, Codebook
from skal.sheets.labels.columns import LabelColumns

__all__ = ["UNLABELLED", "ClassCodebook", "Codebook", "LabelColumns"]
