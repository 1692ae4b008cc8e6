"""The file of answers. SQLite makes each one durable, and lets only one run have the file."""

import json
import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import Any

from skal._checks import require
from skal._files import create, restrict, write_atomically

APPLICATION_ID = int.from_bytes(b"skal")
FORMAT_VERSION = 2
PAGE = 4096
SCHEMA = f"""
    CREATE TABLE sources (target TEXT PRIMARY KEY, digest TEXT NOT NULL);
    CREATE TABLE answers (
        id INTEGER PRIMARY KEY,
        target TEXT NOT NULL,
        row INTEGER NOT NULL,
        cells TEXT NOT NULL,
        label TEXT,
        audit INTEGER NOT NULL
    );
    PRAGMA application_id = {APPLICATION_ID};
"""
# What format 2 adds to an answer: each column's type, and its value in an answer of format 1.
ADDED: dict[str, tuple[str, Any]] = {
    "kind": ("TEXT NOT NULL DEFAULT 'answer'", "answer"),
    "who": ("TEXT NOT NULL DEFAULT ''", ""),
    "source": ("TEXT NOT NULL DEFAULT ''", ""),
    "weight": ("REAL NOT NULL DEFAULT 1.0", 1.0),
    "sought": ("TEXT", None),
    "given": ("TEXT", None),
    "first": ("INTEGER", None),
}
TO_FORMAT_2 = (
    "".join(f"ALTER TABLE answers ADD COLUMN {name} {kind};" for name, (kind, _) in ADDED.items())
    + "PRAGMA user_version = 2;"
)
# A file need not have these. The triggers keep them true when another program edits the answers.
EXTRAS = """
    CREATE TABLE IF NOT EXISTS details (
        id INTEGER PRIMARY KEY, ignored, copies, position, checksum
    );
    CREATE TABLE IF NOT EXISTS exports (digest TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS classes (target TEXT NOT NULL, name TEXT NOT NULL);
    CREATE TRIGGER IF NOT EXISTS undone AFTER DELETE ON answers
        BEGIN DELETE FROM details WHERE id = old.id; END;
    CREATE TRIGGER IF NOT EXISTS edited AFTER UPDATE ON answers
        BEGIN DELETE FROM details WHERE id = old.id; END;
    CREATE TABLE IF NOT EXISTS kinds (target TEXT NOT NULL, kind TEXT NOT NULL);
"""
_DEFAULTS = tuple(default for _, default in ADDED.values())
_ANSWERS = "SELECT * FROM answers"
_KINDS = "SELECT target, kind FROM kinds WHERE kind IN ('classes', 'numbers', 'tags')"
_DETAILS = "SELECT id, ignored, copies, position, checksum FROM details"


class DamageError(ValueError):
    """Some of a file of answers cannot be read."""


@dataclass(frozen=True)
class Record:
    """An answer as it is saved. See docs/formats.md."""

    id: int
    target: str
    row: int
    cells: dict[str, str]
    label: str | None
    audit: bool
    ignored: Sequence[str] = ()
    copies: int = 1
    position: int | None = None
    kind: str = "answer"
    who: str = ""
    source: str = ""
    weight: float = 1.0
    sought: str | None = None
    given: str | None = None
    first: int | None = None


@contextmanager
def connect(path: Path | None, *sources: Path) -> Iterator[tuple[sqlite3.Connection, list[Record]]]:
    """Open or create the file, check it, and keep other runs out until the block ends."""
    new = path is None or not path.exists()
    if path and new:
        create(path, *sources).close()
    with explained(path):
        database = sqlite3.connect(
            path or ":memory:", timeout=0.5, isolation_level=None, check_same_thread=False
        )
    with closing(database):
        try:
            with explained(path):
                records = _load(database, path, new)
        except UnicodeError as error:  # SQLite's complaint quotes the damaged bytes
            raise _damage(path, "its layout cannot be read") from error
        if path:
            restrict(path, *sources)
        yield database, records


@contextmanager
def explained(path: Path | None) -> Iterator[None]:
    """Turn SQLite's errors into ones that name the file, and say what to do."""
    try:
        yield
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
        if code == sqlite3.SQLITE_BUSY:
            raise ValueError(f"Another run of skal is using {path}; quit it first.") from error
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR):
            raise _damage(path, f"{error!s:.60}") from error
        raise ValueError(f"{path} cannot be used for the answers: {error}.") from error


@contextmanager
def transaction(database: sqlite3.Connection, path: Path | None) -> Iterator[None]:
    """Make the block's changes together. A file of format 1 is migrated in the same step."""
    with explained(path), database:
        (version,) = database.execute("PRAGMA user_version").fetchone()
        database.executescript(f"BEGIN; {EXTRAS} {TO_FORMAT_2 * (version < 2)}")
        yield


def insert(database: sqlite3.Connection, record: Record) -> None:
    """Add a record and its checksum."""
    cells, audit = json.dumps(record.cells), int(record.audit)
    added = [getattr(record, name) for name in ADDED]
    answer = record.id, record.target, record.row, cells, record.label, audit, *added
    details = json.dumps(record.ignored), record.copies, record.position
    database.execute(f"INSERT INTO answers VALUES ({','.join('?' * len(answer))})", answer)
    database.execute(
        "INSERT INTO details VALUES (?,?,?,?,?)", (record.id, *details, _checksum(answer, details))
    )


def has_table(database: sqlite3.Connection, name: str) -> bool:
    """Say whether one of the optional tables is there."""
    return any(database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (name,)))


def kinds(database: sqlite3.Connection, records: Sequence[Record]) -> dict[str, str]:
    """Return the kind of each target's labels. Where none was saved, they are classes."""
    saved = database.execute(_KINDS) if has_table(database, "kinds") else ()
    return {one.target: "classes" for one in records if one.label is not None} | dict(saved)


def saved_kinds(path: Path, *sources: Path) -> dict[str, str]:
    """Return the `kinds` in a file, as far as it can be read."""
    with suppress(DamageError), connect(path, *sources) as (database, records), explained(path):
        return kinds(database, records)
    return _salvage(path.read_bytes())[1]


def recover(path: Path, *sources: Path) -> str:
    """Replace a damaged file by one with its readable answers, keep a copy of it, and say so."""
    content = path.read_bytes()
    records, saved = _salvage(content)
    require(records, f"No answer can be read from {path}; move it away to start afresh")
    with closing(_blank()) as fresh:
        fresh.executemany("INSERT INTO kinds VALUES (?,?)", saved.items())
        for record in records:
            insert(fresh, record)
            fresh.execute("REPLACE INTO sources VALUES (?, '')", (record.target,))
        names = (path.with_name(f"{path.name}.damaged{n or ''}") for n in count())
        kept = next(name for name in names if not name.exists())
        for destination, written in (kept, content), (path, fresh.serialize()):
            with write_atomically(destination, path, *sources) as file:
                file.write(written)
    unsure = " If they are numbers or tags, pass --kind again." * (not saved)
    return f"{len(records)} answers were recovered.{unsure} The damaged file is kept as {kept}."


def _load(database: sqlite3.Connection, path: Path | None, new: bool) -> list[Record]:
    # On macOS, only fullfsync gets past the disk's cache.
    database.executescript("PRAGMA fullfsync = ON; PRAGMA locking_mode = EXCLUSIVE")
    # Locking an empty file would write a header into it.
    if path and not new and path.stat().st_size < 512:
        raise _damage(path, "it is empty or cut short")
    database.executescript("BEGIN EXCLUSIVE; COMMIT")
    if new:
        database.executescript(f"BEGIN; {SCHEMA} {EXTRAS} {TO_FORMAT_2} COMMIT")
    owner, version, pages, size = database.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version, pragma_page_count, "
        "pragma_page_size"
    ).fetchone()
    # SQLite reads what is missing from the last page as zeros.
    if path and path.stat().st_size < pages * size:
        raise _damage(path, "it is cut short")
    if owner != APPLICATION_ID:
        ours = has_table(database, "answers") and has_table(database, "sources")
        require(ours, f"{path} is not a file of skal's answers")
        raise _damage(path, "its header is not skal's")
    require(version <= FORMAT_VERSION, f"{path} is from a newer skal; upgrade skal")
    if database.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        raise _damage(path, "it fails SQLite's check")
    details = (
        {d[0]: d for d in database.execute(_DETAILS)} if has_table(database, "details") else {}
    )
    answers = database.execute(f"{_ANSWERS} ORDER BY id").fetchall()
    if len(database.execute(_ANSWERS).description) != 6 + len(ADDED) * (version > 1):
        raise _damage(path, "its layout is not that of its format")
    targets = {target for (target,) in database.execute("SELECT target FROM sources")}
    records = [_record(answer, details.pop(answer[0], None)) for answer in answers]
    if details or not all(record and record.target in targets for record in records):
        raise _damage(path, "some answers are not as they were saved")
    return list(filter(None, records))


def _damage(path: Path | None, reason: str) -> DamageError:
    return DamageError(
        f"{path} is damaged: {reason}. Restore it from a backup, or pass --recover to go on with "
        "the answers that can still be read."
    )


def _checksum(answer: Sequence[Any], details: Sequence[Any]) -> int:
    """Leave out what format 2 adds while it has its defaults, so that migrating changes no sum."""
    counted = answer[:6] if tuple(answer[6:]) == _DEFAULTS else answer
    return zlib.crc32(json.dumps([*counted, *details]).encode())


def _record(answer: Sequence[Any], details: Sequence[Any] | None) -> Record | None:
    """Return the record in these rows of the two tables, unless it is damaged."""
    with suppress(ValueError, TypeError, AttributeError):
        number, target, row, cells, label, audit, *added = answer
        cells, news = json.loads(cells), dict(zip(ADDED, added or _DEFAULTS, strict=True))
        texts = [target, news["who"], news["source"], *cells.values()]
        sound = all(isinstance(text, str) for text in texts) and isinstance(row, int)
        sound &= news["kind"] in ("answer", "change", "out") and news["weight"] > 0
        if sound and audit in (0, 1) and (label is None or (label.strip() and "\0" not in label)):
            record = Record(number, target, row, cells, label, bool(audit), **news)
            if details is None:
                return record
            if details[-1] == _checksum(answer, details[1:-1]):
                ignored, copies, position = json.loads(details[1]), *details[2:-1]
                return replace(record, ignored=ignored, copies=copies, position=position)
    return None


def _blank() -> sqlite3.Connection:
    database = sqlite3.connect(":memory:", isolation_level=None)
    database.executescript(f"PRAGMA page_size = {PAGE}; {SCHEMA} {EXTRAS} {TO_FORMAT_2}")
    return database


def _salvage(content: bytes) -> tuple[list[Record], dict[str, str]]:
    """Return the answers and the kinds that can be read from a damaged file."""
    with closing(_blank()) as database:
        blank = database.serialize()
    # The first 100 bytes are SQLite's header, and the rest of the first page is the layout.
    found = _readable(blank[:100] + content[100:])
    return found if found[0] else _readable(blank[:PAGE] + content[PAGE:])


def _readable(content: bytes) -> tuple[list[Record], dict[str, str]]:
    """Look up each answer by itself, so that one damaged page hides only its own."""

    def find(select: str, number: int) -> Any:
        with suppress(sqlite3.Error, UnicodeError):
            return database.execute(f"{select} WHERE id = ?", (number,)).fetchone()

    padded = bytearray(content + bytes(-len(content) % PAGE))
    padded[28:32] = (len(padded) // PAGE).to_bytes(4)  # the header's count of pages
    records, saved = [], {}
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(padded)
        database.execute("PRAGMA writable_schema = ON")  # or a missing page hides every table
        for number in range(1, len(content) // 16):  # no answer is smaller
            if answer := find(_ANSWERS, number):
                details = find(_DETAILS, number)
                records.append(_record(answer, details if details and details[-1] else None))
        with suppress(sqlite3.Error, UnicodeError):
            saved = dict(database.execute(_KINDS))
    return list(filter(None, records)), saved
