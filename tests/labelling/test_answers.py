"""Answers stay with their rows, and damage to their file is noticed."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
from helpers import DATA
from hypothesis import given
from hypothesis import strategies as st
from tickets import save, table_of

from skal.labelling import Store, database
from skal.sheets import read_sheet, write_sheet

FORMAT_1 = DATA / "answers-format-1.skal"


def answer(source, positions, **options):
    path = source.with_name("answers")
    path.unlink(missing_ok=True)
    with Store.open(path, table_of(source, **options)) as store:
        for position in positions:
            store.add(position, f"label {position}", audit=False)
    return path


def places(source, **options):
    """Map the position at which each answer was given to where it is now."""
    with Store.open(source.with_name("answers"), table_of(source, **options), True) as store:
        return {int(one.label.split()[1]): one.position for one in store.answers}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (["1.50", "2.00", "1e3"], ["1.5", "2", "1000"]),
        (["1,234.50", "12%", "$7"], ["1234,5", "0,12", "7"]),
        (["0.30000000000000004", "0.12345678901234568"], ["0.3", "0.123456789012345"]),
        (["007", "010"], ["7", "10"]),
        (["2024-01-02", "2024-02-01", "2024-01-31"], ["1/2/2024", "2/1/2024", "1/31/2024 0:00"]),
        (["02/01/2024", "01/02/2024", "31/01/2024"], ["1/2/24", "2/1/24", "1/31/24"]),
        (["2024-01-02T10:30:00", "2024-01-02T10:31:00"], ["02.01.2024 10:30", "02.01.2024 10:31"]),
        (["=1+1", "-late", "@ann"], ["'=1+1", "'-late", "'@ann"]),
        (["True", "False", "NA"], ["TRUE", "FALSE", ""]),
        (["9:05", "10:00:30"], ["09:05:00", "10:00:30"]),
        (["a\r\nb", "é"], ["a\nb", "e\u0301"]),
    ],
)
def test_a_cell_spelt_anew_is_the_same_cell(tmp_path, before, after):
    source, count = tmp_path / "t.csv", len(before)
    answer(save(source, [[cell, "k"] for cell in before], ["x", "y"]), range(count))
    save(source, [[cell, "k"] for cell in after[::-1]], ["x", "y"], delimiter=";")
    assert places(source) == {n: count - 1 - n for n in range(count)}


@pytest.mark.parametrize(
    ("gone", "other"),
    [
        ("1.5", "1.5000001"),
        ("12345678901234567", "12345678901234568"),
        ("2024-01-02", "2024-02-01"),
        ("01/02/2024", "02/01/2024"),
        ("1.234", "1234"),
        ("mW", "MW"),
    ],
)
def test_an_answer_does_not_land_on_a_row_that_is_only_similar(tmp_path, gone, other):
    rows = [[gone, "k"], [other, "k"], [gone, "z"]]
    answer(save(tmp_path / "t.csv", rows, ["x", "y"]), [0, 2], dates="day-first")
    assert places(save(tmp_path / "t.csv", rows[1:], ["x", "y"]), dates="day-first") == {2: 1}


@pytest.mark.parametrize("ignore", [["note"], ["note", "id"]])
@given(st.lists(st.integers(0, 2), min_size=4, max_size=9), st.data())
def test_ids_tell_equal_rows_apart_whatever_else_changes(tmp_path, ignore, values, data):
    source, header = tmp_path / "t.csv", ["id", "x", "note"]
    rows = [[n, f"{x}.50", ""] for n, x in enumerate(values)]
    answer(save(source, rows, header), range(len(rows)), ignore=ignore)
    kept = data.draw(st.permutations(range(len(rows))))[data.draw(st.integers(0, 1)) :]
    save(source, [[n, f"{values[n]}.5", "seen"] for n in kept], header)
    assert places(source, ignore=ignore) == {n: position for position, n in enumerate(kept)}


def test_ignored_columns_may_be_edited_or_removed(tmp_path):
    source, texts = tmp_path / "t.csv", ["a", "b", "b", "c"]
    answer(save(source, [[x, ""] for x in texts], ["x", "note"]), [1, 3], ignore=["note"])
    save(source, zip(texts, ["", "check", "", "done"], strict=True), ["x", "note"])
    assert places(source) == places(save(source, zip(texts), ["x"])) == {1: 1, 3: 3}


def test_a_column_can_be_ignored_after_it_was_edited(tmp_path):
    answer(save(tmp_path / "t.csv", [["a", "new"], ["b", "new"]], ["x", "state"]), [0])
    source = save(tmp_path / "t.csv", [["b", "new"], ["a", "closed"]], ["x", "state"])
    assert (places(source), places(source, ignore=["state"])) == ({}, {0: 1})


def test_another_targets_labels_may_be_filled_in(tmp_path):
    source = save(tmp_path / "t.csv", [["a", ""], ["b", ""]], ["x", "team"])
    with Store.open(answer(source, [1]), table_of(source, "team")) as store:
        store.add(1, "sales", audit=False)
    assert places(save(source, [["a", ""], ["b", "sales"]], ["x", "team"])) == {1: 1}


ODD = ["=A1", "'=A1", "'x", "-", "1.50", "1e5", "007", "1,5", "2024-01-31", "1/2/24", "TRUE", "NA"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".xlsx", ".parquet"])
@given(st.lists(st.sampled_from(ODD) | st.text('é1._x\x1b\t\r\n",;= ', max_size=7), min_size=1))
def test_any_table_can_be_replaced_by_its_export(tmp_path, suffix, cells):
    rows, out = [["k", cell] for cell in cells], tmp_path / f"out{suffix}"
    source = save(tmp_path / "t.csv", rows, ["x", "y"], lineterminator="\r\n")
    answer(source, range(len(rows)), dates="day-first", decimal=".")
    with out.open("wb") as file:
        write_sheet(read_sheet(source), {"label": ["a"] * len(rows)}, file, suffix)
    assert places(out, dates="day-first", decimal=".") == {n: n for n in range(len(rows))}


def test_a_saved_index_may_be_renumbered(tmp_path):
    frame, source = pd.DataFrame({"x": [3.0, 1.0, 2.0]}), tmp_path / "t.csv"
    frame.to_csv(source)
    answer(source, [0, 1])
    frame.sort_values("x", ignore_index=True).to_csv(source)
    assert places(source) == {0: 2, 1: 0}


def test_a_csv_saved_as_a_workbook(tmp_path):
    answer(save(tmp_path / "t.csv", [["1.50", "31/01/2024", "true"]], list("abc")), [0])
    with xlsxwriter.Workbook(tmp_path / "t.xlsx", {"default_date_format": "d-mmm"}) as book:
        page = book.add_worksheet()
        page.write_row(0, 0, "abc")
        page.write_row(1, 0, [1.5, pd.Timestamp("2024-01-31"), True])
    assert places(tmp_path / "t.xlsx") == {0: 0}


def test_a_file_without_the_optional_tables_is_read_unchanged_and_added_to(tmp_path):
    path = Path(shutil.copy(FORMAT_1, tmp_path))
    rows = [["d", "4"], ["c", "3.0"], ["b", "2.0"], ["é", "1.0"]]
    table = table_of(save(tmp_path / "t.csv", rows, ["text", "n"]))
    with Store.open(path, table) as store:
        assert path.read_bytes() == FORMAT_1.read_bytes()
        store.add(0, "new", audit=False)
    with Store.open(path, table) as store:
        found = [(one.position, one.label) for one in store.answers]
    assert found == [(1, "NA"), (3, "oui é"), (2, None), (0, "new")]


def test_a_merged_cell_that_was_saved_as_blank(tmp_path):
    path = answer(save(tmp_path / "t.csv", [["a", "g"], ["b", ""]], ["x", "group"]), [1])
    with closing(sqlite3.connect(path)) as other:
        other.execute("DROP TABLE details")
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        page = book.add_worksheet()
        page.write_column("A1", ["x", "a", "b"])
        page.write("B1", "group")
        page.merge_range("B2:B3", "g")
    assert places(tmp_path / "t.xlsx") == {1: 1}


def test_an_edit_through_sqlite_is_no_damage(tmp_path):
    source = save(tmp_path / "t.csv", zip("abc"), ["x"])
    with closing(sqlite3.connect(answer(source, [0, 1]))) as other:
        other.executescript(
            "UPDATE answers SET label = 'label 9' WHERE id = 1; DELETE FROM answers WHERE id = 2"
        )
    assert places(source) == {9: 0}


@pytest.fixture
def sound(tmp_path):
    """A table, its file of 90 answers, and what that holds."""
    source = save(tmp_path / "t.csv", [[f"row {n} " + "word " * 9] for n in range(90)], ["x"])
    path = answer(source, range(90))
    with database.connect(path, source) as (_, records):
        return source, path, records


def essence(records):
    return {(one.row, one.label, one.audit, *one.cells.items()) for one in records}


def test_every_cut_is_named_and_the_rest_is_recovered(sound):
    source, path, records = sound
    content, counts = path.read_bytes(), []
    for size in (1, *range(0, len(content), 211), len(content) - 1):
        path.write_bytes(content[:size])
        with pytest.raises(ValueError, match="answers is damaged"), database.connect(path, source):
            pass
        assert path.read_bytes() == content[:size]
        if size > len(content) - 1.8 * database.PAGE:
            database.recover(path, source)
            with database.connect(path, source) as (_, recovered):
                assert essence(recovered) < essence(records)
                counts.append(len(recovered))
    assert counts == sorted(counts)
    assert counts[-1] == 89


def test_a_flipped_byte_is_named_or_harmless(sound):
    source, path, records = sound
    content, messages = path.read_bytes(), []
    for place in (*range(100), *range(100, len(content), 53)):
        path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        try:
            with database.connect(path, source) as (_, read):
                assert essence(read) == essence(records)
        except ValueError as error:
            messages.append(str(error))
    assert len(messages) > 200
    assert all(message.startswith(str(path)) for message in messages)


@pytest.mark.parametrize(
    ("damage", "count"),
    [
        (lambda content: content[:-1], 89),
        (lambda content: content.replace(b"label 42", b"label 43"), 89),
        (lambda content: content.replace(b"skal", b"skak", 1), 90),
        (lambda content: bytes(4096) + content[4096:], 90),
    ],
)
def test_recovery_keeps_the_damaged_file(skal, sound, damage, count):
    path, line = sound[1], "label t.csv --target label --answers answers -n 0"
    path.write_bytes(content := damage(path.read_bytes()))

    status, _, remarks = skal(line)
    assert status == 1
    assert "answers is damaged" in remarks
    assert f"{count} answers were recovered" in skal(f"{line} --recover")[2]
    assert f"{count} answers are saved" in skal(line)[1]
    assert Path("answers.damaged").read_bytes() == content


def test_nothing_is_recovered_from_a_foreign_file(skal, sound):
    sound[1].write_text("my notes\n" * 999)
    assert "No answer" in skal("label t.csv --target label --answers answers --recover")[2]
    assert sound[1].read_text() == "my notes\n" * 999


def test_answers_get_past_the_disks_cache(sound):
    with database.connect(sound[1], sound[0]) as (connection, _):
        settings = [
            connection.execute(f"PRAGMA {n}").fetchone() for n in ("fullfsync", "synchronous")
        ]
    assert settings == [(1,), (2,)]


@pytest.mark.skipif(os.name != "posix", reason="modes")
@pytest.mark.parametrize("existing", [False, True])
def test_answers_and_their_journal_are_as_private_as_the_table(tmp_path, existing):
    source = save(tmp_path / "t.csv", zip("abc"), ["x"])
    if existing:
        answer(source, [0]).chmod(0o644)
    source.chmod(0o600)
    with Store.open(tmp_path / "answers", table_of(source)) as store:
        store.add(1, "a", audit=False)
        modes = {path.name: path.stat().st_mode & 0o777 for path in tmp_path.iterdir()}
    assert modes == dict.fromkeys(["t.csv", "answers", "answers-journal"], 0o600)


def test_format_1_migrates_whole_with_its_checksums(tmp_path):
    """It has the optional tables. Never regenerate it."""
    path = Path(shutil.copy(DATA / "answers-format-1-details.skal", tmp_path))
    table = table_of(save(tmp_path / "t.csv", [["é", 1], ["b", 2], ["c", 3]], ["text", "n"]))
    with database.connect(path) as (_, before):
        assert [(one.label, one.audit, one.position) for one in before] == [
            ("NA", True, 2),
            (None, False, 1),
        ]
    with Store.open(path, table) as store:
        store.add(2, "other", kind="change", who="ann")
    with database.connect(path) as (connection, after):
        assert connection.execute("PRAGMA user_version").fetchone() == (2,)
    assert after[:2] == before
    assert (after[2].who, after[2].first) == ("ann", before[0].id)
    path.write_bytes(path.read_bytes().replace(b"changeann", b"changeamn"))
    with pytest.raises(ValueError, match="damaged"), database.connect(path):
        pass
