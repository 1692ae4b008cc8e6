"""The model that is taken away predicts what the export did, however the rows are written."""

import csv
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from tickets import HEADER, save, tickets

from skal import ActiveLearner
from skal.labelling import Labeler, Question
from skal.sheets import parts, read_sheet, records

ROWS, TRUTH = tickets(labelled=20)
PREDICT = "predict new.csv --model model"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    with Labeler(save(folder / "t.csv", ROWS), "label", False) as labeler:
        labeler.answer(Question(20, audit=True), TRUTH[20])
        labeler.save_model(folder / "model")
        return (folder / "model").read_bytes(), labeler.results()[21:]


@pytest.fixture
def expected(made, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model").write_bytes(made[0])
    save(Path("new.csv"), ROWS[21:])
    return made[1].skal_prediction.tolist(), pytest.approx(
        made[1].skal_confidence.tolist(), abs=1.1e-3
    )


def predictions(path):
    sheet = read_sheet(Path(path))
    return sheet.texts[:, -2].tolist(), [float(t.replace(",", ".")) for t in sheet.texts[:, -1]]


def test_the_command_saves_the_model_of_the_export_without_the_audit(skal, tmp_path):
    save(tmp_path / "t.csv", ROWS).chmod(0o600)
    assert (
        skal("label t.csv --target label --audit 2 --export a.csv --save-model m", ["bug"] * 3)[0]
        == 0
    )
    status, out, _ = skal("predict t.csv --model m")
    with Path("a.csv").open(encoding="utf-8") as file:
        pairs = list(zip(csv.DictReader(file), csv.DictReader(out.splitlines()), strict=True))
    assert status == 0
    assert sum(a["skal_prediction"] == b["skal_prediction"] for a, b in pairs) == 37
    assert sum(a["skal_confidence"] == b["skal_confidence"] for a, b in pairs) == 37
    assert len(ActiveLearner.load("m").y_training) == 21
    assert os.name != "posix" or Path("m").stat().st_mode & 0o077 == 0
    Path("m").write_text("my notes")
    assert "--overwrite" in skal("label t.csv --target label --save-model m")[2]


def test_columns_are_found_by_name_and_read_as_they_are_written(skal, expected):
    rows = [
        [r[5], r[4], r[3], f"{r[2]:%m/%d/%Y}", str(r[1] or "").replace(".", ","), "x"]
        for r in ROWS[21:]
    ]
    save(
        Path("new.csv"),
        rows,
        ["ZIP", "text", "Channel ", "opened", "amount", "more"],
        delimiter=";",
    )
    assert skal(f"{PREDICT} --export out.csv")[0] == 0
    assert predictions("out.csv") == expected


@pytest.mark.parametrize("reading", [{}, {"dtype": str}, {"parse_dates": ["opened"]}])
def test_a_loaded_model_takes_a_frame_as_pandas_reads_it(expected, reading):
    frame, learner = pd.read_csv("new.csv", **reading).iloc[:, ::-1], ActiveLearner.load("model")
    assert (
        learner.predict(frame).tolist(),
        learner.predict_proba(frame).max(axis=1).tolist(),
    ) == expected
    assert learner.predict(frame[3:4]).tolist() == expected[0][3:4]
    with pytest.raises(ValueError, match="lacks the column 'opened'"):
        learner.predict(frame.drop(columns="opened"))


@pytest.mark.parametrize(
    ("source", "result"),
    [
        ("csv", "parquet"),
        ("tsv", "xlsx"),
        ("jsonl", "csv"),
        ("parquet", "parquet"),
        ("csv.gz", "jsonl"),
    ],
)
def test_a_long_file_is_predicted_in_parts(skal, expected, monkeypatch, source, result):
    frame, name = pd.read_csv("new.csv", dtype={"id": str, "zip": str}), f"long.{source}"
    writers = {
        "jsonl": lambda: frame.to_json(name, orient="records", lines=True),
        "parquet": lambda: frame.to_parquet(name),
    }
    writers.get(
        source, lambda: frame.to_csv(name, index=False, sep="\t" if source == "tsv" else ",")
    )()
    monkeypatch.setattr(parts, "PART", 700)
    monkeypatch.setattr(records, "PART_CELLS", 70)
    assert skal(f"predict {name} --model model --export out.{result}")[0] == 0
    assert predictions(f"out.{result}") == expected
    assert read_sheet(Path(f"out.{result}")).texts[:, 0].tolist() == [row[0] for row in ROWS[21:]]


@pytest.mark.parametrize("kind", ["frame", "array", "pipeline", "texts"])
def test_any_saved_learner_can_predict(skal, expected, kind):
    frame = pd.read_csv("new.csv", parse_dates=["opened"]).fillna({"amount": 0})
    X = {"array": frame[["amount", "zip"]].to_numpy(), "texts": frame.text.tolist()}.get(
        kind, frame.iloc[:, 1:5]
    )
    steps = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["channel"]))
    learner = ActiveLearner(
        make_pipeline(steps, LogisticRegression()) if kind == "pipeline" else None
    )
    learner.teach(X, np.arange(39) % 3).save("own")
    frame[{"array": ["amount", "zip"], "texts": ["text"]}.get(kind, HEADER[::-1])].to_csv(
        "new.csv", index=False
    )
    assert skal("predict new.csv --model own --export out.csv")[0] == 0
    assert predictions("out.csv")[0] == list(map(str, learner.predict(X)))


def test_a_model_of_a_column_of_pictures_predicts_a_folder(skal, image_model):
    for folder in "old", "new":
        Path(folder).mkdir()
        for number, colour in enumerate(["red", "blue"] * 3):
            Image.new("RGB", (40, 40), colour).save(f"{folder}/{number}{folder}.png")
    Path("new/broken.png").write_text("no picture")
    rows = [[f"old/{n}old.png", ["red", "blue", ""][min(n, 2)]] for n in range(6)]
    save(Path("t.csv"), rows, ["file", "colour"])
    assert skal(f"label t.csv --target colour -n 0 --encoder {image_model} --save-model m")[0] == 0
    rows = csv.DictReader(skal("predict new --model m")[1].splitlines())
    assert [row["skal_prediction"] for row in rows] == ["red", "blue"] * 3 + [""]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict few.csv --model model", "lacks the columns 'opened', 'channel', 'text', 'zip'"),
        ("predict words.csv --model model --export out.csv", "'amount' should hold numbers"),
        ("predict new.csv --model new.csv", "is no model"),
        ("predict new.csv --model cut", "damaged"),
        ("predict nope.csv --model model", "No such file"),
        (f"{PREDICT} --export new.csv", "would destroy"),
        (f"{PREDICT} --export few.csv", "--overwrite"),
        (f"{PREDICT} --export out.doc", "must end in"),
        ("label new.csv --target label -n 0 --save-model out", "two classes"),
        ("label new.csv --target label --save-model new.csv", "would destroy"),
    ],
)
def test_a_mistake_gets_one_line(skal, expected, line, message):
    save(Path("few.csv"), [[1], [2]], ["amount"])
    save(Path("words.csv"), [[r[0], f"about {r[0]}", *r[2:]] for r in ROWS])
    Path("cut").write_bytes(Path("model").read_bytes()[:999])
    status, _, remarks = skal(line)
    assert status == 1
    assert message in remarks.splitlines()[-1]
    assert not list(Path().glob("*out*"))
