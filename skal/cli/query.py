"""``skal query``: the rows to label next, for oneself or for colleagues."""

import io
import sys
from argparse import Namespace

from skal._checks import require
from skal.cli.tables import answers_path, open_labeler, open_sheet
from skal.cli.terminal import note, printable, say
from skal.labelling import Labeler
from skal.labelling.colleagues import deal, take_back
from skal.labelling.colleagues.forms import ROW_NUMBER
from skal.sheets import write_csv


def run(options: Namespace) -> None:
    """Write the picks as CSV, in order, or deal them out."""
    require(options.to or not options.overlap, "--overlap goes with --to")
    sheet, path = open_sheet(options.file, options), answers_path(options)
    require(path.exists() or options.to or not options.answers, f"{path} does not exist")
    with open_labeler(sheet, path if path.exists() or options.to else False, options) as labeler:
        if labeler.store.answers:
            note([f"Using the {len(labeler.history())} answers in {path}."])
        for who in options.take_back:
            note([f"Took back {take_back(labeler, who)} rows from {who}."])
        if options.to:
            _deal(labeler, options)
        elif not options.take_back:
            _print(labeler, options.n)


def _deal(labeler: Labeler, options: Namespace) -> None:
    for path, count in deal(labeler, options.to, options.n, options.overlap).items():
        interface = f" Its interface is in {path.with_suffix('.xml')}."
        say(f"{count} rows are in {path}." + interface * (path.suffix.lower() == ".json"))
    say("Nobody else is asked about them. When they have labels, run skal import.")


def _print(labeler: Labeler, count: int) -> None:
    sheet, target, picks = labeler.table.sheet, labeler.table.target, labeler.pick(count)
    require(len(picks), f"{sheet.path} has no row left to label")
    if len(picks) < count:
        note([f"Only {len(picks)} rows are left to label."])
    kept = [index for index in range(len(sheet.header)) if index != sheet.find(ROW_NUMBER)]
    new = [] if labeler.table.label_columns.positions else [target]
    rows = [[ROW_NUMBER, *(sheet.header[index] for index in kept), *new]]
    rows += [[str(sheet.row_numbers[p]), *sheet.texts[p, kept], *[""] * len(new)] for p in picks]
    if sys.stdout.isatty():
        rows = [[printable(cell) for cell in row] for row in rows]
    text = io.StringIO()
    write_csv(rows, text)
    sys.stdout.buffer.write(text.getvalue().encode())
