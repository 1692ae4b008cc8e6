"""Labelling a table by hand: the answers on disk, and the model that picks what to ask."""

from skal.labelling.model import TableModel
from skal.labelling.session import Session
from skal.labelling.store import Answer, Store

__all__ = ["Answer", "Session", "Store", "TableModel"]
