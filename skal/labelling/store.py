"""The answers for one column of one table."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skal._checks import require
from skal.labelling import database as db
from skal.labelling.matching import locate
from skal.sheets import Table
from skal.sheets.columns import OWN_PREFIX
from skal.sheets.text import key


@dataclass(frozen=True)
class Answer:
    """What someone said of the row at ``position`` in the sheet."""

    id: int
    position: int
    label: str | None  # `None` for a skip
    audit: bool


class Store:
    """Saves each answer with its row's cells, by which it is found again. Use `open`.

    Attributes
    ----------
    path : Path or None
    answers : list of Answer
        Oldest first.
    notes : list of str
    """

    def __init__(self, path: Path | None, database: sqlite3.Connection, table: Table) -> None:
        self.path, self._database = path, database
        self._sheet, self._target = table.sheet, key(table.target)
        self._columns = {
            key(name): index
            for index, name in enumerate(table.sheet.names)
            if key(name) != self._target and not key(name).startswith(OWN_PREFIX)
        }
        self._ignored = [name for name, index in self._columns.items() if index in table.ignored]
        self._digest = file_digest(table.sheet.path)
        self.answers: list[Answer] = []
        self.notes: list[str] = []

    @staticmethod
    def default_path(source: Path) -> Path:
        """Return where a source's answers go unless the user says otherwise."""
        return source.with_name(f"{source.name}.skal")

    @classmethod
    @contextmanager
    def open(
        cls, path: Path | None, table: Table, accept_changes: bool = False, recover: bool = False
    ) -> Iterator["Store"]:
        """Open or create the file, and keep other runs out of it. With no path, save nothing."""
        notes = []
        if recover and path:
            try:
                with db.connect(path, table.sheet.path):
                    pass
            except db.DamageError:
                notes.append(db.recover(path, table.sheet.path))
        with db.connect(path, table.sheet.path) as (database, records):
            store = cls(path, database, table)
            store.notes += notes
            store._match(records, accept_changes)
            yield store

    def add(self, position: int, label: str | None, audit: bool) -> None:
        """Record an answer. It is on disk when this returns."""
        texts, row = self._sheet.texts, int(self._sheet.row_numbers[position])
        cells = {name: texts[position, index] for name, index in self._columns.items()}
        details = self._ignored, self._count_copies(cells) if self._ignored else 1, int(position)
        with db.transaction(self._database):
            (last,) = self._database.execute("SELECT max(id) FROM answers").fetchone()
            record = db.Record((last or 0) + 1, self._target, row, cells, label, audit, *details)
            self._database.execute(
                "REPLACE INTO sources VALUES (?,?)", (self._target, self._digest)
            )
            db.insert(self._database, record)
        self.answers.append(Answer(record.id, position, label, audit))

    def undo(self) -> Answer:
        """Take back the latest answer, and return it."""
        self._database.execute("DELETE FROM answers WHERE id = ?", (self.answers[-1].id,))
        return self.answers.pop()

    def add_export(self, digest: str) -> None:
        """Remember that a file with this digest holds nothing but what skal wrote."""
        with db.transaction(self._database):
            self._database.execute("INSERT INTO exports VALUES (?)", (digest,))

    def has_exported(self, digest: str) -> bool:
        """Say whether `add_export` was given this digest."""
        select = "SELECT 1 FROM exports WHERE digest = ?"
        known = db.has_table(self._database, "exports")
        return known and any(self._database.execute(select, (digest,)))

    def _count_copies(self, cells: dict[str, str]) -> int:
        """Count the rows that differ from ``cells`` in ignored columns at most."""
        rows = np.arange(len(self._sheet.texts))
        for name in (name for name in cells if name not in self._ignored):
            rows = rows[self._sheet.texts[rows, self._columns[name]] == cells[name]]
        return len(rows)

    def _match(self, records: list[db.Record], accept_changes: bool) -> None:
        digests = dict(self._database.execute("SELECT target, digest FROM sources"))
        if others := sorted({record.target for record in records} - {self._target}):
            self.notes.append(f"The answers for other targets, {others}, are not used.")
        saved, lost = [record for record in records if record.target == self._target], []
        positions = locate(saved, self._sheet, self._columns, [*self._ignored, *others])
        for record, position in zip(saved, positions, strict=True):
            if position is not None:
                self.answers.append(Answer(record.id, position, record.label, record.audit))
            elif record.label is not None:
                lost.append(record.row)
        source = self._sheet.path
        require(
            accept_changes or not lost,
            f"{source} has changed: {len(lost)} of the rows answered are edited or gone (they were "
            f"rows {lost[:10]}). Restore them, --ignore a column that does not count, or pass "
            "--accept-changes to go on without those answers, which stay saved",
        )
        if saved and (lost or digests[self._target] not in (self._digest, "")):
            self.notes.append(
                f"{source} has changed. {len(self.answers)} of the {len(saved)} answers were "
                "matched to their rows by content."
            )


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
