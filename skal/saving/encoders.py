"""Name an estimator's exact encoders, so that it never comes back with others."""

from contextlib import suppress
from typing import Any

from skal.encoding.pool import Pool
from skal.encoding.pretrained import ModelError, PretrainedEncoder
from skal.inputs.estimators.parts import parts, rebuilt, with_attributes
from skal.models.choice import ChosenEncoders, is_choice
from skal.models.embedder import embedder_of


def with_exact_encoders(estimator: Any, pool: Pool | None) -> Any:
    """Return a copy in which "auto", and any model's name, has become what it stood for."""
    # A search keeps an unfitted template beside the classifier that it fitted.
    records: dict[str, Any] = {}
    for part in parts(estimator):
        embedder = embedder_of(part, pool if part is estimator else None)
        if embedder and embedder.has_choice and is_choice(part.encoder):
            records[repr(part.encoder)] = embedder.record()

    def exact(part: Any, is_output: bool) -> Any:
        if hasattr(type(part), "embedder") and repr(part.encoder) in records:
            return with_attributes(part, encoder=records[repr(part.encoder)])
        if isinstance(part, PretrainedEncoder) and part.revision is None:
            with suppress(ImportError, ModelError):  # the labels must be saved regardless
                return part.pinned()
        return part

    return rebuilt(estimator, exact)


def check_encoders(estimator: Any, path: object) -> None:
    """Insist that the encoders which the file at ``path`` names can be had."""
    found = parts(estimator)
    for part in list(found):
        if isinstance(chosen := getattr(part, "encoder", None), ChosenEncoders):
            found += [chosen.text, chosen.image]
    try:
        for encoder in (part for part in found if isinstance(part, PretrainedEncoder)):
            encoder.fit()
    except (ImportError, ModelError) as error:
        raise type(error)(
            f"{path} needs the encoder that it was saved with. {error} To use its labels with "
            "another encoder, pass an estimator to ActiveLearner.load."
        ) from error
