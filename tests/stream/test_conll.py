import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from skal.inputs.sentences import spans, to_iob2
from skal.stream import read_conll, span_f1

WORDS = [["Ada", "King", "saw", "Köln", "Bonn"], ["#", "1", "Paris"]]
TAGS = [["B-PER", "I-PER", "O", "B-LOC", "B-LOC"], ["O", "O", "B-LOC"]]


def layout(line="{}\t{}", tags=TAGS):
    pairs = (zip(*both, strict=True) for both in zip(WORDS, tags, strict=True))
    return "\n".join("".join(f"{line.format(*pair)}\n" for pair in one) for one in pairs)


def read(tmp_path, content, **options):
    path = tmp_path / "corpus.conll"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_conll(path, **options)


@pytest.mark.parametrize(
    "content",
    [
        layout(),
        layout().rstrip(),
        layout("{} {}"),
        layout("  {}   {} "),
        layout("{} NNP I-NP {}"),
        layout("{}\tNNP\t{}\t"),
        layout().replace("\n", "\r\n"),
        layout().replace("\n", "\r"),
        layout().replace("\n\n", "\n \t\n\n\n"),
        layout().replace("ö", "o\u0308"),
        "\ufeff" + layout(),
        layout().encode("cp1252"),
        layout().encode("utf-16"),
        "-DOCSTART- -X- -X- O\n\n" + layout().replace("\n\n", "\n-DOCSTART- O\n"),
        "# sent_id = 1\n# text = Ada King saw O\n" + layout(),
        layout(tags=[["I-PER", "I-PER", "O", "I-LOC", "B-LOC"], ["O", "O", "I-LOC"]]),
        layout(tags=[["B-PER", "E-PER", "O", "S-LOC", "S-LOC"], ["O", "O", "S-LOC"]]),
        layout(tags=[["B-PER", "L-PER", "O", "U-LOC", "U-LOC"], ["O", "O", "U-LOC"]]),
    ],
)
def test_a_file_as_it_really_comes_reads_as_a_clean_one(tmp_path, content):
    assert read(tmp_path, content) == (WORDS, TAGS)


@pytest.mark.parametrize("prefix", ["I-", ""])
def test_io_tags_join_neighbours_of_one_type(tmp_path, prefix):
    tags = [[tag if tag == "O" else prefix + tag[2:] for tag in one] for one in TAGS]
    assert read(tmp_path, layout(tags=tags))[1][0] == ["B-PER", "I-PER", "O", "B-LOC", "I-LOC"]


@pytest.mark.parametrize("line", ["{} {}", "{}\t{}", "{} -X- _ {}", "{} NN I-NP {}"])
def test_an_entity_type_may_hold_spaces(tmp_path, line):
    tags = [[tag.replace("LOC", "Place of Birth") for tag in one] for one in TAGS]
    assert read(tmp_path, layout(line, tags)) == (WORDS, tags)


@pytest.mark.parametrize("index", ["{word}", "{sentence}-{word}"])
@pytest.mark.parametrize(("first", "gap"), [(0, " "), (1, "\t")])
def test_a_first_column_that_counts_is_not_the_words(tmp_path, index, first, gap):
    content = ""
    for sentence, pairs in enumerate(zip(WORDS, TAGS, strict=True)):
        for word, pair in enumerate(zip(*pairs, strict=True), first):
            content += gap.join([index.format(sentence=sentence, word=word), *pair]) + "\n"
        content += "\n"
    assert read(tmp_path, content) == (WORDS, TAGS)
    assert read(tmp_path, content, word_column=0)[0][0][0][-1] == str(first)
    assert read(tmp_path, "1996 CD O\n7 CD O\n")[0] == [["1996", "7"]]


def test_columns_encodings_and_gzip(tmp_path):
    numbered = "# text = a\tb\n" + layout("7\t{}\t{}\t-")
    assert read(tmp_path, numbered, word_column=1, tag_column=2) == (WORDS, TAGS)
    for encoding in "latin-1", "utf-16":
        assert read(tmp_path, layout().encode(encoding), encoding=encoding) == (WORDS, TAGS)
    packed = gzip.compress(layout().encode())
    (tmp_path / "a.gz").write_bytes(packed)
    assert read_conll(tmp_path / "a.gz") == (WORDS, TAGS)
    (tmp_path / "a.gz").write_bytes(packed[:-9])
    with pytest.raises(ValueError, match="truncated"):
        read_conll(tmp_path / "a.gz")


def test_a_word_may_hold_spaces_and_odd_separators(tmp_path):
    words = ["New York", "a\x85b", "c\u2028d", "\xa0"]
    assert read(tmp_path, "".join(f"{word}\tO\n" for word in words))[0] == [words]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (layout().replace("saw\tO", "saw"), "line 3: 'saw' has 1 column"),
        (layout().replace("saw\tO", "saw\tV\tO"), "line 3.*3 column.*earlier lines have 2"),
        (layout().replace("saw\tO", "saw\t0"), "line 3: '0' is not a tag"),
        (layout().replace("saw\tO", "saw\tB-"), "line 3: 'B-' is not a tag"),
        (layout().replace("Paris\tB-", "Paris\t").replace("\n", "\r\n"), "line 9: 'LOC'"),
        (layout("{} {} NOUN"), "line 1: 'NOUN' is not a tag.*tag_column"),
        (layout().encode().replace("ö".encode(), b"\x81"), "line 4 is not Windows-1252"),
        ("#tag\tB_PER\n", "line 1: 'B_PER'"),
        ("a O\n" * 2001, "line 2001.*blank line"),
        ("\n# nothing\n", "no sentences"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_a_malformed_line_is_named(tmp_path, content, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, content)


@given(st.lists(st.tuples(st.sampled_from(["O", "PER", "LOC"]), st.integers(1, 3)), max_size=8))
def test_every_scheme_gives_the_same_entities(pieces):
    schemes, wanted = {"IOB1": [], "IOB2": [], "BIOES": []}, set()
    for kind, size in pieces:
        start, touching = (
            len(schemes["IOB2"]),
            schemes["IOB2"][-1:] in ([f"B-{kind}"], [f"I-{kind}"]),
        )
        wanted |= set() if kind == "O" else {(start, start + size, kind)}
        prefixes = {
            "IOB1": "IB"[touching] + "I" * (size - 1),
            "IOB2": "B" + "I" * (size - 1),
            "BIOES": "S" if size == 1 else "B" + "I" * (size - 2) + "E",
        }
        for name, tags in schemes.items():
            tags += ["O" if kind == "O" else f"{prefix}-{kind}" for prefix in prefixes[name]]

    for tags in schemes.values():
        assert spans(tags) == wanted
        assert list(to_iob2(tags)) == schemes["IOB2"]
        assert span_f1([tags], [schemes["IOB2"]]) == bool(wanted)
