"""Read the folders of labelled tables that the recipes and benchmarks take."""

from pathlib import Path

import numpy as np

Table = tuple[np.ndarray, np.ndarray]


def read_folder(folder: Path) -> dict[str, Table]:
    """Read numeric CSV files that have a header, and the class in the last column."""
    files = sorted(folder.glob("*.csv*"))
    tables = {
        file.name.split(".")[0]: np.loadtxt(
            file, delimiter=",", skiprows=1, comments=None, quotechar='"', ndmin=2
        )
        for file in files
    }
    return {name: (table[:, :-1], table[:, -1]) for name, table in tables.items()}


def read_embeddings(folder: Path) -> dict[str, Table]:
    """Read NumPy archives that hold ``X`` and ``y``."""
    archives = {file.stem: dict(np.load(file)) for file in sorted(folder.glob("*.npz"))}
    return {name: (one["X"].astype(np.float32), one["y"]) for name, one in archives.items()}
