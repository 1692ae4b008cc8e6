"""`ImageEncoder`: a vector for what each picture shows."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from sklearn.preprocessing import normalize

from skal._arrays import Floats
from skal._checks import require_extra
from skal._notices import notify
from skal.encoding.pretrained import runtimes
from skal.encoding.pretrained.base import PretrainedEncoder
from skal.encoding.pretrained.hub import DINOV2, PREPROCESSOR, Model, file_digest
from skal.encoding.vectoriser import as_texts
from skal.inputs.pictures import PictureError, is_pixels, open_picture
from skal.inputs.rows import cells

USUAL_SIDE = 224


class ImageEncoder(PretrainedEncoder):
    """Turns pictures into vectors with a pretrained model. Needs the ``vectors`` extra.

    It takes an array of pictures, or a list, series or column of paths, PIL images or arrays.
    Files may be JPEG, PNG or WebP. Each distinct picture is embedded once and cached on disk. One
    that is missing, broken or over 150 million pixels is named in the log, and gets zeros.

    Parameters
    ----------
    model : str or path, optional
        A name on the Hugging Face hub, which is downloaded once, or a folder. The default is
        ``facebook/dinov2-small``.
    revision, n_jobs, verbose
        As in `TextEncoder`.

    Examples
    --------
    >>> from skal import ImageEncoder
    >>> ImageEncoder().fit_transform(["cat.jpg", "dog.png"]).shape  # doctest: +SKIP
    (2, 768)
    """

    default_model, reads, _batch, _recipe = DINOV2, "pictures", 8, 2
    _example = np.zeros((8, 8), np.uint8)

    def _find(self) -> Model:
        require_extra("ImageEncoder", "vectors", "torch", "transformers")
        return super()._find()

    def _rows(self, X: Any) -> Any:
        is_stack = isinstance(X, np.ndarray) and X.ndim > 2
        if is_stack or (isinstance(X, list | tuple) and any(map(is_pixels, X))):
            return np.fromiter(X, object, len(X))
        return super()._rows(X)

    def _items(self, rows: Any) -> Sequence[Any]:
        column = cells(rows)[:, 0]
        paths = as_texts(np.where(list(map(is_pixels, column)), "", column))
        return [c if is_pixels(c) else path.strip() for c, path in zip(column, paths, strict=True)]

    def _key(self, item: Any) -> bytes:
        if isinstance(item, str):
            with suppress(OSError, ValueError):
                if Path(item).is_file():
                    return file_digest(Path(item))[:16]
        if (isinstance(item, str) and not item) or (picture := _opened(item)) is None:
            return b""
        return hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).digest()[:16]

    def _prepare(self, model: Model, item: Any) -> NDArray[np.uint8] | None:
        """Squeeze the picture into a square, since a crop might cut off what the label is about."""
        side = _side(model)
        if (picture := _opened(item, 2 * side)) is None:
            return None
        return np.asarray(picture.resize((side, side), Image.Resampling.BICUBIC, reducing_gap=3))

    def _embed(self, model: Model, inputs: list[NDArray[np.uint8]]) -> Floats:
        import torch

        settings = model.settings(PREPROCESSOR)
        mean, spread = (np.float32(settings.get(name, 0.5)) for name in ("image_mean", "image_std"))
        pixels = (np.array(inputs, np.float32) / 255 - mean) / spread
        planes = torch.tensor(pixels.transpose(0, 3, 1, 2))
        states = _network(model)(pixel_values=planes).last_hidden_state.numpy()
        if states.ndim == 4:  # a convolutional network's map
            return states.mean(axis=(2, 3))
        return np.hstack([normalize(states[:, 0]), normalize(states[:, 1:].mean(axis=1))])


def _opened(source: Any, side: int | None = None) -> Image.Image | None:
    try:
        return open_picture(source, side)
    except PictureError as error:
        notify(f"{error} It counts as blank.")
        return None


def _side(model: Model) -> int:
    """Return the pixels each way that the model expects. With fewer, it does far worse."""
    settings = model.settings(PREPROCESSOR)
    size = (settings.get("do_center_crop") and settings.get("crop_size")) or settings.get("size")
    return int(min(size.values()) if isinstance(size, dict) else size or USUAL_SIDE)


@lru_cache(maxsize=1)
def _network(model: Model) -> Any:
    network = runtimes.load_network(model.folder)
    return getattr(network, "vision_model", network)  # CLIP and its kin have a half for text too
