"""Pictures as users bring them: paths in a column, folders, PIL images and arrays."""

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, UnidentifiedImageError

from skal._checks import require

SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
MAX_PIXELS = 150_000_000
MOSTLY = 0.8  # the share of a column's filled cells that makes it pictures
_FORMATS = ("JPEG", "PNG", "WEBP")  # some of Pillow's other readers run outside programs
_DAMAGE = OSError, ValueError, TypeError, SyntaxError, EOFError, Image.DecompressionBombError


class PictureError(ValueError):
    """A picture is missing, broken or too large. The message names it."""


def is_path(cell: object) -> bool:
    """Say whether a cell is written like the path of a picture. A web address is not."""
    text = str(cell) if isinstance(cell, str | os.PathLike) else ""
    return text.strip().lower().endswith(SUFFIXES) and "://" not in text


def is_pixels(cell: object) -> bool:
    """Say whether a cell holds a picture itself."""
    return isinstance(cell, Image.Image) or (isinstance(cell, np.ndarray) and cell.ndim in (2, 3))


def names_pictures(cells: Iterable[object]) -> bool:
    """Say whether most of the cells that hold text are written like paths of pictures."""
    filled = [cell for cell in cells if isinstance(cell, str | os.PathLike) and str(cell).strip()]
    return sum(map(is_path, filled)) >= max(MOSTLY * len(filled), 1)


def resolve_paths(cells: Iterable[str], folder: Path) -> list[str]:
    """Make paths absolute, where relative ones start at ``folder``. Other cells become blank."""
    start = folder.absolute()
    return [
        os.path.normpath(start / cell.strip().replace("\\", "/")) if is_path(cell) else ""
        for cell in cells
    ]


def list_pictures(folder: Path) -> list[str]:
    """Return the sorted relative paths of the pictures at any depth, leaving out hidden ones."""
    paths = (path.relative_to(folder) for path in folder.rglob("*") if is_path(path))
    shown = (path for path in paths if not any(part.startswith(".") for part in path.parts))
    return sorted(path.as_posix() for path in shown if not (folder / path).is_dir())


def open_picture(source: Any, side: int | None = None) -> Image.Image:
    """Return a path, PIL image or array as upright RGB, with white behind what is transparent.

    A large JPEG is decoded at a fraction of its size, with at least ``side`` pixels each way.
    """
    try:
        if isinstance(source, Image.Image):
            return _upright_rgb(source)
        if isinstance(source, np.ndarray):
            return _upright_rgb(_from_array(source))
        require(Path(source).is_file(), "there is no such file")
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(source, formats=_FORMATS) as picture,
        ):
            pixels = picture.width * picture.height
            require(pixels <= MAX_PIXELS, f"it has {pixels:,} pixels; the limit is {MAX_PIXELS:,}")
            if side:
                picture.draft(None, (side, side))
            return _upright_rgb(picture)
    except _DAMAGE as error:
        is_foreign = isinstance(error, UnidentifiedImageError)
        cause = "it is not JPEG, PNG or WebP" if is_foreign else getattr(error, "strerror", None)
        message = f"{_name(source)} cannot be read: {cause or error}"
        raise PictureError(f"{message.rstrip('.')}.") from error


def _name(source: Any) -> str:
    if isinstance(source, np.ndarray):
        return f"The picture of shape {source.shape}"
    return f"The picture {os.fspath(source) if isinstance(source, os.PathLike) else source!r}"


def _from_array(pixels: NDArray[Any]) -> Image.Image:
    if pixels.ndim == 3 and pixels.shape[2] > 4 and pixels.shape[0] <= 4:  # torch's order
        pixels = np.moveaxis(pixels, 0, 2)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    require(
        pixels.size and (pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[2] <= 4)),
        "it must be (height, width), or have up to 4 channels",
    )
    if pixels.dtype != np.uint8:
        top = 65_535 if pixels.dtype == np.uint16 else 1 if pixels.max() <= 1 else 255
        require(0 <= pixels.min() <= pixels.max() <= top, "its values must lie in 0-1 or 0-255")
        pixels = (pixels * (255 / top)).round().astype(np.uint8)
    return Image.fromarray(pixels)


def _upright_rgb(picture: Image.Image) -> Image.Image:
    picture = ImageOps.exif_transpose(picture)
    if picture.mode.startswith("I;16"):  # Pillow would clip it to white
        picture = _from_array(np.asarray(picture, np.uint16))
    if picture.has_transparency_data:
        white = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(white, picture.convert("RGBA"))
    return picture.convert("RGB")
