"""``skal import``: answers from colleagues' sheets, and from Label Studio."""

from argparse import Namespace
from math import isnan

from skal._checks import require
from skal.cli.tables import answers_path, open_labeler, open_sheet
from skal.cli.terminal import note, say
from skal.labelling.colleagues import agreement, collect
from skal.labelling.kinds import KINDS

LISTED = 20


def run(options: Namespace) -> None:
    """Save the answers, and report conflicts and agreement."""
    for path in options.sheets:
        path.stat()
    sheet, path = open_sheet(options.file, options), answers_path(options)
    with open_labeler(sheet, path, options, classes=()) as labeler:
        result = collect(labeler, options.sheets, options.by, options.overwrite, options.classes)
        note(_some(result.notes))
        people = ", ".join(f"{who} {count}" for who, count in result.added.items())
        say(
            f"{result.added.total()} new answers are saved in {path}"
            + (f": {people}." if people else ".")
        )
        if result.n_known or result.n_blank:
            say(f"{result.n_known} were there already, and {result.n_blank} rows have no label.")
        for (first, second), (agreed, count, figure) in agreement(labeler).items():
            more = "" if isnan(figure) else f" ({KINDS[labeler.kind].spell_agreement(figure)})"
            say(f"{first} and {second} agree on {agreed} of {count} rows{more}.")
        for line in _some(result.conflicts):
            say(line)
        labels = labeler.labels
        if labels.disputed:
            say(
                f"{len(labels.disputed)} rows are in dispute, and keep their first label. "
                "Settle them with skal label --review."
            )
        if len(labels.out):
            say(f"{len(labels.out)} rows are still out.")
    note(_some(result.refused))
    require(
        not result.refused, "Some answers were not imported, as listed above; the rest are saved"
    )


def _some(lines: list[str]) -> list[str]:
    return lines[:LISTED] + [f"... and {len(lines) - LISTED} more."] * (len(lines) > LISTED)
