"""Find a table's pictures, and keep the vectors of those that are learned from."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skal._arrays import Floats
from skal._checks import require
from skal._notices import notify
from skal.encoding.pretrained import ImageEncoder
from skal.inputs.pictures import is_path, is_pixels, names_pictures
from skal.inputs.rows import Rows, cells, column_cells, take
from skal.models.choice import ChosenEncoders, choose


class PictureColumns:
    """Embeds pictures. One that was learned from stays as it was, even if its file goes.

    Attributes
    ----------
    named : list of int
        The columns that hold pictures, or are written like their paths.
    columns : list of int
        Those that are embedded: some of their files exist, and there is an ``encoder``.
    learned : dict of str to array
        Vectors by path.
    """

    def __init__(self, setting: Any, pool: Rows) -> None:
        self.learned: dict[str, Floats] = {}
        if isinstance(setting, ChosenEncoders) and setting.vectors is not None:
            self.learned = dict(zip(setting.paths, setting.vectors, strict=True))
        samples = _likely_columns(pool)
        found = [at for at, sample in samples.items() if self._is_found(sample)]
        self.encoder: Any = choose(ImageEncoder, setting) if found else None
        self.named, self.columns = list(samples), found if self.encoder else []
        self.has_pixels = any(any(map(is_pixels, sample)) for sample in samples.values())
        require(
            self.encoder or not self.has_pixels,
            "These rows hold pictures, which need an ImageEncoder and skal's 'vectors' extra",
        )

    def vectors(self, X: Rows, to_learn: bool) -> list[Floats]:
        """Return ``(rows, numbers)`` for each column."""
        return [self._embed(column, to_learn) for column in column_cells(X, self.columns).T]

    def fill_cache(self, X: Rows) -> None:
        """Embed the pictures ahead of their use."""
        for column in column_cells(X, self.columns).T:
            self.encoder.fill_cache(column[~self._is_gone(column)])

    def _embed(self, column: NDArray[Any], to_learn: bool) -> Floats:
        paths = [_path(cell) for cell in column]
        # A row to predict may be another picture under an old name, so its file comes first.
        is_kept = [path in self.learned for path in paths] if to_learn else self._is_gone(column)
        vectors = self.encoder.transform(np.where(is_kept, "", column))
        for row, path in enumerate(paths):
            if is_kept[row]:
                vectors[row] = self.learned[path]
            elif to_learn and path and vectors[row].any():
                self.learned[path] = vectors[row].astype(np.float16)
        return vectors

    def _is_gone(self, column: NDArray[Any]) -> NDArray[np.bool_]:
        paths = map(_path, column)
        return np.array([path in self.learned and not _exists(path) for path in paths], bool)

    def _is_found(self, column: NDArray[Any]) -> bool:
        """Say whether any of a column's pictures is there. It may only name attachments."""
        paths = [_path(cell) for cell in column if is_path(cell)]
        if not paths or any(path in self.learned or _exists(path) for path in paths):
            return True
        notify(
            f"No picture such as {paths[0]!r} is found from {str(Path.cwd())!r}, so only the "
            "names in its column are read."
        )
        return False


def _likely_columns(pool: Rows) -> dict[int, NDArray[Any]]:
    if sparse.issparse(pool) or cells(take(pool, slice(1))).dtype != object:
        return {}
    columns = enumerate(cells(take(pool, slice(1000))).T)
    return {at: one for at, one in columns if names_pictures(one) or any(map(is_pixels, one))}


def _path(cell: object) -> str:
    return str(cell).strip() if isinstance(cell, str | os.PathLike) else ""


def _exists(path: str) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  # Path's own raises for a name that is too long
