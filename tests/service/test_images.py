"""Image files become the tensors that Pillow and NumPy make of them."""

import zlib

import numpy as np
import pytest
from PIL import Image
from support import images
from support.image_encoder import Encoder, Refused
from support.images import Options


@pytest.fixture(scope="module")
def encode(tmp_path_factory):
    with Encoder(tmp_path_factory.mktemp("images")) as encoder:
        yield encoder


@pytest.fixture
def rng(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


def check(encode, file, options):
    """The tolerance is far below one level in every scale, so Pillow's bytes must be met exactly."""
    actual, expected = encode(file, options), images.expected_tensor(file, options)
    assert actual.shape == expected.shape, options
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4, err_msg=str(options))


@pytest.mark.parametrize("form", images.FORMS)
def test_random_images(encode, rng, form):
    for _ in range(25):
        file = images.random_file(rng, form, *rng.integers(1, 70, 2).tolist())
        check(encode, file, images.random_options(rng))


@pytest.mark.parametrize("method", images.METHODS)
@pytest.mark.parametrize("size", [(1, 1), (1, 900), (900, 2), (24, 700), (700, 24), (375, 500)])
def test_extreme_ratios(encode, rng, method, size):
    file = images.random_file(rng, "jpeg_RGB", *size)
    for target in [(1, 1), (24, 24), (3, 400)]:
        check(encode, file, Options(size=target, method=method))


@pytest.mark.parametrize("name", ["GIF", "BMP", "TIFF", "AVIF", "PDF"])
def test_other_formats_are_refused_by_name(encode, rng, name):
    with pytest.raises(Refused, match=f"{name} files are not supported"):
        encode(images.save(images.noise(rng, 8, 8, "RGB"), name), Options())


def test_an_animation_is_refused(encode, rng):
    first, second = (images.noise(rng, 8, 8, "RGB") for _ in range(2))
    with pytest.raises(Refused, match="animation"):
        encode(images.save(first, "WEBP", save_all=True, append_images=[second]), Options())


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP"])
def test_bytes_after_the_file_are_ignored(encode, rng, format):
    file = images.save(images.noise(rng, 20, 30, "RGB"), format)
    np.testing.assert_array_equal(encode(file + rng.bytes(99), Options()), encode(file, Options()))


def test_a_jpeg_may_be_padded_but_not_damaged(encode, rng):
    file = images.save(images.noise(rng, 40, 40, "RGB"), "JPEG")
    body, end = file[:-2], file[-2:]
    check(encode, body + bytes(50) + end, Options())
    check(encode, file.replace(b"\xff\xdb", b"junk\xff\xdb", 1), Options())
    for damaged in [body[:-200] + end, body + b"left over" * 9 + end]:
        with pytest.raises(Refused, match="damaged"):
            encode(damaged, Options())


def test_a_progressive_jpeg_needs_its_last_scan(encode, rng):
    file = images.save(images.noise(rng, 40, 40, "RGB"), "JPEG", progressive=True)
    with pytest.raises(Refused, match="scans are missing"):
        encode(file[: file.rindex(b"\xff\xda")] + file[-2:], Options())


def test_png_text_is_not_inflated(encode):
    text = images.png_chunk(b"zTXt", b"Comment\0\0" + b"this would not inflate")
    file = images.png_file(1, 2, 8, 0, b"\0\x07\x09", before=text, after=text)
    assert encode(file, Options(channels=1)).ravel().tolist() == [7, 9]


def test_png_data_far_past_the_last_row_is_refused(encode, rng):
    with pytest.raises(Refused, match="more data than its size allows"):
        encode(images.png_file(1, 1, 8, 0, b"\0\0" + rng.bytes(100_000)), Options())


def test_a_large_jpeg_is_streamed(encode):
    tensor = encode(images.save(Image.new("L", (2000, 1500), 77), "JPEG", quality=100), Options(size=(8, 8)))
    assert (tensor == 77).all() and encode.working_bytes < 2000 * 1500 / 4
