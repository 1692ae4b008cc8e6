"""Decide, as rows or sentences arrive, which to label."""

from skal.encoding.word_vectors import TransformerVectors
from skal.inputs.sentences import span_f1
from skal.inputs.tagger import Tagger, Tagging
from skal.policy import StreamPolicy
from skal.policy.q_network import QArchitecture
from skal.stream.learning import fit_stream_policy
from skal.stream.strategy import DQNStreamStrategy
from skal.stream.tagging.conll import read_conll
from skal.stream.tagging.crf import CRFTagger
from skal.stream.tagging.learner import TaggingLearner
from skal.training.stream_settings import StreamSettings, stream_settings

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
