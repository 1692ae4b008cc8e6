"""The answers for one column of one table."""

import hashlib
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from skal._checks import require
from skal.labelling import database as db
from skal.labelling.matching import locate
from skal.sheets import Table
from skal.sheets.labels import UNLABELLED
from skal.sheets.own import OWN_PREFIX
from skal.sheets.text import key


@dataclass(frozen=True)
class Answer:
    """What was said of the row at ``position`` in the sheet, or done with it."""

    position: int
    label: str | None  # `None` for a skip, or for a row that is handed out
    audit: bool = False
    kind: str = "answer"  # or a "change", which overrules earlier labels, or "out", to a colleague
    who: str = ""
    source: str = ""  # the name of the colleague's sheet
    weight: float = 1.0  # of an audit row
    sought: str | None = None  # the class that a search asked about the row for
    # The store fills in the rest.
    given: str | None = None  # the table's own label at the time
    row: int = 0  # its number at the time
    id: int = 0


_SHARED = [field.name for field in fields(Answer) if field.name != "position"]  # with a `Record`


class Store:
    """Saves each answer with its row's cells, by which it is found again. Use `open`.

    Attributes
    ----------
    path : Path or None
    answers : list of Answer
        Oldest first.
    notes : list of str
    columns : dict of str to int
        The columns by which a row is known, and their positions.
    ignored : list of str
        Those of them that only tell equal rows apart.
    """

    def __init__(self, path: Path | None, database: sqlite3.Connection, table: Table) -> None:
        self.path, self._database = path, database
        self._table, self.sheet, self._target = table, table.sheet, table.label_columns.key
        self.columns = {
            key(name): index
            for index, name in enumerate(table.sheet.names)
            if index not in table.label_columns.positions and not key(name).startswith(OWN_PREFIX)
        }
        self.ignored = [name for name, index in self.columns.items() if index in table.ignored]
        is_file = self.sheet.files and self.sheet.path.is_file()
        self._digest = file_digest(self.sheet.path) if is_file else ""
        self._firsts: dict[int, int] = {}  # by position, the id that ties a row's records together
        self._is_open = True
        self._saved_kind: str | None = None
        self.answers: list[Answer] = []
        self.notes: list[str] = []

    @staticmethod
    def default_path(source: Path) -> Path:
        """Return where a source's answers go unless the user says otherwise."""
        source = source if source.name not in ("", "..") else source.resolve()
        return source.with_name(f"{source.name}.skal")

    @classmethod
    @contextmanager
    def open(
        cls, path: Path | None, table: Table, accept_changes: bool = False, recover: bool = False
    ) -> Iterator[Store]:
        """Open or create the file, and keep other runs out of it. With no path, save nothing."""
        notes = []
        if recover and path:
            try:
                with db.connect(path, *table.sheet.files):
                    pass
            except db.DamageError:
                notes.append(db.recover(path, *table.sheet.files))
        with db.connect(path, *table.sheet.files) as (database, records):
            store = cls(path, database, table)
            store.notes += notes
            store._check_kind(records)
            store._match(records, accept_changes)
            try:
                yield store
            finally:
                store._is_open = False

    def check_open(self) -> None:
        """Insist that the file has not been closed."""
        require(
            self._is_open,
            "This labeler was closed, or its answers were opened again; they are all saved",
        )

    def add(self, position: int, label: str | None, audit: bool = False, **details: Any) -> None:
        """Record an answer. It is on disk when this returns."""
        self.add_all([Answer(position, label, audit, **details)])

    def add_all(self, answers: Iterable[Answer]) -> None:
        """Record all of some answers, or none."""
        saved, firsts = [], dict(self._firsts)
        with self._transaction():
            (last,) = self._database.execute("SELECT max(id) FROM answers").fetchone()
            for number, answer in enumerate(answers, (last or 0) + 1):
                saved.append(self._insert(answer, number, firsts.get(answer.position)))
                firsts.setdefault(answer.position, number)
            source = self._target, self._digest
            self._database.execute("REPLACE INTO sources VALUES (?,?)", source)
            self._write_kind()
        self.answers += saved
        self._firsts = firsts

    def remove(self, answers: Iterable[Answer]) -> None:
        """Take some answers back."""
        gone = {answer.id for answer in answers}
        with self._transaction():
            self._database.executemany("DELETE FROM answers WHERE id = ?", zip(gone))
        self.answers = [answer for answer in self.answers if answer.id not in gone]
        self._firsts = {one.position: self._firsts[one.position] for one in self.answers}

    def remember_kind(self) -> None:
        """Save the kind that the user named. Over earlier answers, it waits for the next one."""
        is_new = self._saved_kind != self._table.codebook.kind
        if is_new and all(answer.label is None for answer in self.answers):
            with self._transaction():
                self._write_kind()

    def named_classes(self, names: list[str]) -> list[str]:
        """Remember the classes that the user names. Given none, return those last named."""
        select = "SELECT name FROM classes WHERE target = ? ORDER BY rowid"
        known = db.has_table(self._database, "classes")
        saved = self._database.execute(select, (self._target,)).fetchall() if known else []
        if names and list(zip(names)) != saved:
            with self._transaction():
                self._database.execute("DELETE FROM classes WHERE target = ?", (self._target,))
                rows = [(self._target, name) for name in names]
                self._database.executemany("INSERT INTO classes VALUES (?,?)", rows)
        return names or [str(name) for (name,) in saved]

    def add_export(self, digest: str) -> None:
        """Remember that a file with this digest holds nothing but what skal wrote."""
        with self._transaction():
            self._database.execute("INSERT INTO exports VALUES (?)", (digest,))

    def has_exported(self, digest: str) -> bool:
        """Say whether `add_export` was given this digest."""
        self.check_open()
        select = "SELECT 1 FROM exports WHERE digest = ?"
        known = db.has_table(self._database, "exports")
        return known and any(self._database.execute(select, (digest,)))

    def _transaction(self) -> AbstractContextManager[None]:
        self.check_open()
        return db.transaction(self._database, self.path)

    def _write_kind(self) -> None:
        kind = self._target, self._table.codebook.kind
        self._database.execute("DELETE FROM kinds WHERE target = ?", kind[:1])
        self._database.execute("INSERT INTO kinds VALUES (?,?)", kind)

    def _check_kind(self, records: list[db.Record]) -> None:
        """Classes may be read anew as numbers or tags. Other answers keep their kind."""
        book = self._table.codebook
        with db.explained(self.path):
            self._saved_kind = saved = db.kinds(self._database, records).get(self._target)
        own = [one for one in records if one.target == self._target and one.label is not None]
        advice = "Leave out --kind, or save other answers with --answers"
        require(
            not own or saved in (book.kind, "classes"),
            f"The answers in {self.path} are {saved}, and not {book.kind}. {advice}",
        )
        for record in own:
            try:
                list(map(book.value, filter(None, [record.label, record.given])))
            except ValueError as error:
                raise ValueError(f"{self.path}, row {record.row}: {error} {advice}.") from None
        if own and saved != book.kind:
            self.notes.append(
                f"The answers were given as classes, and are now read as {book.kind}."
            )

    def _insert(self, answer: Answer, number: int, first: int | None) -> Answer:
        position, code = int(answer.position), self._table.codes[answer.position]
        answer = replace(
            answer,
            position=position,
            given=None if code == UNLABELLED else self._table.codebook.names[code],
            row=int(self.sheet.row_numbers[position]),
            id=number,
        )
        texts = self.sheet.texts[position]
        cells = {name: texts[index] for name, index in self.columns.items()}
        record = db.Record(
            target=self._target,
            cells=cells,
            ignored=self.ignored,
            copies=self._count_copies(position, cells) if self.ignored else 1,
            position=position,
            first=first,
            **{name: getattr(answer, name) for name in _SHARED},
        )
        db.insert(self._database, record)
        return answer

    def _count_copies(self, position: int, cells: dict[str, str]) -> int:
        """Count the rows that differ from ``cells`` in ignored columns at most."""
        rows = np.flatnonzero(self._table.identities == self._table.identities[position])
        for name in (name for name in cells if name not in self.ignored):
            rows = rows[self.sheet.texts[rows, self.columns[name]] == cells[name]]
        return len(rows)

    def _match(self, records: list[db.Record], accept_changes: bool) -> None:
        digests = dict(self._database.execute("SELECT target, digest FROM sources"))
        if others := sorted({record.target for record in records} - {self._target}):
            self.notes.append(f"The answers for other targets, {others}, are not used.")
        saved, lost = [record for record in records if record.target == self._target], []
        leaders = {record.first or record.id: record for record in reversed(saved)}
        ordered = sorted(leaders.items())
        found = locate([one for _, one in ordered], self.sheet, self.columns, self.ignored + others)
        positions = {first: at for (first, _), at in zip(ordered, found, strict=True)}
        self._firsts = {at: first for first, at in positions.items() if at is not None}
        for record in saved:
            if (position := positions[record.first or record.id]) is not None:
                shared = {name: getattr(record, name) for name in _SHARED}
                self.answers.append(Answer(position, **shared))
            elif record.label is not None and record.row not in lost:
                lost.append(record.row)
        source = self.sheet.path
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
