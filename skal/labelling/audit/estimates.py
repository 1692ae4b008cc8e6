"""Figures with their intervals, and what every report of an audit offers."""

from typing import Any, NamedTuple

import numpy as np

from skal._arrays import Floats

Z = 1.959964  # for 95%


class Estimate(NamedTuple):
    """A figure, with its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def exact(cls, value: float) -> Estimate:
        """Return a figure that is shown with no interval."""
        return cls(value, value, value)

    def as_share(self) -> str:
        """Spell it in percent."""
        return "{:.0%} (95% interval {:.0%} to {:.0%})".format(*self)


class Report:
    """How right a model is about the rows that have no label."""

    n_rows: int
    recall: dict[Any, Estimate | None]

    def summary(self) -> str:
        """Give the main figure, beside what needs no model."""
        raise NotImplementedError

    def shares(self) -> dict[str, Estimate]:
        """Return the figures from 0 to 1 that are worth a bar, but for the recalls."""
        raise NotImplementedError


def wilson(share: float, count: float) -> Estimate:
    """Return Wilson's interval for a share of ``count`` trials."""
    centre = (share + Z**2 / (2 * count)) / (1 + Z**2 / count)
    half = Z * np.sqrt(max(share * (1 - share), 0) / count + (Z / (2 * count)) ** 2)
    half /= 1 + Z**2 / count
    return Estimate(*np.round([share, centre - half, centre + half], 4).clip(0, 1).tolist())


def share_of(hits: Any, weights: Floats, among: Any = True) -> Estimate | None:
    """Estimate the share of hits ``among`` some rows of a weighted sample, if it has any."""
    if not (mass := float((weights * among).sum())):
        return None
    # The misses may lie among the heavy rows, even if none of those in the sample is one of these.
    usual = float(weights @ weights / weights.sum())
    return wilson((weights * among) @ hits / mass, mass / usual)


def ratio(above: Floats, below: Floats) -> tuple[Floats, Floats]:
    """Return the ratio of two sums along the last axis, and its standard error."""
    total, count = below.sum(axis=-1), above.shape[-1]
    value = above.sum(axis=-1) / total
    scatter = ((above - value[..., None] * below) ** 2).sum(axis=-1)
    return value, np.sqrt(scatter * count / max(count - 1, 1)) / total


def short(name: str) -> str:
    """Cut a name to fit in a line."""
    return name if len(name) <= 30 else f"{name[:29]}…"


def figure(number: float, digits: int = 3) -> str:
    """Round a number for reading. Only a huge or a tiny one gets an exponent."""
    if not 1e-5 <= abs(number) < 1e15:
        return f"{number:.{digits}g}"
    decimals = max(digits - 1 - int(np.floor(np.log10(abs(number)))), 0)
    return np.format_float_positional(number, decimals, trim="-")
