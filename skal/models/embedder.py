"""Give a table's prose and pictures their vectors, beside its other columns."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from skal._arrays import Floats, Positions
from skal._checks import require
from skal._notices import notify
from skal.encoding.pool import FIRST_ROWS, Pool
from skal.encoding.pretrained import ImageEncoder, PretrainedEncoder, TextEncoder
from skal.encoding.turns import content_keys, rows_in_turn
from skal.inputs.pictures import is_path, is_pixels, names_pictures
from skal.inputs.rows import Rows, cells, column_cells, take
from skal.models.choice import ChosenEncoders, choose
from skal.models.reader import Blocks, Reader

# Words count for more where the model does not know the language, the jargon or the codes.
UNFAMILIARITY, WORD_WEIGHT = (0.2, 0.4, 0.7), (0.5, 1.0, 2.0)
# At full weight, a few categories would split the rows into clusters that hide what they say.
FULL_WIDTH = 64
TEXTS_FOR_A_LABEL, PICTURES_FOR_A_LABEL = 20, 4


class Embedder:
    """Reads rows as a `Reader` does, and embeds the columns that the pool shows to need it.

    Attributes
    ----------
    columns : list of int
        Those that are embedded.
    has_choice : bool
        Whether any column could be.
    intake : int
        How many new rows can be embedded in the time that one label takes.
    """

    def __init__(self, setting: Any, pool: Rows) -> None:
        self._learned: dict[str, Floats] = {}
        if isinstance(setting, ChosenEncoders) and setting.vectors is not None:
            self._learned = dict(zip(setting.paths, setting.vectors, strict=True))
        pictures = _picture_columns(pool)
        self._has_pixels = any(any(map(is_pixels, column)) for column in pictures.values())
        found = [at for at, column in pictures.items() if self._is_found(column)]
        self._image: Any = choose(ImageEncoder, setting) if found else None
        require(
            self._image or not self._has_pixels,
            "These rows hold pictures, which need an ImageEncoder and skal's 'vectors' extra",
        )
        self._pictures = found if self._image else []
        self._reader = Reader(pool, ignored=self._pictures)
        prose = [column for column in self._reader.prose if column not in pictures]
        self._text: Any = choose(TextEncoder, setting) if prose else None
        self._prose = prose if self._text else []
        self.columns, self.has_choice = self._prose + self._pictures, bool(prose or pictures)
        self.intake = PICTURES_FOR_A_LABEL if self._pictures else TEXTS_FOR_A_LABEL
        self._usual: list[Floats] = []  # each column's mean in the first rows read: the pool's
        self._word_weight = 1.0
        if self._text:
            strange = self._text.unfamiliarity(column_cells(take(pool, slice(200)), prose).ravel())
            self._word_weight = float(np.interp(strange, UNFAMILIARITY, WORD_WEIGHT))
        if isinstance(setting, PretrainedEncoder):
            is_text = isinstance(setting, TextEncoder)
            if not (prose if is_text else pictures):
                notify(f"No column holds {'prose' if is_text else 'pictures'} for {setting!r}.")

    def read(self, X: Rows, to_learn: bool = False) -> Blocks:
        """Return the rows' blocks. The pictures of rows ``to_learn`` from are remembered."""
        rows = self._reader.read(X)
        rows = replace(rows, full_width=FULL_WIDTH) if self.has_choice else rows
        if not self.columns:
            return rows
        vectors = [self._text.transform(texts) for texts in column_cells(X, self._prose).T]
        vectors += [self._look(one, to_learn) for one in column_cells(X, self._pictures).T]
        self._usual = self._usual or [
            one.sum(axis=0) / max(int(one.any(axis=1).sum()), 1) for one in vectors
        ]
        for one, usual in zip(vectors, self._usual, strict=True):
            one[~one.any(axis=1)] = usual  # or being blank would be what rows differ in most
        joined = np.hstack([rows.vectors, *vectors])
        return replace(rows, vectors=joined, word_weight=self._word_weight)

    def fill_cache(self, X: Rows) -> None:
        """Embed rows that will be read in many pieces, under one progress bar."""
        for encoder, columns in (self._text, self._prose), (self._image, self._pictures):
            for column in column_cells(X, columns).T:
                encoder.fill_cache(column[~self._is_gone(column)] if self._learned else column)

    def in_turn(
        self, X: Rows, pool: Pool, labelled: "Rows | None", excluded: Positions, count: int
    ) -> Positions | None:
        """Return the rows of ``X`` that a pick of ``count`` should look at, or `None` for all."""
        if not self.columns or self._has_pixels or X.shape[0] <= FIRST_ROWS:
            return None
        keys, sample, taught = (
            content_keys(column_cells(rows, self.columns))
            if rows is not None
            else np.zeros(0, "u8")
            for rows in (X, pool.rows, labelled)
        )
        return rows_in_turn(keys, sample, taught, excluded, self.intake * len(taught), 2 * count)

    def record(self) -> Any:
        """Return a setting that stands for these very encoders, in any later run."""
        if not self.columns:
            return "words"
        learned = dict(self._learned)  # another thread may be fitting
        vectors = np.array(list(learned.values()), np.float16) if learned else None
        return ChosenEncoders(self._text, self._image, list(learned), vectors)

    def _look(self, column: NDArray[Any], to_learn: bool) -> Floats:
        """Embed pictures. One that was learned from stays as it was, even if its file goes."""
        paths = [_path(cell) for cell in column]
        is_kept = [path in self._learned for path in paths] if to_learn else self._is_gone(column)
        vectors = self._image.transform(np.where(is_kept, "", column))
        for row, path in enumerate(paths):
            if is_kept[row]:
                vectors[row] = self._learned[path]
            elif to_learn and path and vectors[row].any():
                self._learned[path] = vectors[row].astype(np.float16)
        return vectors

    def _is_gone(self, column: NDArray[Any]) -> NDArray[np.bool_]:
        paths = map(_path, column)
        return np.array([path in self._learned and not _exists(path) for path in paths], bool)

    def _is_found(self, column: NDArray[Any]) -> bool:
        """Say whether any of a column's pictures is there. It may only name attachments."""
        paths = [_path(cell) for cell in column if is_path(cell)]
        if not paths or any(path in self._learned or _exists(path) for path in paths):
            return True
        notify(
            f"No picture such as {paths[0]!r} is found from {str(Path.cwd())!r}, so only the "
            "names in its column are read."
        )
        return False


def embedder_of(estimator: Any, pool: Pool | None) -> Embedder | None:
    """Return an estimator's embedder for a pool or, with no pool, that of its fit."""
    return estimator.embedder(pool) if hasattr(type(estimator), "embedder") else None


def _picture_columns(pool: Rows) -> dict[int, NDArray[Any]]:
    """Return the first cells of each column that holds pictures, or is written like their paths."""
    if sparse.issparse(pool) or cells(take(pool, slice(1))).dtype != object:
        return {}
    columns = enumerate(cells(take(pool, slice(1000))).T)
    return {at: one for at, one in columns if names_pictures(one) or any(map(is_pixels, one))}


def _path(cell: object) -> str:
    return str(cell).strip() if isinstance(cell, str | os.PathLike) else ""


def _exists(path: str) -> bool:
    return os.path.isfile(path)  # noqa: PTH113  # Path's own raises for a name that is too long
