"""A small table with every kind of column, and ways to save it."""

import csv
from datetime import date, timedelta

import numpy as np

from skal.sheets import Reading, read_sheet, read_table

HEADER = ["id", "amount", "opened", "channel", "text", "zip", "label"]
WORDS = {"NA": "refund charge invoice", "None": "crash login error", "bug": "slow blank freeze"}


def tickets(rows=60, labelled=9):
    """Typed rows, and the true labels. The first rows have theirs."""
    rng = np.random.default_rng(0)
    truth = [list(WORDS)[row % 3] for row in range(rows)]
    table = [
        [
            f"{row:05}",
            None if row % 7 == 6 else round(float(rng.uniform(-500, 3000)), 2),
            date(2024, 1, 1) + timedelta(int(rng.integers(400))),
            str(rng.choice(["mail", "chat", "café", ""])),
            f'{rng.choice(WORDS[label].split())}, again; {rng.choice(list("abcdef"))} "now"',
            f"0{rng.integers(1000, 1009)}",
            label if row < labelled else "",
        ]
        for row, label in enumerate(truth)
    ]
    return table, truth


def save(path, rows, header=HEADER, encoding="utf-8", above=(), **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **{"lineterminator": "\n"} | dialect).writerows([*above, header, *rows])
    return path


def table_of(path, target="label", to_label=True, **options):
    reading = Reading(target, **options)
    return read_table(read_sheet(path, reading), reading, to_label)
