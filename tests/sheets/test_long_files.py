"""The short cut for numbers, and reading in parts, find what the general reader does."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tickets import save, table_of

from skal.sheets import Reading, numeric, parts, read_parts, read_sheet

ODD = ["", "NA", "007", "1e999", "-", "x", "1.234", " 5", "total", "1,5", "nan", "12%", "a"]


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 11), st.integers(0, 3), st.sampled_from(ODD)), max_size=3),
    st.sampled_from(["\n", "\r\n"]),
)
def test_the_short_cut_changes_nothing(tmp_path, monkeypatch, oddities, ending):
    rows = [[str(n), f"{n / 7:.3f}", str(n % 4), "01"[n % 2] * (n < 4)] for n in range(12)]
    for row, column, text in oddities:
        rows[row][column] = text
    path = save(tmp_path / "t.csv", rows, ["id", "a", "b", "label"], lineterminator=ending)
    monkeypatch.setattr(numeric, "SAMPLE", 5)
    tables = []
    for size in 0, 10**9:
        monkeypatch.setattr(numeric, "MIN_CHARACTERS", size)
        tables.append(table_of(path))
    quick, usual = tables
    assert oddities or quick.sheet.origin.numbers
    pd.testing.assert_frame_equal(quick.features, usual.features)
    assert quick.notes == usual.notes
    assert quick.sheet.texts.tolist() == usual.sheet.texts.tolist()
    assert quick.sheet.texts[[3, 1], 2].tolist() == usual.sheet.texts[[3, 1], 2].tolist()
    np.testing.assert_array_equal(quick.sheet.row_numbers, usual.sheet.row_numbers)
    np.testing.assert_array_equal(quick.codes, usual.codes)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@settings(max_examples=15)
@given(st.lists(st.text('a é;"\n', max_size=30), min_size=30, max_size=40), st.integers(150, 400))
def test_parts_add_up_to_the_whole(tmp_path, monkeypatch, encoding, texts, size):
    rows = [[n, "déjà vu, café", text] for n, text in enumerate(texts)]
    above, reading = [["Report"], []], Reading(quotes="enclose")
    path = save(
        tmp_path / "t.csv", [*rows, ["Total", 9, ""]], list("nab"), encoding, above, delimiter=";"
    )
    monkeypatch.setattr(parts, "PART", size)
    whole, some = read_sheet(path, reading), [sheet for sheet, _ in read_parts(path, reading)]
    assert len(some) > 1
    assert np.vstack([sheet.texts for sheet in some]).tolist() == whole.texts.tolist()
    assert (
        np.concatenate([sheet.row_numbers for sheet in some]).tolist() == whole.row_numbers.tolist()
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "a,b\n" + "1,2\n" * 99 + "1,2,3\n", "t.csv: row 101 has 3 cells"),
        (
            "t.csv",
            "a,b\n" + "1,2\n" * 99 + '1,"2\n3,4\n',
            "t.csv: counting from row 101, row 1 has a stray",
        ),
        ("t.csv", "a,b\n" + "\n" * 200, "a header and no rows"),
        ("t.jsonl", '{"a": 1}\n' * 99 + "{\n", "t.jsonl: line 100 is not JSON"),
    ],
)
def test_a_late_fault_is_named_by_its_row(tmp_path, monkeypatch, name, content, message):
    (tmp_path / name).write_text(content)
    monkeypatch.setattr(parts, "PART", 99)
    with pytest.raises(ValueError, match=message):
        list(read_parts(tmp_path / name, Reading()))
