"""Random weights that read every feature. Never regenerate these files or their advantages."""

import numpy as np
import pytest
from helpers import DATA
from sklearn.naive_bayes import GaussianNB

from skal import ActiveLearner
from skal.stream import DQNStreamStrategy, QArchitecture, Tagging, TaggingLearner


class Waves:
    """A tagger whose opinions depend on no library."""

    classes_ = ("B-LOC", "B-PER", "I-PER", "O")

    def fit(self, sentences, tags):
        pass

    def tag(self, sentences):
        odds = [np.exp(np.sin(np.outer([*map(len, one)], [1, 2, 3, 4]))) for one in sentences]
        return [Tagging([], 0.9 ** len(one), one / one.sum(axis=1, keepdims=True)) for one in odds]


def rows():
    X = np.sin(np.arange(150.0) ** 2).reshape(50, 3)
    return ActiveLearner(GaussianNB(), X_training=X[:12], y_training=np.arange(12) % 3), X[12:]


def sentences():
    words = ["Ada", "King", "saw", "1843", "NATO", ",", "in", "Köln", "walking", "talking", "Bo"]
    items = [[words[(n * n + k * k) % 11] for k in range(1 + n % 7)] for n in range(38)]
    return TaggingLearner(Waves(), [words[:3]], [["B-PER", "I-PER", "O"]]), items


def advantages(kind, monkeypatch):
    """Return those of the last item, and of the window that it is ranked in."""
    (learner, items), seen, advantage = kind(), [], QArchitecture.advantage
    monkeypatch.setattr(
        QArchitecture, "advantage", lambda *a: seen.append(advantage(*a)) or seen[-1]
    )
    path = DATA / f"{kind.__name__}-format-1.safetensors"
    strategy = DQNStreamStrategy(budget=40, n_items=40, policy=path)  # leaves it no choice
    for item in items[:20]:
        strategy.decide(learner, item)
    return np.concatenate(seen[-2:])


@pytest.mark.parametrize("kind", [rows, sentences])
def test_a_format_1_file_still_values_items_as_it_did(kind, monkeypatch):
    stored = np.loadtxt(DATA / f"{kind.__name__}-format-1-advantages.txt")
    np.testing.assert_allclose(advantages(kind, monkeypatch), stored, atol=2e-3)
