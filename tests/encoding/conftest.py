import shutil
import sys
from types import SimpleNamespace

import pytest

from skal._notices import notify
from skal.encoding.pretrained import ImageEncoder, TextEncoder
from skal.encoding.pretrained.hub import MINILM, PINNED, _from_hub
from skal.models import choice


@pytest.fixture
def restart():
    """Forget what a process remembers."""

    def forget():
        for memory in notify, choice._default, _from_hub:
            memory.cache_clear()

    return forget


@pytest.fixture(autouse=True)
def fresh_run(restart, monkeypatch, tmp_path):
    monkeypatch.setenv("SKAL_CACHE", str(tmp_path / "cache"))
    restart()
    yield
    restart()


@pytest.fixture
def embedded(monkeypatch):
    """All that the models are given, but for the example that tells their width."""
    given = []
    for kind in TextEncoder, ImageEncoder:

        def embed(self, model, inputs, original=kind._embed):
            given.extend(one for one in inputs if not (isinstance(one, str) and one == "a"))
            return original(self, model, inputs)

        monkeypatch.setattr(kind, "_embed", embed)
    return given


@pytest.fixture
def hub(monkeypatch, tmp_path, text_model):
    """A mock of Hugging Face, whose every model is the tiny one, and an empty cache for it."""
    client = pytest.importorskip("huggingface_hub")
    files = ["config.json", "modeling.py", "onnx/model_quantized.onnx", "tokenizer.json"]
    hub = SimpleNamespace(requests=[], fails_on=None, cache=tmp_path / "hub")

    def request(what, revision):
        hub.requests.append((what, revision))
        if hub.fails_on and hub.fails_on in what:
            raise ConnectionError("Network is unreachable")

    def model_info(name, revision, timeout):
        request("listing", revision)
        return SimpleNamespace(siblings=[SimpleNamespace(rfilename=file) for file in files])

    def download(name, file, revision):
        request(file, revision)
        home = hub.cache / f"models--{name.replace('/', '--')}"
        path = home / "snapshots" / PINNED[MINILM] / file
        for folder in path.parent, home / "refs":
            folder.mkdir(parents=True, exist_ok=True)
        (home / "refs/main").write_text(PINNED[MINILM])
        return shutil.copy(text_model / file, path)

    monkeypatch.setattr(client, "model_info", model_info)
    monkeypatch.setattr(client, "hf_hub_download", download)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(hub.cache))
    return hub


@pytest.fixture
def uninstall(monkeypatch):
    def hide(*modules):
        for name in modules:
            monkeypatch.setitem(sys.modules, name, None)

    return hide
