"""query, compare, train, and what all subcommands share. See test_label.py for label."""

import csv
import io
import re
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from measured import NUMBERS, TAGS, table_with
from tickets import HEADER, save, tickets

from skal import Policy
from skal.cli import compare, main
from skal.sheets import Reading, read_sheet
from skal.sheets.dates import ORDERS

ROWS, TRUTH = tickets()
LABELLED = tickets(labelled=60)[0]


@pytest.fixture(autouse=True)
def table(tmp_path):
    return save(tmp_path / "t.csv", ROWS)


def picks(result):
    status, out, _ = result
    assert status == 0
    return list(csv.reader(io.StringIO(out, newline="")))


@pytest.mark.parametrize("labels", ["some", "none", "no column"])
def test_query_writes_unlabelled_rows_as_they_were(skal, table, labels):
    width, labelled = 7 - (labels == "no column"), 9 * (labels == "some")
    save(
        table, [row[:width] for row in tickets(labelled=labelled)[0]], HEADER[:width], above=[["x"]]
    )
    before = table.read_bytes()

    header, *rows = picks(skal("query t.csv --target label -n 12"))

    source = list(csv.reader(io.StringIO(before.decode())))
    assert header == ["skal_row", *HEADER]
    assert len({row[0] for row in rows}) == 12
    assert all(row[1:-1] == source[int(row[0]) - 1][:6] and row[-1] == "" for row in rows)
    assert min(int(row[1]) for row in rows) >= labelled
    assert table.read_bytes() == before
    assert list(table.parent.iterdir()) == [table]


def test_an_untidy_file_gives_the_same_picks(skal, tmp_path):
    untidy = [[r[0], str(r[1] or "").replace(".", ","), *r[2:6], f" {r[6].lower()}"] for r in ROWS]
    header = [name.title() for name in HEADER]
    save(tmp_path / "u.csv", [[], *untidy], header, "utf-8-sig", [["Export"]], delimiter=";")
    clean, other = (picks(skal(f"query {name}.csv --target label"))[1:] for name in "tu")
    assert [row[1] for row in clean] == [row[1] for row in other]


def test_an_ignored_column_has_no_say(skal, tmp_path):
    save(
        tmp_path / "u.csv", [[*row[:3], *row[4:5], row[6]] for row in ROWS], ["id", *"abc", "label"]
    )
    ignoring, without, all_columns = (
        [row[0] for row in picks(skal(f"query {line} --target label"))]
        for line in ("t.csv --ignore Channel,zip", "u.csv", "t.csv")
    )
    assert ignoring == without != all_columns


def test_query_gives_what_is_left(skal, table):
    save(table, tickets(labelled=58)[0])
    assert len(picks(skal("query t.csv --target label"))) == 3


def test_query_writes_no_formula_and_no_escape_code_to_a_terminal(skal, table, monkeypatch):
    save(table, [["=HYPERLINK(1)", "-4"], ["\x1b[2Jred", "5"]], ["text", "n"])
    cells = {cell for row in picks(skal("query t.csv --target y")) for cell in row}
    assert {"'=HYPERLINK(1)", "-4", "\x1b[2Jred"} < cells
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    assert r"\x1b[2Jred" in skal("query t.csv --target y")[1]


def test_compare_prints_a_table_and_draws_the_curves(skal, table):
    save(table, tickets(80, labelled=60)[0])
    names = [name for name in main.STRATEGIES if name not in ("greedy", "lcmd")]
    strategies = " ".join(names)
    status, out, remarks = skal(
        f"compare t.csv --target label --budget 2 --trials 2 --strategies {strategies} --plot p.png"
    )

    assert status == 0
    assert [line.split()[0] for line in out.splitlines()[3:-2]] == names
    assert "3 classes in 60 rows" in remarks
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("origin", "warning"), [("answer", "skal picked 30 of these rows"), ("audit", ""), ("file", "")]
)
def test_compare_says_when_its_labels_were_picked(skal, table, origin, warning):
    rows = [[*row, origin if n < 30 else "file"] for n, row in enumerate(LABELLED)]
    save(table, rows, [*HEADER, "skal_origin"])
    remarks = skal("compare t.csv --target label --budget 1 --trials 2 --strategies random")[2]
    assert warning in remarks
    assert ("biased" in remarks) == bool(warning)


@pytest.mark.parametrize(
    ("labels", "metric", "rival"),
    [(NUMBERS, "r2", "ridge, lcmd"), (TAGS, "f1_micro", "logistic, margin")],
)
def test_compare_numbers_and_tags(skal, labels, metric, rival):
    status, out, _ = skal(f"compare {table_with(labels)} --target label --budget 10 --trials 2")
    assert status == 0
    assert f"mean {metric}" in out
    assert rival in out
    assert float(re.search(r"\nskal +(\S+)", out)[1]) > 0.5


def test_train_on_numbers_but_not_on_two_kinds_or_on_tags(skal, tmp_path):
    (tmp_path / "data").mkdir()
    table_with(NUMBERS, "data/a.csv")
    train = "train data --out mine --iterations 1 --budget 2"
    assert skal(train)[0] == 0
    assert Policy.load("mine").training[-1]["datasets"] == ["a.csv"]
    table_with([*NUMBERS[:30], *[None] * 50])
    assert len(picks(skal("query t.csv --target label --policy mine -n 2"))) == 3
    save(tmp_path / "data/b.csv", LABELLED)
    assert "a.csv has numbers and b.csv has classes" in skal(train)[2]
    table_with(TAGS, "data/b.csv")
    assert "are tags; a policy is trained on" in skal(train)[2]


def test_the_parsers_choices_are_the_librarys():
    assert set(main.STRATEGIES) == {"skal", *compare.BASELINES}
    for order in ORDERS:
        assert main.build_parser().parse_args(["compare", "--dates", order]).dates == order


def test_a_trained_policy_serves_the_other_commands(skal, tmp_path):
    (tmp_path / "data").mkdir()
    save(tmp_path / "data/a.csv", LABELLED)
    wordy = [[" ".join(f"w{row}x{word}" for word in range(6)), TRUTH[row]] for row in range(60)]
    save(tmp_path / "data/b.tsv", wordy, ["text", "kind"], delimiter="\t")
    for other in "README.md", "~$open.xlsx":
        (tmp_path / "data" / other).write_text("not a table")

    assert skal("train data --out mine --iterations 1 --budget 3 --from-scratch")[0] == 0

    assert [call["datasets"] for call in Policy.load("mine").training] == [["a.csv", "b.tsv"]]
    assert not Path("mine.checkpoint").exists()
    query = "query t.csv --target label"
    assert picks(skal(f"{query} --policy mine")) != picks(skal(query))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("", "required: COMMAND"),
        ("query t.csv", "required: --target"),
        ("query t.csv --target label -n 0", "at least 1"),
        ("query nope.csv --target label", "nope.csv: No such file"),
        ("query . --target label", "no JPEG, PNG or WebP picture"),
        ("query t.csv --target ' '", "column's name"),
        ("query t.csv --target lable", "Did you mean 'label'"),
        ("query t.csv --target label --ignore ids", "no column 'ids'"),
        ("query t.csv --target text --kind numbers", "is not a finite number"),
        (
            "query t.csv --target channel --ignore amount opened text zip label",
            "no column to learn",
        ),
        ("query t.csv --target zip", "no row left"),
        ("query t.csv --target label --policy t.csv", "not a skal policy"),
        ("query t.csv --target label --encoding klingon", "unknown encoding"),
        ("query t.csv --target label --answers nope", "does not exist"),
        ("query '\x1b[2J\n.csv' --target label", r"\x1b[2J"),
        ("label t.csv --target label --export ./t.csv", "would destroy"),
        ("label t.csv --target label --answers t.csv", "would destroy"),
        ("label t.csv --target label --answers a.csv --export a.csv", "would destroy"),
        ("label t.csv --target label --export out.doc", "must end in"),
        ("label t.csv --target label --export nowhere/out.csv", "does not exist"),
        ("compare t.csv", "go together"),
        ("compare t.csv --target kind", "no column 'kind'"),
        ("compare --scoring acuracy", "not a scikit-learn scorer"),
        ("compare --plot curves.doc", "must end in"),
        ("train . --out t.csv", "would destroy"),
        ("train . --out p", "'t.csv': it has 9 rows"),
        ("train nope --out p", "No such file"),
    ],
)
def test_a_mistake_gets_one_clear_line(skal, table, line, message):
    before = table.read_bytes()
    status, out, remarks = skal(line)

    assert status in (1, 2)
    assert out == ""
    assert remarks.splitlines()[-1].startswith("skal")
    assert message in remarks.splitlines()[-1]
    assert table.read_bytes() == before
    assert list(table.parent.iterdir()) == [table]


ODD = [
    "",
    " ",
    "1",
    "2,5",
    "1.234",
    "-",
    "1e999",
    "1e308",
    "NA",
    "'",
    "=",
    "+a",
    "01/02/2024",
    "١٢",
]
ODD += ["0001-01-01", "2024-02-30", "2024-01-05T10:00+02:00", "a b", "\x1b", '"', "y", "total", "²"]


@settings(max_examples=100)
@given(
    st.integers(1, 4).flatmap(
        lambda width: st.lists(
            st.lists(st.sampled_from(ODD), min_size=width, max_size=width), max_size=7
        )
    ),
    st.sampled_from(",;\t"),
    st.sampled_from(["csv", "jsonl", "xlsx", "parquet"]),
    st.sampled_from(["", "--kind numbers", "--kind tags"]),
)
def test_any_table_is_labelled_whole_or_refused_by_name(skal, rows, delimiter, suffix, kind):
    for name in "odd.csv.skal", f"out.{suffix}":
        Path(name).unlink(missing_ok=True)
    save(
        Path("odd.csv"),
        rows,
        ["a", "y", "c", "d"][: len(rows[0]) if rows else 2],
        delimiter=delimiter,
    )

    status, out, remarks = skal(f"label odd.csv --target y --export out.{suffix} {kind}", "-1p2q")

    if status:
        assert re.match("skal: (odd.csv|Row )", remarks.splitlines()[-1])
    else:
        assert "answers are saved" in out
        exported = read_sheet(Path(f"out.{suffix}"), Reading("y", header_row=1))
        assert len(exported.cells) == len(read_sheet(Path("odd.csv"), Reading("y")).cells)


def test_train_names_its_extra(skal, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    assert "[train]" in skal("train . --out p")[2]


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from skal.cli.main import main\n"
        "try: main(['label', '--help'])\n"
        "finally: print({'sklearn', 'numpy'} & set(sys.modules))"
    )
    shown = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "--audit" in shown
    assert shown.endswith("set()\n")
