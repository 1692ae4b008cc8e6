"""Load a model into ONNX Runtime or transformers. Code that comes with it is never run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import joblib

from skal._checks import ModelError


def load_onnx(path: Path) -> Any:
    """Return a session that works in the caller's thread. Several threads may share it."""
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def load_network(model: str | Path) -> Any:
    """Return a torch module, ready to run."""
    from transformers import AutoModel

    network = AutoModel.from_pretrained(model, trust_remote_code=False)
    return network.float().eval().requires_grad_(False)


def load_tokenizer(model: str | Path, **options: Any) -> Any:
    """Return transformers' tokenizer."""
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(model, trust_remote_code=False, **options)


def count_threads() -> int:
    """Use every core, unless ``OMP_NUM_THREADS`` says otherwise, as in joblib's workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return max(int(limit) if limit.isdigit() else joblib.cpu_count(), 1)


@contextmanager
def named_errors(model: str) -> Iterator[None]:
    """Name the model in a runtime's errors, some of which are of no more exact class."""
    try:
        yield
    except ImportError, MemoryError, ModelError:
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise ModelError(f"The model {model!r} cannot be run: {cause}.") from error
