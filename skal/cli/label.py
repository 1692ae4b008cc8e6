"""``skal label``: a row, an answer, the next row."""

from argparse import Namespace
from collections.abc import Iterator

from skal._files import check_destination
from skal.cli.tables import open_session, open_sheet
from skal.cli.terminal import note, printable, say
from skal.labelling import Session, Store
from skal.sheets import Sheet, check_writable, write_sheet
from skal.sheets.text import key

COMMANDS = ("skip", "undo", "quit")
HELP = "Type a label, or /skip, /undo or /quit (/s, /u, /q). A leading = makes any text a label."


def run(options: Namespace) -> None:
    """Ask until the user quits, then report and export."""
    sheet = open_sheet(options.file, options)
    path = options.answers or Store.default_path(options.file)
    check_destination(path, options.file)
    if options.export:
        check_writable(sheet, options.export)
        check_destination(options.export, path)
    session = open_session(sheet, options)
    with Store.open(path, sheet, options.target, options.accept_changes) as store:
        note(store.notes)
        session.update(store.answers)
        try:
            _converse(sheet, session, store, options)
        except KeyboardInterrupt:  # it may have come between the answer and the refit
            session.update(store.answers)
        say()
        for line in _progress(session):
            say(line)
        say(f"{len(store.answers)} answers are saved in {path}.")
    if options.export:
        write_sheet(sheet, session.results(), options.export)
        say(f"The table, with labels and predictions, is in {options.export}.")


def _converse(sheet: Sheet, session: Session, store: Store, options: Namespace) -> None:
    def n_labels() -> int:
        return sum(answer.label is not None for answer in store.answers)

    goal = float("inf") if options.n is None else n_labels() + options.n
    undone = None
    if options.n != 0:
        say(HELP)
    while n_labels() < goal:
        audit = undone.audit if undone else session.n_audited < options.audit
        picks = [undone.position] if undone else session.pick_audit() if audit else session.pick(1)
        if len(picks) == 0:
            say("No row is left to label.")
            return
        position, undone = int(picks[0]), None
        _show(sheet, session, position, f"audit {session.n_audited + 1}" if audit else "", options)
        command, label = _ask(session, options.target, can_undo=bool(store.answers))
        if command == "quit":
            return
        if command == "undo":
            undone = store.undo()
            say(f"Took back {'a skip' if undone.label is None else undone.label}.")
        else:
            store.add(position, label, audit)
        session.update(store.answers)


def _show(sheet: Sheet, session: Session, position: int, remark: str, options: Namespace) -> None:
    """Show the row, but never the prediction, which would sway the answer."""
    say()
    for line in _progress(session):
        say(line)
    say(f"Row {sheet.row_numbers[position]}" + (f" ({remark})" if remark else ""))
    hidden = {sheet.find(name) for name in (options.target, "skal_prediction", "skal_confidence")}
    shown = [(name, i) for i, name in enumerate(sheet.names) if i not in hidden]
    width = min(max(len(name) for name, _ in shown), 30)
    for name, index in shown:
        for turn, line in enumerate(sheet.cells[position, index].replace("\r\n", "\n").split("\n")):
            say(f"  {'' if turn else name:<{width}} | {line}")


def _ask(session: Session, target: str, can_undo: bool) -> tuple[str, str | None]:
    """Return one of `COMMANDS` and `None`, or "label" and the label as its class is spelt."""
    while True:
        try:
            reply = input(f"{printable(target)}> ").strip()
        except EOFError:
            return "quit", None
        command = _command(reply, reply in session.classes)
        label = reply.removeprefix("=").strip()
        if command == "undo" and not can_undo:
            say("There is nothing to undo.")
        elif command in COMMANDS:
            return command, None
        elif command or not key(label) or label != printable(label):  # an arrow key, perhaps
            say(HELP)
        else:
            if label not in session.classes:
                say(f"New class: {label}")
            return "label", session.classes.names[session.classes.code(label)]


def _command(reply: str, is_class: bool) -> str | None:
    """Name the command in a reply, give "unknown" for a mistyped one, or `None` for a label."""
    word = reply.lower()
    if word.startswith("/"):
        matches = [command for command in COMMANDS if command.startswith(word[1:])]
        return matches[0] if len(matches) == 1 else None if is_class else "unknown"
    return word if word in COMMANDS and not is_class else None


def _progress(session: Session) -> Iterator[str]:
    counts = ", ".join(f"{name} {count}" for name, count in session.counts().items())
    yield f"{len(session.training)} labels" + (f": {counts}" if counts else "")
    if change := session.change():
        yield f"The last {change[1]} changed {change[0]:.1%} of the predictions."
    if audit := session.audit():
        yield (
            f"Accuracy on {session.n_audited} audit rows: {audit[0]:.0%} "
            f"(95% interval {audit[1]:.0%} to {audit[2]:.0%})."
        )
