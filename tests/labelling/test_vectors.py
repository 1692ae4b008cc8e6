"""A column of embeddings is read as `ActiveLearner` reads it, however it is stored."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from skal import ActiveLearner, Labeler
from skal.labelling.display import Layout

TRUTH = np.array(["a", "b"] * 20)
VECTORS = np.random.default_rng(0).normal((TRUTH == "a")[:, None], 1, (40, 32)).round(3)
FRAME = pd.DataFrame({"vector": VECTORS.tolist(), "label": [*TRUTH[:6], *[None] * 34]})
ARRAYS = FRAME.assign(vector=list(VECTORS.astype(np.float32)))
SOURCES = {
    "lists": lambda: FRAME,
    "arrays": lambda: ARRAYS,
    "polars": lambda: pl.from_pandas(FRAME),
    "polars arrays": lambda: pl.from_pandas(FRAME).cast({"vector": pl.Array(pl.Float32, 32)}),
    "t.parquet": lambda: ARRAYS.to_parquet("t.parquet"),
    "t.jsonl": lambda: FRAME.to_json("t.jsonl", orient="records", lines=True),
    "t.csv": lambda: FRAME.to_csv("t.csv", index=False),
    "numpy.csv": lambda: ARRAYS.to_csv("numpy.csv", index=False),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("source", SOURCES)
def test_lists_of_numbers_are_vectors(source):
    data = SOURCES[source]()
    with Labeler(source if data is None else data, "label", False) as labeler:
        assert labeler.table.kinds == {"vector": "vector 32"}
        np.testing.assert_allclose(np.stack(labeler.table.features.vector), VECTORS, atol=1e-6)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_the_export_and_the_saved_model_agree_with_a_learner(skal, suffix):
    rows = ARRAYS[["vector"]]
    learner = ActiveLearner().set_pool(rows).teach(rows[:6], TRUTH[:6])
    expected = pytest.approx(learner.predict_proba(rows[7:]).max(axis=1), abs=2e-3)
    with Labeler(ARRAYS, "label", "answers") as labeler:
        labeler.answer(6, None)
        assert 6 not in labeler.pick(40)
        assert labeler.results().skal_confidence[7:].tolist() == expected
        labeler.export(f"out.{suffix}")
        labeler.save_model("model")
    learner.save("own")
    for model in "model", "own":
        predicted = csv.DictReader(skal(f"predict out.{suffix} --model {model}")[1].splitlines())
        assert [float(row["skal_confidence"]) for row in predicted][7:] == expected
    with Labeler(Path(f"out.{suffix}"), "label", "answers") as labeler:
        assert labeler.history() == [6]


def test_odd_cells_count_as_blank_and_an_embedding_is_folded_away():
    frame = FRAME.assign(vector=[None, [], [1, 2], *FRAME.vector[3:]], text="hello")
    with Labeler(frame, "label", False) as labeler:
        assert labeler.table.features.vector.isna().tolist() == [True] * 3 + [False] * 37
        assert "Row 3, column 'vector': '[1, 2]' is unlike" in labeler.notes[-1]
        assert Layout(labeler.table).summary(5) == "hello"
        assert labeler.results().skal_prediction[6:].notna().all()


def test_lists_of_words_or_of_any_length_stay_text():
    lists = {"words": [["1", "2"]] * 40, "ragged": [[1] * (n % 4 + 1) for n in range(40)]}
    with Labeler(FRAME.assign(**lists), "label", False, ignore=["vector"]) as labeler:
        assert set(labeler.table.kinds.values()) == {"text"}
