"""Decide, as rows or sentences arrive, which to label."""

from skal.stream.network import QArchitecture
from skal.stream.policy import StreamPolicy
from skal.stream.sentences.conll import read_conll
from skal.stream.sentences.crf import CRFTagger
from skal.stream.sentences.learner import TaggingLearner
from skal.stream.sentences.tagger import Tagger, Tagging
from skal.stream.sentences.tags import span_f1
from skal.stream.sentences.vectors import TransformerVectors
from skal.stream.strategy import DQNStreamStrategy
from skal.stream.training.fit import fit_stream_policy
from skal.stream.training.settings import StreamSettings, stream_settings

__all__ = [
    "CRFTagger",
    "DQNStreamStrategy",
    "QArchitecture",
    "StreamPolicy",
    "StreamSettings",
    "Tagger",
    "Tagging",
    "TaggingLearner",
    "TransformerVectors",
    "fit_stream_policy",
    "read_conll",
    "span_f1",
    "stream_settings",
]
