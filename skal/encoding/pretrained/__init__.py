"""Turn texts and pictures into vectors with pretrained models, and remember the results."""

from skal._checks import ModelError
from skal.encoding.pretrained.base import PretrainedEncoder
from skal.encoding.pretrained.images import ImageEncoder
from skal.encoding.pretrained.text import TextEncoder

__all__ = ["ImageEncoder", "ModelError", "PretrainedEncoder", "TextEncoder"]
