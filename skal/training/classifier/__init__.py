"""Train the few-label models across data sets. Only the call, not the import, needs torch."""

from skal.training.classifier.fit import fit_classifier, fit_regressor

__all__ = ["fit_classifier", "fit_regressor"]
