"""Write and read the file. It is a NumPy archive, in which one array holds JSON."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from skal._checks import require
from skal._files import check_destination, write_atomically
from skal.saving.pickles import read_pickled_learner
from skal.saving.settings import Settings

FORMAT_VERSION = 1
SETTINGS = ("estimator", "query_strategy", "random_state")
DATA = ("rows", "labels", "weights", "pool")


def write_learner_file(path: Path, contents: dict[str, Any]) -> None:
    """Store the `SETTINGS` and `DATA`. If that fails, a file already there is left as it was."""
    check_destination(path)
    values = Settings()
    description = {"format_version": FORMAT_VERSION, "kind": "learner"}
    description |= {name: values.pack_setting(contents[name]) for name in SETTINGS}
    description |= {name: values.pack(contents[name]) for name in DATA}
    text = np.frombuffer(json.dumps(description).encode(), np.uint8)
    with write_atomically(path) as file:
        np.savez(file, skal=text, **values.arrays)


def read_learner_file(path: Path, allow_pickle: bool) -> dict[str, Any]:
    """Undo `write_learner_file`, or read a learner that skal 0.3 pickled."""
    with path.open("rb") as file:
        if file.read(2) != b"PK":
            require(
                allow_pickle,
                f"{path} is not a saved learner. If it is a pickle, which can run any code, and "
                "you trust it, pass allow_pickle=True",
            )
            return read_pickled_learner(path)
        try:
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                description = json.loads(arrays["skal"].tobytes())
                require(description["format_version"] <= FORMAT_VERSION, "it needs a newer skal")
                values = Settings(arrays)
                settings = {name: values.unpack_setting(description[name]) for name in SETTINGS}
                return settings | {name: values.unpack(description[name]) for name in DATA}
        except (
            zipfile.BadZipFile,
            RuntimeError,
            OSError,
            EOFError,
            LookupError,
            TypeError,
            ValueError,
        ) as error:
            raise ValueError(f"{path} is damaged, or is not a saved learner: {error}") from error
