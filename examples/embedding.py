"""
What the meta-network sees
==========================

Every column becomes 120 numbers, so one policy takes tables of any width. Where a column separates
the classes, as the worst radius does, the posterior moves from one end to the other across its
bins.
"""

from sklearn.datasets import load_breast_cancer

from skal import ActiveLearner, plot_embedding

X, y = load_breast_cancer(return_X_y=True, as_frame=True)
learner = ActiveLearner()
for _ in range(4):
    positions, rows = learner.query(X, n_instances=5)
    learner.teach(rows, y.iloc[positions])

axes = plot_embedding(learner.estimator, X, learner.X_training, learner.y_training)
