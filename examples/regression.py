"""
Predicting a number
===================

Each label is a costly measurement of a skewed quantity, and only two of six columns matter. After
40 picked labels, the regressor gives each new row a prediction and a 90% interval.
"""

import matplotlib.pyplot as plt
import numpy as np

from skal import ActiveLearner, FewLabelRegressor

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (700, 6))
y = 1000 * np.exp(X[:, 0] + 0.5 * np.sin(3 * X[:, 1]) + rng.normal(0, 0.15, 700))
pool, new, truth = X[:600], X[600:], y[600:]

learner = ActiveLearner(FewLabelRegressor())
for _ in range(4):
    picks, rows = learner.query(pool, 10)
    learner.teach(rows, y[picks])

predicted = learner.predict(new)
low, high = learner.estimator.predict_interval(new, coverage=0.9).T
print(f"R² {learner.score(new, truth):.2f}; {np.mean((low <= truth) & (truth <= high)):.0%} inside")

order = np.argsort(predicted)
figure, axes = plt.subplots(layout="constrained")
axes.fill_between(range(100), low[order], high[order], alpha=0.25, label="90% interval")
axes.plot(predicted[order], label="prediction")
axes.plot(truth[order], "k.", label="true value")
axes.set(xlabel="new rows, in order of prediction", ylabel="value")
legend = axes.legend()
