import csv
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from helpers import DATA
from hypothesis import given, settings
from hypothesis import strategies as st
from tickets import HEADER, save, tickets

from skal.labelling import Labeler
from skal.labelling.colleagues import agreement, collect, deal
from skal.sheets import read_sheet

ROWS, TRUTH = tickets()
QUERY, IMPORT = "query t.csv --target label", "import t.csv --target label"


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return save(tmp_path / "t.csv", ROWS)


def rows_of(path):
    sheet = read_sheet(Path(path))
    return [dict(zip(sheet.names, row, strict=True)) for row in sheet.texts.tolist()]


def send_back(rows, path="back.csv", **dialect):
    return save(Path(path), [row.values() for row in rows], list(rows[0]), **dialect)


def filled(path):
    return [row | {"label": TRUTH[int(row["id"])]} for row in rows_of(path)]


def answered():
    """Who said what of which id."""
    with Labeler("t.csv", "label") as labeler:
        texts, labels = labeler.table.sheet.texts, labeler.labels
        return {int(texts[row, 0]): labels.views(row) for row in labels.opinions}


def test_rows_are_dealt_once_until_they_are_taken_back(skal):
    assert skal(f"{QUERY} --to ann bob.csv -n 6 --overlap 2")[0] == 0
    ann, bob = ({row["id"] for row in rows_of(name)} for name in ("ann.xlsx", "bob.csv"))

    def left():
        return {row["id"] for row in csv.DictReader(skal(f"{QUERY} -n 99")[1].splitlines())}

    assert (len(ann), len(bob), len(ann & bob)) == (6, 6, 2)
    assert left() == {row[0] for row in ROWS[9:]} - ann - bob
    assert "Took back 6 rows" in skal(f"{QUERY} --take-back ann")[2]
    assert left() & (ann | bob) == ann - bob


def test_a_workbook_has_a_drop_down_and_no_formula(skal, table):
    save(table, [["=1+1", "=a"], ["=2+2", "b, c"], ["=3+3", ""]], ["text", "label"])
    assert skal(f"{QUERY} --to ann --classes d")[0] == 0
    with zipfile.ZipFile("ann.xlsx") as book:
        page, classes = (book.read(f"xl/worksheets/sheet{n}.xml").decode() for n in (1, 2))
    assert '<dataValidation type="list"' in page
    assert "skal_classes!$A$1:$A$3" in page
    assert all(f"<t>{name}</t>" in classes for name in ("=a", "b, c", "d"))
    assert "<f>" not in page + classes


@settings(max_examples=8)
@given(st.data())
def test_a_sheet_comes_back_however_it_and_the_table_were_sorted(table, data):
    for name in "t.csv.skal", "ann.xlsx":
        Path(name).unlink(missing_ok=True)
    with Labeler(save(table, ROWS), "label") as labeler:
        deal(labeler, ["ann.xlsx"], 5)
    rows = data.draw(st.permutations(filled("ann.xlsx")))
    dropped = data.draw(st.sampled_from(["", "skal_row", "skal_for", "amount"]))
    names = data.draw(st.permutations([name for name in rows[0] if name != dropped]))
    rows = [{name: row[name] for name in names} | {"remark": "ok"} for row in rows]
    if data.draw(st.booleans()):  # as a German Excel saves it
        rows = [
            {k: v.replace(".", ",") if k == "amount" else v.lstrip("0") for k, v in r.items()}
            for r in rows
        ]
    with Labeler(save(table, data.draw(st.permutations(ROWS))), "label") as labeler:
        result = collect(labeler, [send_back(rows, "ann.csv", delimiter=";")])

    assert result.refused == []
    assert answered() == {int(row["id"]): [("ann", row["label"])] for row in rows}


def test_row_numbers_that_were_sorted_apart_from_their_rows_do_no_harm(skal):
    skal(f"{QUERY} --to ann -n 5")
    rows = filled("ann.xlsx")
    send_back([a | {"skal_row": b["skal_row"]} for a, b in zip(rows, rows[::-1], strict=True)])
    assert skal(f"{IMPORT} back.csv")[0] == 0
    assert answered() == {int(row["id"]): [("ann", row["label"])] for row in rows}


def test_a_text_that_was_sorted_apart_from_its_row_is_refused_and_a_mangled_date_is_not(skal):
    skal(f"{QUERY} --to ann -n 3")
    first, second, third = rows = filled("ann.xlsx")
    first["text"], second["text"], third["opened"] = second["text"], first["text"], "45649"
    send_back(rows)
    assert skal(f"{IMPORT} back.csv")[0] == 1
    assert list(answered()) == [int(third["id"])]


def test_conflicts_are_reported_and_overwrite_nothing_unasked(skal):
    skal(f"{QUERY} --to ann bob -n 4 --overlap 4")
    rows = filled("bob.xlsx")
    row, true = int(rows[0]["id"]), rows[0]["label"]
    rows[0]["label"] = other = next(name for name in TRUTH if name != true)
    send_back(filled("ann.xlsx"), "a.csv")
    send_back(rows, "b.csv")

    status, out, _ = skal(f"{IMPORT} a.csv b.csv")

    assert status == 0
    assert "8 new answers" in out
    assert "ann and bob agree on 3 of 4 rows" in out
    assert f"Row {row + 2}: bob's {other} differs from {true}." in out
    assert answered()[row] == [("ann", true), ("bob", other)]
    assert "0 new answers" in skal(f"{IMPORT} b.csv a.csv")[1]
    assert f"ann: {true}, bob: {other}" in skal("label t.csv --target label --review -n 0")[1]
    assert f"replaces {true}" in skal(f"{IMPORT} b.csv --overwrite")[1]
    assert answered()[row] == [("bob", other)]


def test_kappa_is_cohens():
    with Labeler("t.csv", "label", False) as labeler:
        for labeler.by, labels in ("ann", "aaabb"), ("bob", "aabbb"):
            for position, label in enumerate(labels, 20):
                labeler.answer(position, label)
        assert agreement(labeler) == {("ann", "bob"): (4, 5, pytest.approx(0.32 / 0.52))}


def test_slips_and_strange_rows_are_named_and_the_rest_is_saved(skal):
    skal(f"{QUERY} --to ann -n 5")
    slip, strange, edited, blank, good = rows = filled("ann.xlsx")
    slip["label"], blank["label"] = "bugg", ""
    strange["text"], strange["amount"] = "another ticket", "1"
    edited["text"] += "!"
    send_back(rows)

    status, out, remarks = skal(f"{IMPORT} back.csv --by cy")

    assert status == 1
    assert "Did you mean 'bug'?" in remarks
    assert "back.csv, row 3: no row" in remarks
    assert "3 rows are still out" in out
    assert answered() == {int(row["id"]): [("cy", row["label"])] for row in (edited, good)}
    skal(f"{IMPORT} back.csv --classes bugg")
    assert answered()[int(slip["id"])] == [("ann", "bugg")]


def test_classes_that_were_named_in_dealing_are_known_on_import(skal):
    skal("query t.csv --target new --to ann -n 2 --classes included excluded")
    first, second = rows_of("ann.xlsx")
    send_back([first | {"new": "included"}, second | {"new": "Excluded"}])
    assert skal("import t.csv back.csv --target new")[0] == 0
    assert "included 1, excluded 1" in skal("label t.csv --target new -n 0")[1]


def test_a_filled_copy_of_the_table_adds_only_what_is_new(skal):
    save(Path("dee.csv"), tickets(labelled=12)[0][::-1])
    assert "3 new answers" in skal(f"{IMPORT} dee.csv")[1]
    assert answered() == {row: [("dee", TRUTH[row])] for row in (9, 10, 11)}


def test_cells_that_fit_several_rows_are_not_guessed_at(skal):
    save(Path("few.csv"), [["mail", "bug"]], ["channel", "label"])
    assert (skal(f"{IMPORT} few.csv")[0], answered()) == (1, {})


def test_tasks_for_label_studio_are_in_order_with_predictions(skal):
    picks = [row["skal_row"] for row in csv.DictReader(skal(f"{QUERY} -n 5")[1].splitlines())]
    skal(f"{QUERY} -n 5 --to studio.json --classes '<a & b>'")
    tasks = json.loads(Path("studio.json").read_text("utf-8"))
    assert [str(task["data"]["skal_row"]) for task in tasks] == picks
    assert set(tasks[0]["data"]) == {*HEADER[:-1], "skal_row", "skal_text"}
    assert all(
        task["predictions"][0]["result"][0]["value"]["choices"][0] in TRUTH for task in tasks
    )
    assert '<Choice value="&lt;a &amp; b&gt;" />' in Path("studio.xml").read_text()
    assert "0 new answers" in skal(f"{IMPORT} studio.json")[1]  # a prediction is no answer


@pytest.mark.parametrize("ending", [".json", "-min.json", ".csv"])
def test_label_studios_own_exports_are_read(skal, ending):
    """Label Studio 1.23 wrote these. Of five tasks, one was skipped and one left alone."""
    assert skal(f"{IMPORT} {shutil.copy(DATA / f'label-studio-export{ending}', '.')}")[0] == 0
    assert answered() == {39: [("user 1", "bug")], 17: [("user 1", "bug")], 48: [("user 1", "NA")]}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"{QUERY} --to t.csv", "would destroy"),
        (f"{QUERY} --to other.csv", "may hold labels"),
        (f"{QUERY} --to ann ann.csv", "its own name"),
        (f"{QUERY} --to ann bob.doc", "must end in"),
        (f"{QUERY} --to ann -n 2 --overlap 3", "more than"),
        (f"{QUERY} --take-back ann", "No row is out"),
        ("query t.csv --target new --to ann studio.json", "--classes"),
        (f"{IMPORT} nope.csv", "No such file"),
        (f"{IMPORT} other.csv", "none of the columns"),
        ("import t.csv --target new other.csv", "no column 'new'"),
        (f"{IMPORT} two.json", "not imported"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(skal, line, message):
    save(Path("other.csv"), [["x", "bug"]], ["a", "label"])
    result = [{"type": "choices", "from_name": "c", "value": {"choices": ["a", "b"]}}]
    Path("two.json").write_text(
        json.dumps([{"data": {"id": "00020"}, "annotations": [{"result": result}]}])
    )
    status, _, remarks = skal(line)
    assert status == 1
    assert message in remarks.splitlines()[-1]
    assert not list(Path().glob("*ann*"))
    with Labeler("t.csv", "label") as labeler:
        assert labeler.store.answers == []
