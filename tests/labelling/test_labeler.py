import threading
from itertools import chain, repeat

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tickets import HEADER, save, tickets

from skal.labelling import Labeler, Question, export
from skal.labelling.model import TableModel

ROWS, TRUTH = tickets()


def labeler_of(tmp_path, rows=ROWS, answers=False, **options):
    return Labeler(save(tmp_path / "t.csv", rows), "label", answers, **options)


def test_next_answer_and_undo(tmp_path):
    with labeler_of(tmp_path, audit=1) as labeler:
        first = labeler.next()
        labeler.answer(first, " BUG")
        labeler.answer(second := labeler.next(), "bgu")
        assert (first.audit, second.audit) == (True, False)
        assert labeler.progress().counts == {"NA": 3, "None": 3, "bug": 3, "bgu": 1}
        assert [labeler.undo().label, labeler.undo().label] == ["bgu", "bug"]
        assert labeler.next() == first
        assert "bgu" not in labeler.labels.codebook
        with pytest.raises(ValueError, match="nothing to undo"):
            labeler.undo()


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_is_labelled_like_its_file(tmp_path, library):
    frame = library.DataFrame(dict(zip(HEADER, map(list, zip(*ROWS, strict=True)), strict=True)))
    with labeler_of(tmp_path, answers=tmp_path / "answers") as on_file:
        on_file.answer(20, "bug")
        expected = on_file.pick(5), on_file.results()
    with Labeler(frame, "label", tmp_path / "answers") as on_frame:
        np.testing.assert_array_equal(on_frame.pick(5), expected[0])
        pd.testing.assert_frame_equal(on_frame.results(), expected[1])


def test_results_keep_a_frames_index_and_its_kind_of_label():
    frame = pd.DataFrame({"x": [0.0, 1, 9, 10], "y": [0, None, None, 1]}, list("abcd"))
    with Labeler(frame, "y", False) as labeler:
        assert labeler.results().skal_prediction.to_dict() == {"a": None, "b": 0, "c": 1, "d": None}
        assert labeler.learner.classes_.dtype.kind == "i"


def test_running_a_cell_again_takes_over_the_answers(tmp_path):
    first = labeler_of(tmp_path, answers=None)
    first.answer(10, "bug")
    with labeler_of(tmp_path, answers=None) as second:
        assert second.history() == [10]
        with pytest.raises(ValueError, match="opened again"):
            first.answer(11, "bug")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"answers": None}, "where to save"),
        ({"data": [[1], [2]]}, "path or a data frame"),
        ({"data": pd.DataFrame()}, "empty"),
        ({"target": 0}, "column's name"),
        ({"classes": "ab"}, "list of names"),
        ({"audit": -1}, "audit"),
        ({"ignore": ["z"]}, "no column 'z'"),
    ],
)
def test_a_mistake_is_named(arguments, message):
    usual = {"data": pd.DataFrame({"x": [1, 2]}), "target": "y", "answers": False}
    with pytest.raises((ValueError, TypeError), match=message):
        Labeler(**usual | arguments)


def test_a_change_is_kept_and_can_be_undone_and_a_second_answer_only_disputes(tmp_path):
    with labeler_of(tmp_path, answers=None) as labeler:
        labeler.answer(10, "NA")
        labeler.answer(10, "bug")
        assert (labeler.labels.name(10), labeler.labels.disputed) == ("NA", [10])
        labeler.change(10, "None")
        labeler.change(0, "bug")  # the table says NA
    with labeler_of(tmp_path, answers=None) as labeler:
        results = labeler.results().iloc[[0, 10], :2].to_numpy().tolist()
        assert (results, labeler.labels.disputed) == ([["bug", "answer"], ["None", "answer"]], [])
        labeler.undo()
        assert labeler.labels.name(0) == "NA"
        labeler.change(0, "bug")
    with labeler_of(tmp_path, [[*ROWS[0][:-1], "None"], *ROWS[1:]], None) as labeler:
        assert labeler.labels.name(0) == "None"  # the table was corrected later still


def test_a_second_look_offers_disputes_and_then_wrong_labels(tmp_path):
    rows = tickets(labelled=50)[0]
    rows[7][-1] = "NA"
    with labeler_of(tmp_path, rows) as labeler:
        labeler.answer(55, TRUTH[55])
        labeler.answer(55, "bug")
        assert labeler.doubts()[:2] == [55, 7]
        assert next(iter(labeler.suggestions(7))) == TRUTH[7]
        labeler.change(7, "NA")
        assert labeler.results().skal_origin[7] == "file"
        assert 7 not in labeler.doubts()


def test_audit_rows_stay_out_of_training_and_their_copies_do_not(tmp_path):
    rows = [*ROWS[:20], *([f"9{row[0]}", *row[1:]] for row in ROWS[9:20])]
    with labeler_of(tmp_path, rows) as labeler:
        before = labeler.results()
        for position, reply in enumerate([*before.skal_prediction[10:13], "other"], 10):
            labeler.answer(Question(position, audit=True), reply)

        pd.testing.assert_frame_equal(labeler.results()[14:], before[14:])
        assert set(labeler.pick(99)) == {9, *range(14, 31)}
        audit = labeler.progress().audit
        assert (audit.n_rows, audit.recall["other"].value) == (4, 0)


def test_the_interval_allows_for_hard_rows_that_are_picked_after_the_audit(tmp_path):
    def accuracy(*steps):
        with labeler_of(tmp_path) as labeler:
            for position, is_audit in chain(*steps):
                labeler.answer(
                    Question(position, is_audit), TRUTH[position] if position < 26 else "NA"
                )
            return labeler.progress().audit.accuracy

    picks, audit = [(row, False) for row in range(9, 19)], [(row, True) for row in range(22, 30)]
    last, first = accuracy(picks, audit), accuracy(audit, picks)
    assert first[:2] == last[:2]
    assert first.high == pytest.approx(min(last.high + (last.high - 1 / 3) * 10 / 33, 1))


def test_an_audits_weights_survive_in_an_export(tmp_path):
    with labeler_of(tmp_path, audit=6) as labeler:
        for _ in range(6):
            labeler.answer(question := labeler.next(), TRUTH[question.position])
        labeler.export(tmp_path / "out.xlsx")
        weights, report = labeler.labels.weights, labeler.progress().audit
    with Labeler(tmp_path / "out.xlsx", "label", False) as labeler:
        assert len(set(weights)) > 1
        assert labeler.progress().audit == report


def test_a_search_asks_for_its_class_and_bounds_what_is_left(tmp_path):
    with labeler_of(tmp_path, find="BUG") as labeler:
        found = []
        for _ in range(45):
            labeler.answer(question := labeler.next(0), TRUTH[question.position])
            found.append(TRUTH[question.position] == "bug")
            labeler.progress()
        assert sum(found[:17]) >= 15
        assert labeler.progress().recall.found == 20
        assert 0.85 <= labeler.progress().recall.recall <= 1
    with labeler_of(tmp_path, find="bugs") as labeler:
        assert "Did you mean 'bug'?" in labeler.notes[-1]


def test_predictions_are_made_in_batches(tmp_path, monkeypatch):
    with labeler_of(tmp_path) as labeler:
        whole = labeler.results()
        monkeypatch.setattr(export, "BATCH", 7)
        pd.testing.assert_frame_equal(labeler.results(), whole)


def test_a_slow_refit_does_not_hold_up_the_next_row(tmp_path, monkeypatch):
    gate, fit = threading.Event(), TableModel.fit
    with labeler_of(tmp_path) as labeler:
        question = labeler.next(0)
        labeler.progress()
        monkeypatch.setattr(TableModel, "fit", lambda *both: gate.wait(30) and fit(*both))
        for _ in range(5):
            labeler.answer(question, TRUTH[question.position])
            question = labeler.next(0)
        assert not labeler.progress(0).is_current
        gate.set()
        assert len(labeler.history()) == 5
        assert labeler.progress().is_current


@given(st.lists(st.sampled_from(["label"] * 4 + ["skip", "undo"]), max_size=25))
@settings(max_examples=6)
def test_picks_that_are_made_ahead_ask_each_open_row_and_leave_an_up_to_date_model(tmp_path, steps):
    (tmp_path / "t.csv.skal").unlink(missing_ok=True)
    with labeler_of(tmp_path, ROWS[:24], None) as labeler:
        for step in chain(steps, repeat("label")):
            if (question := labeler.next(0)) is None:
                break
            assert question == labeler.next(0)
            if step == "undo" and labeler.store.answers:
                assert labeler.undo().position == labeler.next(0).position
            else:
                labeler.answer(question, None if step == "skip" else TRUTH[question.position])
            assert labeler.progress(0).counts["bug"] >= 3
        assert sorted(answer.position for answer in labeler.store.answers) == list(range(9, 24))
        labeler.undo()
        results = labeler.results()
    with labeler_of(tmp_path, ROWS[:24], None) as resumed:
        pd.testing.assert_frame_equal(resumed.results(), results)
