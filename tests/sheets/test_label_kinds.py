"""Classes, numbers and tags, as people type and save them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tickets import save, table_of

from skal.sheets import Reading, read_table, sheet_of
from skal.sheets.labels.numbers import NumberCodebook
from skal.sheets.labels.tags import TagCodebook


def read(tmp_path, labels, delimiter=",", x="row {}", **options):
    rows = [[x.format(n), label] for n, label in enumerate(labels)]
    return table_of(save(tmp_path / "t.csv", rows, ["x", "label"], delimiter=delimiter), **options)


def of_frame(target="label", columns=None, **options):
    frame = pd.DataFrame(columns).assign(x=lambda rows: range(len(rows)))
    return read_table(sheet_of(frame), Reading(target, **options), to_label=True)


def values(table):
    return [None if code < 0 else table.codebook.values()[code] for code in table.codes]


@pytest.mark.parametrize(
    ("labels", "kind", "other"),
    [
        (["spam", "ham"], "classes", None),
        ([0, 1, 1], "classes", None),
        (["Health, safety", "Food, drink", "Travel"], "classes", None),
        ([f"0{n * 37}" for n in range(30)], "classes", None),
        ([0, 1, 2], "classes", "numbers"),
        (range(77), "classes", "numbers"),
        ([1.5, 2.25, 7.1], "classes", "numbers"),
        (["[1, 5]", "[6, 9]"], "classes", None),
        (["Yes", "Yes, mostly", "No"], "classes", "tags"),
        (["red, big", "red, small", "blue, big", "blue, small"], "classes", "tags"),
        (["a, b", "b, a"], "tags", "classes"),
        (["a", "b", "a; b"], "tags", "classes"),
        (["['a', 'b']", "['c']"], "tags", "classes"),
        (np.arange(30) * 1.37, "numbers", "classes"),
        (range(1200), "numbers", "classes"),
    ],
)
def test_the_kind_is_told_and_a_doubt_says_how_to_choose(tmp_path, labels, kind, other):
    table = read(tmp_path, labels)
    assert table.codebook.kind == kind
    assert [note.split()[-1] for note in table.notes if "--kind" in note] == [f"{other}."] * bool(
        other
    )


@pytest.mark.parametrize("labels", [np.arange(9) * 1.37, np.arange(200) ** 2 + 5000])
def test_numbers_that_could_be_either_are_asked_about(tmp_path, labels):
    with pytest.raises(ValueError, match="--kind numbers or --kind classes"):
        read(tmp_path, labels)
    assert values(read(tmp_path, labels, kind="numbers")) == list(labels)
    assert len(read(tmp_path, labels, kind="classes").codebook.names) == len(labels)


@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        (
            ["1,234.5", "$12", "(3)", "\N{MINUS SIGN}4", "1e3", "0"],
            {},
            [1234.5, 12, -3, -4, 1e3, 0],
        ),
        (["1.234", "2,5", "1 000"], {}, [1234, 2.5, 1000]),
        (["12%", "NA", "?", "", "#DIV/0!"], {}, [0.12, None, None, None, None]),
        (["1.234"], {}, [1.234]),
        (["1.234"], {"delimiter": ";", "x": "{},5"}, [1234]),
        (["1.234"], {"delimiter": ";", "decimal": "."}, [1.234]),
    ],
)
def test_a_column_of_numbers(tmp_path, labels, options, expected):
    assert values(read(tmp_path, labels, kind="numbers", **options)) == expected


@pytest.mark.parametrize("cell", ["inf", "1e999", "1e200", "high", "5-10", "10²", "1.234"])
def test_a_label_that_is_no_number_is_named(tmp_path, cell):
    with pytest.raises(ValueError, match=f"t.csv: row 3: '{cell}'"):
        read(tmp_path, ["1", cell], ";", kind="numbers")


@pytest.mark.parametrize(
    ("table", "typed", "expected"),
    [
        (["1.5"], "2,5", 2.5),
        (["1.5"], " 1.234 ", 1.234),
        (["1.5"], "1,234", "could be 1234 or 1.234"),
        (["1,5"], "1,234", 1.234),
        (["1,5"], "1.234", "could be 1234 or 1.234"),
        (["1,5"], 1.234, 1.234),
        (["15%"], "7%", 0.07),
        (["15%"], "12", "write 12%"),
        (["15"], "12%", "could be 12 or 0.12"),
        ([""], np.float32(0.1), 0.1),
        *(([""], odd, "not a finite") for odd in ("nan", np.nan, -np.inf, True, "12 kg", "1.2.3")),
        ([""], [1, 2], "one number"),
    ],
)
def test_a_typed_number_is_right_or_refused(tmp_path, table, typed, expected):
    book = read(tmp_path, table, kind="numbers").codebook
    if isinstance(expected, str):
        with pytest.raises(ValueError, match=expected):
            book.parse(typed)
    else:
        assert book.parse(typed) == expected


@given(st.floats(-1e100, 1e100), st.sampled_from([".", ",", None]))
def test_a_saved_number_is_read_back_exactly(number, mark):
    book = NumberCodebook(mark, mark)
    assert book.value(book.name(book.parse(number))) == number


@pytest.mark.parametrize(
    "cell",
    [
        *("a, b", "B,a", "a;b;", "b | a", "a\nb", "a, b, a", '"a", b', "[a, b]", "{'b', 'a'}"),
        *("['a', 'b']", '["a","b"]', "['a' 'b']", "('a', 'b')", '{"choices": ["a", "b"]}'),
        *(["a", "b"], ("b", "a"), {"a", "b"}, np.array(["a", "b"]), ["a", None, " b"]),
    ],
)
def test_spellings_of_a_set_of_tags(cell):
    table = of_frame(columns={"label": ["a", "b", cell, None]}, kind="tags")
    assert values(table) == [{"a"}, {"b"}, {"a", "b"}, None]
    assert table.codebook.name(table.codebook.parse(cell)) == "a, b"


@pytest.mark.parametrize("cell", ["(none)", "none", "-", "[]", "set()", [], set()])
def test_no_tags_is_a_label_and_a_blank_is_not(cell):
    columns = {"label": ["a", cell, "", "NA"]}
    assert values(of_frame(columns=columns, kind="tags")) == [{"a"}, set(), None, None]
    blanked = values(of_frame(columns=columns, kind="tags", na="blank"))[1]
    assert blanked == (set() if cell == "(none)" else None)


@pytest.mark.parametrize("stray", ["c; d", "c | d", "c\nd"])
def test_one_cell_with_another_separator_changes_no_other_row(tmp_path, stray):
    table = read(tmp_path, ["a, b", "b, a", "a, c", stray], kind="tags")
    assert table.codebook.names == ["a, b", "a, c", "c, d"]


def test_a_comma_in_a_tags_name(tmp_path):
    table = read(tmp_path, ["Food, drink; a", "Health, safety", "a; b", "a, b"], kind="tags")
    assert values(table) == [{"Food, drink", "a"}, {"Health, safety"}, {"a", "b"}, {"a", "b"}]
    assert "'Food, drink' is one tag" in " ".join(table.notes)
    typed = {
        "b, food, drink, c": 'b, c, "Food, drink"',
        "a; Arts, crafts": 'a, "Arts, crafts"',
        "Arts, crafts": "Arts, crafts",
    }
    assert {text: table.codebook.name(table.codebook.parse(text)) for text in typed} == typed


TAG = st.text("ab ,;|\"'[]{}=-1.", min_size=1, max_size=5) | st.sampled_from(["none", "NA", "[]"])


@given(st.lists(st.lists(TAG.filter(str.strip), max_size=3), min_size=1, max_size=4), st.data())
def test_any_tags_survive_being_saved_and_exported(tmp_path, labels, data):
    book = TagCodebook(separator=data.draw(st.sampled_from([", ", "; ", "|"])))
    codes = np.array([book.named(book.name(book.parse(one))) for one in labels])
    expected = [book.identity(book.parse(one)) for one in labels]
    assert [book.identity(book.value(book.names[code])) for code in codes] == expected
    rows = [[n, cell, "answer"] for n, cell in enumerate(book.column(codes))]
    back = table_of(save(tmp_path / "t.csv", rows, ["x", "label", "skal_origin"]), kind="tags")
    assert [book.identity(tuple(tags)) for tags in values(back)] == expected


@pytest.mark.parametrize(
    ("target", "tags"), [("t: a, T: b, c", ["t: a", "t: b, c"]), ("t:*", ["a", "b, c"])]
)
def test_tags_in_columns(target, tags):
    columns = {"t: a": [1, 0, 0, None, "x"], "t: b, c": [True, "yes", "0", None, None]}
    table = of_frame(target, columns)
    assert values(table) == [set(tags), {tags[1]}, set(), None, {tags[0]}]
    assert list(table.features) == ["x"]


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("a,c", {}, "Row 2, column 'c': '2' is no mark"),
        ("a,d", {}, "no column 'd'"),
        ("d,a", {}, "no column 'd'"),
        ("a,b", {"kind": "numbers"}, "are tags, and not numbers"),
        ("a", {"kind": "words"}, "kind must be one of"),
        ("nested", {"kind": "tags"}, "row 2: .* no plain list"),
    ],
)
def test_a_mistake_in_columns_of_tags_is_named(target, options, message):
    columns = {"a": [0, 1], "b": [1, 1], "c": [1, 2], "nested": [["a"], [["b"]]]}
    with pytest.raises(ValueError, match=message):
        of_frame(target, columns, **options)
