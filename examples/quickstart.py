"""
Learning curves
===============

skal beside margin and random sampling, on scikit-learn's breast-cancer data, which the shipped
policy never trained on. All three get the same splits and the same starting labels.
"""

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from skal import compare

X, y = load_breast_cancer(return_X_y=True)
result = compare(X, y, LogisticRegression(), budget=15, transformer=StandardScaler(), verbose=False)
print(result.summary(baseline="margin").round(3).to_string())
axes = result.plot()
