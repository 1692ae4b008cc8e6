import io
import shlex

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

from skal.cli.main import main

matplotlib.use("agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def skal(capsys, monkeypatch, tmp_path):
    """Run the command in an empty folder. Return its status, output and remarks."""
    monkeypatch.chdir(tmp_path)

    def run(line, replies=()):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{reply}\n" for reply in replies)))
        try:
            status = main(shlex.split(line))
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run
