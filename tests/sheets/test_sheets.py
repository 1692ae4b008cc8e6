import csv
import gzip
import json
import re
import sys
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from tickets import HEADER, save, table_of, tickets

from skal.sheets import Reading, grid, read_sheet, write_sheet
from skal.sheets.labels import ClassCodebook
from skal.sheets.numbers import read_numbers
from skal.sheets.text import guarded, unguarded

ROWS, _ = tickets()


def understood(path, **options):
    table = table_of(path, **options)
    values = [
        column.str.lower() if column.dtype == object else column
        for _, column in table.features.items()
    ]
    return [column.to_numpy() for column in values], table.codes


def export(source, additions, path):
    with path.open("wb") as file:
        write_sheet(read_sheet(source), additions, file, path.suffix)


def changed(column, change):
    index = HEADER.index(column)
    return [[*row[:index], row[index] and change(row[index]), *row[index + 1 :]] for row in ROWS]


def workbook(path, rows, first=None):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        if first:
            book.add_worksheet("Notes").write(0, 0, first)
        page = book.add_worksheet("Data")
        page.write(0, 1, "Tickets")
        for number, row in enumerate([HEADER, *rows], 2):
            page.write_row(number, 1, row)
    return path


def parquet(path, rows=ROWS):
    table = pa.Table.from_pylist([dict(zip(HEADER, row, strict=True)) for row in rows])
    pq.write_table(table.set_column(1, "amount", table["amount"].cast("float32")), path)
    return path


def zipped(path):
    path.with_suffix(".csv.gz").write_bytes(gzip.compress(save(path, ROWS).read_bytes()))
    return path.with_suffix(".csv.gz")


def json_lines(path, wrap=lambda label: label):
    records = [dict(zip(HEADER, [*row[:-1], wrap(row[-1])], strict=True)) for row in ROWS]
    path.write_text("".join(f"{json.dumps(record, default=str)}\n" for record in records))
    return path


def european(number):
    return f"{number:,.2f} €".translate(str.maketrans(".,", ",."))


WAYS = {
    "bom and crlf": lambda p: save(p, ROWS, encoding="utf-8-sig", lineterminator="\r\n"),
    "cr": lambda p: save(p, ROWS, lineterminator="\r"),
    "semicolons": lambda p: save(p, changed("amount", european), delimiter=";"),
    "thousands": lambda p: save(p, changed("amount", lambda x: f"${x:,}")),
    "tabs": lambda p: save(p.with_suffix(".TSV"), ROWS, delimiter="\t"),
    "all quoted": lambda p: save(p, ROWS, quoting=csv.QUOTE_ALL),
    "titles": lambda p: save(p, ROWS, above=[["Tickets"], ["Saved", "2024-01-05"], []]),
    "padded title": lambda p: save(p, ROWS, above=[["Tickets", *[""] * 6], [""] * 7]),
    "empty rows": lambda p: save(p, [[], *ROWS[:5], [""] * 7, [" "], *ROWS[5:], []]),
    "empty columns": lambda p: save(p, [["", *r, ""] for r in ROWS], ["", *HEADER, ""]),
    "short rows": lambda p: save(p, [row if row[-1] else row[:-1] for row in ROWS]),
    "header again": lambda p: save(p, [*ROWS[:30], HEADER, *ROWS[30:]]),
    "totals": lambda p: save(p, [*ROWS, ["Total", 123.5]]),
    "saved index": lambda p: save(p, [[i, *r] for i, r in enumerate(ROWS)], ["", *HEADER]),
    "untidy header": lambda p: save(p, ROWS, [f" {name.upper()}\xa0" for name in HEADER]),
    "untidy labels": lambda p: save(
        p, [[*r[:-1], f" {r[-1].upper()}"] for r in ROWS[:4]] + ROWS[4:]
    ),
    "decomposed": lambda p: save(p, changed("channel", lambda x: x.replace("é", "e\u0301 "))),
    "full width": lambda p: save(p, changed("amount", lambda x: str(x).replace("1", "\uff11"))),
    "minus last": lambda p: save(p, changed("amount", lambda x: f"{abs(x)}{'-' * (x < 0)}")),
    "not available": lambda p: save(p, [[r[0], r[1] or "#N/A", *r[2:]] for r in ROWS]),
    "day first": lambda p: save(p, changed("opened", lambda x: f"{x:%d/%m/%Y}")),
    "month first": lambda p: save(p, changed("opened", lambda x: f"{x.month}/{x.day}/{x:%y} 0:00")),
    "named months": lambda p: save(p, changed("opened", lambda x: f"{x:%b %d, %Y}")),
    "gzip": zipped,
    "units": lambda p: save(p, [["", "$", "(day)"], *ROWS]),
    "fenced": lambda p: save(p, [*ROWS, ["```"]], above=[["```csv"]]),
    "full stop": lambda p: save(p, [*ROWS[:5], [*ROWS[5][:-1], "bug."], *ROWS[6:]]),
    "windows-1252": lambda p: save(p, ROWS, encoding="cp1252"),
    "unicode text": lambda p: save(p.with_suffix(".txt"), ROWS, encoding="utf-16", delimiter="\t"),
    "declared delimiter": lambda p: save(p, ROWS, above=[["sep=", ""]], delimiter=";"),
    "json lines": lambda p: json_lines(p.with_suffix(".jsonl")),
    "json lines by another name": json_lines,
    "labels in lists": lambda p: json_lines(p.with_suffix(".jsonl"), lambda x: [x] * bool(x)),
    "xlsx": lambda p: workbook(p.with_suffix(".xlsx"), ROWS, first="About these data"),
    "parquet": lambda p: parquet(p.with_suffix(".parquet")),
}


@pytest.mark.parametrize("way", WAYS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(way, tmp_path):
    clean = understood(save(tmp_path / "clean.csv", ROWS))
    np.testing.assert_equal(understood(WAYS[way](tmp_path / "table.csv")), clean)


def test_the_clean_file_has_the_right_values(tmp_path):
    (amount, opened, channel, _, postcode), codes = understood(save(tmp_path / "t.csv", ROWS))
    np.testing.assert_equal(amount, np.array([row[1] for row in ROWS], float))
    assert opened.tolist() == [(row[2] - date(1970, 1, 1)).days * 86400 for row in ROWS]
    assert channel.tolist() == [row[3] for row in ROWS]
    assert postcode.tolist() == [row[5] for row in ROWS]
    assert codes.tolist() == [0, 1, 2] * 3 + [-1] * 51  # "NA" and "None" are classes


def test_row_numbers_are_a_spreadsheets(tmp_path):
    path = save(
        tmp_path / "t.csv", [["two\nlines", 1], [], ["b", 2]], ["x", "y"], above=[["Title"]]
    )
    assert read_sheet(path).row_numbers.tolist() == [3, 5]
    assert read_sheet(workbook(tmp_path / "t.xlsx", ROWS)).row_numbers[0] == 4
    assert read_sheet(parquet(tmp_path / "t.parquet")).row_numbers[0] == 1


@pytest.mark.parametrize(
    ("content", "header", "first"),
    [
        ('text\n"a, b; c"\nd\n', ["text"], ["a, b; c"]),
        ("Report\ntext,label\na,\nb,\nc,x\n", ["text", "label"], ["a", ""]),
        ("text,kind\nlabel,a\nb,c\n", ["text", "kind"], ["label", "a"]),
        ("a;b\n1,5;2,5\n3,5;4,5\n", ["a", "b"], ["1,5", "2,5"]),
        ("a,b\nx;y,1\nz;w,2\n", ["a", "b"], ["x;y", "1"]),
        ('a\tb\n"so" he said\t1\n', ["a", "b"], ['"so" he said', "1"]),
        ("0,1\n5,6\n", ["0", "1"], ["5", "6"]),
        ("text,label\ntotal,spam\n", ["text", "label"], ["total", "spam"]),
        (",text,label\n0,a,label\n1,b,other\n", ["", "text", "label"], ["0", "a", "label"]),
        (",label\na,label\nb,other\n", ["", "label"], ["a", "label"]),
        (",text,kind\n0,a,label\n1,b,other\n", ["", "text", "kind"], ["0", "a", "label"]),
        ("text\nNews | BBC\nSport | Sky\nHome\n", ["text"], ["News | BBC"]),
        ("text\na|b\nc|d\ne|f\n", ["text"], ["a|b"]),
        ("text\nlate; again\nlost; found\n", ["text"], ["late; again"]),
        ("text\nlate, again\nlost, found\n", ["text"], ["late, again"]),
        ('text\n"so" he said\nno\n', ["text"], ['"so" he said']),
        ("Report\n\na|b\n1|2\n3|4\n", ["a", "b"], ["1", "2"]),
        ("Report\na;b\n1;2\n3;4\n", ["a", "b"], ["1", "2"]),
    ],
)
def test_narrow_tables(content, header, first, tmp_path):
    (tmp_path / "t.csv").write_text(content)
    sheet = read_sheet(tmp_path / "t.csv", Reading("label"))
    assert (sheet.header, sheet.cells[0].tolist()) == (header, first)


@given(st.integers(-(10**9), 10**9), st.sampled_from([",.", ".,", " ,", "'."]), st.booleans())
def test_numbers_in_each_convention(cents, marks, grouped):
    text = f"{cents / 100:{',' * grouped}.2f}".translate(str.maketrans(",.", marks))
    assert read_numbers([text], marks[1]) == [cents / 100]
    assert np.isnan(read_numbers([text], ",."[marks[1] == ","]))


@pytest.mark.parametrize(
    ("cells", "option", "values"),
    [
        (["1.234", "999"], {"decimal": ","}, [1234, 999]),
        (["01/02/1970", "03/01/1970"], {"dates": "month-first"}, [86400, 59 * 86400]),
    ],
)
def test_an_ambiguous_column_is_never_guessed(cells, option, values, tmp_path):
    path = save(tmp_path / "t.csv", [[cell, "a"] for cell in cells], ["x", "label"], delimiter=";")
    with pytest.raises(ValueError, match=f"Row 2, column 'x'.*two ways.*--{next(iter(option))}"):
        understood(path)
    assert understood(path, **option)[0][0].tolist() == values


def test_a_stray_word_among_numbers_is_reported(tmp_path):
    table = table_of(save(tmp_path / "t.csv", [[1], [2], ["<5"], [4], [5], ["NA"]], ["x"]))
    np.testing.assert_equal(table.features.x.to_numpy(), [1, 2, np.nan, 4, 5, np.nan])
    assert table.notes[-1].startswith("Row 4, column 'x': '<5'")


def test_ids_and_skals_own_columns_are_not_features(tmp_path):
    header = ["customerId", "paid", "uric acid", "store id", "SKAL_prediction"]
    table = table_of(save(tmp_path / "t.csv", [[i, i, i, i % 2, i] for i in range(5)], header))
    assert list(table.features) == ["paid", "uric acid", "store id"]


def test_spellings_of_a_class():
    classes = ClassCodebook()
    labels = ["Big cat", " big  CAT", "1", "1.0", "01", "'=x", "=x", 1]
    assert list(map(classes.code, labels)) == [0, 0, 1, 1, 2, 3, 3, 1]
    assert classes.names == ["Big cat", "1", "01", "=x"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b"a,b\n", "no rows"),
        ("t.csv", b"1,2\n3,4\n", "no header"),
        ("t.csv", b"a,A \n1,2\n", "2 columns are called 'a'"),
        ("t.csv", b"a,b\n1,2\n3,4\n5,6,7\n", "row 4 has 3 cells"),
        ("t.csv", b'a,b\n1,2\n3,"4\n5,6\n', "row 3 has a stray or unclosed"),
        ("t.csv", b"a,b\n\x81,1\n", "line 2 is not Windows-1252.*--encoding"),
        ("t.csv", "a,b\n1,2\n".encode("utf-16-le"), "NUL.*--encoding"),
        ("t.csv", b"PK\x03\x04", "not text"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n")[:-9], "ended"),
        ("t.csv.gz", gzip.compress(b"a,b\n1,2\n")[:10] + b"\xff" * 20, "damaged"),
        ("t.jsonl", b'{"a": 1}\n\n{"a": \n', "line 3 is not JSON"),
        ("t.jsonl", b'{"a": 1}\n7\n', "row 2 is no JSON object"),
        ("t.jsonl", b"\n", "empty"),
        ("t.xlsx", b"a,b\n", "no workbook"),
        ("t.parquet", b"a,b\n", "not Parquet"),
        ("t.csv", b"a,b\n" + b"1,2\n" * 600, "more than 1,000 cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_file_names_the_cause(name, content, message, tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "MAX_CELLS", 1000)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        read_sheet(tmp_path / name)


def test_one_of_several_worksheets(tmp_path):
    path = workbook(tmp_path / "t.xlsx", ROWS, first="About")
    with pytest.raises(ValueError, match=r"\['Notes', 'Data'\].*--sheet"):
        read_sheet(path)
    assert read_sheet(path, Reading(sheet="data")).header == HEADER


def test_parquet_names_its_extra(tmp_path, monkeypatch):
    path = parquet(tmp_path / "t.parquet")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"\[parquet\]"):
        read_sheet(path)


AWKWARD = ["=1+1", "@x", "+1+2", "-1+2", " =A1", "{=A1}", "007", "1.50", "-3", "1e5", "http://a.b"]
CELL = st.sampled_from(AWKWARD) | st.text(st.characters(categories="LNPS") | st.sampled_from(" \n"))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".jsonl", ".xlsx", ".parquet"])
@given(cells=st.lists(CELL.filter(lambda cell: cell == unguarded(cell)), min_size=1, max_size=6))
def test_written_text_stays_text(suffix, tmp_path, cells):
    source = save(tmp_path / "in.csv", [["row", cell] for cell in cells], ["=name", "cell"])
    out = tmp_path / f"out{suffix}"

    export(source, {"copy": [cell or None for cell in cells]}, out)

    back = read_sheet(out)
    expected = [guarded(cell) if suffix[-2:] == "sv" else cell for cell in cells]
    assert back.texts[:, 1].tolist() == back.texts[:, 2].tolist() == expected
    assert list(map(unguarded, expected)) == cells
    assert unguarded(back.header[0]) == "=name"
    if suffix[-2:] == "sv":
        assert not any(re.match(r"\s*[=@].|[+-]\d\+", cell) for cell in [*back.header, *expected])


def test_exports_keep_types_and_habits(tmp_path):
    stored = parquet(tmp_path / "in.parquet")
    export(stored, {"LABEL": ["x"] * 60}, tmp_path / "out.parquet")
    expected = pd.read_parquet(stored).assign(label="x")
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), expected)

    export(stored, {}, tmp_path / "out.xlsx")
    row = (
        CalamineWorkbook.from_path(tmp_path / "out.xlsx")
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()[1]
    )
    assert row[:2] == ROWS[0][:2]

    source = save(tmp_path / "in.csv", [["1,5", "é"]], ["a", "b"], "utf-8-sig", delimiter=";")
    export(source, {"sure": [0.25]}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == "\ufeffa;b;sure\r\n1,5;é;0,25\r\n".encode()
