"""Carry out what the page asks, and describe what it should show."""

import threading
from dataclasses import asdict
from typing import Any

from skal._checks import require
from skal.labelling.audit.estimates import figure
from skal.labelling.display import PATIENCE, Layout, choices, data_url, hint, remarks
from skal.labelling.labeler import Labeler
from skal.labelling.questions import Question
from skal.labelling.stopping import MAX_GAIN

Message = dict[str, Any]
SIDE = 900  # pixels
LISTED = 30  # past answers at a time
AUDIT_STEP = 50


class Session:
    """Serves any number of pages for one labeler. They keep nothing that is not saved.

    Attributes
    ----------
    finished : Event
        Set when a page says so, or after ``wanted`` more labels.
    """

    def __init__(self, labeler: Labeler, wanted: int | None = None) -> None:
        self._labeler, self._layout = labeler, Layout(labeler.table)
        self._shown: dict[int, Question] = {}  # so that a page cannot say which rows are audited
        self._goal = None if wanted is None else labeler.labels.n_labelled + wanted
        self.lock, self.finished = threading.Lock(), threading.Event()

    def handle(self, message: Message) -> Message:
        """Return the reply to a message. A mistake comes back as its ``error``."""
        with self.lock:
            try:
                action = getattr(self, f"_on_{_field(message, 'action', str)}", None)
                require(action, "The page asked for something unknown")
                return action(message)  # type: ignore[misc]
            except (ValueError, OSError, ImportError) as error:
                return {"error": str(error)}

    def _on_next(self, message: Message) -> Message:
        labeler = self._labeler
        if self._goal is not None and labeler.labels.n_labelled >= self._goal:
            return self._on_finish(message)
        if question := labeler.next(PATIENCE):
            self._shown[question.position] = question
        latest = labeler.undoable()
        return (
            {
                "row": self._row(question) if question else None,
                "target": labeler.table.target,
                "kind": labeler.kind,
                "words": labeler.labels.codebook.vocabulary.names,
                "undoable": latest and latest.id,
            }
            | self._on_progress(message)
            | self._on_history(message)
        )

    def _on_answer(self, message: Message) -> Message:
        position, label = _field(message, "position", int), _label(message)
        require(position in self._shown, "That row was not asked about; reload the page")
        if doubt := self._slip(label, message):
            return doubt
        labeler, earlier = self._labeler, self._labeler.labels.name(position)
        notice = self._notice(position, label)
        if not labeler.labels.codebook.same(earlier, labeler.spelt(label)):
            labeler.answer(self._shown[position], label)
            if earlier is not None:
                notice = f"Another page had just said {earlier}. Both are saved for a second look."
        return self._on_next(message) | {"notice": notice}

    def _on_words(self, message: Message) -> Message:
        """Split what was typed into tags, which the page gathers before it answers."""
        book, label = self._labeler.labels.codebook, _label(message)
        words = book.words(book.parse(label))
        return self._slip(label, message) or {"typed": list(map(book.vocabulary.name, words))}

    def _on_skip(self, message: Message) -> Message:
        position = _field(message, "position", int)
        require(position in self._shown, "That row was not asked about; reload the page")
        if self._labeler.labels.is_open()[position]:
            self._labeler.answer(self._shown[position], None)
        return self._on_next(message) | {"notice": f"Skipped row {self._number(position)}."}

    def _on_change(self, message: Message) -> Message:
        position, label = self._position(message), _label(message)
        if doubt := self._slip(label, message):
            return doubt
        notice = self._notice(position, label)
        self._labeler.change(position, label)
        return self._on_next(message) | {"notice": notice}

    def _on_undo(self, message: Message) -> Message:
        latest = self._labeler.undoable()
        if latest and latest.id != message.get("id"):
            notice = "Another page has answered since, so nothing was taken back."
        else:
            undone = self._labeler.undo()
            notice = (
                f"Took back {undone.label or 'the skip'} for row {self._number(undone.position)}."
            )
        return self._on_next(message) | {"notice": notice}

    def _on_open(self, message: Message) -> Message:
        position, labels = self._position(message), self._labeler.labels
        views = labels.views(position) if position in labels.disputed else []
        earlier = {"label": labels.name(position), "words": labels.words(position), "views": views}
        return {"row": self._row(Question(position)) | {"earlier": earlier}}

    def _on_doubts(self, message: Message) -> Message:
        return {"doubts": self._labeler.doubts()}

    def _on_audit(self, message: Message) -> Message:
        labeler = self._labeler
        is_auditing = labeler.audit > len(labeler.labels.audit)
        labeler.audit = 0 if is_auditing else len(labeler.labels.audit) + AUDIT_STEP
        return self._on_next(message)

    def _on_progress(self, message: Message) -> Message:
        labeler = self._labeler
        progress, labels = labeler.progress(0), labeler.labels
        found = []
        if labeler.find is not None:
            hits = labels.has(labeler.find)[labels.searched(labeler.find)]
            found = [0, *hits.cumsum().tolist()]
        return {
            "progress": {
                "total": progress.n_labels,
                "counts": list(progress.counts.items()),
                "spread": [figure(value, 4) for value in getattr(progress, "spread", ())],
                "histogram": getattr(progress, "histogram", ()),
                "advice": progress.advice(),
                "settled": progress.is_settled,
                "warnings": list(progress.warnings()),
                "accuracy": progress.accuracy(),
                "audit": progress.audit
                and {
                    "shares": list(progress.audit.shares().items()),
                    "recall": [pair for pair in progress.audit.recall.items() if pair[1]],
                },
                "audited": [progress.n_audited, labeler.audit],
                "gains": [[signal.n_labels, signal.gain] for signal in progress.signals],
                "enough": MAX_GAIN,
                "found": found,
                "current": progress.is_current,
            }
        }

    def _on_history(self, message: Message) -> Message:
        labels, rows = self._labeler.labels, self._labeler.history()
        limit = _field({"limit": LISTED} | message, "limit", int)
        if wanted := _field({"filter": ""} | message, "filter", str).casefold():
            rows = [row for row in rows if wanted in self._searchable(row)]
        entries = [
            {
                "position": row,
                "number": self._number(row),
                "label": labels.name(row),
                "summary": self._layout.summary(row),
                "disputed": row in labels.disputed,
            }
            for row in rows[:limit]
        ]
        return {"history": entries, "more": len(rows) > limit}

    def _on_finish(self, message: Message) -> Message:
        self.finished.set()
        return {"finished": True}

    def _row(self, question: Question) -> Message:
        position, layout = question.position, self._layout
        pictures = layout.open_pictures(position, SIDE)
        return {
            "position": position,
            "number": self._number(position),
            "audit": question.audit,
            "fields": layout.fields(position, layout.shown),
            "folded": layout.fields(position, layout.folded),
            "pictures": [data_url(one) for one in pictures if not isinstance(one, str)],
            "problems": [one for one in pictures if isinstance(one, str)],
            "choices": list(map(asdict, choices(self._labeler, question))),
            "hint": hint(self._labeler, question),
        }

    def _slip(self, label: Any, message: Message) -> Message | None:
        """Ask before a near miss of a class or tag becomes one of its own."""
        book = self._labeler.labels.codebook
        words = book.words(book.parse(label))
        meant = tuple(book.vocabulary.lookalike(word) or word for word in words)
        is_slip = meant != words and not message.get("new")
        return {"meant": self._labeler.spelt(meant)} if is_slip else None

    def _notice(self, position: int, label: Any) -> str:
        saved = f"Saved row {self._number(position)} as {self._labeler.spelt(label)}."
        return " ".join([saved, *remarks(self._labeler, label)])

    def _searchable(self, row: int) -> str:
        label = self._labeler.labels.name(row) or "skipped"
        return f"{self._number(row)} {label} {self._layout.summary(row, 10_000)}".casefold()

    def _position(self, message: Message) -> int:
        position = _field(message, "position", int)
        require(0 <= position < len(self._labeler.table.codes), "There is no such row")
        return int(position)

    def _number(self, position: int) -> int:
        return int(self._labeler.table.sheet.row_numbers[position])


def _label(message: Message) -> str | list[str]:
    label = message.get("label")
    if isinstance(label, list) and all(isinstance(word, str) for word in label):
        return label
    return str(_field(message, "label", str))


def _field(message: Message, name: str, kind: type) -> Any:
    require(type(message.get(name)) is kind, f"The message needs a {name}")
    return message[name]
