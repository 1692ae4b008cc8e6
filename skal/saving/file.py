"""Write and read the file. It is a NumPy archive, in which one array holds JSON."""

import json
import warnings
import zipfile
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from skal._checks import require
from skal._files import check_destination, write_atomically
from skal.encoding.pool import Pool
from skal.inputs.estimators import blank_clone, unwrapped
from skal.saving.encoders import check_encoders, with_exact_encoders
from skal.saving.pickles import read_pickled_learner
from skal.saving.settings import Settings, Unsaved

FORMAT_VERSION = 1
SETTINGS = ("estimator", "query_strategy")  # which may be `Unsaved`
_DAMAGE = zipfile.BadZipFile, EOFError, LookupError, OSError, RuntimeError, TypeError, ValueError


class SavedLearner(NamedTuple):
    """What the file holds. See docs/formats.md."""

    estimator: Any
    query_strategy: Any
    random_state: int | None
    rows: Any
    labels: Any
    weights: dict[str, Any]
    pool: Any = None

    def settings(self, path: object, estimator: Any, query_strategy: Any) -> tuple[Any, Any]:
        """Return an estimator and a strategy: those given, or else those in the file."""
        if estimator is None and isinstance(self.estimator, Unsaved):
            raise ValueError(f"{path} could not hold {self.estimator}; pass estimator.")
        query_strategy = self.query_strategy if query_strategy is None else query_strategy
        if isinstance(query_strategy, Unsaved):
            message = f"{path} could not hold {query_strategy}; pass query_strategy."
            warnings.warn(f"{message} Until then the default picks.", stacklevel=3)
            query_strategy = None
        if estimator is None:
            estimator = blank_clone(self.estimator)
            check_encoders(estimator, path)
        return estimator, query_strategy

    def write(self, path: Path) -> None:
        """Write the file. If that fails, one already there is left as it was."""
        check_destination(path)
        values = Settings()
        description = {"format_version": FORMAT_VERSION, "kind": "learner"} | {
            name: (values.pack_setting if name in SETTINGS else values.pack)(value)
            for name, value in self._asdict().items()
        }
        text = np.frombuffer(json.dumps(description).encode(), np.uint8)
        with write_atomically(path) as file:
            np.savez(file, skal=text, **values.arrays)

    @classmethod
    def read(cls, path: Path, allow_pickle: bool) -> SavedLearner:
        """Undo `write`, or read a learner that skal 0.3 pickled."""
        content = path.read_bytes()
        if not content.startswith(b"PK"):
            require(
                allow_pickle,
                f"{path} is not a saved learner. If it is a pickle, which can run any code, and "
                "you trust it, pass allow_pickle=True",
            )
            return cls(*read_pickled_learner(path))
        try:
            values = Settings(np.load(BytesIO(content), allow_pickle=False))
            description = json.loads(values.arrays["skal"].tobytes())
            require(description["format_version"] <= FORMAT_VERSION, "it needs a newer skal")
            readers = dict.fromkeys(SETTINGS, values.unpack_setting)
            return cls(
                *(readers.get(name, values.unpack)(description[name]) for name in cls._fields)
            )
        except _DAMAGE as error:
            raise ValueError(f"{path} is damaged, or is not a saved learner: {error}") from error


def as_setting(estimator: Any, pool: Pool | None, is_pretrained: bool) -> Any:
    """Return what the file should hold of an estimator. No refit would restore a pretrained one."""
    estimator = with_exact_encoders(unwrapped(estimator), pool)
    return Unsaved(f"a fitted {estimator!r}") if is_pretrained else estimator
