import csv
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from helpers import DATA
from hypothesis import given
from hypothesis import strategies as st
from tickets import HEADER, save, table_of, tickets

from skal.labelling import Store
from skal.sheets import read_sheet

ROWS, TRUTH = tickets()
LABEL = "label t.csv --target label"


@pytest.fixture(autouse=True)
def table(tmp_path):
    return save(tmp_path / "t.csv", ROWS)


def shown(result):
    """The ids of the rows that were asked about."""
    assert result[0] == 0, result[2]
    return re.findall(r"id +\| (\d+)", result[1])


def exported(skal, options=""):
    assert skal(f"{LABEL} -n 0 --export out.csv {options}")[0] == 0
    with Path("out.csv").open(encoding="utf-8", newline="") as file:
        return {row["id"]: row for row in csv.DictReader(file)}


def answers(skal, options=""):
    rows = exported(skal, options).items()
    return {key: row["label"] for key, row in rows if row["skal_origin"] in ("answer", "audit")}


def test_label_skip_undo_and_quit(skal, table):
    before = table.read_bytes()
    replies = ["/u", " na ", "bgu", "undo", "BUG", "/s", "", "/typo", "\x1b[A", "=quit", "/q", "NA"]
    result = skal(LABEL, replies)

    first, _, second, _, again, skipped, last, _ = shown(result)
    assert again == second
    assert answers(skal) == {first: "NA", second: "bug", last: "quit"}
    assert "12 labels: NA 4, None 3, bug 4, quit 1\n" in result[1]
    assert "nothing to undo" in result[1]
    assert skipped not in shown(skal(LABEL, ["NA"] * 60))
    assert table.read_bytes() == before


def test_a_resumed_run_asks_what_an_unbroken_one_would(skal):
    replies = ["NA", "/s", "bug", "None", "bug", "NA"]
    whole = shown(skal(f"{LABEL} --answers other --audit 2", replies))
    parts = [shown(skal(f"{LABEL} --audit 2", part)) for part in (replies[:2], replies[2:])]
    assert parts[0][:-1] + parts[1] == whole
    assert skal("query t.csv --target label -n 1")[1].splitlines()[1].split(",")[1] == whole[-1]


def test_a_kill_loses_nothing_and_a_second_run_is_kept_out(skal):
    command = [sys.executable, "-m", "skal", *LABEL.split()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, **pipes) as running:
        running.stdin.write("NA\nbug\n")
        running.stdin.flush()
        ids = (line.split()[-1] for line in running.stdout if line.startswith("  id "))
        asked = [next(ids) for _ in range(3)]
        second = skal(LABEL, ["None"])
        running.kill()

    assert second[0] == 1
    assert "Another run" in second[2]
    assert answers(skal) == {asked[0]: "NA", asked[1]: "bug"}


def test_ctrl_c_still_exports(skal, monkeypatch):
    def interrupt(prompt):
        raise KeyboardInterrupt

    monkeypatch.setattr("builtins.input", interrupt)
    assert skal(f"{LABEL} --export out.xlsx")[0] == 0
    assert len(read_sheet(Path("out.xlsx")).cells) == 60


def test_answers_follow_their_rows_through_a_changed_source(skal, table):
    skal(LABEL, ["NA", "bug", "None"])
    expected = answers(skal)
    reordered = [[*row[::-1], "note"] for row in tickets(70)[0][::-1]]
    save(table, reordered, [*HEADER[::-1], "extra"], delimiter=",")

    assert "has changed. 3 of the 3" in skal(f"{LABEL} -n 0")[2]
    assert answers(skal) == expected


def test_an_edited_row_stops_the_run_and_its_answer_is_kept(skal, table):
    edited, other, _ = shown(skal(LABEL, ["NA", "bug"]))
    save(table, [[*row[:4], "new text", *row[5:]] if row[0] == edited else row for row in ROWS])

    for command in LABEL, "query t.csv --target label":
        status, _, remarks = skal(command, ["None"])
        assert status == 1
        assert f"rows [{int(edited) + 2}]" in remarks
    assert answers(skal, "--accept-changes") == {other: "bug"}
    save(table, ROWS)
    assert answers(skal) == {edited: "NA", other: "bug"}


@given(st.lists(st.integers(0, 3), min_size=2, max_size=9), st.data())
def test_no_answer_lands_on_another_row_or_shares_one(tmp_path, values, data):
    source, path = tmp_path / "copies.csv", tmp_path / "answers"
    path.unlink(missing_ok=True)
    asked = data.draw(st.lists(st.sampled_from(range(len(values))), unique=True))
    with Store.open(path, table_of(save(source, zip(values), ["x"]))) as store:
        for position in asked:
            store.add(position, str(values[position]), audit=False)
    after = data.draw(st.permutations([*values, 1, 7]))

    with Store.open(path, table_of(save(source, zip(after), ["x"]))) as store:
        assert len({answer.position for answer in store.answers}) == len(asked)
        assert all(str(after[answer.position]) == answer.label for answer in store.answers)


def test_each_target_has_its_own_answers(skal):
    skal(LABEL, ["NA"])
    skal("label t.csv --target urgent", ["yes", "no"])
    assert list(answers(skal).values()) == ["NA"]


def test_a_foreign_or_newer_file_of_answers_is_left_alone(skal):
    skal(f"{LABEL} --answers newer", ["NA"])
    for name, script in ("newer", "PRAGMA user_version = 3"), ("foreign", "CREATE TABLE t (x)"):
        with closing(sqlite3.connect(name)) as database:
            database.execute(script)
    Path("text").write_text("my notes\n" * 99)
    for name, message in ("newer", "upgrade"), ("foreign", "not a file of"), ("text", "not a data"):
        before = Path(name).read_bytes()
        assert message in skal(f"{LABEL} --answers {name}", ["NA"])[2]
        assert Path(name).read_bytes() == before


def test_a_format_1_file_of_answers_opens_whole(tmp_path):
    """Never regenerate this file."""
    path = shutil.copy(DATA / "answers-format-1.skal", tmp_path)
    table = table_of(save(tmp_path / "t.csv", [["é", 1], ["b", 2], ["c", 3]], ["Text", "n"]))
    with Store.open(Path(path), table) as store:
        assert [(a.position, a.label, a.audit) for a in store.answers] == [
            (2, "NA", True),
            (0, "oui é", False),
            (1, None, False),
        ]


def test_the_export_has_labels_or_predictions(skal, table):
    save(table, tickets(labelled=30)[0])
    (asked,) = shown(skal(f"{LABEL} -n 1", ["=@new"] * 2))
    rows = exported(skal)

    assert list(rows) == [row[0] for row in ROWS]
    assert [rows[asked][name] for name in ("label", "skal_origin")] == ["'@new", "answer"]
    rest = [key for key, row in rows.items() if not row["label"]]
    assert len(rest) == 29
    assert all(bool(row["label"]) != bool(row["skal_confidence"]) for row in rows.values())
    assert np.mean([rows[key]["skal_prediction"] == TRUTH[int(key)] for key in rest]) > 0.8
    assert all(0.25 <= float(rows[key]["skal_confidence"]) <= 1 for key in rest)


def test_cells_cannot_steer_the_terminal(skal, table):
    save(
        table,
        [["\x1b]0;title\x07[red]\u202e\nnext", ""], ["b", "\x9b1m"]],
        ["\x1b[1mhead", "label"],
    )
    _, out, remarks = skal(LABEL)
    assert r"\x1b]0;title\x07[red]\u202e" in out
    assert not re.search("[\x1b\x07\x9b\u202e]", out + remarks)
