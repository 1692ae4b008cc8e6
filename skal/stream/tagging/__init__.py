"""Taggers for named entities: a learner, a CRF, and a reader of CoNLL files."""
