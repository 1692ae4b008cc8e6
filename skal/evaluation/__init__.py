"""See what strategies do: simulated labelling, learning curves, and pictures of the policy."""

from skal.evaluation.comparison import Comparison
from skal.evaluation.pictures import plot_embedding, plot_picks
from skal.evaluation.simulation import compare

__all__ = ["Comparison", "compare", "plot_embedding", "plot_picks"]
