"""``skal label``: a row, an answer, the next row."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress

from skal._files import check_destination
from skal.cli.tables import open_labeler, open_sheet
from skal.cli.terminal import printable, say
from skal.labelling import Labeler, Progress, Question, Store
from skal.sheets import check_writable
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
    with open_labeler(sheet, path, options, options.audit) as labeler:
        if options.export:
            labeler.check_export(options.export, options.overwrite)
        if options.n != 0:
            with suppress(KeyboardInterrupt):
                _converse(labeler, float("inf") if options.n is None else options.n)
        say()
        for line in _describe(labeler.progress()):
            say(line)
        say(f"{len(labeler.store.answers)} answers are saved in {path}.")
        if options.export:
            labeler.export(options.export, options.overwrite)
            say(f"The table, with labels and predictions, is in {options.export}.")


def _converse(labeler: Labeler, wanted: float) -> None:
    say(HELP)
    while wanted > 0:
        if (question := labeler.next()) is None:
            say("No row is left to label.")
            return
        _show(labeler, question)
        if (added := _ask(labeler, question)) is None:
            return
        wanted -= added


def _show(labeler: Labeler, question: Question) -> None:
    """Show the row, but never the prediction, which would sway the answer."""
    sheet, progress = labeler.table.sheet, labeler.progress(wait=False)
    say()
    for line in _describe(progress):
        say(line)
    remark = f" (audit {progress.n_audited + 1})" if question.audit else ""
    say(f"Row {sheet.row_numbers[question.position]}{remark}")
    hidden = set(map(sheet.find, (labeler.table.target, "skal_prediction", "skal_confidence")))
    cells = enumerate(zip(sheet.names, sheet.texts[question.position], strict=True))
    shown = [cell for index, cell in cells if index not in hidden]
    width = min(max(len(name) for name, _ in shown), 30)
    for name, text in shown:
        for turn, line in enumerate(text.replace("\r\n", "\n").split("\n")):
            say(f"  {'' if turn else name:<{width}} | {line}")


def _ask(labeler: Labeler, question: Question) -> int | None:
    """Carry out one reply. Return the change in the number of labels, or `None` to quit."""
    while True:
        try:
            reply = input(f"{printable(labeler.table.target)}> ").strip()
        except EOFError:
            return None
        command = _command(reply, reply in labeler.classes)
        label = reply.removeprefix("=").strip()
        if command == "quit":
            return None
        if command == "skip":
            labeler.answer(question, None)
            return 0
        if command == "undo":
            try:
                undone = labeler.undo().label
            except ValueError as error:
                say(str(error))
                continue
            say(f"Took back {undone or 'a skip'}.")
            return -1 if undone else 0
        if command or not key(label) or label != printable(label):  # an arrow key, perhaps
            say(HELP)
            continue
        if label not in labeler.classes:
            say(f"New class: {label}")
        labeler.answer(question, label)
        return 1


def _command(reply: str, is_class: bool) -> str | None:
    """Name the command in a reply, give "unknown" for a mistyped one, or `None` for a label."""
    word = reply.lower()
    if word.startswith("/"):
        matches = [command for command in COMMANDS if command.startswith(word[1:])]
        return matches[0] if len(matches) == 1 else None if is_class else "unknown"
    return word if word in COMMANDS and not is_class else None


def _describe(progress: Progress) -> Iterator[str]:
    counts = ", ".join(f"{name} {count}" for name, count in progress.counts.items())
    yield f"{sum(progress.counts.values())} labels" + (f": {counts}" if counts else "")
    if change := progress.change:
        yield f"The last {change[1]} changed {change[0]:.1%} of the predictions."
    if accuracy := progress.accuracy:
        yield (
            f"Accuracy on {progress.n_audited} audit rows: {accuracy[0]:.0%} "
            f"(95% interval {accuracy[1]:.0%} to {accuracy[2]:.0%})."
        )
