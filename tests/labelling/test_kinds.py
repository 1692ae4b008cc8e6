"""A whole job with numbers or tags, through `Labeler` and the commands."""

import csv
import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import DATA
from hypothesis import given, settings
from hypothesis import strategies as st
from measured import FRAME, NUMBERS, TAGS, table_with
from sklearn.linear_model import Ridge
from sklearn.metrics import f1_score, r2_score
from sklearn.svm import LinearSVC
from tickets import save, table_of

from skal import ActiveLearner, Labeler
from skal.labelling import NumberAudit, Question, TagAudit
from skal.labelling.colleagues import collect, deal
from skal.sheets import read_sheet

TRUTHS = {"numbers": NUMBERS, "tags": TAGS}
LABEL, IMPORT = "label t.csv --target label", "import t.csv --target label"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def labels_in(path, target="label"):
    table = table_of(Path(path), target)
    return [None if code < 0 else table.codebook.values()[code] for code in table.codes]


def saved(path="t.csv.skal"):
    with closing(sqlite3.connect(path)) as database:
        return [label for (label,) in database.execute("SELECT label FROM answers") if label]


def marks(sets):
    return np.array([[tag in one for tag in "abc"] for one in sets])


def test_numbers_from_no_label_to_a_model(skal):
    with Labeler(table_with(), "label", kind="numbers") as labeler:
        for _ in range(15):
            labeler.answer(question := labeler.next(), NUMBERS[question.position])
        rest = labeler.results().dropna(subset="skal_prediction")
        labeler.save_model("model")
    truth = NUMBERS[rest.index]
    assert list(rest) == ["label", "skal_origin", "skal_prediction", "skal_low", "skal_high"]
    assert r2_score(truth, rest.skal_prediction) > 0.8
    assert ((rest.skal_low < truth) & (truth < rest.skal_high)).mean() > 0.7
    assert skal("predict t.csv --model model --export out.csv")[0] == 0
    predicted = pd.read_csv("out.csv").loc[rest.index, list(rest)[2:]]
    np.testing.assert_allclose(predicted, rest.iloc[:, 2:].astype(float), atol=0.01)
    model = ActiveLearner.load("model")
    np.testing.assert_allclose(
        model.predict(FRAME.iloc[:, ::-1])[rest.index], predicted.iloc[:, 0], atol=0.01
    )


def test_tags_from_no_label_to_a_model(skal):
    with Labeler(table_with(), "label", kind="tags") as labeler:
        for _ in range(5):
            for position in labeler.pick(5):
                labeler.answer(position, TAGS[position])
        rest = labeler.results().dropna(subset="skal_prediction")
        labeler.save_model("model")
    truth = [TAGS[row] for row in rest.index]
    assert f1_score(marks(truth), marks(rest.skal_prediction), average="micro") > 0.8
    is_right = rest.skal_prediction.map(set) == truth
    assert rest.skal_confidence[is_right].mean() > rest.skal_confidence[~is_right].mean()
    for tags, chances in zip(rest.skal_prediction, rest.skal_tag_chances, strict=True):
        assert set(tags) <= set(re.findall(r"(\w) \d+%", chances))
    assert skal("predict t.csv --model model --export out.parquet")[0] == 0
    predicted = pd.read_parquet("out.parquet").loc[rest.index]
    assert list(map(list, predicted.skal_prediction)) == rest.skal_prediction.tolist()
    loaded = ActiveLearner.load("model").predict(FRAME)[rest.index]
    assert list(map(sorted, loaded)) == rest.skal_prediction.tolist()


@pytest.mark.parametrize(
    ("estimator", "y", "columns"),
    [(Ridge(), NUMBERS, ["skal_low", "skal_high"]), (LinearSVC(), TAGS, ["skal_confidence"])],
)
def test_a_model_with_no_measure_of_doubt_leaves_those_columns_blank(skal, estimator, y, columns):
    ActiveLearner(estimator).teach(FRAME, y).save("model")
    assert skal(f"predict {table_with()} --model model --export out.csv")[0] == 0
    predicted = pd.read_csv("out.csv")
    assert predicted.skal_prediction.notna().all()
    assert predicted[columns].isna().all(axis=None)


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "jsonl", "parquet"])
@pytest.mark.parametrize(
    ("kind", "answers"),
    [("numbers", [0, 1.234, -2, None]), ("tags", [{"=a"}, set(), {"b, c"}, None])],
)
def test_an_export_is_read_back_as_it_was_answered(kind, answers, suffix):
    with Labeler(FRAME[:5], "label", False, kind=kind) as labeler:
        for position, answer in enumerate(answers):
            labeler.answer(position, answer)
        labeler.export(f"out.{suffix}")
    assert labels_in(f"out.{suffix}") == [*answers, None]


@pytest.mark.parametrize(("x", "given"), [("1.5", "2.125"), ("1,5", "2,125")])
def test_an_export_keeps_the_tables_decimal_mark(x, given):
    save(Path("t.csv"), [[x, given], [2, ""], [3, ""]], ["x", "label"], delimiter=";")
    with Labeler("t.csv", "label", kind="numbers") as labeler:
        labeler.answer(1, 1.234)
        labeler.export("out.csv")
    assert labels_in("out.csv") == [2.125, 1.234, None]


@pytest.mark.parametrize(("target", "new"), [(["t_a", "t_b"], "skal_tag:c"), ("t_*", "t_c")])
def test_columns_of_tags_gain_one_for_a_new_tag(target, new):
    frame = FRAME[:4].assign(t_a=[1, None, None, None], t_b=[0, None, None, None])
    a = "a" if target == "t_*" else "t_a"
    with Labeler(frame, target, "answers") as labeler:
        labeler.answer(1, [a, "c"])
        labeler.answer(2, [])
        labeler.export("out.csv")
    written = pd.read_csv("out.csv")[["t_a", "t_b", new]].fillna(-1).to_numpy().tolist()
    assert written == [[1, 0, 0], [1, 0, 1], [0, 0, 0], [-1, -1, -1]]
    with Labeler("out.csv", target if a == "a" else target[::-1], "answers") as labeler:
        names = list(map(labeler.labels.words, range(3)))
        assert (list(map(set, names)), labeler.history()) == ([{a}, {a, "c"}, set()], [2, 1])
        assert list(labeler.table.features) == list(FRAME)


def test_the_terminal_takes_tags_and_the_answers_remember_that(skal):
    table_with()
    skal(f"{LABEL} --kind tags -n 0")
    out = skal(LABEL, ["a, b", "B;a", "", "-", "/skip", "c"])[1]
    assert saved() == ["a, b", "a, b", "(none)", "c"]
    assert "4 labels: a 2, b 2, c 1; 1 with no tags" in out


def test_the_terminal_refuses_what_is_no_number_and_asks_again(skal):
    table_with()
    out = skal(f"{LABEL} --kind numbers", ["nan", "inf", "tall", "1,234", "0", "2,5", "-3"])[1]
    assert saved() == ["0", "2.5", "-3"]
    assert out.count("is not a finite number") == 3
    assert "3 labels: from -3 to 2.5, median 0" in out


@pytest.mark.parametrize(
    ("kind", "replies", "tally"),
    [("tags", ["a, b", "b, a", "a"], "a 3, b 2"), ("numbers", ["1.5", "2,5"], "from 1.5 to 2.5")],
)
def test_answers_that_began_as_classes_are_read_anew(skal, kind, replies, tally):
    table_with()
    assert f"--kind {kind}" in skal(LABEL, replies)[1]
    assert len(set(saved())) == 2
    _, out, remarks = skal(f"{LABEL} --kind {kind} -n 0")
    assert tally in out
    assert f"now read as {kind}" in remarks


@pytest.mark.parametrize(
    ("first", "reply", "then", "message"),
    [
        ("numbers", "1", "--kind tags", "are numbers, and not tags"),
        ("tags", "a", "--kind classes", "are tags, and not classes"),
        ("classes", "a", "--kind numbers", "'a' is not a finite number"),
        ("numbers", "1", "--find 1", "for classes or tags"),
    ],
)
def test_kinds_are_never_mixed(skal, first, reply, then, message):
    table_with()
    skal(f"{LABEL} --kind {first}", [reply])
    before = Path("t.csv.skal").read_bytes()
    status, _, remarks = skal(f"{LABEL} {then}", ["2"])
    assert (status, Path("t.csv.skal").read_bytes()) == (1, before)
    assert message in remarks


@pytest.mark.parametrize(("label", "option"), [(["a", "b"], "tags"), (2.5, "numbers")])
def test_an_answer_of_another_kind_names_the_option(label, option):
    with Labeler(FRAME, "label", False) as labeler, pytest.raises(ValueError, match=option):
        labeler.answer(0, label)


def test_old_answers_stay_classes_whatever_the_table_looks_like():
    rows = [["é", 1, ""], ["b", 2, ""], ["c", 3, ""], ["d", 4, "a, b"], ["e", 5, "b, a"]]
    path = shutil.copy(DATA / "answers-format-1.skal", ".")
    with Labeler(save(Path("t.csv"), rows, ["text", "n", "label"]), "label", path) as labeler:
        assert list(map(labeler.labels.name, range(5))) == ["oui é", None, "NA", "a, b", "b, a"]


def test_recovered_answers_keep_their_kind(skal):
    table_with()
    skal(f"{LABEL} --kind tags", ["a, b", "-"])
    Path("t.csv.skal").write_bytes(bytes(4096) + Path("t.csv.skal").read_bytes()[4096:])
    for options in "--recover", "":
        assert "a 1, b 1; 1 with no tags" in skal(f"{LABEL} -n 0 {options}")[1]


ANSWERS = {
    "numbers": st.floats(-1e9, 1e9).map(lambda number: round(number, 3)),
    "tags": st.frozensets(st.sampled_from(["a", "b", "c, d", "none"])),
}


@pytest.mark.parametrize("kind", ANSWERS)
@settings(max_examples=15)
@given(data=st.data())
def test_answers_changes_and_undos_are_all_there_on_reopening(kind, data):
    Path("answers").unlink(missing_ok=True)
    steps = data.draw(st.lists(st.tuples(st.integers(0, 3), ANSWERS[kind]), min_size=1))
    with Labeler(FRAME[:4], "label", "answers", kind=kind) as labeler:
        for position, label in [*steps, (0, data.draw(ANSWERS[kind]))]:
            labeler.change(position, label)
        labeler.undo()
    with Labeler(FRAME[:4], "label", "answers") as labeler:
        values, codes = labeler.labels.codebook.values(), labeler.labels.codes
        assert {row: values[codes[row]] for row in labeler.labels.training} == dict(steps)


@pytest.mark.parametrize(("kind", "wrong"), [("numbers", 900), ("tags", {"a", "b", "c"})])
def test_the_audit_and_a_second_look(kind, wrong):
    truth = TRUTHS[kind]
    row = next(row for row in range(40) if not TAGS[row] and FRAME.iloc[row].max() < -0.3)
    with Labeler(FRAME, "label", False, kind=kind, audit=15) as labeler:
        for position in range(40):
            labeler.answer(position, wrong if position == row else truth[position])
        assert labeler.doubts()[0] == row
        labeler.change(row, truth[row])
        for _ in range(15):
            labeler.answer(question := labeler.next(), truth[question.position])
            assert question == Question(question.position, audit=True)
        progress, rows = labeler.progress(), labeler.labels.audit
        predicted = labeler.learner.predict(FRAME.iloc[rows])
    if kind == "numbers":
        assert progress.audit.error.value == pytest.approx(np.abs(predicted - truth[rows]).mean())
    else:
        f1 = f1_score(marks(truth[row] for row in rows), marks(predicted), average="micro")
        assert progress.audit.f1.value == pytest.approx(f1, abs=1e-3)
    assert (progress.n_labels, progress.signals, progress.is_settled) == (40, (), False)
    assert "Only for classes can skal tell when to stop" in str(progress)
    assert "on 15 audit rows" in str(progress)


def test_the_audits_intervals_cover():
    rng, ones = np.random.default_rng(0), np.ones(40)
    errors = [NumberAudit.of(np.zeros((40, 3)), rng.exponential(2, 40), ones) for _ in range(200)]
    truths = rng.random((200, 40, 4)) < 0.5
    wrong = rng.random((200, 40, 1)) < 0.2  # a row's tags go wrong together
    f1s = [TagAudit.of(t ^ w, t, list("abcd"), ones) for t, w in zip(truths, wrong, strict=True)]
    assert 0.91 < np.mean([one.error.low < 2 < one.error.high for one in errors]) < 0.99
    assert 0.91 < np.mean([one.f1.low < 0.8 < one.f1.high for one in f1s]) < 0.99


def test_a_search_for_a_tag():
    with Labeler(FRAME.assign(label=[*TAGS[:12], *[None] * 68]), "label", False, find="C") as job:
        for _ in range(8):
            job.answer(question := job.next(), TAGS[question.position])
        found = sum("c" in TAGS[row] for row in job.history())
        assert found >= 6
        assert job.progress().recall.found == found + sum("c" in one for one in TAGS[:12])


def filled(path, labels, **dialect):
    sheet = read_sheet(Path(path))
    rows = [[label, *row[1:]] for label, row in zip(labels, sheet.texts.tolist(), strict=True)]
    return save(Path(path).with_suffix(".csv"), rows, sheet.names, **dialect)


def test_colleagues_give_tags(skal):
    table_with()
    skal(
        "query t.csv --target label --kind tags --classes billing bug --to ann bob -n 4 --overlap 4"
    )
    filled("ann.xlsx", ["billing, bug", "(none)", "", "biling, bug"])
    filled("bob.xlsx", ["Bug; billing", "bug", "-", "?"])
    status, out, remarks = skal(f"{IMPORT} ann.csv bob.csv")
    assert saved() == ["billing, bug", "(none)", "billing, bug", "bug", "(none)"]
    assert (status, "'biling', in 1 rows, is no tag" in remarks) == (1, True)
    assert "agree on 1 of 2 rows" in out
    assert "bob's bug differs from (none)" in out


def test_colleagues_give_numbers_each_in_their_own_way(skal):
    table_with()
    skal("query t.csv --target label --kind numbers --to ann bob cy -n 3 --overlap 3")
    filled("ann.xlsx", ["1,234", "2.5", "many"])
    filled("bob.xlsx", ["1.234", "3,5", "inf"], delimiter=";")
    filled("cy.xlsx", ["1.234", "", "?"], delimiter=";")
    status, out, remarks = skal(f"{IMPORT} ann.csv bob.csv cy.csv")
    assert (status, saved()) == (1, ["1234", "2.5", "1234", "3.5"])
    assert "agree on 1 of 2 rows (they differ by 0.5 on average)" in out
    for refusal in (
        "ann.csv, row 4: 'many'",
        "bob.csv, row 4: 'inf'",
        "cy.csv, row 2: '1.234' could",
    ):
        assert refusal in remarks


def test_picks_with_their_columns_of_tags_filled_in_are_imported(skal):
    FRAME.assign(a=None, b=None).to_csv("t.csv", index=False)
    header, *rows = csv.reader(skal("query t.csv --target a,b -n 3")[1].splitlines())
    marked = [[*row[:-2], *two] for row, two in zip(rows, ["x ", "00", "  "], strict=True)]
    save(Path("back.csv"), marked, header)
    assert skal("import t.csv back.csv --target b,a")[0] == 0
    assert saved() == ["a", "(none)"]


@pytest.mark.parametrize("is_flat", [False, True])
@pytest.mark.parametrize(
    ("kind", "control", "given", "expected"),
    [
        ("numbers", "<Number ", [{"number": 1.234}, None], ["1.234"]),
        ("tags", 'choice="multiple"', [{"choices": ["b", "a"]}, None], ["a, b", "(none)"]),
    ],
)
def test_label_studio(kind, control, given, expected, is_flat):
    frame = FRAME.assign(label=[*TRUTHS[kind][:12], *[None] * 68])
    with Labeler(frame, "label", "answers", kind=kind) as labeler:
        deal(labeler, ["studio.json"], 2)
        tasks = json.loads(Path("studio.json").read_text())
        (result,) = tasks[0]["predictions"][0]["result"]
        assert (control in Path("studio.xml").read_text(), result["value"].keys()) == (
            True,
            given[0].keys(),
        )
        for number, (task, value) in enumerate(zip(tasks, given, strict=True), 1):
            task["annotations"] = [{"result": [result | {"value": value}] if value else []}]
            flat = [value] if kind == "numbers" else value
            task["data"] |= {"annotation_id": number, "skal_label": json.dumps(flat) * bool(value)}
        Path("back.json").write_text(json.dumps(tasks))
        pd.DataFrame([task["data"] for task in tasks]).to_csv("back.csv", index=False)
        assert collect(labeler, ["back.csv" if is_flat else "back.json"]).refused == []
    assert saved("answers") == expected
