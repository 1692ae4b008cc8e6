"""An export keeps every cell, destroys nobody's work, and can be gone on from."""

import json
import os
import re
import subprocess
import sys
import zipfile
from datetime import date, datetime, time
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from tickets import save, tickets

from skal.labelling import export
from skal.sheets import read_sheet

LABEL = "label t.csv --target label"
posix = pytest.mark.skipif(os.name != "posix", reason="modes and limits")


@pytest.fixture(autouse=True)
def table(tmp_path):
    return save(tmp_path / "t.csv", tickets()[0])


def test_only_an_unchanged_export_is_replaced_unasked(skal):
    line, out = f"{LABEL} --export out.csv", Path("out.csv")
    assert skal(line, ["NA"])[0] == skal(line, ["bug"])[0] == 0
    assert out.read_bytes().count(b",answer,") == 2
    out.write_bytes(edited := out.read_bytes().replace(b",,,", b",mine,,", 1))

    status, shown, remarks = skal(line, ["NA"])

    assert (status, shown, out.read_bytes()) == (1, "", edited)
    assert "out.csv was changed" in remarks
    assert skal(f"{line} --overwrite")[0] == 0
    assert b"mine" not in out.read_bytes()


@pytest.mark.parametrize("moment", ["builtins.input", "skal.labelling.export.write_sheet"])
def test_a_file_saved_during_the_run_is_kept(skal, monkeypatch, moment):
    def save_meanwhile(*arguments):
        Path("out.csv").write_text("my labels")
        return "bug" if moment == "builtins.input" else write(*arguments)

    write = export.write_sheet
    monkeypatch.setattr(moment, save_meanwhile)
    status, shown, _ = skal(f"{LABEL} -n 1 --export out.csv", ["bug"])

    assert (status, Path("out.csv").read_text()) == (1, "my labels")
    assert "1 answers are saved" in shown
    assert not list(Path().glob(".out*"))


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "xlsx", "parquet"])
@pytest.mark.parametrize("answers", ["t.csv.skal", "none"])
def test_going_on_from_an_export_keeps_the_answers_and_the_audit(skal, table, suffix, answers):
    rows = [[r[0], f"{r[1] or 0:.3f}", *r[2:4], f"={r[4]}", *r[5:]] for r in tickets()[0]]
    save(table, rows)
    first = skal(f"{LABEL} --audit 4 --export a.{suffix}", ["NA", "bug", "None"] * 2)[1]

    line = f"label a.{suffix} --target label --answers {answers} --audit 4 --export b.{suffix}"
    status, second, _ = skal(line, ["/undo"])

    assert status == 0
    for start in "11 labels", "Accuracy on 4 audit rows":
        assert re.findall(f"{start}.*", second)[-1] == re.findall(f"{start}.*", first)[-1]
    assert "(audit" not in second
    assert f"{6 * (answers != 'none')} answers are saved" in second
    before, after = (read_sheet(Path(f"{name}.{suffix}")).texts[:, :8].tolist() for name in "ab")
    assert before == after


@posix
def test_an_export_is_no_more_readable_than_the_table_or_its_predecessor(skal, table, monkeypatch):
    modes, write = [], export.write_sheet

    def watch(sheet, additions, file, suffix):
        modes.append(os.fstat(file.fileno()).st_mode & 0o077)
        write(sheet, additions, file, suffix)

    monkeypatch.setattr(export, "write_sheet", watch)
    for mode in 0o600, 0o644:
        table.chmod(mode)
        skal(f"{LABEL} -n 0 --export out.csv")
        modes.append(Path("out.csv").stat().st_mode & 0o077)
    assert modes == [0] * 4


@posix
@pytest.mark.parametrize("suffix", ["xlsx", "csv"])
def test_a_full_disk_gets_one_line(table, suffix):
    save(table, tickets(3000)[0])
    script = (
        "import resource, sys; from skal.cli.main import main; import skal.cli.label\n"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)); sys.exit(main(sys.argv[1:]))"
    )
    command = [sys.executable, "-Bc", script, *LABEL.split(), "-n", "0", "--export", f"o.{suffix}"]
    done = subprocess.run(command, cwd=table.parent, capture_output=True, text=True)

    assert done.returncode == 1
    assert done.stderr.splitlines()[-1] == f"skal: o.{suffix}: File too large."
    assert "Traceback" not in done.stderr
    assert {path.name for path in table.parent.iterdir()} == {"t.csv", "t.csv.skal"}


TYPED = [
    [0.1 + 0.2, date(2024, 1, 31), datetime(2024, 1, 31, 9, 30, 5), time(9, 5), True, "12", 1],
    [1e-300, date(9999, 12, 31), datetime(2024, 2, 1, 23, 0), time(23, 0), False, "<r>x</r>", 2],
    [7, date(2024, 3, 1), datetime(2024, 2, 2, 1, 2), time(1, 2), True, "2024-01-01", None],
]


@pytest.mark.parametrize("source", ["xlsx", "parquet"])
@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
def test_cells_keep_their_types(skal, source, suffix):
    header = [*"abcdef", "label"]
    columns = dict(zip(header, zip(*TYPED, strict=True), strict=True))
    pq.write_table(pa.table(columns), "first.parquet")
    skal(f"label first.parquet --target label -n 0 --export in.{source}")

    assert skal(f"label in.{source} --target label --export out.{suffix}", ["3"])[0] == 0

    cells = read_sheet(Path(f"out.{suffix}")).cells[:, :7].tolist()
    assert cells == [*TYPED[:2], [*TYPED[2][:-1], 3]]
    assert list(map(type, cells[0])) == list(map(type, TYPED[0]))


def test_text_that_spells_a_number_or_a_date_exactly_becomes_one(skal, table):
    row = ["0.30000000000000004", "2024-01-31", "007", "1.10", "1234567890123456789", "<r>x</r>"]
    save(table, [row], list("abcdef"))
    skal(f"{LABEL} -n 0 --export out.xlsx")
    assert read_sheet(Path("out.xlsx")).cells[0, :6].tolist() == [
        0.1 + 0.2,
        date(2024, 1, 31),
        *row[2:],
    ]
    assert b"<r>" not in zipfile.ZipFile("out.xlsx").read("xl/worksheets/sheet1.xml")


def test_a_workbooks_mixed_column_goes_to_parquet_whole(skal):
    with xlsxwriter.Workbook("in.xlsx", {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
        page = book.add_worksheet()
        page.write_column("A1", ["when", datetime(2024, 1, 1), datetime(2024, 1, 1, 9)])
        page.write_column("B1", ["what", 1, "x"])
    skal("label in.xlsx --target label -n 0 --export out.parquet")
    back = pd.read_parquet("out.parquet")
    assert (back.when.dt.hour.tolist(), back.what.tolist()) == ([0, 9], ["1", "x"])


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([30, 10, 20, 5]),
        pd.RangeIndex(5, 9, name="n"),
        pd.MultiIndex.from_product([["a", "b"], [1, 2]], names=["k", None]),
    ],
)
@pytest.mark.parametrize(
    ("labels", "dtype", "reply"),
    [
        ([1, 2], "Int8", 3),
        ([1, 2], "float64", 3),
        ([True, False], "boolean", True),
        (["a", "b"], "category", "c"),
        ([1, 2], "Int8", "other"),
    ],
)
def test_parquet_keeps_its_index_and_the_labels_type(skal, index, labels, dtype, reply):
    label = pd.Series([*labels, None, None], index, dtype)
    frame = pd.DataFrame({"x": [1.5, 2.5, 3.5, 4.5], "label": label}, index)
    frame.to_parquet("in.parquet")

    assert skal("label in.parquet --target label --export out.parquet", [reply])[0] == 0

    back = pd.read_parquet("out.parquet")
    pd.testing.assert_frame_equal(back[["x"]], frame[["x"]])
    if reply == "other":
        assert back.label.dropna().tolist() == ["1", "2", "other"]
    else:
        assert (back.label.dropna().tolist(), back.label.dtype.name) == ([*labels, reply], dtype)
        assert back.skal_prediction.dropna().iloc[0] in [*labels, reply]


def test_parquet_with_string_views(skal):
    columns = {"text": ["a", None, "c"], "label": ["x", None, "y"]}
    table = pa.table({name: pa.array(cells, pa.string_view()) for name, cells in columns.items()})
    try:
        pq.write_table(table, "in.parquet")
    except pa.ArrowNotImplementedError:
        pytest.skip("this pyarrow cannot write them")
    assert skal("label in.parquet --target label -n 0 --export out.parquet")[0] == 0
    assert pq.read_table("out.parquet").select(list(columns)).equals(table)


def test_json_lines_go_back_as_they_came(skal):
    records = [
        {"text": "é", "meta": {"n": 1}, "label": ["x"]},
        {"text": "b", "meta": {}, "label": []},
    ]
    Path("in.jsonl").write_text("\n".join(map(json.dumps, records)))
    skal("label in.jsonl --target label --export out.jsonl", ["y"])
    back = [json.loads(line) for line in Path("out.jsonl").read_bytes().splitlines()]
    assert [list(one.values())[:3] for one in back] == [["é", {"n": 1}, ["x"]], ["b", {}, ["y"]]]
