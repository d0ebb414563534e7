"""Puts images into files, without loss. The server resizes and scales them."""

import io
import math
import os
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mcdrop.objects import as_array, is_instance

PILLOW_PNG_MODES = "1", "L", "LA", "P", "RGB", "RGBA", "I;16"
PNG_COLOUR_TYPES = {1: 0, 3: 2, 4: 6}  # by the number of channels


def is_image(value: object) -> bool:
    """A file's bytes, its path, or a Pillow image."""
    return isinstance(value, bytes | os.PathLike) or is_instance(value, "PIL.Image", "Image")


def is_pixels(value: Any) -> bool:
    """An array of bytes, of any library."""
    return str(getattr(value, "dtype", "")).endswith("uint8") and len(value.shape) > 0


def stands_for_image(value: object) -> bool:
    """Where a model takes an image, a string is a file's path, and an array of bytes is its pixels."""
    return isinstance(value, str) or is_image(value) or is_pixels(value)


def each_image(pixels: NDArray[np.uint8], shape: list[int | None]) -> list[NDArray[np.uint8]]:
    """The images of an array that is one, or a batch. `shape` is the network's, for images that are flat."""
    sizes = [size or -1 for size in shape]
    if pixels.ndim <= 2 and pixels.shape[-1] == math.prod(sizes):
        return list(pixels.reshape(-1, *sizes))
    is_one = pixels.ndim == 2 or (pixels.ndim == 3 and pixels.shape[-1] in PNG_COLOUR_TYPES)
    return [pixels] if is_one or list(pixels.shape) == sizes else list(pixels)


def channels_last(pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    if pixels.ndim == 2:
        return pixels[..., np.newaxis]
    if pixels.ndim == 3 and pixels.shape[-1] in PNG_COLOUR_TYPES:
        return pixels
    if pixels.ndim == 3 and pixels.shape[0] in PNG_COLOUR_TYPES:
        return np.moveaxis(pixels, 0, -1)
    raise ValueError(
        f"an image has 1, 3 or 4 channels, and this array of bytes has shape {list(pixels.shape)}"
    )


def _png(pixels: NDArray[np.uint8]) -> bytes:
    """Pillow is no requirement, and a PNG file without filters takes only zlib."""
    height, width, channels = pixels.shape
    rows = np.zeros((height, 1 + width * channels), np.uint8)  # each begins with its filter, 0
    rows[:, 1:] = pixels.reshape(height, -1)
    header = struct.pack(">IIBBBBB", width, height, 8, PNG_COLOUR_TYPES[channels], 0, 0, 0)
    chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows.tobytes(), 1), b"IEND"
    framed = (
        struct.pack(">I", len(each) - 4) + each + struct.pack(">I", zlib.crc32(each)) for each in chunks
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def file_bytes(image: Any) -> bytes:
    if isinstance(image, bytes):
        return image
    if isinstance(image, str | os.PathLike):
        return Path(image).read_bytes()
    if is_pixels(image):
        return _png(channels_last(as_array(image)))
    file = io.BytesIO()
    (image if image.mode in PILLOW_PNG_MODES else image.convert("RGB")).save(file, "PNG", compress_level=1)
    return file.getvalue()
