"""Random image files in every form, and the tensor that the Python libraries make of them."""

import io
import struct
import zlib
from dataclasses import dataclass

import numpy as np
import PIL
from PIL import Image, ImageFile, ImageOps

ImageFile.MAXBLOCK = 1 << 20  # a progressive JPEG of noise outgrows the default

PILLOW_METHODS = {
    "nearest": Image.NEAREST,
    "bilinear-antialias": Image.BILINEAR,
    "bicubic-antialias": Image.BICUBIC,
}
METHODS = [*PILLOW_METHODS, "bilinear"]
SCALES = {
    "0-255": lambda x: x,
    "0-1": lambda x: x / 255,
    "-1-1": lambda x: x / 127.5 - 1,
    "imagenet": lambda x: (x / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225],
    "caffe": lambda x: x[..., ::-1] - [103.939, 116.779, 123.68],
}


@dataclass
class Options:
    """Sizes are (height, width)."""

    channels: int = 3
    channels_first: bool = False
    size: tuple = (0, 0)
    shorter_side: int = 0
    method: str = "bilinear-antialias"
    crop: tuple = (0, 0)
    crop_rounds_down: bool = False
    scale: str = "0-255"


def random_options(rng):
    channels = int(rng.choice([1, 3, 3, 4]))
    scales = list(SCALES) if channels == 3 else list(SCALES)[:3]
    options = Options(channels, rng.random() < 0.5, method=rng.choice(METHODS), scale=rng.choice(scales))
    kind = rng.choice(["exact", "shorter", "none"], p=[0.5, 0.4, 0.1])
    height, width = rng.integers(1, 48, 2).tolist()
    if kind == "exact":
        options.size = (height, width)
    elif kind == "shorter":
        options.shorter_side = width = height
    if kind != "none" and rng.random() < 0.6:
        options.crop = (int(rng.integers(1, height + 1)), int(rng.integers(1, width + 1)))
        options.crop_rounds_down = rng.random() < 0.5
    return options


def save(image, format, **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def exif_block(rng):
    order, mark = [("<", b"II"), (">", b"MM")][rng.integers(2)]
    width_entry = struct.pack(order + "HHII", 0x0100, 4, 1, 7)
    orientation_entry = struct.pack(order + "HHIHH", 0x0112, 3, 1, rng.integers(0, 10), 0)
    return mark + struct.pack(order + "HIH", 42, 8, 2) + width_entry + orientation_entry + bytes(4)


def png_chunk(name, data):
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def png_file(height, width, bits, color_type, rows, interlaced=False, before=b"", after=b""):
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, color_type, 0, 0, interlaced))
    pixels = png_chunk(b"IDAT", zlib.compress(rows))
    return b"\x89PNG\r\n\x1a\n" + header + before + pixels + after + png_chunk(b"IEND", b"")


# Name: the PNG colour type, its channels, and its bit depths.
PNG_TYPES = {
    "grey": (0, 1, [1, 2, 4, 8, 16]),
    "rgb": (2, 3, [8, 16]),
    "palette": (3, 1, [1, 2, 4, 8]),
    "grey_alpha": (4, 2, [8, 16]),
    "rgba": (6, 4, [8, 16]),
}
# The first row and column of each pass of an interlaced file, and their steps.
ADAM7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]


def random_png(rng, height, width, kind, bits):
    """Written by hand, since Pillow writes neither interlaced files nor most depths."""
    color_type, channels, _ = PNG_TYPES[kind]
    values = rng.integers(0, 1 << bits, (height, width, channels))
    interlaced = rng.random() < 0.4
    rows = b""
    for top, left, down, across in ADAM7 if interlaced else [(0, 0, 1, 1)]:
        for row in values[top::down, left::across] if left < width else []:
            rows += b"\0" + np.packbits(row.reshape(-1, 1) >> np.arange(bits)[::-1] & 1).tobytes()

    before = png_chunk(b"PLTE", rng.bytes(3 << bits)) if kind == "palette" else b""
    if rng.random() < 0.5:
        if kind == "palette":
            before += png_chunk(b"tRNS", rng.bytes(1 << (bits - 1)))
        elif kind in ("grey", "rgb") and bits == 8:
            before += png_chunk(b"tRNS", values[0, 0].astype(">u2").tobytes())
    exif = png_chunk(b"eXIf", exif_block(rng))
    before, after = [(before, b""), (before + exif, b""), (before, exif)][rng.integers(3)]
    return png_file(height, width, bits, color_type, rows, interlaced, before, after)


def noise(rng, height, width, mode):
    return Image.frombytes(mode, (width, height), rng.bytes(height * width * len(mode)))


def random_jpeg(rng, height, width, mode):
    return save(
        noise(rng, height, width, mode),
        "JPEG",
        quality=int(rng.integers(30, 96)),
        subsampling=int(rng.integers(3)),
        progressive=rng.random() < 0.4,
        exif=b"Exif\0\0" + exif_block(rng),
    )


def random_webp(rng, height, width, mode, lossless):
    exif = exif_block(rng) if rng.random() < 0.7 else b""
    return save(noise(rng, height, width, mode), "WEBP", lossless=lossless, method=0, exif=exif)


FORMS = {
    **{f"png_{kind}_{bits}": (random_png, kind, bits) for kind in PNG_TYPES for bits in PNG_TYPES[kind][2]},
    **{f"jpeg_{mode}": (random_jpeg, mode) for mode in ("L", "RGB", "CMYK")},
    **{f"webp_{mode}": (random_webp, mode, False) for mode in ("RGB", "RGBA")},
    **{f"webp_{mode}_lossless": (random_webp, mode, True) for mode in ("RGB", "RGBA")},
}


def random_file(rng, form, height, width):
    make, *arguments = FORMS[form]
    return make(rng, height, width, *arguments)


def bilinear(pixels, height, width):
    """tf.image.resize: half-pixel centres in single precision, and no antialiasing."""
    for axis, size in enumerate([height, width]):
        source = pixels.shape[axis]
        centres = (np.arange(size, dtype="f4") + 0.5) * (np.float32(source) / np.float32(size)) - 0.5
        tents = np.maximum(0, 1 - np.abs(np.clip(centres, 0, source - 1)[:, None] - np.arange(source)))
        pixels = np.moveaxis(np.tensordot(tents, pixels, (1, axis)), 0, axis)
    return pixels


def pillow_resize(image, height, width, method):
    """Before release 13, which Python 3.10 can't have, Pillow took the axes in another order."""
    rows_lost = image.height - height
    is_old = int(PIL.__version__.split(".")[0]) < 13
    if is_old and method != Image.NEAREST and rows_lost > max(0, 2 * (image.width - width)):
        premultiplied = image.convert(image.mode.replace("A", "a"))
        return (
            premultiplied.resize((image.width, height), method)
            .resize((width, height), method)
            .convert(image.mode)
        )
    return image.resize((width, height), method)


def expected_tensor(file, options):
    image = ImageOps.exif_transpose(Image.open(io.BytesIO(file)))
    if image.mode == "I;16":  # Pillow would clip it at 255
        image = Image.fromarray((np.asarray(image) >> 8).astype("u1"))
    if image.mode == "P":
        image = image.convert("RGBA")
    image = image.convert({1: "L", 3: "RGB", 4: "RGBA"}[options.channels])

    height, width = options.size if options.size[0] else (image.height, image.width)
    if options.shorter_side:
        height, width = (int(options.shorter_side * side / min(image.size)) for side in (height, width))
    if options.method == "bilinear":
        pixels = bilinear(np.atleast_3d(np.asarray(image, float)), height, width)
    else:
        pixels = np.atleast_3d(
            np.asarray(pillow_resize(image, height, width, PILLOW_METHODS[options.method]), float)
        )

    if options.crop[0]:
        rounded = int if options.crop_rounds_down else round
        top, left = rounded((height - options.crop[0]) / 2), rounded((width - options.crop[1]) / 2)
        pixels = pixels[top : top + options.crop[0], left : left + options.crop[1]]
    pixels = SCALES[options.scale](pixels)
    return pixels.transpose(2, 0, 1) if options.channels_first else pixels
