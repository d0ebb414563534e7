"""What any installed mcdrop must do."""

import base64
import contextlib
import json
import urllib.request

import numpy as np
from PIL import Image
from support import BINARY, FIXTURES, PATIENCE_S, ROOT, images, wait_until
from support.tools import free_ports, listens, running

BUILD = BINARY.parent

# One of each of Keras's formats. Reading them takes HDF5, which is loaded only then.
KERAS_FILES = [FIXTURES / "keras" / "classifier.keras", FIXTURES / "keras" / "classifier.h5"]


@contextlib.contextmanager
def serving(command_for_port, patience_s=PATIENCE_S, **options):
    """Runs a command that ends up serving, and yields its process and port."""
    (port,) = free_ports(1)
    with running(*command_for_port(port), **options) as process:
        wait_until(lambda: process.poll() is not None or listens(port), "the server", patience_s)
        assert process.poll() is None
        yield process, port


def check_reads_the_example(port):
    digit = (ROOT / "examples" / "digit.json").read_bytes()
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/predict?samples=100", digit, PATIENCE_S) as reply:
        answer = json.load(reply)
    assert (answer["class"], answer["deterministic"]["class"]) == (2, 2)
    assert answer["mutual_information"] > 0
    picture = Image.fromarray(np.uint8(json.loads(digit)["input"]).reshape(28, 28))
    for format in ("PNG", "JPEG", "WEBP"):
        body = json.dumps({"input": {"b64": base64.b64encode(images.save(picture, format)).decode()}})
        with urllib.request.urlopen(f"http://127.0.0.1:{port}/predict", body.encode(), PATIENCE_S) as reply:
            assert json.load(reply)["deterministic"]["class"] == 2, format


def check_loads_keras(run_mcdrop, folder):
    """`run_mcdrop(*arguments)` returns the program's output, and it sees KERAS_FILES in `folder`."""
    for file in KERAS_FILES:
        assert json.loads(run_mcdrop("inspect", "--json", "--model", f"{folder}/{file.name}"))[
            "dropout_sites"
        ]
