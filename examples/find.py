"""
Finding a rare class
====================

The eights are thinned to 30 among 1,650 digits. A search finds them long before random reading.
The bound on recall allows for any that look like no other, so it follows later.
"""

import numpy as np
from matplotlib import pyplot
from sklearn.datasets import load_digits

from skal import ActiveLearner, FindClass, recall_bound

X, y = load_digits(return_X_y=True)
kept = (y != 8) | ((y == 8).cumsum() <= 30)
X, is_eight = X[kept], y[kept] == 8

learner = ActiveLearner(query_strategy=FindClass(True))
for count in [10] * 10 + [100, 200, 400, 800]:
    positions, rows = learner.query(X, count)
    learner.teach(rows, is_eight[positions], refit=count < 800)

hits, read = learner.y_training, np.arange(0, 1601, 20)
axes = pyplot.figure(layout="constrained").add_subplot(xlabel="Rows read", ylabel="Recall")
axes.plot(hits.cumsum() / is_eight.sum(), label="FindClass")
axes.plot(read, [recall_bound(hits[:n], len(X) - n).recall for n in read], label="Its 95% bound")
axes.plot([0, len(X)], [0, 1], ":", label="Random reading")
axes.legend()
