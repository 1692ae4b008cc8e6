"""
What each strategy wants
========================

Scores and a batch of five, from the same twelve labels. The grey line is the classifier's boundary.
"""

from matplotlib import pyplot
from sklearn.datasets import make_moons
from sklearn.svm import SVC

from skal import MetaRLQueryStrategy, baselines, plot_picks

X, y = make_moons(300, noise=0.2, random_state=0)
model = SVC().fit(X[:12], y[:12])
strategies = [
    MetaRLQueryStrategy(),
    baselines.UncertaintySampling(),
    baselines.FurthestFirst(),
    baselines.QueryByBagging(),
    baselines.QUIRE(gamma=10),
    baselines.ALBL(),
]

figure, grid = pyplot.subplots(3, 2, figsize=(11, 12), layout="constrained")
for strategy, axes in zip(strategies, grid.flat, strict=True):
    plot_picks(model, X[12:], X[:12], y[:12], strategy=strategy, ax=axes).set_title(repr(strategy))
