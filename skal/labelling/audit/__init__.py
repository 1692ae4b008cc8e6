"""Test a model on rows that are held out: a report for each kind of label."""

from skal.labelling.audit.classes import AuditReport, draw_audit, score_audit
from skal.labelling.audit.estimates import Estimate, Report
from skal.labelling.audit.numbers import NumberAudit
from skal.labelling.audit.tags import TagAudit

__all__ = [
    "AuditReport",
    "Estimate",
    "NumberAudit",
    "Report",
    "TagAudit",
    "draw_audit",
    "score_audit",
]
