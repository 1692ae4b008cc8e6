"""A labelling job: the answers on disk, what to ask, how it is going, and what it ends with."""

from skal.labelling.audit import (
    AuditReport,
    Estimate,
    NumberAudit,
    TagAudit,
    draw_audit,
    score_audit,
)
from skal.labelling.labeler import Labeler
from skal.labelling.progress import Progress
from skal.labelling.questions import Question
from skal.labelling.recall import RecallBound, recall_bound
from skal.labelling.stopping import StoppingSignal, stopping_signal
from skal.labelling.store import Answer, Store
from skal.labelling.table_models import TableClassifier, TableRegressor

__all__ = [
    "Answer",
    "AuditReport",
    "Estimate",
    "Labeler",
    "NumberAudit",
    "Progress",
    "Question",
    "RecallBound",
    "StoppingSignal",
    "Store",
    "TableClassifier",
    "TableRegressor",
    "TagAudit",
    "draw_audit",
    "recall_bound",
    "score_audit",
    "stopping_signal",
]
