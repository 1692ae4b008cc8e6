"""Users' rows, labels and estimators, checked and brought to one form."""
