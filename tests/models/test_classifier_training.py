import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer

from skal.models import ClassifierWeights, FewLabelClassifier
from skal.models.architecture import Architecture
from skal.models.classes.round import ClassRound
from skal.models.classes.task import ClassTask
from skal.models.experts import Placed
from skal.training.classifier import batches, fit_classifier, synthetic
from skal.training.classifier.tasks import ClassTaskMaker

torch = pytest.importorskip("torch")

SMALL = Architecture(width=8, column_width=8, row_width=4)
DATASETS = {"cancer": load_breast_cancer(return_X_y=True)}


@pytest.fixture
def small_tasks(monkeypatch):
    plan = batches.Plan("table", n_candidates=64, max_width=8, max_classes=2)
    monkeypatch.setattr(ClassTaskMaker, "draw_plan", lambda rng: plan)


def train(**arguments):
    defaults = {"weights": SMALL, "n_iter": 3, "batch_size": 2, "verbose": False}
    return fit_classifier(**{"datasets": DATASETS} | defaults | arguments)


def logits(batch, task, convert=np.asarray):
    """Fit one of a batch's tasks to its first 30 rows."""
    trained, chosen = ClassifierWeights.resolve("default"), slice(task, task + 1)
    rows = Placed(convert(batch.columns[chosen].astype(np.float32)))
    members = convert(np.eye(batch.y.max() + 1, dtype=np.float32)[batch.y[chosen, :30]])
    known = convert(batch.traits[chosen]), convert(batch.facts[chosen])
    task = ClassTask(batch.widths, *known, rows[:30], members, 1 + 0 * members[..., 0], rows[:64])
    weights = {name: convert(array) for name, array in trained.weights.items()}
    return np.asarray(ClassRound.fit_all(trained.architecture, weights, task)[-1].logits(rows))[0]


def test_torch_and_padding_change_nothing():
    rng, plan = np.random.default_rng(0), batches.Plan("table", 64, 8, 5)
    made = [synthetic.table(200, width, k, rng) for width, k in [(3, 2), (8, 5)]]
    singles = [batches._place(batches.Blocks.of(X), y, plan) for X, y in made]
    padded = logits(batches._pad_together(singles), 0, torch.tensor)
    np.testing.assert_allclose(padded[:2], logits(singles[0], 0), atol=0.01)
    assert padded[2:].max() < -1000


@pytest.mark.usefixtures("small_tasks")
def test_training_lowers_the_loss_on_new_data():
    X = np.random.default_rng(0).normal(size=(400, 8))
    y = (X[:, 0] + X[:, 1] > X[::-1, 2]).astype(int)  # the last term is noise

    def loss(weights):
        model = FewLabelClassifier(weights=weights).fit(X[:40], y[:40], X_pool=X)
        return -np.log(model.predict_proba(X)[np.arange(400), y]).mean()

    assert loss(train(n_iter=30, learning_rate=0.01)) < 0.8 * loss(train(n_iter=0))


@pytest.mark.usefixtures("small_tasks")
def test_a_seed_repeats_and_a_checkpoint_resumes(tmp_path):
    first, path = train(checkpoint=tmp_path / "run"), tmp_path / "run"
    for again in (train(), train(checkpoint=path)):
        assert again.history == first.history
        np.testing.assert_equal(again.weights, first.weights)
    with pytest.raises(ValueError, match="another run"):
        train(checkpoint=path, random_state=1)


@pytest.mark.usefixtures("small_tasks")
def test_continuing_adds_to_the_record_and_leaves_the_start_alone():
    start = ClassifierWeights.resolve("default")
    before = {name: array.copy() for name, array in start.weights.items()}
    trained = train(weights="default", n_iter=1)
    assert trained.training[:-1] == start.training
    assert trained.training[-1]["datasets"] == ["cancer"]
    assert any((trained.weights[name] != before[name]).any() for name in before)
    np.testing.assert_equal(start.weights, before)


@settings(max_examples=12)
@given(st.integers(0, 2**32))
def test_any_batch_is_finite_and_can_be_played(seed):
    from skal.training.classifier.class_episodes import ClassEpisodes

    rng = np.random.default_rng(0)
    texts = [" ".join(map("w{}".format, rng.integers(200, size=6))) for _ in range(300)]
    sources = [ClassTaskMaker.read("texts", texts, np.arange(300) % 3)]
    sources.append(ClassTaskMaker.read("cancer", *DATASETS["cancer"]))
    batch = ClassTaskMaker.draw_batch(sources, 1, 0.4, seed)
    trained = ClassifierWeights.resolve("default")
    weights = {name: torch.tensor(array) for name, array in trained.weights.items()}
    episodes = ClassEpisodes(batch, rng, "cpu")
    loss, _ = episodes.step(trained.architecture, weights)
    assert np.isfinite(batch.columns).all()
    assert 0 < loss < 20 if episodes._task.n_classes > 1 else loss == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"datasets": []}, "datasets is empty"),
        ({"datasets": {"tiny": (np.eye(4), [0, 1, 0, 1])}}, "'tiny': it has 4 rows"),
        ({"datasets": [(np.eye(100), np.zeros(100))]}, "only one class"),
        ({"batch_size": 0}, "batch_size"),
        ({"learning_rate": 0}, "learning_rate"),
        ({"synthetic_share": 2}, "synthetic_share"),
        ({"device": "abacus"}, "abacus"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        train(**arguments)
