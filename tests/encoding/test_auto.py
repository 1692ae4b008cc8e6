"""What the default classifier, and a learner, do with prose and pictures."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.model_selection import GridSearchCV
from tiny_models import messages, pictures, save_pictures

from skal import ActiveLearner, EncodedClassifier, FewLabelClassifier
from skal.baselines import UncertaintySampling
from skal.encoding import turns
from skal.encoding.grams import count_grams
from skal.encoding.pretrained import ImageEncoder, ModelError, TextEncoder
from skal.encoding.pretrained.hub import MINILM, PINNED

TEXTS, LABELS = messages(200)


def accuracy(X, y, encoder="auto", n_labels=15):
    model = FewLabelClassifier(encoder).fit(X[:n_labels], y[:n_labels], X_pool=X)
    return model.score(X[n_labels:], y[n_labels:])


def taught(X, y, encoder="auto"):
    return ActiveLearner(FewLabelClassifier(encoder)).set_pool(X).teach(X[:15], y[:15])


def test_prose_gets_the_text_encoder_and_words_never_touch_the_network(hub):
    assert accuracy(TEXTS, LABELS, "words") < 0.6
    assert accuracy(pd.DataFrame({"topic": LABELS, "number": range(200)}), LABELS) == 1
    assert not hub.requests
    assert accuracy(TEXTS, LABELS) > 0.95


def test_without_the_extra_words_are_used_and_nothing_is_fetched(hub, uninstall, caplog):
    uninstall("onnxruntime")
    assert accuracy(TEXTS, LABELS) == accuracy(TEXTS, LABELS, "words") == accuracy(TEXTS, LABELS)
    assert caplog.text.count("pip install '.[text]'") == 1
    assert not hub.requests


def test_with_no_network_words_are_used_and_it_is_tried_once(hub, caplog):
    hub.fails_on = "listing"
    assert accuracy(TEXTS, LABELS) == accuracy(TEXTS, LABELS, "words") == accuracy(TEXTS, LABELS)
    assert caplog.text.count("Text is read by its words alone") == len(hub.requests) == 1
    with pytest.raises(ModelError, match="could not be fetched"):
        accuracy(TEXTS, LABELS, MINILM)


def test_codes_that_the_model_does_not_know_are_still_read(text_model):
    codes = np.random.default_rng(0).integers(3, size=200)
    texts = [f"{text} fault_E{code}{code}7" for text, code in zip(TEXTS, codes, strict=True)]
    assert accuracy(texts, codes, text_model, n_labels=30) > 0.95


def test_words_share_their_runs_of_letters_and_pairs_keep_their_order():
    def shared(first, second, salt=0):
        return ((count_grams([first], 0) > 0) * (count_grams([second], salt) > 0)).sum()

    assert shared("Wetterbericht", "Regenwetter") == 3
    assert shared("to from", "to from") == shared("to from", "from to") + 3
    assert shared("refund", "refund", salt=1) == 0


def test_text_pictures_and_categories_of_one_table_all_count(hub, image_model, tmp_path):
    paths, colours = save_pictures(tmp_path, 200)
    plan = np.random.default_rng(5).choice(["free", "paid"], 200)
    frame = pd.DataFrame({"plan": plan, "photo": paths, "text": TEXTS, "age": range(200)})
    for y in LABELS, colours, plan:
        assert accuracy(frame, y, image_model, n_labels=30) > 0.9


def test_rows_lie_near_those_that_say_the_same_whatever_their_blanks_and_categories(text_model):
    rng, (others, _) = np.random.default_rng(1), messages(200, seed=1)
    notes = np.where(rng.random(200) < 0.5, "", [text.rpartition(" ")[0] for text in others])
    frame = pd.DataFrame({"text": TEXTS, "note": notes, "desk": rng.choice(list("abcd"), 200)})
    points = FewLabelClassifier(text_model).encode(frame, X_pool=frame)

    def explained(groups):
        return sum(
            np.mean(groups == one) * np.sum(points[groups == one].mean(axis=0) ** 2)
            for one in set(groups)
        )

    assert explained(LABELS) > 5 * max(explained(notes == ""), explained(frame.desk.to_numpy()))


def test_a_learner_takes_images_and_arrays_and_saves_them(image_model, tmp_path):
    pixels, y = pictures(40)
    for X in [Image.fromarray(one) for one in pixels], pixels, pd.Series(list(pixels)):
        learner = taught(X, y, ImageEncoder(image_model))
        learner.save(tmp_path / "saved")
        loaded = ActiveLearner.load(tmp_path / "saved")
        assert loaded.score(X, y) > 0.9
        assert loaded.query(X, 25)[0].min() == 15


def test_file_names_are_not_learned_from(image_model, tmp_path):
    y = np.arange(60) % 2
    paths = [str(tmp_path / f"{['cat', 'dog'][label]} {at}.png") for at, label in enumerate(y)]
    for path in paths:
        Image.new("L", (4, 4)).save(path)
    assert accuracy(paths, y, "words") == 1
    assert accuracy(paths, y, image_model) < 0.6


def test_a_model_that_no_column_suits_is_said_to_be_unused(text_model, caplog):
    assert accuracy(pd.DataFrame({"topic": LABELS}), LABELS, text_model) == 1
    assert "No column holds texts for" in caplog.text


def test_names_of_files_that_are_not_there_fetch_no_model(hub, caplog):
    assert accuracy([f"{label}-{at}.jpg" for at, label in enumerate(LABELS)], LABELS) > 0.9
    assert "No picture such as" in caplog.text
    assert not hub.requests


def test_a_broken_picture_loses_no_label(image_model, tmp_path, caplog):
    paths, y = save_pictures(tmp_path, 40)
    Path(paths[3]).write_text("broken")
    learner = taught(paths, y, image_model)
    assert len(learner.y_training) == 15
    assert learner.score(paths, y) > 0.9
    assert caplog.text.count("3.png") == 1


def test_a_saved_learner_needs_none_of_the_pictures_that_it_learned_from(image_model, tmp_path):
    paths, y = save_pictures(tmp_path / "old", 40)
    new, _ = save_pictures(tmp_path / "new", 10, seed=1)
    learner = taught(paths, y, image_model)
    learner.save(tmp_path / "saved")
    expected = learner.predict_proba(new + paths)
    for folder in "old", "cache":
        shutil.rmtree(tmp_path / folder)
    ActiveLearner.load(tmp_path / "saved").save(tmp_path / "saved")
    loaded = ActiveLearner.load(tmp_path / "saved")
    np.testing.assert_allclose(loaded.predict_proba(new + paths), expected, atol=0.01)
    others, truth = save_pictures(tmp_path / "old", 40, seed=2)  # with the old names
    assert loaded.score(others, truth) > 0.9


@pytest.mark.parametrize("kind", ["fitted", "no labels", "no pool", "in a search", "plain"])
def test_a_saved_learner_never_falls_back_to_words(hub, restart, tmp_path, kind):
    estimator = {
        "in a search": GridSearchCV(FewLabelClassifier(), {}, cv=2),
        "plain": EncodedClassifier(encoder=TextEncoder()),
    }.get(kind)
    learner = ActiveLearner(estimator)
    learner = learner if kind == "no pool" else learner.set_pool(TEXTS)
    learner = learner if kind == "no labels" else learner.teach(TEXTS[:15], LABELS[:15])
    learner.save(path := tmp_path / "saved")
    assert PINNED[MINILM].encode() in path.read_bytes()
    if kind != "no labels":
        loaded = ActiveLearner.load(path)
        np.testing.assert_array_equal(loaded.predict_proba(TEXTS), learner.predict_proba(TEXTS))

    shutil.rmtree(hub.cache)
    hub.fails_on = "listing"
    restart()
    with pytest.raises(ValueError, match=MINILM):
        ActiveLearner.load(path)
    rescued = ActiveLearner.load(path, FewLabelClassifier("words"))
    np.testing.assert_array_equal(rescued.y_training, learner.y_training)


def test_a_learner_that_was_saved_with_words_keeps_to_them(hub, restart, tmp_path):
    hub.fails_on = "listing"
    taught(TEXTS, LABELS).save(tmp_path / "saved")
    hub.fails_on = None
    restart()
    assert ActiveLearner.load(tmp_path / "saved").estimator.encoder == "words"
    assert len(hub.requests) == 1


def test_a_large_pool_waits_its_turn_though_it_is_shuffled_and_shrinks(text_model, embedded):
    texts, y = messages(8000)
    pool, learner = pd.Series(texts), ActiveLearner(FewLabelClassifier(text_model))
    for turn in range(3):
        _, rows = learner.query(pool, 5)
        assert len(embedded) <= 1500 + 21 * 5 * turn
        learner.teach(rows, y[rows.index])
        pool = pool.drop(rows.index).sample(frac=1, random_state=0)
    assert len(set(embedded)) == len(embedded) >= 1690
    assert learner.query(pool, 2, exclude=np.arange(2, len(pool)))[0].sum() == 1

    learner.query_strategy = UncertaintySampling()
    learner.query_strategy.reads_whole_pool = True
    learner.query(pool)
    assert set(embedded) == set(texts)


def test_the_classifier_learns_from_the_whole_pool_once_it_has_had_its_turn(text_model, embedded):
    texts, y = messages(2000)
    model = FewLabelClassifier(text_model)
    model.fit(texts[:20], y[:20], X_pool=texts)
    assert len(embedded) <= 1520
    model.fit(texts[:25], y[:25], X_pool=texts)
    assert set(embedded) == set(texts)
    assert model.score(texts[:500], y[:500]) > 0.95


@given(st.lists(st.integers(0, 60), min_size=1), st.data())
def test_every_open_row_gets_a_turn_and_a_batch_can_always_be_filled(monkeypatch, keys, data):
    for name, value in {"FIRST_ROWS": 2, "MAX_ROWS": 5, "MAX_PENDING": 1}.items():
        monkeypatch.setattr(turns, name, value)
    keys, some = np.array(keys, np.uint64), st.sets(st.integers(0, len(keys) - 1))
    sample, taught, excluded = (np.array(list(data.draw(some)), int) for _ in range(3))
    open_rows, least = set(range(len(keys))) - set(excluded), data.draw(st.integers(1, 8))
    windows = [
        set(turns.rows_in_turn(keys, keys[sample], keys[taught], excluded, later, least))
        for later in range(0, 66, 4)
    ]
    assert all(len(window & open_rows) >= min(least, len(open_rows)) for window in windows)
    assert set.union(*windows) >= open_rows
