"""The learning curves that `compare` returns, as a table and as a picture."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtrit

from skal._arrays import Floats, Positions
from skal._checks import require
from skal.evaluation.canvas import add_legend, axes_or_new

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from pandas import DataFrame

SHOWN = {"r2": "R²", "f1_micro": "micro F1", "f1_macro": "macro F1"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Paired learning curves.

    Intervals are Student's, over trials. They cover the luck of splits and starts on this data set,
    and say nothing of other data.

    Attributes
    ----------
    strategies : tuple of str
    n_initial : int
        Labels held at the start.
    n_labels : ndarray of shape (rounds,)
        Labels held after each round, with those of the start.
    scores : dict of str to ndarray of shape (strategies, trials, rounds)
        The test scores, for each metric.
    """

    strategies: tuple[str, ...]
    n_initial: int
    n_labels: Positions
    scores: dict[str, Floats]

    def __repr__(self) -> str:
        trials = next(iter(self.scores.values())).shape[1]
        return f"<Comparison of {list(self.strategies)} on {list(self.scores)}, {trials} trials>"

    def areas(self, metric: str | None = None) -> Floats:
        """Return the ``(strategies, trials)`` areas under the curves: their means, by label."""
        added = np.diff(self.n_labels, prepend=self.n_initial)
        return np.asarray(np.average(self.scores[self._metric(metric)], axis=-1, weights=added))

    def summary(
        self,
        baseline: str | None = None,
        target: float | None = None,
        metric: str | None = None,
        confidence: float = 0.95,
    ) -> DataFrame:
        """Tabulate the strategies.

        Parameters
        ----------
        baseline : str, optional
            The strategy that the others are measured against; by default the last.
        target : float, optional
            A score to reach; by default the baseline's final one.
        metric : str, optional
            One of several scorers; by default the first.
        confidence : float

        Returns
        -------
        pandas.DataFrame
            A row for each strategy. ``area`` is its mean score along the curve. ``difference`` is
            that less the baseline's, within the interval from ``low`` to ``high``. ``final`` is its
            last score, and ``labels_to_target`` how many labels its mean curve holds when it first
            reaches the target, or NA if it never does. ``attrs`` has the choices above.
        """
        import pandas as pd

        baseline = self.strategies[-1] if baseline is None else baseline
        require(
            baseline in self.strategies,
            f"baseline must be one of {list(self.strategies)}, not {baseline!r}",
        )
        metric, rival = self._metric(metric), self.strategies.index(baseline)
        areas, curves = self.areas(metric), self.scores[metric].mean(axis=1)
        target = float(curves[rival, -1] if target is None else target)
        lead, reach = _mean_and_reach(areas - areas[rival], confidence)
        needed = [next(iter(self.n_labels[curve >= target - 1e-12]), None) for curve in curves]
        table = pd.DataFrame(
            {
                "area": areas.mean(axis=1),
                "difference": lead,
                "low": lead - reach,
                "high": lead + reach,
                "final": curves[:, -1],
                "labels_to_target": pd.array(needed, dtype="Int64"),
            },
            index=pd.Index(self.strategies, name="strategy"),
        )
        table.attrs.update(baseline=baseline, target=target, metric=metric, confidence=confidence)
        return table

    def plot(
        self, metric: str | None = None, confidence: float = 0.95, ax: Axes | None = None
    ) -> Axes:
        """Draw each mean learning curve inside its confidence band, and return the axes.

        The bands include the luck that all strategies share, so two can overlap while `summary`
        shows a clear paired difference.
        """
        metric = self._metric(metric)
        means, reaches = _mean_and_reach(self.scores[metric], confidence)
        ax = axes_or_new(ax)
        lines: list[Any] = []
        for mean, reach in zip(means, reaches, strict=True):
            lines += ax.plot(self.n_labels, mean, marker="o" if len(mean) <= 12 else None)
            band = self.n_labels, mean - reach, mean + reach
            ax.fill_between(*band, color=lines[-1].get_color(), alpha=0.15, linewidth=0)
        ax.set_xlabel("Labels")
        ax.set_ylabel(f"Test {SHOWN.get(metric, metric)}".replace("_", " "), parse_math=False)
        ax.locator_params(axis="x", integer=True)
        ax.grid(alpha=0.3)
        add_legend(ax, lines, self.strategies, loc="lower right")
        return ax

    def _metric(self, metric: str | None) -> str:
        metric = next(iter(self.scores)) if metric is None else metric
        require(metric in self.scores, f"metric must be one of {list(self.scores)}, not {metric!r}")
        return metric


def _mean_and_reach(values: Floats, confidence: float) -> tuple[Floats, Floats]:
    """Average over trials, the second axis. Return the mean and half its interval's width."""
    require(0 < confidence < 1, f"confidence must be between 0 and 1, not {confidence!r}")
    trials, mean = values.shape[1], values.mean(axis=1)
    if trials == 1:
        return mean, np.full_like(mean, np.nan)
    error = values.std(axis=1, ddof=1) / np.sqrt(trials)
    return mean, stdtrit(trials - 1, (1 + confidence) / 2) * error
