"""``skal label``: label in the terminal or on a page, then report and export."""

from argparse import Namespace
from contextlib import suppress

from skal._checks import require
from skal._files import check_destination
from skal.cli.tables import answers_path, open_labeler, open_sheet
from skal.cli.terminal import say
from skal.labelling import Labeler
from skal.labelling.export import check_export, check_replaceable
from skal.sheets import check_writable


def run(options: Namespace) -> None:
    """Ask until the user quits."""
    require(options.web or options.port is None, "--port goes with --web")
    require(
        not (options.web and options.review), "With --web, press ? on the page for a second look"
    )
    sheet, path = open_sheet(options.file, options), answers_path(options)
    if options.export:
        check_writable(sheet, options.export)
        check_destination(options.export, path)
    if options.save_model:
        check_destination(options.save_model, options.file, path, options.export)
    with open_labeler(sheet, path, options, audit=options.audit, by=options.by) as labeler:
        if options.export:
            check_export(labeler.table, labeler.store, options.export, options.overwrite)
        if options.save_model:
            check_replaceable(labeler.store, options.save_model, options.overwrite)
        if options.n != 0 or options.review:
            (_serve if options.web else _converse)(labeler, options)
        saved = sum(answer.kind != "out" for answer in labeler.store.answers)
        say()
        say(f"{saved} answers are saved in {path}.")
        for line in labeler.progress().lines():
            say(line)
        if options.export:
            labeler.export(options.export, options.overwrite)
            say(f"The table, with labels and predictions, is in {options.export}.")
        if options.save_model:
            labeler.save_model(options.save_model, options.overwrite)
            say(f"The model is in {options.save_model}. It holds rows of the table.")


def _converse(labeler: Labeler, options: Namespace) -> None:
    from skal.cli.dialogue import Dialogue

    Dialogue(labeler).run(options.n, options.review)


def _serve(labeler: Labeler, options: Namespace) -> None:
    from skal.labelling.display import PATIENCE
    from skal.labelling.page.server import serve
    from skal.labelling.page.session import Session

    session = Session(labeler, options.n)
    with serve(session, options.port or 0) as address:
        with session.lock:
            say(f"Label at {address}")
            say("Whoever has that address on this computer can see the table. Ctrl-C finishes.")
            labeler.next(PATIENCE)  # while the browser starts
        with suppress(KeyboardInterrupt):
            while not session.finished.wait(0.2):  # Windows cannot interrupt a longer wait
                pass
