"""Hand rows out, and remember who has them."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from skal._checks import require, require_count
from skal._files import check_destination, write_atomically
from skal.labelling.colleagues import label_studio
from skal.labelling.colleagues.forms import write_form
from skal.labelling.labeler import Labeler
from skal.labelling.opening import PathLike
from skal.labelling.store import Answer
from skal.sheets.text import key

SUFFIXES = (".xlsx", ".csv", ".tsv", ".json")


def deal(
    labeler: Labeler, files: Sequence[PathLike], count: int = 20, overlap: int = 0
) -> dict[Path, int]:
    """Write different rows to each file, and ask nobody else about them. Return each one's count.

    Parameters
    ----------
    labeler : Labeler
    files : list of paths
        Each is named after its person, and ends in .xlsx (the default), .csv or .tsv. One that ends
        in .json holds Label Studio's tasks, and gets an .xml file with the interface beside it.
    count : int
        Rows for each.
    overlap : int
        How many of those go to everyone, to measure agreement on.
    """
    require_count("count", count, 1)
    require_count("overlap", overlap, 0)
    require(overlap <= count, f"The overlap, {overlap}, is more than the {count} rows of a sheet")
    paths = [Path(file) if Path(file).suffix else Path(file).with_suffix(".xlsx") for file in files]
    _check_free(labeler, paths)
    picks = labeler.pick(overlap + len(paths) * (count - overlap))
    require(len(picks), f"{labeler.table.sheet.path} has no row left to hand out")
    hands = {
        path: np.r_[picks[:overlap], picks[overlap + turn :: len(paths)]]
        for turn, path in enumerate(paths)
    }
    hands = {path: rows for path, rows in hands.items() if len(rows)}
    private = labeler.table.sheet.files
    with ExitStack() as drafts:  # no file appears unless all can be written
        for path, rows in hands.items():
            file = drafts.enter_context(write_atomically(path, *private))
            if path.suffix.lower() == ".json":
                interface = drafts.enter_context(
                    write_atomically(path.with_suffix(".xml"), *private)
                )
                interface.write(label_studio.configuration(labeler))
                file.write(label_studio.tasks(labeler, rows))
            else:
                write_form(labeler, rows, path.stem, file, path.suffix.lower())
        dealt = {(row, path.stem) for path, rows in hands.items() for row in rows.tolist()}
        labeler.store.add_all(
            Answer(row, None, kind="out", who=path.stem, sought=labeler.find)
            for row in picks.tolist()
            for path in hands
            if (row, path.stem) in dealt
        )
    return {path: len(rows) for path, rows in hands.items()}


def take_back(labeler: Labeler, who: str) -> int:
    """Let the unlabelled rows that someone has be asked about again. Return their count."""
    labels = labeler.labels
    out = [one for one in labels.answers if one.kind == "out" and not labels.name(one.position)]
    theirs = [one for one in out if key(one.who) in (key(who), key(Path(who).stem))]
    require(
        theirs,
        f"No row is out with {who!r}; those who have some are {sorted({a.who for a in out})}",
    )
    labeler.store.remove(theirs)
    return len(theirs)


def _check_free(labeler: Labeler, paths: list[Path]) -> None:
    require(
        len({key(path.stem) for path in paths}) == len(paths) > 0, "Each sheet needs its own name"
    )
    for path in paths:
        require(path.suffix.lower() in SUFFIXES, f"{path} must end in one of {', '.join(SUFFIXES)}")
        check_destination(path, labeler.store.path, *labeler.table.sheet.files)
        require(
            not path.exists(),
            f"{path} exists, and may hold labels; import it and move it, or choose another name",
        )
        interface = path.with_suffix(".xml")
        require(
            path.suffix.lower() != ".json" or not interface.exists(),
            f"{interface} exists; move it away, or choose another name",
        )
