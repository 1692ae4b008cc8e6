"""The script that rebuilds the paper's tables, on a tiny schedule."""

import importlib

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, blobs
from sklearn.metrics import accuracy_score, balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB

NAMES = sorted(["pima", "diabetes", *(f"set{number}" for number in range(12))])


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/benchmarks")
    # Its training sets these for the whole process.
    for setting in "flush_denormal", "num_threads", "float32_matmul_precision":
        monkeypatch.setattr(f"torch.set_{setting}", lambda _: None)
    return importlib.import_module("reproduce_paper")


@pytest.mark.parametrize("schedule", ["small", "full"])
def test_no_test_column_trains_on_its_own_family(script, schedule):
    chosen = script.SCHEDULES[schedule]
    runs = script.table_runs(NAMES, chosen) + script.study_runs(NAMES, chosen)
    tested = [run for run in runs if "(Te)" in run.column or "Test" in run.column]

    for run in tested:
        twins = {"pima", "diabetes"} if run.data in ("pima", "diabetes") else {run.data}
        assert not twins & set(run.contender.sources)
    assert sorted(run.data for run in tested if run.column == "MLP-GAL (Te)") == sorted(NAMES * 2)
    assert {1, 4, 7, 13} <= {len(run.contender.sources) for run in tested}


def test_its_scorer_is_scikit_learns(script):
    X, y = blobs(spread=9)
    model, (X, y) = GaussianNB().fit(X[:9], y[:9]), (X[9:40], y[9:40])
    expected = [score(y, model.predict(X)) for score in (accuracy_score, balanced_accuracy_score)]
    assert list(script.accuracies(model, X, y).values()) == pytest.approx(expected)


def test_it_runs_from_openml_and_resumes(script, monkeypatch, capsys, tmp_path):
    def fetch_openml(data_id, **_):
        X, y = blobs(60, seed=data_id, spread=8)
        X[5, 0] = np.nan
        frame = pd.DataFrame(X).assign(kind=pd.Categorical(list("ab") * 30))
        return frame, pd.Series(pd.Categorical(y.astype(str)))

    monkeypatch.setattr("paper_data.fetch_openml", fetch_openml)
    monkeypatch.setattr("paper_data.OPENML_IDS", {"heart": 53, "wdbc": 1510})
    monkeypatch.setattr(script, "BUDGET", 2)
    monkeypatch.setitem(script.SCHEDULES, "small", script.Schedule(1, 3, 2, 1, 1, 2))
    monkeypatch.setattr("sys.argv", ["script", "--work", str(tmp_path), "--jobs", "1"])
    script.main()
    first = capsys.readouterr()
    for costly in "fit_policy", "compare":
        monkeypatch.setattr(script, costly, None)
    script.main()

    assert "fourclass" in first.err
    assert capsys.readouterr().out == first.out
    assert [line.count(".") for line in first.out.splitlines() if "| wdbc" in line] == [11, 11]
