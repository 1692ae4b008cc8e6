import io
import os
import shlex

import classifiers
import matplotlib
import pytest
import tiny_models
from hypothesis import HealthCheck, settings

from skal.cli.main import main

os.environ.setdefault("OMP_NUM_THREADS", "1")  # torch's idle threads would starve other workers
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


def pytest_addoption(parser):
    text = "run only the tests of XGBoost, LightGBM, CatBoost and skorch, which must be installed"
    parser.addoption("--other-libraries", action="store_true", help=text)


def pytest_generate_tests(metafunc):
    if "classifier" in metafunc.fixturenames:
        others = metafunc.config.getoption("--other-libraries")
        names = classifiers.OTHER_LIBRARIES if others else ["scikit_learn"]
        metafunc.parametrize("classifier", names, indirect=True)


def pytest_collection_modifyitems(config, items):
    if config.getoption("--other-libraries"):
        items[:] = [
            item
            for item in items
            if item.get_closest_marker("other_libraries") or "classifier" in item.fixturenames
        ]
    else:
        items[:] = [item for item in items if not item.get_closest_marker("other_libraries")]


@pytest.fixture
def classifier(request):
    return getattr(classifiers, request.param)()


@pytest.fixture(scope="session")
def text_model(tmp_path_factory):
    return tiny_models.build_text_model(tmp_path_factory.mktemp("text-model"))


@pytest.fixture(scope="session")
def image_model(tmp_path_factory):
    return tiny_models.build_image_model(tmp_path_factory.mktemp("image-model"))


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
