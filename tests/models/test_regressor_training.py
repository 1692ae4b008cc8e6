import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1

from skal import ClassifierWeights, FewLabelRegressor, RegressorWeights, fit_regressor
from skal.models import RegressorArchitecture
from skal.models.experts import Placed
from skal.models.numbers.round import NumberRound
from skal.models.numbers.task import NumberTask, Unit
from skal.training.classifier import batches, synthetic
from skal.training.classifier.number_tasks import KINDS, NumberTaskMaker

torch = pytest.importorskip("torch")

DATASETS = {"made": make_friedman1(300, noise=1, random_state=0)}
TEXTS = [f"parcel {n % 7} was {n % 31} days late, order {n}" for n in range(200)]
SOURCES = [
    NumberTaskMaker.read("texts", TEXTS, np.arange(200) % 31),
    NumberTaskMaker.read(
        "blanks", np.where(np.eye(300, 10), np.nan, DATASETS["made"][0]), DATASETS["made"][1]
    ),
]


@pytest.fixture
def train(monkeypatch):
    monkeypatch.setattr(NumberTaskMaker, "draw_plan", lambda rng: batches.Plan("table", 64, 8))
    return lambda **arguments: fit_regressor(DATASETS, batch_size=2, verbose=False, **arguments)


def estimates(batch, convert=np.asarray):
    """Fit a batch's first task to its first 30 rows."""
    trained, ones = RegressorWeights.resolve("default"), convert(np.ones((1, 30), np.float32))
    rows, y = Placed(convert(batch.columns[:1].astype("f"))), convert(batch.y[:1, :30].astype("f"))
    known, unit = (convert(batch.traits[:1]), convert(batch.facts[:1])), Unit.of(y, ones)
    task = NumberTask(batch.widths, *known, rows[:30], unit.standardise(y), ones, rows[:64])
    weights = {name: convert(array) for name, array in trained.weights.items()}
    return np.asarray(NumberRound.fit_all(trained.architecture, weights, task)[-1].estimates(rows))


def test_torch_and_padding_change_nothing():
    rng, plan = np.random.default_rng(0), batches.Plan("table", 64, 8)
    made = [synthetic.number_table(200, width, rng) for width in (3, 8)]
    singles = [batches._place(batches.Blocks.of(X), y, plan) for X, y in made]
    padded = estimates(batches._pad_together(singles), torch.tensor)
    np.testing.assert_allclose(padded, estimates(singles[0]), atol=0.01)


def test_training_lowers_the_error_on_new_data(train):
    X, y = make_friedman1(400, noise=1, random_state=1)
    small = RegressorArchitecture(width=8, column_width=8, row_width=4)

    def error(n_iter):
        weights = train(weights=small, n_iter=n_iter, learning_rate=0.02)
        return 1 - FewLabelRegressor(weights=weights).fit(X[:50], y[:50], X_pool=X).score(X, y)

    assert error(80) < 0.8 * error(0)


def test_a_classifier_lends_the_layers_that_set_up_experts(train):
    classifier = ClassifierWeights.resolve("default")
    start = train(weights=classifier, n_iter=0)
    for name in ("column.1.weight", "judge.0.bias", "output.expert.1.broad.weight"):
        np.testing.assert_array_equal(start.weights[name], classifier.weights[name])
        assert not np.shares_memory(start.weights[name], classifier.weights[name])
    assert start.training[:-1] == classifier.training


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.sampled_from(list(KINDS)))
def test_any_task_has_a_finite_target_for_each_row(seed, kind):
    maker = NumberTaskMaker(SOURCES, batches.Plan(kind, 64, 8), 0.4, np.random.default_rng(seed))
    rows, y = maker.draw()
    assert y.shape == (len(rows),)
    assert np.isfinite(y).all()


def test_a_constant_target_is_refused():
    with pytest.raises(ValueError, match="'flat': its target is constant"):
        fit_regressor({"flat": (np.eye(100), np.ones(100))})
