"""What a table's own labels and the saved answers add up to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from skal._arrays import Floats, Positions
from skal.labelling.store import Answer
from skal.sheets import Table
from skal.sheets.labels import UNLABELLED


class Labels:
    """Each row's label at one moment. It never changes, so another thread can read it.

    A label in the table comes first, and then the earliest answer. A later answer that differs
    makes a dispute, and only a deliberate change replaces a label.

    Attributes
    ----------
    codebook : Codebook
    codes : (rows,)
    training, audit, skipped, out : positions
        The first is in the order of labelling. The last are with colleagues, and have no label yet.
    weights : (audit,)
    opinions : dict of position to list of Answer
        The labels that people gave, since the latest change.
    disputed : list of positions
    is_given : (rows,)
        Whether the label is the table's.
    """

    def __init__(
        self,
        table: Table,
        answers: Sequence[Answer],
        named: Iterable[str],
        earlier: Labels | None,
    ) -> None:
        self._table, self.answers = table, tuple(answers)
        self.codebook = table.codebook
        self.codes, self.is_given = table.codes.copy(), table.codes != UNLABELLED
        self.opinions: dict[int, list[Answer]] = defaultdict(list)
        for answer in self.answers:
            if answer.label is not None and self.counts(answer):
                if answer.kind == "change":
                    self.opinions[answer.position].clear()
                    confirms = table.codebook.same(answer.label, answer.given)
                    self.is_given[answer.position] = confirms and table.codes[answer.position] >= 0
                self.opinions[answer.position].append(answer)
        self.opinions = dict(self.opinions)
        taught = [row for row in self.opinions if not self.is_given[row]]
        texts = [self.opinions[row][0].label or "" for row in taught]
        self._read(list(dict.fromkeys(texts)), named, earlier)
        self.codes[taught] = [self._codes_by_name[text] for text in texts]

        audited = table.audit_weights | {
            one.position: one.weight for one in self.answers if one.audit and one.label is not None
        }
        self.audit: Positions = np.array(sorted(audited), dtype=np.intp)
        self.weights: Floats = np.array([audited[row] for row in sorted(audited)])
        order = np.r_[np.flatnonzero(self.is_given), taught].astype(np.intp)
        self.training: Positions = order[~np.isin(order, self.audit)]
        self.skipped = self._unlabelled(a.position for a in self.answers if a.kind == "answer")
        self.out = self._unlabelled(a.position for a in self.answers if a.kind == "out")
        self.disputed = [row for row in self.opinions if self._is_disputed(row)]

    @property
    def n_labelled(self) -> int:
        """The count of rows with a label."""
        return len(self.training) + len(self.audit)

    def name(self, position: int) -> str | None:
        """Return a row's label."""
        return None if (code := self.codes[position]) == UNLABELLED else self.codebook.names[code]

    def words(self, position: int) -> list[str]:
        """Return the class or the tags of a row's label."""
        book, code = self.codebook, int(self.codes[position])
        codes = () if code == UNLABELLED else book.word_codes(code)
        return [book.vocabulary.names[one] for one in codes]

    def has(self, word: str) -> NDArray[np.bool_]:
        """Mark the rows that have a class or tag."""
        book = self.codebook
        sought = book.vocabulary.code(word)
        found = [sought in book.word_codes(code) for code in range(len(book.names))]
        return np.array([*found, False])[self.codes]

    def marks(self, rows: Positions) -> NDArray[np.bool_]:
        """Return ``(rows, vocabulary)``: which classes or tags some labelled rows have."""
        marks = np.zeros((len(rows), len(self.codebook.vocabulary.names)), dtype=bool)
        for row, code in enumerate(self.codes[rows].tolist()):
            marks[row, list(self.codebook.word_codes(code))] = True
        return marks

    def word_counts(self) -> dict[str, int]:
        """Count the training rows that have each class or tag."""
        names = self.codebook.vocabulary.names
        counts = dict.fromkeys(names, 0)
        for code, count in Counter(self.codes[self.training].tolist() if names else ()).items():
            for word in self.codebook.word_codes(code):
                counts[names[word]] += count
        return counts

    def counts(self, answer: Answer) -> bool:
        """Say whether an answer counts. A label put in the table since then overrules it."""
        if (code := self._table.codes[answer.position]) == UNLABELLED:
            return True
        return self.codebook.same(answer.given, self.codebook.names[code])

    def views(self, position: int) -> list[tuple[str, str]]:
        """Return who gave a row which label."""
        given = [("the table", self.name(position) or "")] * bool(self.is_given[position])
        answers = self.opinions.get(position, [])
        return given + [(one.who or "you", one.label or "") for one in answers]

    def is_open(self) -> NDArray[np.bool_]:
        """Mark the rows that may be asked about."""
        is_open = self.codes == UNLABELLED
        is_open[self.skipped] = is_open[self.out] = False
        return is_open

    def searched(self, sought: str) -> Positions:
        """Return the labelled rows that a search for a class or tag asked about, in its order."""
        same = self.codebook.vocabulary.same
        asked = (answer.position for answer in self.answers if same(answer.sought, sought))
        rows = np.array(list(dict.fromkeys(asked)), dtype=np.intp)
        return rows[self.codes[rows] != UNLABELLED]

    def n_picked_since_audit(self) -> int:
        """Count the training rows that were picked after the audit began, or that may have been."""
        if self._table.audit_weights:  # an export does not say when
            return int(np.count_nonzero(self._table.origins[self.training] != "file"))
        start = next((one.id for one in self.answers if one.audit), np.inf)
        return sum(
            self.opinions[row][0].id > start for row in self.training[~self.is_given[self.training]]
        )

    def _read(self, names: list[str], named: Iterable[str], earlier: Labels | None) -> None:
        """Code the answers' labels, going on from ``earlier`` unless one of its own is gone.

        Starting anew lets a mistyped class go when it is undone.
        """
        known: dict[str, int] = {}
        if earlier and list(earlier._codes_by_name) == names[: len(earlier._codes_by_name)]:
            self.codebook, known = earlier.codebook, earlier._codes_by_name
        self.codebook = book = self.codebook.copy()
        for word in named:
            book.vocabulary.named(word)
        new = {name: book.named(name) for name in names[len(known) :]}
        self._codes_by_name: dict[str, int] = known | new

    def _unlabelled(self, positions: Iterable[int]) -> Positions:
        rows = np.array(list(dict.fromkeys(positions)), dtype=np.intp)
        return rows[self.codes[rows] == UNLABELLED]

    def _is_disputed(self, position: int) -> bool:
        if len(self.opinions[position]) + self.is_given[position] < 2:
            return False
        (_, first), *others = self.views(position)
        return not all(self.codebook.same(first, label) for _, label in others)
