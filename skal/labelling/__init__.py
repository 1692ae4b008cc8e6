"""A labelling job: the answers on disk, what to ask, how it is going, and what it ends with."""

from skal.labelling.audit import AuditReport, Estimate, draw_audit, score_audit
from skal.labelling.labeler import Labeler, Question
from skal.labelling.progress import Progress
from skal.labelling.recall import RecallBound, recall_bound
from skal.labelling.stopping import StoppingSignal, stopping_signal
from skal.labelling.store import Answer, Store
from skal.labelling.table_classifier import TableClassifier

__all__ = [
    "Answer",
    "AuditReport",
    "Estimate",
    "Labeler",
    "Progress",
    "Question",
    "RecallBound",
    "StoppingSignal",
    "Store",
    "TableClassifier",
    "draw_audit",
    "recall_bound",
    "score_audit",
    "stopping_signal",
]
