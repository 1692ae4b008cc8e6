"""Find a model's files: in a folder, in Hugging Face's cache, or else on its hub."""

import hashlib
import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import filter as matching
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from skal._checks import ModelError, require_extra
from skal._notices import notify

MINILM, DINOV2 = "Xenova/all-MiniLM-L6-v2", "facebook/dinov2-small"
PINNED = {
    MINILM: "751bff37182d3f1213fa05d7196b954e230abad9",
    DINOV2: "ed25f3a31f01632728cabb09d1542f84ab7b0056",
}
CONFIG, POOLING, PREPROCESSOR = "config.json", "1_Pooling/config.json", "preprocessor_config.json"
# No other file is fetched or read. None of these holds code, as a pickle may.
_SETTINGS = (CONFIG, POOLING, PREPROCESSOR, "*token*.json", "vocab.*", "merges.txt", "*.model")
_ONNX = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_SAFETENSORS = ("model.safetensors", "model.safetensors.index.json")
_HUB_NAME = re.compile(r"\w[\w.-]*(/[\w.-]+)?")
TIMEOUT = 10  # seconds, for the hub to answer


@dataclass(frozen=True)
class Model:
    """A model that is on disk.

    Attributes
    ----------
    name, revision
        Its name on the hub and a commit, or its absolute folder and its ``digest``.
    files
        Those that it needs. The last is its weights, or their index.
    digest
        Of those files' contents.
    """

    name: str
    revision: str
    folder: Path
    files: tuple[str, ...]
    digest: str

    @property
    def is_for_pictures(self) -> bool:
        """Whether it reads pictures, and not text."""
        return PREPROCESSOR in self.files

    def settings(self, file: str) -> dict[str, Any]:
        """Return what a JSON file holds, or nothing if the model has no such file."""
        return json.loads((self.folder / file).read_bytes()) if file in self.files else {}


def find_model(name: str | os.PathLike[str], revision: str | None = None) -> Model:
    """Return a model. The network is used only if the model is neither a folder nor cached."""
    if isinstance(name, str) and _HUB_NAME.fullmatch(name) and not Path(name).is_dir():
        return _from_hub(name, revision or PINNED.get(name))
    folder = Path(name).expanduser().absolute()
    if not folder.is_dir():
        raise ModelError(f"The model's folder {str(folder)!r} does not exist.")
    model = _describe(str(folder), folder)
    if revision not in (None, model.revision):
        raise ModelError(f"The model in {model.name!r} has changed: it is not revision {revision}.")
    return model


@cache
def _from_hub(name: str, revision: str | None) -> Model:
    folder = _snapshot(name, revision)
    return _describe(name, folder, commit=folder.name)


def _describe(name: str, folder: Path, commit: str | None = None) -> Model:
    files = _needed(name, _listing(folder))
    digest = hashlib.sha256(b"".join(file_digest(folder / file) for file in files)).hexdigest()[:32]
    return Model(name, commit or digest, folder, files, digest)


def file_digest(path: Path) -> bytes:
    """Hash a file's content, which is read again only if the file has changed."""
    status = path.stat()
    return _digest(path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@lru_cache(maxsize=50_000)
def _digest(path: Path, *version: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _snapshot(name: str, revision: str | None) -> Path:
    require_extra(f"The model {name!r}", "text", "huggingface_hub")
    import huggingface_hub as client

    try:
        config = client.try_to_load_from_cache(name, CONFIG, revision=revision)
        if isinstance(config, str) and _runnable(_listing(Path(config).parent)):
            return Path(config).parent
        listed = client.model_info(name, revision=revision, timeout=TIMEOUT).siblings or []
        files = _needed(name, [file.rfilename for file in listed])
        notify(f"Downloading the model {name} from Hugging Face. This happens once.")
        # The weights come last, so a copy that has them is whole.
        paths = {file: client.hf_hub_download(name, file, revision=revision) for file in files}
    except ImportError, ModelError:
        raise
    except Exception as error:  # each version of the client has its own HTTP library's errors
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise ModelError(
            f"The model {name!r} is not a folder or in the cache, and could not be fetched from "
            f"Hugging Face ({cause.rstrip('.')})."
        ) from error
    return Path(paths[CONFIG]).parent


def _listing(folder: Path) -> list[str]:
    paths = (path for pattern in ("*", "onnx/*", POOLING) for path in folder.glob(pattern))
    return [path.relative_to(folder).as_posix() for path in paths if path.is_file()]


def _needed(name: str, files: Collection[str]) -> tuple[str, ...]:
    """Choose the files to use, with the quickest weights that can be run here."""
    if not (weights := _weights(files)):
        raise ModelError(
            f"{name!r} is no model that skal can run. It needs {CONFIG}, a tokenizer or "
            f"{PREPROCESSOR}, and model.safetensors or, for text, model.onnx."
        )
    if not (usable := _runnable(files)):
        require_extra(f"The model {name!r}", *_extra(weights[0]))
    parts = matching(files, f"{usable[0]}?data*" if usable[0] in _ONNX else "model-*.safetensors")
    plain = [file for file in files if "/" not in file or file == POOLING]
    settings = {file for pattern in _SETTINGS for file in matching(plain, pattern)}
    return (*sorted(settings), *sorted(parts), usable[0])


def _weights(files: Collection[str]) -> list[str]:
    """List the weights, best first, if the files that must go with them are there."""
    is_whole = CONFIG in files and (PREPROCESSOR in files or matching(files, "tokenizer*"))
    known = _SAFETENSORS if PREPROCESSOR in files else _ONNX + _SAFETENSORS
    return [file for file in known if file in files and is_whole]


def _runnable(files: Collection[str]) -> list[str]:
    return [file for file in _weights(files) if all(map(find_spec, _extra(file)[1:]))]


def _extra(weights: str) -> tuple[str, str, str]:
    """Name the extra that runs some weights, and then its modules."""
    if weights in _ONNX:
        return "text", "onnxruntime", "tokenizers"
    return "vectors", "torch", "transformers"
