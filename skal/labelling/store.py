"""The file of answers. SQLite makes each one durable, and lets only one run have the file."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from skal._checks import require
from skal.sheets import Sheet
from skal.sheets.columns import OWN_PREFIX
from skal.sheets.text import key, tidy

APPLICATION_ID = int.from_bytes(b"skal")
FORMAT_VERSION = 1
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
    PRAGMA user_version = {FORMAT_VERSION};
"""


@dataclass(frozen=True)
class Answer:
    """What someone said of the row at ``position`` in the sheet."""

    id: int
    position: int
    label: str | None  # `None` for a skip
    audit: bool


class Store:
    """The answers for one column of one sheet. Use `open`.

    An answer is saved with its row's cells, so it follows the row when the sheet is sorted or
    grows, and can never land on another.

    Attributes
    ----------
    answers : list of Answer
        Oldest first.
    notes : list of str
    """

    def __init__(
        self, database: sqlite3.Connection, sheet: Sheet, target: str, accept_changes: bool
    ) -> None:
        self._database, self._sheet, self._target = database, sheet, key(target)
        self._columns = {
            key(name): index
            for index, name in enumerate(sheet.names)
            if key(name) != self._target and not key(name).startswith(OWN_PREFIX)
        }
        with sheet.path.open("rb") as file:
            self._digest = hashlib.file_digest(file, "sha256").hexdigest()
        self.notes: list[str] = []
        self.answers = self._load(accept_changes)

    @staticmethod
    def default_path(source: Path) -> Path:
        """Return where a source's answers go unless the user says otherwise."""
        return source.with_name(f"{source.name}.skal")

    @classmethod
    @contextmanager
    def open(
        cls, path: Path, sheet: Sheet, target: str, accept_changes: bool = False
    ) -> Iterator["Store"]:
        """Open or create the file, and keep other runs out of it until the block ends."""
        try:
            with closing(sqlite3.connect(path, timeout=0.5, isolation_level=None)) as database:
                _prepare(database, path)
                yield cls(database, sheet, target, accept_changes)
        except sqlite3.Error as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise ValueError(f"Another run of skal is using {path}; quit it first.") from error
            raise ValueError(f"{path} cannot be used for the answers: {error}.") from error

    def add(self, position: int, label: str | None, audit: bool) -> None:
        """Record an answer. It is on disk when this returns."""
        row = self._sheet.cells[position]
        cells = json.dumps({name: row[index] for name, index in self._columns.items()})
        values = self._target, int(self._sheet.row_numbers[position]), cells, label, audit
        with self._database:
            self._database.execute("BEGIN")
            self._database.execute("REPLACE INTO sources VALUES (?, ?)", (values[0], self._digest))
            added = self._database.execute("INSERT INTO answers VALUES (NULL,?,?,?,?,?)", values)
        self.answers.append(Answer(added.lastrowid or 0, position, label, audit))

    def undo(self) -> Answer:
        """Take back the latest answer, and return it."""
        self._database.execute("DELETE FROM answers WHERE id = ?", (self.answers[-1].id,))
        return self.answers.pop()

    def _load(self, accept_changes: bool) -> list[Answer]:
        select = "SELECT id, row, cells, label, audit FROM answers WHERE target = ? ORDER BY id"
        saved = self._database.execute(select, (self._target,)).fetchall()
        digests = dict(self._database.execute("SELECT target, digest FROM sources"))
        if others := sorted(set(digests) - {self._target}):
            self.notes.append(f"The answers for other targets, {others}, are not used.")
        positions = self._locate([(row, json.loads(cells)) for _, row, cells, _, _ in saved])
        answers, lost = [], []
        for (number, row, _, label, audit), position in zip(saved, positions, strict=True):
            if position is not None:
                answers.append(Answer(number, position, label, bool(audit)))
            elif label is not None:
                lost.append(row)
        source = self._sheet.path
        require(
            accept_changes or not lost,
            f"{source} has changed: {len(lost)} of the rows answered are edited or gone (they were "
            f"rows {lost[:10]}). Restore them, or pass --accept-changes to go on without those "
            "answers, which stay saved",
        )
        if saved and (lost or digests[self._target] != self._digest):
            self.notes.append(
                f"{source} has changed. {len(answers)} of the {len(saved)} answers were matched "
                "to their rows by content."
            )
        return answers

    def _locate(self, saved: list[tuple[int, dict[str, str]]]) -> list[int | None]:
        """Find each answer's row: where it was or, failing that, the first free one like it."""
        at = {int(number): position for position, number in enumerate(self._sheet.row_numbers)}
        found: list[int | None] = []
        taken: set[int | None] = {None}
        for number, cells in saved:
            position = at.get(number, 0)
            stayed = self._content(position, tuple(cells)) == tuple(map(tidy, cells.values()))
            found.append(position if stayed and number in at and position not in taken else None)
            taken.add(found[-1])
        indexes: dict[tuple[str, ...], dict[object, list[int]]] = {}
        for turn, (_, cells) in enumerate(saved):
            if found[turn] is None:
                if (names := tuple(cells)) not in indexes:
                    indexes[names] = {}
                    for position in range(len(at)):
                        indexes[names].setdefault(self._content(position, names), []).append(
                            position
                        )
                alike = indexes[names].get(tuple(map(tidy, cells.values())), [])
                found[turn] = next((position for position in alike if position not in taken), None)
                taken.add(found[turn])
        return found

    def _content(self, position: int, names: tuple[str, ...]) -> tuple[str | None, ...]:
        row = self._sheet.cells[position]
        return tuple(tidy(row[self._columns[n]]) if n in self._columns else None for n in names)


def _prepare(database: sqlite3.Connection, path: Path) -> None:
    database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT")
    owner, version, tables = database.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if not tables:
        database.executescript(f"BEGIN; {SCHEMA} COMMIT")
    else:
        require(owner == APPLICATION_ID, f"{path} is not a file of skal's answers")
        require(version <= FORMAT_VERSION, f"{path} is from a newer skal; upgrade skal")
