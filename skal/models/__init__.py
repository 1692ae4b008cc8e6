"""Estimators that learn from the pool as well as from the labels."""
