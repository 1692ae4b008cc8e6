"""Pictures of what a strategy wants, and of what the policy sees."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np

from skal._arrays import Floats
from skal._checks import require
from skal.evaluation.canvas import add_legend, axes_or_new
from skal.features import RichState
from skal.features.histograms import BINS
from skal.features.sample import shortlist_and_sample
from skal.inputs.learners import Learned
from skal.inputs.rows import Rows, cells, column_names, convert, take, width
from skal.inputs.targets import Classes, Numbers, Tags
from skal.strategy import MetaRLQueryStrategy, PoolStrategy
from skal.strategy.request import Request, check_request
from skal.strategy.state_builder import StateBuilder

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GRID = 150
EMBEDDED_ROWS = 1000


def plot_picks(
    estimator: Any,
    X_pool: Any,
    X_labeled: Any = None,
    y_labeled: Any = None,
    n_instances: int = 5,
    strategy: PoolStrategy | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a pool of two columns coloured by score, with the labels, the boundary and the picks.

    For tags, each has its boundary. For a regressor, the lines are contours of its predictions.

    Parameters
    ----------
    estimator, X_pool, X_labeled, y_labeled, n_instances
        As in `MetaRLQueryStrategy.query`.
    strategy : MetaRLQueryStrategy or one of `skal.baselines`, optional
        By default the shipped policy.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    strategy = MetaRLQueryStrategy() if strategy is None else strategy
    arguments = estimator, X_pool, X_labeled, y_labeled
    request = check_request(Learned(estimator, X_labeled, y_labeled), X_pool)
    require(width(request.pool) == 2, f"X_pool must have two columns, not {width(request.pool)}")
    pool = _coordinates(request.pool)
    scores, picks = strategy.score_samples(*arguments), strategy.query(*arguments, n_instances)

    ax, order = axes_or_new(ax), np.argsort(scores)
    floor = float(np.quantile(scores, 0.1))  # a few hopeless rows would use up the colours
    x, y = pool.T
    dots = ax.scatter(x[order], y[order], c=scores[order], s=18, vmin=floor, linewidths=0)
    ax.figure.colorbar(dots, ax=ax, label="Score as the next pick", extend="min")
    handles, names = [], []
    for (name, members), marker in zip(_labelled_groups(request).items(), cycle("s^DvPX")):
        held = _coordinates(request.labelled)[members]
        style: Any = {"s": 70, "c": "white", "marker": marker, "edgecolors": "black", "zorder": 3}
        handles.append(ax.scatter(held[:, 0], held[:, 1], **style))
        names.append(name)
    handles.append(ax.scatter(x[picks], y[picks], s=170, c="none", ec="crimson", lw=2, zorder=4))
    for turn, point in enumerate(pool[picks], 1):
        offset: Any = {"xytext": (7, 7), "textcoords": "offset points"}
        ax.annotate(str(turn), point, color="crimson", weight="bold", zorder=5, **offset)
    if request.has_opinion:
        _draw_boundary(ax, request)
    if columns := column_names(request.pool):
        ax.set_xlabel(str(columns[0]), parse_math=False)
        ax.set_ylabel(str(columns[1]), parse_math=False)
    add_legend(ax, handles, [*names, "Picks, in order"], fontsize="small")
    return ax


def plot_embedding(
    estimator: Any,
    X_pool: Any,
    X_labeled: Any = None,
    y_labeled: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the histogram embedding that the meta-network reads: 120 numbers for each column.

    From the left: the column's histogram over the pool, over the labelled rows, and then for each
    of its ten bins a histogram of the classifier's posterior. Columns are those of the policy's
    numeric view, at most 64. The parameters are as in `plot_picks`.

    Returns
    -------
    matplotlib.axes.Axes
    """
    from matplotlib.colors import PowerNorm

    request = check_request(Learned(estimator, X_labeled, y_labeled), X_pool)
    require(isinstance(request.target, Classes), "The embedding is drawn for classes only")
    rng = np.random.default_rng(0)
    builder = StateBuilder(request, None, rng)
    rows, mass = shortlist_and_sample(builder.margins(), EMBEDDED_ROWS, rng)
    state = builder.state(RichState, *builder.describe(take(request.pool, rows)), mass)
    embeddings = state.observe().embeddings[0]

    ax = axes_or_new(ax, figsize=(11, 2 + 0.16 * len(embeddings)))
    shown = ax.imshow(embeddings, "magma_r", PowerNorm(0.5), aspect="auto", interpolation="none")
    ax.figure.colorbar(shown, ax=ax, label="Share of rows", pad=0.01)
    for edge in range(BINS, embeddings.shape[1], BINS):
        ax.axvline(edge - 0.5, color="black", linewidth=1.5 if edge <= 2 * BINS else 0.3)
    blocks = ["Pool", "Labelled", *(f"Bin {number + 1}" for number in range(BINS))]
    ax.set_xticks(BINS * np.arange(len(blocks)) + (BINS - 1) / 2, blocks)
    ax.set_xlabel("Two histograms of the column, then one of the posterior for each of its bins")
    names = column_names(request.pool) or []
    numeric = cells(request.pool[:1]).dtype != object if names else False
    if numeric and len(names) == len(embeddings):  # other tables' columns are recoded
        ax.set_yticks(range(len(names)), map(str, names), parse_math=False, fontsize="small")
    else:
        ax.set_ylabel("Column")
        ax.locator_params(axis="y", integer=True)
    return ax


def _coordinates(rows: Rows) -> Floats:
    return cells(convert(rows, np.empty(0))).astype(float)


def _draw_boundary(ax: Axes, request: Request) -> None:
    xs, ys = np.meshgrid(np.linspace(*ax.get_xlim(), GRID), np.linspace(*ax.get_ylim(), GRID))
    grid = convert(np.c_[xs.ravel(), ys.ravel()], request.pool)
    style: Any = {"colors": "grey", "linewidths": 1, "zorder": 0}
    if isinstance(request.target, Numbers):
        ax.clabel(ax.contour(xs, ys, request.estimator.predict(grid).reshape(xs.shape), **style))
        return
    if isinstance(request.target, Tags):
        regions = request.estimator.marks(grid).T
    else:
        predicted = request.estimator.predict(grid)
        regions = predicted == np.unique(predicted)[1:, None]
    for region in regions[regions.any(axis=1) & ~regions.all(axis=1)]:
        ax.contour(xs, ys, region.reshape(xs.shape), [0.5], **style)


def _labelled_groups(request: Request) -> dict[str, Any]:
    """Name the groups of labelled rows that get a marker each, with a mask for each."""
    if isinstance(request.target, Classes):
        return {f"Labelled {one}": request.labels == one for one in np.unique(request.labels)}
    return {"Labelled": np.ones(len(request.labels), dtype=bool)} if len(request.labels) else {}
