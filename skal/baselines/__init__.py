"""Classic query strategies, with the interface and input handling of `MetaRLQueryStrategy`."""

from skal.baselines.albl import ALBL
from skal.baselines.bagging import QueryByBagging
from skal.baselines.furthest import FurthestFirst
from skal.baselines.greedy import GreedySampling
from skal.baselines.herding import Herding
from skal.baselines.lcmd import LCMD
from skal.baselines.quire import QUIRE
from skal.baselines.simple import RandomSampling, UncertaintySampling

__all__ = [
    "ALBL",
    "LCMD",
    "QUIRE",
    "FurthestFirst",
    "GreedySampling",
    "Herding",
    "QueryByBagging",
    "RandomSampling",
    "UncertaintySampling",
]
