"""Share the labelling: deal rows out as sheets or Label Studio tasks, and collect the answers."""

from skal.labelling.colleagues.collect import Collected, agreement, collect
from skal.labelling.colleagues.deal import deal, take_back

__all__ = ["Collected", "agreement", "collect", "deal", "take_back"]
