"""Train `FewLabelClassifier` across data sets. Only the call, not the import, needs torch."""

from skal.training.classifier.fit import fit_classifier

__all__ = ["fit_classifier"]
