"""Labelling in a terminal: a row, an answer, the next row."""

import sys
from typing import Any

from skal.cli.prompt import Prompt
from skal.cli.rows import show_choices, show_row
from skal.cli.terminal import printable, say
from skal.labelling import Labeler, Question
from skal.labelling.display import PATIENCE, Choice, Layout, choices, has_numbers, hint, remarks
from skal.labelling.kinds import KINDS
from skal.sheets.text import key

COMMANDS = {
    "skip": "pass over this row and its copies",
    "undo": "take back the latest answer",
    "quit": "stop; every answer is saved already",
    "list": "[TEXT] show the latest answers, or those that hold TEXT",
    "change": "ROW [LABEL] give an earlier row another label",
    "review": "take a second look at the labels that are most in doubt",
    "audit": "[N] hold out N more rows, or 50, to test the model on",
    "progress": "give the full report",
    "full": "show all of this row's columns",
    "names": "list the classes or tags",
    "help": "show this list",
}
BARE = ("skip", "undo", "quit")  # which need no slash, unless they are classes
HELP = "Type {}, or /skip, /undo, /quit or /help. A leading = makes any text a label."
LISTED = 20
SMALL = 2000  # rows. Up to this many, a script waits for each refit, so that its runs repeat.


class QuitError(Exception):
    """The person wants to stop."""


class Dialogue:
    """Asks on the terminal, or takes one reply from each line of a pipe."""

    def __init__(self, labeler: Labeler) -> None:
        self._labeler, self._layout = labeler, Layout(labeler.table)
        self._is_live = sys.stdin.isatty() and sys.stdout.isatty()
        self._prompt = Prompt(self._names, COMMANDS, self._is_live, labeler.kind == "tags")
        self._help = HELP.format(KINDS[labeler.kind].asks)
        self._patience = PATIENCE if self._is_live or len(labeler.table.codes) > SMALL else None

    def run(self, wanted: int | None, review: bool = False) -> None:
        """Ask until the person quits, no row is left, or ``wanted`` more rows have labels."""
        labeler = self._labeler
        goal = float("inf") if wanted is None else labeler.labels.n_labelled + wanted
        if not review:
            labeler.next(self._patience)  # Ctrl-C while this loads asks for no report
        say(self._help)
        try:
            if review:
                self._review("")
            while labeler.labels.n_labelled < goal:
                if (question := labeler.next(self._patience)) is None:
                    say("No row is left to label.")
                    return
                self._ask(question)
        except QuitError, KeyboardInterrupt:
            return

    def _ask(self, question: Question) -> None:
        labeler = self._labeler
        progress = labeler.progress(0 if self._patience else None)
        say()
        say(progress.tally())
        if progress.signals or progress.recall:
            say(progress.advice())
        remark = f" (audit {progress.n_audited + 1} of {labeler.audit})" if question.audit else ""
        command, text = self._converse(question, remark)
        if command in (None, "skip"):
            labeler.answer(question, None if command else text)
            return
        try:
            {
                "undo": self._undo,
                "change": self._change,
                "review": self._review,
                "audit": self._audit,
            }[command](text)
        except ValueError as error:
            say(str(error))

    def _converse(
        self, question: Question, remark: str, allowed: tuple[str, ...] = ()
    ) -> tuple[str | None, Any]:
        """Show a row. Return `None` and a label, or a command that moves on and its argument."""
        labeler, position = self._labeler, question.position
        say(f"Row {labeler.table.sheet.row_numbers[position]}{remark}")
        show_row(self._layout, position, self._is_live)
        offered = choices(labeler, question) if self._is_live else []
        show_choices(offered)
        if self._is_live and (expected := hint(labeler, question)):
            say(f"  {expected}")
        while True:
            if (reply := self._prompt.ask(f"{printable(labeler.table.target)}> ")) is None:
                raise QuitError
            command, argument = _command(reply, reply in labeler.labels.codebook.vocabulary)
            if command == "quit":
                raise QuitError
            if command is None and not reply and allowed:
                return "skip", ""
            if command is None:
                if label := self._label(reply, offered):
                    return None, label
            elif not self._inform(command, argument, position):
                if not allowed or command in allowed:
                    return command, argument
                say("Give this row's label, or press Enter to keep it. /undo goes back.")

    def _label(self, reply: str, offered: list[Choice]) -> Any:
        """Return the label that a reply stands for, or explain why there is none."""
        labeler, label = self._labeler, reply.removeprefix("=").strip()
        book = labeler.labels.codebook
        if not key(label) or label != printable(label):  # an arrow key, perhaps
            say(self._help)
            return None
        try:
            meant: Any = label
            if self._is_live and not reply.startswith("="):
                are_keys = self._has_keys() and label.replace(" ", "").isdecimal()
                words = book.words(book.parse(label.split() if are_keys else label))
                chosen = [self._word(word, offered) for word in words]
                if None in chosen:
                    return None
                meant = label if tuple(chosen) == words else chosen
            name = labeler.spelt(meant)
        except ValueError as error:
            say(str(error))
            return None
        if key(name) != key(label):
            say(f"  {name}")
        for line in remarks(labeler, meant, self._is_live or reply.startswith("=")):
            say(line)
        return meant

    def _word(self, word: str, offered: list[Choice]) -> str | None:
        """Return the class or tag that a key or a near miss stands for. A person confirms it."""
        book = self._labeler.labels.codebook
        if word.isdecimal() and self._has_keys():
            chosen = next((choice.name for choice in offered if choice.key == word), None)
            if chosen is None:
                say(f"No {book.noun} has that number; ={word} makes it a {book.noun}.")
            return chosen
        if (meant := book.vocabulary.lookalike(word)) is None:
            return word
        reply = self._prompt.ask_briefly(
            f"Did you mean {printable(meant)}? (Enter: yes, n: new {book.noun}, r: retype) "
        )
        return meant if reply in ("", "y", "yes") else word if reply in ("n", "no") else None

    def _has_keys(self) -> bool:
        return bool(names := self._names()) and not has_numbers(names)

    def _names(self) -> list[str]:
        return self._labeler.labels.codebook.vocabulary.names

    def _inform(self, command: str, argument: str, position: int) -> bool:
        """Carry out a command that only prints, and say whether it was one."""
        labeler = self._labeler
        if command == "list":
            self._list(argument)
        elif command == "progress":
            for line in labeler.progress().lines():
                say(line)
        elif command == "full":
            show_row(self._layout, position, self._is_live, is_whole=True)
        elif command == "names":
            counts = labeler.progress(0).counts
            show_choices([Choice("", f"{name} ({counts[name]})", None) for name in sorted(counts)])
        elif command in ("help", "unknown"):
            say(self._help)
            for name, text in COMMANDS.items():
                say(f"  /{name:<9} {text}")
        else:
            return False
        return True

    def _list(self, wanted: str) -> None:
        labels, numbers = self._labeler.labels, self._labeler.table.sheet.row_numbers
        names = {row: labels.name(row) or "(skipped)" for row in self._labeler.history()}
        rows = [
            row
            for row in names
            if key(wanted) in key(f"{names[row]} {self._layout.summary(row, 10_000)}")
        ]
        width = min(max((len(names[row]) for row in rows[:LISTED]), default=0), 30)
        for row in reversed(rows[:LISTED]):
            summary = self._layout.summary(row, 68 - width)
            say(f"  {numbers[row]:>7}  {names[row]:<{width}}  {summary}")
        say(f"The latest {len(rows[:LISTED])} of {len(rows)} answers. /change ROW changes one.")

    def _undo(self, _: str) -> None:
        say(f"Took back {self._labeler.undo().label or 'a skip'}.")

    def _audit(self, count: str) -> None:
        if count and not count.isdecimal():
            raise ValueError("/audit takes a number of rows.")
        self._labeler.audit = len(self._labeler.labels.audit) + int(count or 50)

    def _change(self, argument: str) -> None:
        number, _, reply = argument.partition(" ")
        numbers = self._labeler.table.sheet.row_numbers.tolist()
        if not (number.isdecimal() and int(number) in numbers):
            raise ValueError("/change takes a row's number, as /list shows it.")
        position = numbers.index(int(number))
        if not reply:
            self._revisit(position)
        elif label := self._label(reply.strip(), []):
            self._labeler.change(position, label)
            say(f"Row {number} is now {self._labeler.labels.name(position)}.")

    def _review(self, _: str) -> None:
        doubts = self._labeler.doubts()
        say(
            f"{len(doubts)} labels are in doubt."
            + " Enter keeps one, and /undo goes back." * bool(doubts)
        )
        for position in doubts:
            if not self._revisit(position, confirm=True):
                return

    def _revisit(self, position: int, confirm: bool = False) -> bool:
        """Ask about a row again. Say whether to go on to another."""
        labels = self._labeler.labels
        said = ", ".join(f"{who}: {label}" for who, label in labels.views(position))
        say()
        remark = f" ({said or 'no label'})"
        command, label = self._converse(Question(position), remark, ("skip", "undo"))
        if command is None:
            self._labeler.change(position, label)
        elif confirm and command == "skip":
            self._labeler.confirm(position)
        return command != "undo"


def _command(reply: str, is_class: bool) -> tuple[str | None, str]:
    """Name the command in a reply, give "unknown" for a mistyped one, or `None` for a label."""
    word, _, argument = reply.partition(" ")
    if reply.startswith("/"):
        matches = [command for command in COMMANDS if command.startswith(word[1:].lower())]
        if len(matches) == 1 and not (is_class and matches[0] not in BARE):
            return matches[0], argument.strip()
        return None if is_class else "unknown", ""
    return reply.lower() if reply.lower() in BARE and not is_class else None, ""
