"""``skal query``: the rows to label next."""

import io
import sys
from argparse import Namespace

from skal._checks import require
from skal.cli.tables import open_labeler, open_sheet
from skal.cli.terminal import note, printable
from skal.labelling import Store
from skal.sheets import write_csv

ROW_NUMBER = "skal_row"


def run(options: Namespace) -> None:
    """Write the picks as CSV, in order."""
    sheet = open_sheet(options.file, options)
    path = options.answers or Store.default_path(options.file)
    require(path.exists() or not options.answers, f"{path} does not exist")
    with open_labeler(sheet, path if path.exists() else None, options) as labeler:
        if labeler.store.path:
            note([f"Using the {len(labeler.store.answers)} answers in {path}."])
        picks = labeler.pick(options.n)
    require(len(picks), f"{sheet.path} has no row left to label")
    if len(picks) < options.n:
        note([f"Only {len(picks)} rows are left to label."])

    kept = [index for index in range(len(sheet.header)) if index != sheet.find(ROW_NUMBER)]
    new = [options.target] if sheet.find(options.target) is None else []
    rows = [[ROW_NUMBER, *(sheet.header[index] for index in kept), *new]]
    rows += [[str(sheet.row_numbers[p]), *sheet.texts[p, kept], *[""] * len(new)] for p in picks]
    if sys.stdout.isatty():
        rows = [[printable(cell) for cell in row] for row in rows]
    text = io.StringIO()
    write_csv(rows, text)
    sys.stdout.buffer.write(text.getvalue().encode())
