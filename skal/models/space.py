"""The pool's space: several views of a row, all fitted without labels."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from skal._arrays import Floats, Positions
from skal.encoding.compaction import keep_columns
from skal.encoding.scaling import ColumnScale
from skal.models.graph import Diffusion, Smoother
from skal.models.reader import Blocks

VIEWS = ("standard", "ranks", "waves", "components", "smoothed", "graph")
N_TRAITS = 8 + len(VIEWS)
N_FACTS = 7
MAX_COLUMNS = 256  # that are viewed one by one; the components draw on all
MAX_WAVY_COLUMNS = 48
NARROW = 128
TOPICS = SMOOTHED = 128
BOUND = 6.0  # standard deviations


@dataclass(frozen=True)
class _Sizes:
    anchors: int
    components: int
    modes: int
    sample: int


_TABLE_SIZES = _Sizes(anchors=512, components=48, modes=32, sample=256)
_BROAD_SIZES = _Sizes(anchors=2000, components=256, modes=96, sample=768)


class Geometry:
    """The part of a space in which whole rows are compared: components, and the graph on them."""

    def __init__(self, pool: Blocks) -> None:
        self.has_numbers, self.has_vectors = pool.numbers.shape[1] > 0, pool.vectors.shape[1] > 0
        self.is_broad = self.has_vectors or pool.is_prose or pool.numbers.shape[1] > NARROW
        self.sizes = _BROAD_SIZES if self.is_broad else _TABLE_SIZES
        self.numbers = _Standardiser(pool.numbers)
        self.words = _WordWeights(pool.words, pool.is_prose)
        self._vector_mean = pool.vectors.mean(axis=0)
        joined = self._join(pool, self.numbers.transform(pool.numbers))
        self._mean = joined.mean(axis=0)
        self._axes = _principal_axes(joined - self._mean, self.sizes.components)
        anchors = self._project(joined[: self.sizes.anchors])
        self._smoother = Smoother(anchors, SMOOTHED) if self.is_broad else None
        width = min(SMOOTHED, anchors.shape[1])
        turns = np.random.default_rng(0).standard_normal((width, width), np.float32)
        self._rotation = np.linalg.qr(turns)[0]
        self._diffusion = Diffusion(self._for_diffusion(anchors), self.sizes.modes)

    def encode(self, rows: Blocks) -> Floats:
        """Return vectors to measure distances in: standardised numbers, or the smoothed view.

        The latter is rotated so that its columns vary alike, and rescaling them does no harm.
        """
        if self._smoother is None:
            return (
                self.numbers.transform(rows.numbers) if self.has_numbers else self.components(rows)
            )
        return _unit_length(self._smoother(self.components(rows))) @ self._rotation

    def unit_vectors(self, rows: Blocks) -> Floats:
        """Return the embeddings, centred on the pool and of unit length."""
        return _unit_length(rows.vectors - self._vector_mean)

    def components(self, rows: Blocks) -> Floats:
        """Return the principal components."""
        return self._project(self._join(rows, self.numbers.transform(rows.numbers)))

    def views(self, rows: Blocks, standard: Floats) -> dict[str, Floats]:
        """Return the views of whole rows. ``standard`` holds their standardised numbers."""
        views = {"components": (components := self._project(self._join(rows, standard)))}
        if self._smoother:
            views["smoothed"] = _unit_length(self._smoother(components))
        return views | {"graph": _unit_length(self._diffusion(self._for_diffusion(components)))}

    def _for_diffusion(self, components: Floats) -> Floats:
        """Where there are two graphs, the second has another metric, and so other mistakes."""
        if self._smoother is None:
            return components
        return _unit_length(components[:, :SMOOTHED] @ self._smoother.metric)

    def _join(self, rows: Blocks, standard: Floats) -> Floats:
        """Give each block a mean squared length of about one."""
        importance = self.numbers.importance
        numbers = standard * np.sqrt(importance / max(float(importance.sum()), rows.full_width))
        if not self.is_broad:
            return numbers if self.has_numbers else np.zeros((len(rows), 1), np.float32)
        topics = self.words.topics(rows.words) * np.float32(rows.word_weight)
        return np.hstack([numbers, self.unit_vectors(rows), topics])

    def _project(self, joined: Floats) -> Floats:
        components = (joined - self._mean) @ self._axes
        return _unit_length(components) if self.is_broad else components


class Space:
    """Places rows in the `VIEWS`, as columns with zero mean and unit variance on the pool.

    Parameters
    ----------
    pool : Blocks
        In random order.
    geometry : Geometry, optional
        Of the same pool.
    order : array of int, optional
        The columns of numbers, best first. Only `MAX_COLUMNS` are viewed one by one.

    Attributes
    ----------
    widths : dict of str to int
        The columns in each view that these rows have.
    traits : (columns, N_TRAITS)
        What is known of each column without labels. The first is its share of its view's variance.
    facts : (N_FACTS,)
        The same for the pool as a whole.
    is_partial : bool
        Whether there are more numbers than that.
    sample : (rows, columns)
        The first rows of the pool, placed.
    """

    def __init__(
        self, pool: Blocks, geometry: Geometry | None = None, order: Positions | None = None
    ) -> None:
        self.geometry = geometry = geometry or Geometry(pool)
        self._chosen = (np.arange(pool.numbers.shape[1]) if order is None else order)[:MAX_COLUMNS]
        self.is_partial = len(self._chosen) < pool.numbers.shape[1]
        pool = pool[: max(geometry.sizes.sample, 1000)]
        standard = geometry.numbers.transform(pool.numbers)[:, self._chosen]
        self._knots = [_rank_knots(column) for column in standard.T]
        n_values = np.array([len(values) for values, _ in self._knots], dtype=int)
        self._wavy = np.flatnonzero(n_values > 2)[:MAX_WAVY_COLUMNS]
        views = self._views(pool)
        self.widths = {name: view.shape[1] for name, view in views.items()}
        columns = np.hstack(list(views.values()))
        self._mean, spread = columns.mean(axis=0), columns.std(axis=0)
        self._gain = np.where(spread > 1e-4, 1 / spread.clip(1e-4), 0).astype(np.float32)
        placed = self._standardise(columns)
        self.sample = placed[: geometry.sizes.sample]
        self.sample_words = geometry.words.weigh(pool.words[: len(self.sample)])
        self.traits = self._describe(views, placed, n_values)
        self.facts = np.array(
            [
                np.log1p(pool.numbers.shape[1]) / 2 - 1,
                np.log(len(pool)) - 6,
                geometry.has_vectors,
                geometry.is_broad,
                pool.is_prose,
                np.mean(np.diff(pool.words.indptr) > 0),
                np.mean(n_values <= 2) if len(n_values) else 0,
            ],
            np.float32,
        )

    def place(self, rows: Blocks, precision: type = np.float32) -> Floats:
        """Return ``(rows, columns)``: the views side by side."""
        return self._standardise(np.hstack(list(self._views(rows, precision).values())))

    def _standardise(self, columns: Floats) -> Floats:
        columns -= self._mean
        columns *= self._gain
        return columns.clip(-2 * BOUND, 2 * BOUND, out=columns)

    def _views(self, rows: Blocks, precision: type = np.float32) -> dict[str, Floats]:
        every: Floats = self.geometry.numbers.transform(rows.numbers).astype(precision, copy=False)
        standard = every[:, self._chosen]
        ranks = np.empty(standard.shape[::-1], np.float32)
        for at, knots in enumerate(self._knots):
            ranks[at] = np.interp(standard[:, at], *knots)
        angles = np.float32(np.pi) * ranks[self._wavy]
        waves = np.vstack([ranks, np.cos(2 * angles), np.cos(3 * angles)])
        views = {"standard": standard, "ranks": ranks.T, "waves": waves.T}
        return (views if len(self._chosen) else {}) | self.geometry.views(rows, every)

    def _describe(self, views: dict[str, Floats], placed: Floats, n_values: Any) -> Floats:
        numbers, wavy = self.geometry.numbers, self._wavy
        source = np.r_[np.arange(len(n_values)), wavy, wavy]  # the number that each wave is of
        frequency = np.repeat([1, 2, 3], [len(n_values), len(wavy), len(wavy)])
        described = []
        for name, part in spans_of(self.widths).items():
            view, width = views[name], self.widths[name]
            variance, values, order = view.var(axis=0), np.full(width, 32), np.arange(1, width + 1)
            if name in VIEWS[:3]:
                order, values = frequency[:width], n_values[source[:width]]
                variance = numbers.natural[self._chosen][source[:width]] / order**2
            variance = (variance + 1e-9) * (self._gain[part] > 0)
            share = variance / (variance.sum() + 1e-30)
            columns = placed[:, part]
            squares = columns * columns
            traits = [
                share,
                np.log(share * width + 1e-3) / 2,
                np.log(order) / 2,
                np.log(values) / 2 - 1,
                values <= 2,
                np.log1p(np.abs((squares * columns).mean(axis=0))),
                np.log((squares * squares).mean(axis=0) + 0.1) - 1,
                _redundancy(columns[:256]),
            ]
            described.append(np.c_[np.array(traits).T, np.tile(np.equal(VIEWS, name), (width, 1))])
        return np.vstack(described).astype(np.float32)


class _Standardiser:
    """Zero mean and unit variance, with blanks filled and outliers pulled in.

    Attributes
    ----------
    natural : (columns,)
        The variance that each deserves: 4 p (1 - p) for a column of two values, and else one.
    importance : (columns,)
        The same, except that many columns in one unit, such as pixels, keep their own variances.
    """

    def __init__(self, numbers: Floats) -> None:
        self._range = ColumnScale.fit(numbers)
        unit = self._range.transform(numbers)
        self._mean, spread = unit.mean(axis=0), unit.std(axis=0)
        self._gain = 1 / np.where(spread > 1e-9, spread, 1)
        is_binary = ((unit == unit.min(axis=0)) | (unit == unit.max(axis=0))).all(axis=0)
        self.natural = (np.where(is_binary, 4 * spread**2, 1) + 1e-6).astype(np.float32)
        self.importance = self.natural
        own = spread * self._range.span
        if len(own) > NARROW and own.max() / 3 < np.quantile(own, 0.75):
            self.importance = ((own / own.max()) ** 2 + 1e-6).astype(np.float32)

    def transform(self, numbers: Floats) -> Floats:
        standard = ((self._range.transform(numbers) - self._mean) * self._gain).astype(np.float32)
        return np.asarray(standard.clip(-(bound := BOUND / np.sqrt(self.natural)), bound))


class _WordWeights:
    """TF-IDF, and the leading topics of prose. A word that the pool lacks counts as a rare one."""

    def __init__(self, words: Any, is_prose: bool) -> None:
        self._is_prose = is_prose
        self._known, slots, counts = np.unique(
            words.indices, return_inverse=True, return_counts=True
        )
        sizes = np.abs(words.data)
        usual = np.bincount(slots, sizes, len(counts)) / counts
        usual = np.append(usual, np.median(usual) if len(usual) else 1).clip(1e-30)
        self._weights = (1 + np.log((1 + words.shape[0]) / (1 + np.append(counts, 0)))) / usual
        self._shared = self._known[counts > 1]
        self._topics = np.zeros((max(len(self._shared), 1), 0), np.float32)
        if is_prose:
            table = keep_columns(self.weigh(words), self._shared).tocsr().astype(np.float32)
            axes = randomized_svd(table, min(TOPICS, *table.shape), n_iter=3, random_state=0)[2]
            self._topics = np.ascontiguousarray(axes.T)

    def weigh(self, words: Any) -> Any:
        """Return rows of unit length; those with no words stay zero."""
        if words.nnz == 0:
            return words
        slots = np.searchsorted(self._known, words.indices)
        slots[np.append(self._known, -1)[slots] != words.indices] = len(self._known)
        values = (words.data * self._weights[slots]).clip(-100, 100)
        row = np.repeat(np.arange(words.shape[0]), np.diff(words.indptr))
        values /= np.sqrt(np.bincount(row, values**2))[row] + 1e-12
        return sparse.csr_array((values, words.indices, words.indptr), shape=words.shape)

    def topics(self, words: Any) -> Floats:
        if not self._is_prose:
            return np.empty((words.shape[0], 0), np.float32)
        table = keep_columns(self.weigh(words), self._shared).tocsr().astype(np.float32)
        return _unit_length(table @ self._topics)


class WordKernel:
    """The cosine between any rows' weighted words and those of the labelled rows."""

    def __init__(self, labelled: Any) -> None:
        self._used = np.unique(labelled.indices).astype(np.intp)
        self._labelled = keep_columns(labelled, self._used).tocsr().astype(np.float32)

    def __call__(self, words: Any) -> Floats:
        """Return ``(labelled, rows)``."""
        others = keep_columns(words, self._used).T.tocsr().astype(np.float32)
        return np.asarray((self._labelled @ others).toarray())


def spans_of(widths: dict[str, int]) -> dict[str, slice]:
    """Return the columns of each view, when views of these widths lie side by side."""
    ends = zip(widths, accumulate(widths.values()), strict=True)
    return {view: slice(end - widths[view], end) for view, end in ends}


def _principal_axes(centred: Floats, count: int) -> Floats:
    """Return ``(columns, axes)``, leaving out the directions in which the rows do not vary."""
    if centred.shape[1] <= 512:
        variances, axes = np.linalg.eigh((centred.T @ centred).astype(float))
        variances, axes = variances[::-1], axes[:, ::-1]
    else:
        _, sizes, rows = randomized_svd(centred, min(count, len(centred)), n_iter=2, random_state=0)
        variances, axes = sizes**2, rows.T
    # The last axes of a small pool fit its own rows, and would not fit any others.
    count = min(count, int((variances > 1e-5 * variances[0]).sum()), max(len(centred) // 2, 8))
    return np.ascontiguousarray(axes[:, : max(count, 1)], np.float32)


def _rank_knots(column: Floats) -> tuple[Floats, Floats]:
    """Return some of a column's values, and the share of the rows below each; ties count half."""
    ordered = np.sort(column)
    values = np.unique(ordered[np.linspace(0, len(ordered) - 1, 32).astype(int)])
    below = ordered.searchsorted(values) + ordered.searchsorted(values, "right")
    return values.astype(float), below / (2 * len(ordered))


def _redundancy(columns: Floats) -> Floats:
    """Return the log of each column's summed squared correlations, less what chance gives."""
    correlations = columns.T @ columns / len(columns)
    excess = (correlations**2).sum(axis=0) - columns.shape[1] / len(columns)
    return np.asarray(np.log(excess.clip(0.5)))


def _unit_length(rows: Floats) -> Floats:
    return np.asarray(rows / (np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None] + 1e-6))
