from contextlib import contextmanager
from itertools import chain, repeat

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tickets import save, table_of, tickets

from skal.labelling import Labeler, Question, Store, model

ROWS, TRUTH = tickets()


@contextmanager
def labeler_of(tmp_path, rows=ROWS, answers=None, **options):
    table = table_of(save(tmp_path / "t.csv", rows))
    with Store.open(answers, table) as store:
        yield Labeler(table, store, **options)


def test_next_answer_and_undo(tmp_path):
    with labeler_of(tmp_path, audit=1) as labeler:
        first = labeler.next()
        labeler.answer(first, " BUG")
        labeler.answer(second := labeler.next(), "bgu")
        assert (first.audit, second.audit) == (True, False)
        assert labeler.progress().counts == {"NA": 3, "None": 3, "bug": 3, "bgu": 1}
        assert [labeler.undo().label, labeler.undo().label] == ["bgu", "bug"]
        assert labeler.next() == first
        assert "bgu" not in labeler.classes
        with pytest.raises(ValueError, match="nothing to undo"):
            labeler.undo()


def test_audit_rows_stay_out_of_training_and_their_copies_do_not(tmp_path):
    rows = [*ROWS[:20], *([f"9{row[0]}", *row[1:]] for row in ROWS[9:20])]
    with labeler_of(tmp_path, rows) as labeler:
        before = labeler.results()
        replies = [*before["skal_prediction"][10:13], "other"]
        for position, reply in enumerate(replies, 10):
            labeler.answer(Question(position, audit=True), reply)

        for name in "skal_prediction", "skal_confidence":
            np.testing.assert_equal(labeler.results()[name][14:], before[name][14:])
        assert set(labeler.pick(99)) == {9, *range(14, 31)}
        wilson = 0.75, 0.3006, 0.9544  # for 3 of 4
        assert labeler.progress().accuracy == pytest.approx(wilson, abs=1e-4)


def test_the_interval_allows_for_the_hard_rows_that_were_picked(tmp_path):
    with labeler_of(tmp_path) as labeler:
        for position in range(9, 19):
            labeler.answer(Question(position, audit=False), TRUTH[position])
        predictions = labeler.results()["skal_prediction"]
        for position in 20, 21:
            labeler.answer(Question(position, audit=True), predictions[position])
            wrong = "NA" if predictions[position + 2] == "bug" else "bug"
            labeler.answer(Question(position + 2, audit=True), wrong)
        high = (0.85 * 47 - 10 / 3) / 37  # Wilson's for 2 of 4, with 10 rows picked and 37 left
        assert labeler.progress().accuracy == pytest.approx((0.5, 0.15, high), abs=1e-3)


def test_the_audit_covers_the_truth_when_rows_repeat(tmp_path):
    """Labels that can only be learned by heart. The benchmark has the full simulation."""
    covered = 0
    for seed in range(10):
        rng = np.random.default_rng(seed)
        kinds = rng.integers(20, size=300)
        truth = rng.choice(["a", "b"], 20)[kinds]
        table = table_of(save(tmp_path / "t.csv", [[f"kind{k}"] for k in kinds], ["x"]))
        with Store.open(None, table) as store:
            labeler = Labeler(table, store, seed=seed)
            for position in rng.choice(300, 40, replace=False):
                labeler.answer(Question(position, audit=True), truth[position])
            for position in labeler.pick(20):
                labeler.answer(Question(position, audit=False), truth[position])
            predictions, (_, low, high) = (
                labeler.results()["skal_prediction"],
                labeler.progress().accuracy,
            )
        actual = np.mean((predictions == truth)[predictions.astype(bool)])
        assert actual > 0.9
        covered += low <= actual <= high + 1e-9
    assert covered >= 9


def test_the_change_is_since_ten_labels_ago_even_on_resuming(tmp_path):
    predictions = []
    with labeler_of(tmp_path, answers=tmp_path / "answers") as live:
        for row in range(9, 25):
            live.answer(Question(row, audit=False), TRUTH[row])
            change = live.progress().change
            predictions.append(live._model.predict(np.arange(60))[0])
    with labeler_of(tmp_path, answers=tmp_path / "answers") as resumed:
        expected = np.mean(predictions[-1] != predictions[-11])
        assert change == resumed.progress().change == (expected, 10)
    assert expected > 0


def test_predictions_are_made_in_batches(tmp_path, monkeypatch):
    with labeler_of(tmp_path) as labeler:
        whole = labeler.results()
        monkeypatch.setattr(model, "BATCH", 7)
        np.testing.assert_equal(labeler.results(), whole)


@given(st.lists(st.sampled_from(["label"] * 4 + ["skip", "undo"]), max_size=25))
@settings(max_examples=8)
def test_picks_that_are_made_ahead_ask_each_open_row_and_leave_an_up_to_date_model(
    tmp_path, monkeypatch, steps
):
    monkeypatch.setattr("skal.labelling.labeler.QUICK_ROWS", 0)
    monkeypatch.setattr("skal.labelling.labeler.LABELS_FOR_A_PICK", 4)
    with labeler_of(tmp_path, ROWS[:24]) as labeler:
        for step in chain(steps, repeat("label")):
            if (question := labeler.next()) is None:
                break
            assert question == labeler.next()
            if step == "undo" and labeler.store.answers:
                assert labeler.undo().position == labeler.next().position
            else:
                labeler.answer(question, None if step == "skip" else TRUTH[question.position])
            assert labeler.progress(wait=False).counts["bug"] >= 3
        assert sorted(answer.position for answer in labeler.store.answers) == list(range(9, 24))
        labeler.undo()
        np.testing.assert_equal(labeler.results(), Labeler(labeler.table, labeler.store).results())
        labeler.close()
