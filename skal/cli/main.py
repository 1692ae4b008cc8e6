"""Parse the command line, run a subcommand, and turn a mistake into one line.

The subcommands load scikit-learn, which takes a second, so they are imported only after parsing.
"""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from skal._threads import one_blas_thread
from skal.cli.terminal import complain

STRATEGIES = (
    "skal",
    "margin",
    "entropy",
    "furthest",
    "herding",
    "bagging",
    "greedy",
    "lcmd",
    "quire",
    "albl",
    "random",
)
MODULES = {"import": "collect"}  # the others have their commands' names
TABLE = "a CSV, TSV, JSON Lines, Parquet or Excel file, or a folder of pictures; it is only read"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {repr(message)[1:-1]}. See {self.prog} --help.\n")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = build_parser().parse_args(arguments)
    try:
        try:
            command = _load(MODULES.get(options.command, options.command))
            # Nobody can act on libraries' warnings about fits on few labels.
            with warnings.catch_warnings(action="ignore"), one_blas_thread():
                command.run(options)
            sys.stdout.flush()
        except BrokenPipeError:  # the reader, such as head, has seen enough
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 141
        except (ValueError, OSError, ImportError, MemoryError) as error:
            complain(error)
            return 1
    except KeyboardInterrupt:
        print(file=sys.stderr, flush=True)
        if arguments is None:  # every answer is saved, and a thread may be embedding for minutes
            os._exit(130)
        return 130
    return 0


def _load(name: str) -> Any:
    """Import a subcommand. Looking for garbage among the libraries would add a tenth."""
    if (module := f"skal.cli.{name}") not in sys.modules:
        gc.disable()
        try:
            import_module(module)
            gc.freeze()
        finally:
            gc.enable()
    return sys.modules[module]


def build_parser() -> argparse.ArgumentParser:
    """Describe every subcommand and option."""
    parser = _Parser(
        prog="skal", description="Label fewer rows: skal picks which, and learns from them."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary, add_options in (
        ("label", "label rows one at a time, in the terminal or on a page", _label),
        ("predict", "add a saved model's predictions to a table", _predict),
        ("query", "write the rows to label next as CSV, or deal them to colleagues", _query),
        ("import", "take in answers from filled-in sheets or Label Studio", _import),
        ("compare", "simulate labelling, and compare learning curves", _compare),
        ("train", "train a policy on a folder of labelled tables", _train),
    ):
        command = commands.add_parser(name, help=summary, description=f"skal {name}: {summary}.")
        add_options(_adder(command))
        _reading(_adder(command.add_argument_group("reading tables")))
    return parser


Add = Callable[..., object]


def _adder(parser: Any) -> Add:
    def add(name: str, text: str, **options: Any) -> object:
        if type(options.get("default")) in (int, str) and options["default"] != "":
            text += " (default: %(default)s)"
        return parser.add_argument(name, help=text, **options)

    return add


def _count(minimum: int, default: int | None = None) -> dict[str, Any]:
    def whole(text: str) -> int:
        if not (text.isdecimal() and int(text) >= minimum):
            raise argparse.ArgumentTypeError(f"{text} is not a whole number of at least {minimum}")
        return int(text)

    return {"type": whole, "default": default, "metavar": "N"}


def _several(name: str) -> dict[str, Any]:
    return {"nargs": "+", "action": "extend", "default": [], "metavar": name}


def _compare(add: Add) -> None:
    add("file", f"{TABLE}; by default, scikit-learn's digits", type=Path, nargs="?")
    add("--target", "the column of labels; rows without one are left out", metavar="COLUMN")
    add("--budget", "labels to ask for, beyond the few to start with", **_count(1, 100))
    add("--batch-size", "labels between refits", **_count(1, 10))
    add("--trials", "splits to average over", **_count(2, 10))
    add("--scoring", "a scikit-learn scorer (default: accuracy, r2 or f1_micro)", metavar="NAME")
    add(
        "--strategies",
        f"compare these on skal's model, and not whole learners: {', '.join(STRATEGIES)}",
        nargs="+",
        choices=STRATEGIES,
        metavar="NAME",
    )
    add("--plot", "where to save the curves", type=Path, default="skal-compare.png", metavar="FILE")
    add("--jobs", "trials to run at once", **_count(1, 1))
    _encoder(add)
    _picks(add)


def _answers(add: Add) -> None:
    add("file", TABLE, type=Path)
    add(
        "--target",
        "the column of labels, which may be absent; or 0/1 columns of tags: a,b,c or 'topic_*'",
        required=True,
        metavar="COLUMN",
    )
    add("--answers", "where answers are saved (default: FILE.skal)", type=Path, metavar="PATH")
    add("--accept-changes", "go on although answered rows were edited", action="store_true")
    add("--recover", "go on with what can be read of damaged answers", action="store_true")
    add(
        "--classes",
        "classes or tags to offer or accept although no row has them yet",
        **_several("CLASS"),
    )


def _asking(add: Add) -> None:
    add("--find", "ask for the rows likeliest to have this class or tag", metavar="CLASS")
    _encoder(add)
    _picks(add)


def _query(add: Add) -> None:
    _answers(add)
    add("-n", "rows to pick, or for each colleague", **_count(1, 20))
    add(
        "--to",
        "deal different rows to these files, each named after its person: .xlsx, .csv, or .json "
        "for Label Studio",
        type=Path,
        **_several("SHEET"),
    )
    add("--overlap", "of each sheet's rows, how many go to everyone", **_count(0, 0))
    add("--take-back", "let the rows that these people have be asked again", **_several("NAME"))
    _asking(add)


def _import(add: Add) -> None:
    _answers(add)
    add(
        "sheets",
        "filled-in sheets, or Label Studio's exports",
        type=Path,
        nargs="+",
        metavar="SHEET",
    )
    add("--by", "who answered (default: whoever a sheet was dealt to)", metavar="NAME")
    add(
        "--overwrite",
        "replace the labels that differ, and not just report them",
        action="store_true",
    )


def _label(add: Add) -> None:
    _answers(add)
    add("--web", "label on a page in the browser", action="store_true")
    add("--port", "of the page (default: any free one)", **_count(1))
    add("-n", "stop after this many new labels; 0 only reports and exports", **_count(0))
    add("--audit", "first label rows to test on, until this many are held out", **_count(0, 0))
    add("--review", "first take a second look at the labels most in doubt", action="store_true")
    add("--export", "at the end, write labels and predictions here", type=Path, metavar="FILE")
    add("--save-model", "at the end, write the model here", type=Path, metavar="MODEL")
    add("--overwrite", "let those replace a file that has other work in it", action="store_true")
    add("--by", "who is answering, for the record", default="", metavar="NAME")
    _asking(add)


def _predict(add: Add) -> None:
    add("file", TABLE, type=Path)
    add("--model", "from skal label --save-model, or learner.save", type=Path, required=True)
    add(
        "--export", "the file to write (default: CSV on standard output)", type=Path, metavar="FILE"
    )
    add("--overwrite", "let it replace a file", action="store_true")


def _train(add: Add) -> None:
    add("folder", "of CSV, TSV, JSON Lines, Parquet or Excel files", type=Path)
    add("--out", "the policy file to write", type=Path, required=True, metavar="POLICY")
    add("--target", "the column of labels (default: each table's last)", metavar="COLUMN")
    add("--iterations", "of training", **_count(1, 300))
    add("--budget", "picks in an episode", **_count(1, 20))
    add("--from-scratch", "start from random weights, not from --policy", action="store_true")
    _picks(add)


def _encoder(add: Add) -> None:
    text = "for text and pictures: auto, words, a Hugging Face name or a model's folder"
    add("--encoder", text, default="auto", metavar="NAME")


def _picks(add: Add) -> None:
    add("--policy", "a policy file, or a shipped policy's name (default: one that suits the rows)")
    add("--seed", "of all random choices", **_count(0, 0))


def _reading(reading: Add) -> None:
    columns = _several("COLUMN")
    reading("--ignore", "columns not to learn from, such as ids", **columns)
    reading("--use", "columns to learn from although they look like ids", **columns)
    reading("--sheet", "which worksheet of a workbook", metavar="NAME")
    reading("--header-row", "the header's row number, if it is not found", **_count(1))
    reading("--encoding", "if not UTF-8, UTF-16 or Windows-1252", metavar="NAME")
    marks = (",", ";", "|", "tab", "none")
    reading("--delimiter", f"if it is not found: {' '.join(marks)}", choices=marks, metavar="MARK")
    reading("--quotes", "whether quotation marks enclose cells", choices=("enclose", "text"))
    reading("--decimal", "the decimal mark, . or , if it is unclear", choices=".,", metavar="MARK")
    reading("--dates", "how to read 01/02/2024, if unclear", choices=("day-first", "month-first"))
    kinds = ("classes", "numbers", "tags")
    reading("--kind", "what a label is, if unclear; the answers remember it", choices=kinds)
    reading("--na", "what a label such as NA means, if unclear", choices=("blank", "class"))
    reading("--exact-labels", "each spelling is a class, even Mb, MB or 1.1", action="store_true")
