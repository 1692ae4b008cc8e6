"""Training and `compare` on a real local cluster, in which a worker is killed."""

import os
import signal
from pathlib import Path

import numpy as np
import pytest
from distributed import Client
from helpers import blobs
from joblib import Parallel, delayed, parallel_config
from sklearn.naive_bayes import GaussianNB

from skal import Situation, TrainingSettings, compare, fit_policy

X, y = blobs(200, width=8, spread=9)


class Fatal(GaussianNB):
    """Kills the first worker that fits it on five rows."""

    def __init__(self, marker=None, spared=None):
        super().__init__()
        self.marker, self.spared = marker, spared

    def fit(self, X, y):
        if os.getpid() != self.spared and len(y) == 5:
            # An ensemble's own jobs must stay in the worker.
            assert Parallel()(delayed(os.getpid)() for _ in range(4)) == [os.getpid()] * 4
            try:
                Path(self.marker).touch(exist_ok=False)
            except FileExistsError:
                pass
            else:
                os.kill(os.getpid(), signal.SIGKILL)
        return super().fit(X, y)


@pytest.fixture(scope="module")
def cluster():
    with Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        yield client


def curves(estimator):
    return compare(X, y, estimator, budget=4, n_trials=4, verbose=False).scores


def weights(estimator):
    settings = TrainingSettings((Situation(),), pool_size=24, test_size=64, tasks=3, rollouts=3)
    options = {"budget": 4, "n_iter": 2, "n_warm_iter": 0, "settings": settings, "verbose": False}
    return fit_policy([(X, y)], estimator, **options).weights


@pytest.mark.parametrize("work", [curves, weights])
def test_a_killed_worker_changes_nothing(cluster, work, tmp_path):
    estimator = Fatal(str(tmp_path / "killed"), os.getpid())
    expected = work(estimator)
    assert not (tmp_path / "killed").exists()

    cluster.wait_for_workers(2, timeout=60)  # with one left, joblib would work in this process
    with parallel_config(backend="dask"):
        result = work(estimator)

    assert (tmp_path / "killed").exists()
    np.testing.assert_equal(result, expected)
