"""What the plots share. Matplotlib is imported only when one is drawn."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def axes_or_new(ax: Axes | None, **figure: Any) -> Axes:
    """Return the axes given, or those of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(layout="constrained", **figure).add_subplot()


def add_legend(ax: Axes, handles: list[Any], names: Iterable[object], **options: Any) -> None:
    """Add a legend in which names stay text, even with dollar signs in them."""
    for text in ax.legend(handles, [str(name) for name in names], **options).get_texts():
        text.set_parse_math(False)
