"""Give a table's prose and pictures their vectors, beside its other columns."""

from dataclasses import replace
from typing import Any

import numpy as np

from skal._arrays import Floats, Positions
from skal._notices import notify
from skal.encoding.pool import FIRST_ROWS, Pool
from skal.encoding.pretrained import PretrainedEncoder, TextEncoder
from skal.encoding.turns import content_keys, rows_in_turn
from skal.inputs.rows import Rows, column_cells, take
from skal.models.choice import ChosenEncoders, choose
from skal.models.picture_columns import PictureColumns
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
        self._pictures = pictures = PictureColumns(setting, pool)
        self._reader = Reader(pool, ignored=pictures.columns)
        prose = [column for column in self._reader.prose if column not in pictures.named]
        self._text: Any = choose(TextEncoder, setting) if prose else None
        self._prose = prose if self._text else []
        self.columns = self._prose + pictures.columns
        self.has_choice = bool(prose or pictures.named)
        self.intake = PICTURES_FOR_A_LABEL if pictures.columns else TEXTS_FOR_A_LABEL
        self._usual: list[Floats] = []  # each column's mean in the first rows read: the pool's
        self._word_weight = 1.0
        if self._text:
            strange = self._text.unfamiliarity(column_cells(take(pool, slice(200)), prose).ravel())
            self._word_weight = float(np.interp(strange, UNFAMILIARITY, WORD_WEIGHT))
        if isinstance(setting, PretrainedEncoder):
            wanted = {"texts": prose, "pictures": pictures.named}
            if not wanted[setting.reads]:
                notify(f"No column holds {setting.reads} for {setting!r}, so it is not used.")

    def read(self, X: Rows, to_learn: bool = False) -> Blocks:
        """Return the rows' blocks. The pictures of rows ``to_learn`` from are remembered."""
        rows = self._reader.read(X)
        rows = replace(rows, full_width=FULL_WIDTH) if self.has_choice else rows
        if not self.columns:
            return rows
        vectors = [self._text.transform(texts) for texts in column_cells(X, self._prose).T]
        vectors += self._pictures.vectors(X, to_learn)
        self._usual = self._usual or [
            one.sum(axis=0) / max(int(one.any(axis=1).sum()), 1) for one in vectors
        ]
        for one, usual in zip(vectors, self._usual, strict=True):
            one[~one.any(axis=1)] = usual  # or being blank would be what rows differ in most
        joined = np.hstack([rows.vectors, *vectors])
        return replace(rows, vectors=joined, word_weight=self._word_weight)

    def fill_cache(self, X: Rows) -> None:
        """Embed rows that will be read in many pieces, under one progress bar."""
        for texts in column_cells(X, self._prose).T:
            self._text.fill_cache(texts)
        self._pictures.fill_cache(X)

    def in_turn(
        self, X: Rows, pool: Pool, labelled: Rows | None, excluded: Positions, count: int
    ) -> Positions | None:
        """Return the rows of ``X`` that a pick of ``count`` should look at, or `None` for all."""
        if not self.columns or self._pictures.has_pixels or X.shape[0] <= FIRST_ROWS:
            return None
        parts = X, pool.rows, take(X, slice(0)) if labelled is None else labelled
        keys, sample, taught = (content_keys(column_cells(rows, self.columns)) for rows in parts)
        return rows_in_turn(keys, sample, taught, excluded, self.intake * len(taught), 2 * count)

    def record(self) -> Any:
        """Return a setting that stands for these very encoders, in any later run."""
        if not self.columns:
            return "words"
        learned = dict(self._pictures.learned)  # another thread may be fitting
        vectors = np.array(list(learned.values()), np.float16) if learned else None
        return ChosenEncoders(self._text, self._pictures.encoder, list(learned), vectors)


def embedder_of(estimator: Any, pool: Pool | None) -> Embedder | None:
    """Return an estimator's embedder for a pool or, with no pool, that of its fit."""
    return estimator.embedder(pool) if hasattr(type(estimator), "embedder") else None
