"""Which pretrained models the ``encoder`` setting stands for."""

import os
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self

from skal._arrays import Floats
from skal._checks import require_extra
from skal._notices import notify
from skal.encoding.pretrained import ImageEncoder, ModelError, PretrainedEncoder, TextEncoder
from skal.encoding.pretrained.hub import find_model


@dataclass(frozen=True, eq=False)
class ChosenEncoders:
    """The exact encoders of a classifier. A saved learner has this in place of ``"auto"``.

    Attributes
    ----------
    text, image
        With `None`, such columns are read by their words.
    paths, vectors
        The pictures that were learned from, so that a refit does not need their files.
    """

    text: TextEncoder | None = None
    image: ImageEncoder | None = None
    paths: list[str] = field(default_factory=list, repr=False)
    vectors: Floats | None = field(default=None, repr=False)

    def __sklearn_clone__(self) -> Self:
        return self


def is_choice(encoder: Any) -> bool:
    """Say whether a setting chooses encoders for some columns, and is not one for whole rows."""
    return isinstance(encoder, str | os.PathLike | PretrainedEncoder | ChosenEncoders)


def given_encoder(setting: Any) -> Any:
    """Turn a model's name or folder into an encoder of its kind. Other settings stay."""
    if not isinstance(setting, str | os.PathLike) or setting in ("auto", "words"):
        return setting
    return (ImageEncoder if find_model(setting).is_for_pictures else TextEncoder)(setting)


def choose(kind: type[PretrainedEncoder], setting: Any) -> Any:
    """Return the pinned encoder of one kind, or `None`. Only one that was asked for can fail."""
    if isinstance(setting, ChosenEncoders):
        recorded = setting.text if kind is TextEncoder else setting.image
        return recorded and recorded.pinned()
    if isinstance(setting, kind):
        return setting.pinned()
    return _default(kind) if is_choice(setting) and setting != "words" else None


@cache  # so that the network is tried once, and a run never changes its encoder
def _default(kind: type[PretrainedEncoder]) -> PretrainedEncoder | None:
    is_text = kind is TextEncoder
    fallback = "Text is read by its words alone" if is_text else "Only pictures' names are read"
    try:
        if is_text:
            modules = "onnxruntime", "tokenizers", "huggingface_hub"
            require_extra("A pretrained model needs far fewer labels. It", "text", *modules)
        return kind().pinned()
    except (ImportError, ModelError) as error:
        notify(f"{fallback}. {error}")
        return None
