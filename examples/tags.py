"""
Several tags for a row
======================

Each digit is tagged by what is true of it, and some have no tag. The default learner is set beside
one logistic regression for each tag, on random picks.
"""

from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

from skal import ActiveLearner, compare
from skal.baselines import RandomSampling

X, digits = load_digits(return_X_y=True)
kinds = {"even": {0, 2, 4, 6, 8}, "prime": {2, 3, 5, 7}, "has a loop": {0, 6, 8, 9}}
tags = [{name for name, members in kinds.items() if digit in members} for digit in digits]

learners = {
    "skal": ActiveLearner(),
    "Logistic regression, random": ActiveLearner(LogisticRegression(), RandomSampling()),
}
result = compare(
    X / 16, tags, strategies=learners, budget=50, batch_size=10, n_trials=3, verbose=False
)
result.plot()
