"""A model's settings reach the image encoder, whose arithmetic test_images.py holds to Pillow's."""

import base64
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import images, run
from support.folders import encoded, refusal, write_folder
from support.images import Options
from support.wire import PIXELS

FILE = images.random_file(np.random.default_rng(1), "jpeg_RGB", 21, 30)
IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}


def as_json(file):
    return {"b64": base64.b64encode(file).decode()}


@pytest.mark.parametrize(
    ("shape", "keys", "options"),
    [
        ("3,5,6", {"pixels": "imagenet"}, Options(3, True, (5, 6), scale="imagenet")),
        (
            "5,6,3",
            {"pixels": "caffe", "resize": "nearest"},
            Options(3, False, (5, 6), 0, "nearest", scale="caffe"),
        ),
        ("3,4,3", {"pixels": "0-255"}, Options(3, True, (4, 3))),
        ("5,6", {"pixels": "-1-1"}, Options(1, False, (5, 6), scale="-1-1")),
        ("1,H,W", {"pixels": "0-1"}, Options(1, True, scale="0-1")),
        (
            "30",
            {"inputs": [{"image": {"size": [5, 6], "pixels": "0-1"}}]},
            Options(1, size=(5, 6), scale="0-1"),
        ),
        (
            "3,5,5",
            {
                "inputs": [
                    {"image": {"shorter_side": 8, "crop": [5, 5], "resize": "bicubic-antialias"} | IMAGENET}
                ]
            },
            Options(3, True, (0, 0), 8, "bicubic-antialias", (5, 5), scale="imagenet"),
        ),
        (
            "3,5,5",
            {"inputs": [{"image": {"resize": "nearest"} | IMAGENET}], "pixels": "0-1", "resize": "bilinear"},
            Options(3, True, (5, 5), method="bilinear", scale="0-1"),
        ),
    ],
)
def test_an_image_is_prepared_as_stated(serve, tmp_path, shape, keys, options):
    server = serve("--model", write_folder(tmp_path, f"float[N,{shape}] x", **keys))
    wanted = images.expected_tensor(FILE, options)
    assert_allclose(encoded(server, as_json(FILE)), wanted.ravel(), atol=1e-4)
    assert_allclose(encoded(server, wanted.tolist()), wanted.ravel(), atol=1e-4)


def test_an_image_beside_another_input(serve, tmp_path):
    body = "c = Cast<to=1>(photo) f = Flatten(c) y = Concat<axis=1>(age, f)"
    folder = write_folder(
        tmp_path, "float[N,1] age, uint8[N,2,2,3] photo", body, pixels="0-255", resize="bilinear"
    )
    wanted = images.expected_tensor(FILE, Options(size=(2, 2), method="bilinear"))
    got = encoded(serve("--model", folder), {"photo": as_json(FILE), "age": 3})
    assert_allclose(got, [3, *wanted.ravel()], atol=0.501)


def test_the_scale_is_never_guessed(serve, tmp_path):
    folder = write_folder(tmp_path, "float[N,3,5,6] x")
    assert "Start mcdrop with --pixels" in refusal(serve("--model", folder), as_json(FILE))
    flags = [], ["--pixels=0-1"], ["--pixels=0-255"], ["--pixels=0-1", "--resize=nearest"]
    assert len({json.loads(run("inspect", folder, "--json", *some).stdout)["version"] for some in flags}) == 4
    write_folder(tmp_path, "float[N,30] x")
    assert "in the shape of an image" in run("inspect", folder, "--pixels=0-1", status=1).stderr


def test_the_embedded_model_takes_files(digits):
    picture = images.Image.fromarray(np.uint8(PIXELS).reshape(28, 28))
    answers = [
        digits.predict({"input": form}, seed=1) for form in (as_json(images.save(picture, "PNG")), PIXELS)
    ]
    assert answers[0]["mean_probabilities"] == answers[1]["mean_probabilities"]


def test_bad_images_are_refused(digits):
    assert "no path or URL is fetched" in refusal(digits, "http://localhost/digit.png")
    assert "no path or URL is fetched" in refusal(digits, {"url": "digit.png"})
    assert "damaged" in refusal(digits, as_json(FILE[:-300]))
    huge = images.png_file(60_000, 60_000, 8, 0, b"\0")
    assert "60000 pixels wide" in refusal(digits, as_json(huge), 413)


def test_an_image_is_charged_before_it_is_decoded(serve, tmp_path):
    folder = write_folder(tmp_path, "float[N,3,H,W] x", "y = GlobalAveragePool(x)", pixels="0-1")
    server = serve("--model", folder, "--max-memory", "32M")
    # These files have no pixels, so decoding one would fail with a 400.
    assert "memory" in refusal(server, as_json(images.png_file(4000, 4000, 8, 0, b"\0")), 413)
    assert "4096 a side" in refusal(server, as_json(images.png_file(1, 5000, 8, 0, b"\0")), 413)
