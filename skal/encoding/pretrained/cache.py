"""Keep each model's vectors on disk, under the hash of what was embedded."""

import os
import sqlite3
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from skal._notices import notify

KEYS_AT_ONCE = 900  # older SQLite takes 999 parameters
PATIENCE = 30  # seconds, while another run writes
_failed: set[Path] = set()


def cache_folder() -> Path:
    """Return ``$SKAL_CACHE``, or else ``skal`` in the user's cache."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "skal"
    return Path(os.path.expanduser(os.environ.get("SKAL_CACHE") or usual))  # noqa: PTH111


class VectorCache:
    """One SQLite file. Its transactions make it safe for several runs, and for one that is killed.

    If it cannot be used, a temporary one stands in: a cache is no reason to stop.
    """

    def __init__(self, name: str) -> None:
        self._path = cache_folder() / f"{name}.sqlite"

    def get(self, keys: Collection[bytes]) -> dict[bytes, bytes]:
        """Return the vectors of those keys that have one."""
        ordered = sorted(keys)

        def read(database: sqlite3.Connection) -> dict[bytes, bytes]:
            found: dict[bytes, bytes] = {}
            for start in range(0, len(ordered), KEYS_AT_ONCE):
                some = ordered[start : start + KEYS_AT_ONCE]
                query = (
                    f"SELECT key, vector FROM vectors WHERE key IN ({','.join('?' * len(some))})"
                )
                found.update(database.execute(query, some))
            return found

        return self._run(read)

    def put(self, vectors: Mapping[bytes, bytes]) -> None:
        """Store vectors. They are on disk when this returns."""
        statement = "INSERT OR IGNORE INTO vectors VALUES (?, ?)"
        self._run(lambda database: database.executemany(statement, vectors.items()))

    def _run[Result](self, action: Callable[[sqlite3.Connection], Result]) -> Result:
        if self._path not in _failed:
            try:
                return _transact(self._path, action)
            except (OSError, sqlite3.Error) as error:
                _failed.add(self._path)
                notify(
                    f"The cache {self._path} cannot be used ({error}), so vectors are kept for "
                    "this run only. Delete it, or set SKAL_CACHE to another folder."
                )
        return _transact(Path(_scratch().name) / self._path.name, action)


def _transact[Result](path: Path, action: Callable[[sqlite3.Connection], Result]) -> Result:
    # Private, since a text can be partly rebuilt from its vector.
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    if not path.exists():  # opening and closing it later would drop this process's locks on it
        path.touch(0o600)
    with closing(sqlite3.connect(path, timeout=PATIENCE)) as database, database:
        database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        return action(database)


@cache
def _scratch() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="skal-")
