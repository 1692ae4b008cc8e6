"""Files that can be read in a wrong way without failing."""

import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from tickets import save, table_of

from skal import _files
from skal.sheets import Reading, delimited, grid, read_sheet


def written(path, text):
    path.write_text(text, encoding="utf-8", newline="")
    return path


def labels_of(tmp_path, labels, **options):
    path = save(tmp_path / "t.csv", [[f"row {n}", x] for n, x in enumerate(labels)], ["x", "label"])
    table = table_of(path, **options)
    return [[*table.codebook.names, None][code] for code in table.codes], " ".join(table.notes)


@pytest.mark.parametrize("trim", [False, True])
@given(st.lists(st.sampled_from(['"I waited', 'a 15"', "fine", 'the "b" key']), min_size=2))
def test_quotation_marks_in_a_plain_tsv_swallow_no_row(tmp_path, trim, texts):
    lines = [f"{text}\t{'x' * (n == 0)}" for n, text in enumerate(["first", *texts, "last"])]
    lines = [line.rstrip("\t" * trim) for line in lines]
    sheet = read_sheet(written(tmp_path / "t.tsv", "\n".join(["text\tlabel", *lines])))
    assert sheet.texts[1:-1, 0].tolist() == texts


@given(st.lists(st.lists(st.text('a \n"', max_size=5), min_size=2, max_size=2), min_size=1))
def test_a_tsv_that_quotes_its_cells_keeps_their_line_breaks(tmp_path, rows):
    rows = [[f"x{cell}" for cell in row] for row in rows]
    path = save(tmp_path / "t.tsv", rows, ["text", "label"], delimiter="\t")
    assert read_sheet(path).texts.tolist() == rows


@pytest.mark.parametrize(
    ("name", "mark", "other", "counts"),
    [("t.tsv", "\t", "enclose", [3, 1]), ("t.csv", ",", "text", [1, 3])],
)
def test_doubtful_quotation_marks_are_reported(tmp_path, name, mark, other, counts):
    path = written(tmp_path / name, 'a,b\n"so,1\nthen,2\n15",3\n'.replace(",", mark))
    sheets = read_sheet(path), read_sheet(path, Reading(quotes=other))
    assert [len(sheet.cells) for sheet in sheets] == counts
    assert "row 2" in sheets[0].notes[0]
    assert f"--quotes {other}" in sheets[0].notes[0]


def test_the_delimiter_can_be_named(tmp_path):
    path = written(tmp_path / "t.csv", "Report\na|b\nc|d\n")
    assert "--delimiter" in read_sheet(path).notes[0]
    assert read_sheet(path, Reading(delimiter="|")).header == ["a", "b"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ["é", "el niño", "5 °C µg", "It\u2019s £5", "Søren €5", "ação"])
@pytest.mark.parametrize("above", [0, 3000])
def test_the_encodings_that_excel_writes(tmp_path, encoding, text, above):
    path = save(tmp_path / "t.csv", [["plain", 1]] * above + [[text, 2]], ["a", "b"], encoding)
    assert read_sheet(path).cells[-1, 0] == text


@settings(max_examples=300)
@given(st.text(st.characters(categories="LNPSM") | st.sampled_from("éÃ€ ,\n")))
def test_utf_8_is_never_taken_for_something_else(text):
    assert _files.decode(text.encode(), None, "")[0] == text


def test_a_table_full_of_symbols_is_still_windows_1252(tmp_path):
    path = save(tmp_path / "t.csv", [["1,5 €", "créé à Évry"]] * 30, ["a", "b"], "cp1252")
    assert read_sheet(path).cells[0].tolist() == ["1,5 €", "créé à Évry"]


def test_a_named_encoding_overrules(tmp_path):
    path = save(tmp_path / "t.csv", [["荷物が遅れています"]] * 20, ["a"], "shift_jis")
    assert "--encoding" in read_sheet(path).notes[0]
    path = save(tmp_path / "t.csv", [["late in Łódź", 1]], ["a", "b"], "cp1250")
    assert read_sheet(path, Reading(encoding="cp1250")).cells[0, 0] == "late in Łódź"


def test_too_many_cells_are_refused_before_any_is_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(grid, "MAX_CELLS", 1000)
    monkeypatch.setattr(_files, "BLOCK", 100)
    monkeypatch.setattr(delimited, "MAX_CELL_LENGTH", 131_072)
    rows = [["a,b,c,d\ne", "f"]]
    assert len(read_sheet(save(tmp_path / "t.csv", rows * 499, ["x", "y"])).cells) == 499
    monkeypatch.setattr("skal.sheets.files.decode", None)
    with pytest.raises(ValueError, match="more than 1,000 cells"):
        read_sheet(save(tmp_path / "t.csv", rows * 500, ["x", "y"]))
    for name, line in ("t.csv", '15",a\n'), ("t.tsv", '"so\ta\n'):
        with pytest.raises(ValueError, match="more than 1,000 cells"):
            read_sheet(written(tmp_path / name, line * 501), Reading(quotes="text"))


def test_json_records(tmp_path):
    lines = '{"text": "a\u2028b", "n": 1}\r\n\r\n{"text": "\\ud83d", "label": ["x"], "n": 2.5}\r\n'
    table = table_of(written(tmp_path / "t.jsonl", lines))
    assert table.sheet.cells[:, :2].tolist() == [["a\u2028b", 1], ["?", 2.5]]
    assert (table.sheet.row_numbers.tolist(), table.labels.tolist()) == ([1, 3], [None, "x"])
    array = written(tmp_path / "t.json", '[\n{"text": "a"},\n{"text": "b"}]')
    assert read_sheet(array).cells.tolist() == [["a"], ["b"]]
    with pytest.raises(ValueError, match=r"t\.jsonl: row 1 .* one plain label"):
        table_of(
            written(tmp_path / "t.jsonl", '{"text": "a", "label": ["x", "y"]}'), kind="classes"
        )


IDS = ["ticket_no", "Ticket No.", "OrderNumber", "case #", "userid", "id_client", "UUID", "videoid"]
MEASURES = ["humid", "thyroid", "Rel Humid", "steroid", "unpaid", "no_of_items", "num_words", "bid"]


def test_ids_are_told_from_measurements(tmp_path):
    header = [*IDS, *MEASURES, "mass index", "NO"]
    rows = [[100 + n] * len(IDS + MEASURES) + [n + 0.5] * 2 for n in range(30)]
    path = save(tmp_path / "t.csv", [*rows, rows[0]], header)
    assert list(table_of(path).features) == header[len(IDS) :]
    assert "ticket_no" in table_of(path, use=["ticket_no"]).features


def test_letter_case_in_labels(tmp_path):
    labels = ["mW", "MW", "Spam", "SPAM", "Mb", "MB"]
    read, notes = labels_of(tmp_path, labels)
    assert read == ["mW", "MW", "Spam", "Spam", "Mb", "Mb"]
    assert "'Mb' = 'MB'. --exact-labels" in notes
    assert labels_of(tmp_path, labels, exact_labels=True)[0] == labels


@pytest.mark.parametrize(
    ("labels", "options", "is_class"),
    [
        (["a", "b", *["NA"] * 18], {}, False),
        (["a", "b", "", *["NA"] * 18], {}, False),
        (["a", "b", "a", "NA"], {}, False),
        (["a", "b", *["NA"] * 18], {"to_label": False}, False),
        (["0", "1", "1", "NA"], {"to_label": False}, False),
        (["EU", "APAC", "NA"], {"to_label": False}, True),
        (["EU", "", "", "NA"], {}, True),
    ],
)
def test_na_is_no_label_or_a_class(tmp_path, labels, options, is_class):
    read, notes = labels_of(tmp_path, labels, **options)
    other = "blank" if is_class else "class"
    assert read[-1] == ("NA" if is_class else None)
    assert f"--na {other}" in notes
    assert labels_of(tmp_path, labels, na=other, **options)[0][-1] != read[-1]


@pytest.mark.parametrize(
    ("origin", "labels"), [("NA", ["a", None, None]), ("answer", ["a", "NA", "NA"])]
)
def test_an_export_says_whether_its_na_is_a_label(tmp_path, origin, labels):
    rows = [["x", "a", "file"], ["y", "NA", origin], ["z", "NA", origin]]
    path = save(tmp_path / "t.csv", rows, ["x", "label", "skal_origin"])
    assert table_of(path).labels.tolist() == labels


def test_class_codes_with_a_point(tmp_path):
    codes = [f"{major}.{minor}" for major in (1, 2, 3) for minor in range(1, 11)]
    with pytest.raises(ValueError, match="--kind numbers or --kind classes"):
        labels_of(tmp_path, codes * 3)
    assert "as numbers. If they are classes, pass --kind classes" in labels_of(tmp_path, codes)[1]
    assert labels_of(tmp_path, codes, kind="classes")[0] == codes
    assert labels_of(tmp_path, codes, exact_labels=True)[0] == codes


def test_a_merged_label_is_that_of_all_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        page = book.add_worksheet()
        page.merge_range("B1:C1", "Tickets")
        page.write_row("B2", ["text", "label"])
        page.write_column("B3", list("abcde"))
        page.merge_range("C3:C5", "late")
        page.write("C7", "lost")
    assert table_of(tmp_path / "t.xlsx").labels.tolist() == ["late"] * 3 + [None, "lost"]


def test_a_merged_label_in_opendocument(tmp_path):
    def cell(text, rows=1):
        return (
            f'<table:table-cell office:value-type="string" table:number-rows-spanned="{rows}">'
            f"<text:p>{text}</text:p></table:table-cell>"
        )

    gap, covered = (
        '<table:table-cell table:number-columns-repeated="2"/>',
        "<table:covered-table-cell/>",
    )
    rows = cell("x") + cell("label"), cell("a") + cell("late", 2), cell("b") + covered, cell("c")
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="Data">'
            f'<table:table-row table:number-rows-repeated="3">{gap}</table:table-row>'
            + "".join(f"<table:table-row>{gap}{row}</table:table-row>" for row in rows)
            + "</table:table></office:document-content>",
        )
    assert table_of(tmp_path / "t.ods").labels.tolist() == ["late", "late", None]


@pytest.mark.parametrize("value", ["", 0, 4])
def test_a_formula_with_no_value_is_named(tmp_path, value):
    path = tmp_path / "t.xlsx"
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Empty")
        page = book.add_worksheet()
        page.write_row("A1", ["n", "twice"])
        page.write("A2", 2)
        page.write_formula("B2", "=A2*2", None, value)
    if value:
        assert table_of(path).features.twice.tolist() == [4]
    else:
        with pytest.raises(ValueError, match="row 2, column 'twice' holds a formula"):
            table_of(path)
        assert list(table_of(path, ignore=["twice"]).features) == ["n"]


def test_a_formula_that_gives_empty_text_is_a_blank(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        page = book.add_worksheet()
        page.write_row("A1", ["n", "label"])
        page.write("A2", 2)
        page.write_formula("B2", '=""', None, "nothing")
    with (
        zipfile.ZipFile(tmp_path / "a.xlsx") as old,
        zipfile.ZipFile(tmp_path / "b.xlsx", "w") as new,
    ):
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"nothing", b""))
    assert table_of(tmp_path / "b.xlsx").labels.tolist() == [None]


@pytest.mark.parametrize(
    ("kind", "far"),
    [(pa.date32(), 3_000_000), (pa.date32(), -800_000), (pa.timestamp("s", "UTC"), 2**38)],
)
def test_parquet_dates_that_python_cannot_hold(tmp_path, kind, far):
    column = pa.array([0, 1, 2, 3, 4, far], kind)
    nested = pa.ListArray.from_arrays(range(7), pa.StructArray.from_arrays([column], ["day"]))
    pq.write_table(pa.table({"when": column, "nested": nested}), tmp_path / "t.parquet")
    table = table_of(tmp_path / "t.parquet")
    assert table.features.when[0] == 0
    assert table.sheet.texts[-1, 0].startswith(("10", "-0"))
    assert table.sheet.cells[-1, 1] == [{"day": table.sheet.texts[-1, 0]}]
