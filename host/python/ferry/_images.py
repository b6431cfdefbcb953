"""Python's forms of a picture, as ferry::Image."""

import io
import os
import sys
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._values import Error


class _PillowImage(Protocol):
    def getexif(self) -> Any: ...


File: TypeAlias = str | os.PathLike[str] | bytes | bytearray | memoryview
ImageLike: TypeAlias = File | _PillowImage | NDArray[np.uint8]


def _is_pillows(value: object) -> bool:
    pillow = sys.modules.get("PIL.Image")
    return pillow is not None and isinstance(value, pillow.Image)


def is_picture(value: object) -> bool:
    """Arrays aside, since they may be tensors."""
    return isinstance(value, str | os.PathLike | bytes | bytearray | memoryview) or _is_pillows(
        value
    )


def _pixels_of(picture: Any) -> NDArray[np.uint8] | bytes:
    """What Ferry's own decoders make of the same file. 16 bits go as a file, to keep them all."""
    from PIL import Image, ImageOps

    try:
        upright = ImageOps.exif_transpose(picture)
    except OSError as error:  # Pillow decodes only now.
        name = getattr(picture, "filename", "") or "a Pillow image"
        raise Error(f"{name}: {error}", "invalid_data") from error
    if upright.mode.startswith("I;16"):
        file = io.BytesIO()
        Image.fromarray(np.asarray(upright, np.uint16)).save(file, "PNG", compress_level=0)
        return file.getvalue()
    if upright.mode in ("I", "F"):
        raise Error(f"a Pillow image of mode {upright.mode} has no set range: convert it to RGB")
    if upright.mode in ("LA", "PA") or "transparency" in upright.info:
        return np.asarray(upright.convert("RGBA"))
    return np.asarray(upright if upright.mode in ("L", "RGB", "RGBA") else upright.convert("RGB"))


def to_core(image: object) -> _core.Image:
    if isinstance(image, str | os.PathLike):
        return _core.Image.from_file(image)
    pixels = _pixels_of(image) if _is_pillows(image) else image
    if isinstance(pixels, bytes | bytearray | memoryview):
        return _core.Image.from_bytes(bytes(pixels))
    if not isinstance(pixels, np.ndarray):
        raise TypeError(f"an image is a path, bytes, a Pillow image or an array, not {type(image)}")
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise Error(
            "a picture is uint8 of shape (height, width, 3), or of 1 or 4 channels, but was given "
            f"{pixels.dtype} of shape {pixels.shape}\n"
            "give a batch of pictures as a list, and a tensor to Model.run()"
        )
    return _core.Image.from_pixels(np.ascontiguousarray(pixels))
