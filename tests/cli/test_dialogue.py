"""The terminal as a person meets it: keys go through prompt_toolkit."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from prompt_toolkit.application import create_app_session
from prompt_toolkit.document import Document
from prompt_toolkit.input import create_pipe_input
from prompt_toolkit.output import DummyOutput
from tickets import save, tickets

from skal.cli.dialogue import Dialogue
from skal.cli.prompt import _Completer
from skal.labelling import Labeler

ROWS, TRUTH = tickets()
LEFT, DELETE = "\x1b[D", "\x7f"


@pytest.fixture
def typing(monkeypatch, capsys):
    def run(labeler, *lines):
        monkeypatch.setattr("sys.stdin.isatty", lambda: True, raising=False)
        monkeypatch.setattr("sys.stdout.isatty", lambda: True)
        with create_pipe_input() as keys, create_app_session(keys, DummyOutput()):
            keys.send_text("".join(f"{line}\r" for line in (*lines, "/quit")))
            Dialogue(labeler).run(None)
        return [labeler.labels.name(row) for row in labeler.history()][
            ::-1
        ], capsys.readouterr().out

    return run


@pytest.fixture
def labeler(tmp_path):
    with Labeler(save(tmp_path / "t.csv", ROWS), "label", False) as labeler:
        yield labeler


def test_numbers_editing_and_slips(typing, labeler):
    replies = [
        "3",
        "7",
        f"Noxe{LEFT}{DELETE}n",
        "bgu",
        "",
        "bugs",
        "r",
        "bugs",
        "n",
        "=bugz",
        "other",
    ]
    labels, out = typing(labeler, *replies)
    assert labels == ["bug", "None", "bug", "bugs", "bugz", "other"]
    assert re.search(r"\[1\] NA \d+% +\[2\] None \d+% +\[3\] bug", out)
    assert "No class has that number" in out


def test_a_number_is_a_label_where_classes_are_numbers(typing, tmp_path):
    source = save(tmp_path / "t.csv", [[n, [20, 1, "", "", ""][n]] for n in range(5)], ["x", "y"])
    with Labeler(source, "y", False) as labeler:
        labels, out = typing(labeler, "1", "2")
    assert labels == ["1", "2"]
    assert "[1]" not in out


def test_tags_by_key_by_name_and_with_a_slip(typing, tmp_path):
    source = save(
        tmp_path / "t.csv", zip(range(9), ["bug", "billing", *[""] * 7], strict=True), "xy"
    )
    with Labeler(source, "y", False, kind="tags") as labeler:
        labels, _ = typing(labeler, "2 1", "1, late", "biling; late", "", "-", "9", "1,3")
    assert labels == ["billing, bug", "bug, late", "billing, late", "(none)", "bug, late"]


def test_old_answers_are_listed_and_changed(typing, labeler):
    labeler.answer(20, "NA")
    labeler.answer(21, "bug")
    labels, out = typing(labeler, "/list bug", "/change 22 None", "/change 23", "1", "/change 999")
    assert labels == ["None", "NA"]
    assert re.search(r" 23  bug  .*\nThe latest 1 of 1", out)
    assert "takes a row's number" in out


def test_a_second_look_corrects_one_label_and_confirms_another(typing, tmp_path):
    rows = tickets(labelled=50)[0]
    rows[7][-1] = rows[8][-1] = "NA"
    with Labeler(save(tmp_path / "t.csv", rows), "label", False) as labeler:
        first, second, *_ = labeler.doubts()
        typing(labeler, "/review", TRUTH[first], "")
        assert (labeler.labels.name(first), labeler.labels.name(second)) == (TRUTH[first], "NA")
        assert {first, second} == {7, 8} - set(labeler.doubts())


def test_many_classes_and_an_embedding_leave_the_text_in_view(typing, tmp_path):
    vectors = np.random.default_rng(0).standard_normal((90, 384)).round(3)
    rows = [
        [f"about topic {n}", *v, f"a long class name {n}" * (n < 77)] for n, v in enumerate(vectors)
    ]
    source = save(tmp_path / "t.csv", rows, ["text", *(f"e{n}" for n in range(384)), "label"])
    with Labeler(source, "label", False) as labeler:
        out = typing(labeler)[1]
        assert len(out.splitlines()) < 16
        assert max(map(len, out.splitlines())) < 90
        assert "about topic" in out
        assert "e383" in typing(labeler, "/full")[1]


def test_a_picture_is_drawn_and_a_broken_one_named(typing, tmp_path):
    (folder := tmp_path / "pictures").mkdir()
    Image.new("RGB", (8, 8), (1, 2, 3)).save(folder / "good.png")
    Path(folder, "bad.png").write_text("no picture")
    with Labeler(folder, "kind", False, encoder="words") as labeler:
        labels, out = typing(labeler, "a", "a")
    assert labels == ["a", "a"]
    assert out.count("38;2;1;2;3") == 32
    assert "bad.png' cannot be read" in out


def test_completion_finds_words_anywhere_in_a_class():
    completer = _Completer(lambda: ["lost_card", "Card_arrival", "fee"], {"skip": "", "undo": ""})
    offers = {
        t: [c.text for c in completer.get_completions(Document(t), None)]
        for t in ("car", "card lo", "/s")
    }
    assert offers == {
        "car": ["Card_arrival", "lost_card"],
        "card lo": ["lost_card"],
        "/s": ["/skip"],
    }
    several = _Completer(lambda: ["bug", "fee"], {}, takes_several=True)
    (offer,) = several.get_completions(Document("bug, fe"), None)
    assert (offer.text, offer.start_position) == ("fee", -2)


def test_a_pipe_is_never_asked_back(skal, tmp_path):
    save(tmp_path / "t.csv", ROWS)
    out = skal("label t.csv --target label", ["bgu", "2"])[1]
    assert "New class: bgu. Did you mean bug?" in out
    assert "bgu 1, 2 1" in out
